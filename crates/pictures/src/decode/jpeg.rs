use image::RgbImage;
use image::metadata::Orientation;
use tiara_core::{Cause, Failure, digest};
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{Stored, exif_orientation, reserve};
use crate::colour::Profile;

const END_MARKER: &[u8] = &[0xff, 0xd9];

/// Stray bytes between the headers harm nothing.
pub(crate) fn lenient() -> DecoderOptions {
    DecoderOptions::default().set_strict_mode(false).set_max_width(usize::MAX).set_max_height(usize::MAX)
}

/// Some phones and downloaders leave the end marker out, and Samsung's put their own data in its place.
pub(super) fn decode(bytes: &[u8]) -> Result<Stored, Failure> {
    decode_whole(bytes).or_else(|failure| {
        let Some(scans) = up_to_last_scan(bytes) else { return Err(failure) };
        let ended = |filling: &[u8]| decode_whole(&[scans, filling, END_MARKER].concat()).map_err(|_| failure.clone());
        // The decoder makes up what a progressive scan lacks, so a whole file is one whose pixels no filling changes.
        let filled = ended(&[0x5a; 16]).map(|stored| digest([stored.image.as_bytes()]))?;
        let stored = ended(&[])?;
        if digest([stored.image.as_bytes()]) == filled { Ok(stored) } else { Err(failure) }
    })
}

/// The file up to the end of the scan that completes its picture, unless the end marker follows that.
fn up_to_last_scan(bytes: &[u8]) -> Option<&[u8]> {
    const SCAN: u8 = 0xda;
    let mut at = 2;
    // Each component has 64 coefficients, and a scan that leaves no low bits for later completes a range of them.
    let mut lacking = None;
    loop {
        let rest = bytes.get(at..)?;
        let is_marker = |&found: &usize| !matches!(rest.get(found + 1), Some(0 | 0xd0..=0xd7 | 0xff));
        at += memchr::memchr_iter(0xff, rest).find(is_marker).unwrap_or(rest.len());
        if lacking == Some(0) {
            return Some(&bytes[..at]).filter(|_| !bytes[at..].starts_with(END_MARKER));
        }
        let &[_, marker, high, low] = bytes[at..].first_chunk()?;
        let end = at + 2 + usize::from(u16::from_be_bytes([high, low]));
        match (marker, bytes.get(at + 4..end)?) {
            (0xc0..=0xc2, &[_, _, _, _, _, components, ..]) => lacking = Some(64 * i32::from(components)),
            (SCAN, &[components, .., first, last, bits]) if bits & 0x0f == 0 => {
                lacking = Some(lacking? - i32::from(components) * (i32::from(last) - i32::from(first) + 1));
            }
            _ => {}
        }
        at = end;
    }
}

fn decode_whole(bytes: &[u8]) -> Result<Stored, Failure> {
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), lenient());
    decoder.decode_headers().map_err(failure)?;
    let (width, height) = decoder.info().map_or((0, 0), |info| (info.width.into(), info.height.into()));
    let reservation = reserve((width, height), 4)?;
    let mut profile = decoder.icc_profile().map(Profile::Icc);
    let is_printed = matches!(decoder.input_colorspace(), Some(ColorSpace::CMYK | ColorSpace::YCCK));
    let press = profile.take_if(|_| is_printed).and_then(|profile| profile.conversion()).filter(|to| to.is_for_inks());
    // In the pixel data, leniency would paint what is missing grey.
    let space = if press.is_some() { ColorSpace::CMYK } else { ColorSpace::RGB };
    decoder.set_options(lenient().set_strict_mode(true).jpeg_set_out_colorspace(space));
    let mut samples = vec![0; width as usize * height as usize * space.num_components()];
    decoder.decode_into(&mut samples).map_err(failure)?;
    let image = match press {
        Some(press) => {
            // Adobe stores the amount of paper that each ink leaves bare.
            samples.iter_mut().for_each(|sample| *sample = 255 - *sample);
            press.print(&samples, (width, height))
        }
        None => RgbImage::from_raw(width, height, samples),
    };
    let image = image.ok_or_else(|| Failure::new(Cause::Corrupt, "its colours cannot be converted"))?;
    let orientation = decoder.exif().and_then(|exif| exif_orientation(exif)).unwrap_or(Orientation::NoTransforms);
    Ok(Stored { image: image.into(), orientation, profile, reservation })
}

fn failure(error: DecodeErrors) -> Failure {
    match error {
        _ if error.is_recoverable_eof() => Failure::new(Cause::Truncated, "the file ends before the picture does"),
        DecodeErrors::Unsupported(_) => Failure::new(Cause::UnsupportedFormat, error.to_string().trim()),
        _ => Failure::new(Cause::Corrupt, error.to_string().trim()),
    }
}

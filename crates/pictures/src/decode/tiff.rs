//! TIFF, whose first page is read. Most cameras' raw files are TIFFs too, with a thumbnail in that place.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{GrayAlphaImage, ImageFormat, RgbImage};
use tiara_core::{Cause, Failure};
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::{ByteOrder, Tag};
use tiff::{ColorType, TiffError};

use super::avif::Matrix;
use super::{MAX_BYTES, Stored, decode_other, reserve};
use crate::colour::Profile;
use crate::format::RAW_FILES;

const DNG_VERSION: Tag = Tag::Unknown(50706);
/// The bit of `NewSubfileType` that marks a reduced copy of another picture.
const IS_REDUCED: u32 = 1;
/// Two values of `PhotometricInterpretation`.
const GREY: u8 = 1;
const PALETTE: u8 = 3;
const GREY_AND_ALPHA: ColorType = ColorType::Multiband { bit_depth: 8, num_samples: 2 };

pub(super) fn decode(bytes: &[u8]) -> Result<Stored, Failure> {
    let mut decoder = open(bytes)?;
    let is_reduced = decoder.get_tag_u32(Tag::NewSubfileType).is_ok_and(|kind| kind & IS_REDUCED != 0);
    if is_reduced || decoder.get_tag(DNG_VERSION).is_ok() || bytes.get(8..10) == Some(b"CR") {
        return Err(Failure::new(Cause::UnsupportedFormat, RAW_FILES));
    }
    let orientation = decoder.get_tag_u32(Tag::Orientation).ok().and_then(|value| Orientation::from_exif(value as u8));
    let orientation = orientation.unwrap_or(Orientation::NoTransforms);
    let mut profile = decoder.get_tag_u8_vec(Tag::IccProfile).ok().map(Profile::Icc);
    if decoder.get_tag_u32(Tag::PhotometricInterpretation).is_ok_and(|kind| kind == u32::from(PALETTE)) {
        let reservation = reserve(decoder.dimensions().map_err(failure)?, 4)?;
        return Ok(Stored { image: with_palette(bytes, decoder)?.into(), orientation, profile, reservation });
    }
    // `image` ignores the profile of inks. It refuses transparent grey, and the YCbCr of scanners' JPEG compression.
    let colours = decoder.colortype().map_err(failure)?;
    let press = profile.take_if(|_| colours == ColorType::CMYK(8)).and_then(|profile| profile.conversion());
    let press = press.filter(|conversion| conversion.is_for_inks());
    if press.is_none() && ![ColorType::YCbCr(8), GREY_AND_ALPHA].contains(&colours) {
        return decode_other(bytes, ImageFormat::Tiff).map_err(|failure| in_plain_words(failure.cause));
    }
    let (width, height) = decoder.dimensions().map_err(failure)?;
    let reservation = reserve((width, height), 4)?;
    let image = match (decoder.read_image().map_err(failure)?, press) {
        (DecodingResult::U8(inks), Some(press)) => press.print(&inks, (width, height)).map(Into::into),
        (DecodingResult::U8(samples), None) if colours == GREY_AND_ALPHA => {
            GrayAlphaImage::from_raw(width, height, samples).map(Into::into)
        }
        (DecodingResult::U8(mut samples), None) => {
            for pixel in samples.as_chunks_mut::<3>().0 {
                let [luma, blue, red] = pixel.map(|sample| f32::from(sample) / 255.0);
                *pixel = Matrix::BT601.rgb(luma, blue - 128.0 / 255.0, red - 128.0 / 255.0);
            }
            RgbImage::from_raw(width, height, samples).map(Into::into)
        }
        _ => None,
    };
    let image = image.ok_or_else(|| in_plain_words(Cause::UnsupportedFormat))?;
    Ok(Stored { image, orientation, profile, reservation })
}

fn open(bytes: &[u8]) -> Result<Decoder<Cursor<&[u8]>>, Failure> {
    let mut limits = Limits::default();
    limits.decoding_buffer_size = MAX_BYTES as usize;
    Ok(Decoder::new(Cursor::new(bytes)).map_err(failure)?.with_limits(limits))
}

/// The library refuses a palette, so it is given a copy that calls the indexes levels of grey.
fn with_palette(bytes: &[u8], mut decoder: Decoder<Cursor<&[u8]>>) -> Result<RgbImage, Failure> {
    let unread = || in_plain_words(Cause::UnsupportedFormat);
    let map = decoder.get_tag_u16_vec(Tag::ColorMap).map_err(failure)?;
    // The directory's entry for `PhotometricInterpretation`, as one short number, and the place of that number in it.
    let (entry, place): (&[u8], _) = match (decoder.byte_order(), bytes[2..4].contains(&b'+')) {
        (ByteOrder::LittleEndian, false) => (&[6, 1, 3, 0, 1, 0, 0, 0, PALETTE, 0], 8),
        (ByteOrder::BigEndian, false) => (&[1, 6, 0, 3, 0, 0, 0, 1, 0, PALETTE], 9),
        _ => return Err(unread()),
    };
    let directory = decoder.ifd_pointer().ok_or_else(unread)?.0 as usize;
    let at = bytes.windows(entry.len()).skip(directory).position(|found| found == entry).ok_or_else(unread)?;
    let mut grey = bytes.to_vec();
    grey[directory + at + place] = GREY;

    let mut decoder = open(&grey)?;
    let (width, height) = decoder.dimensions().map_err(failure)?;
    let ColorType::Gray(bits @ (1 | 2 | 4 | 8)) = decoder.colortype().map_err(failure)? else { return Err(unread()) };
    let DecodingResult::U8(indexes) = decoder.read_image().map_err(failure)? else { return Err(unread()) };
    let bits = usize::from(bits);
    let colours = 1 << bits;
    let row_bytes = (width as usize * bits).div_ceil(8);
    if map.len() != 3 * colours || indexes.len() < row_bytes * height as usize {
        return Err(in_plain_words(Cause::Corrupt));
    }
    // Some old programs wrote levels of 8 bits in place of 16.
    let shift = if map.iter().all(|&level| level < 256) { 0 } else { 8 };
    Ok(RgbImage::from_fn(width, height, |x, y| {
        let bit = x as usize * bits;
        let index = usize::from(indexes[y as usize * row_bytes + bit / 8] >> (8 - bits - bit % 8)) % colours;
        [0, 1, 2].map(|channel| (map[channel * colours + index] >> shift) as u8).into()
    }))
}

fn failure(error: TiffError) -> Failure {
    in_plain_words(match error {
        TiffError::IoError(_) => Cause::Truncated,
        TiffError::LimitsExceeded => Cause::TooLarge,
        TiffError::UnsupportedError(_) => Cause::UnsupportedFormat,
        _ => Cause::Corrupt,
    })
}

/// The library's own messages name its types.
fn in_plain_words(cause: Cause) -> Failure {
    let detail = match cause {
        Cause::Truncated => "the file ends before the picture does",
        Cause::TooLarge => "this TIFF has too many pixels: scale it down",
        Cause::UnsupportedFormat => "this TIFF's colours or compression are not read: convert it to PNG",
        _ => "this TIFF is damaged",
    };
    Failure::new(cause, detail)
}

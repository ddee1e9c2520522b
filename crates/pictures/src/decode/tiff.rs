//! TIFF, whose first page is read. Most cameras' raw files are TIFFs too, with a thumbnail in that place.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{GrayAlphaImage, ImageFormat, RgbImage};
use tiara_core::{Cause, Failure};
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::Tag;
use tiff::{ColorType, TiffError};

use super::avif::Matrix;
use super::{MAX_BYTES, Stored, decode_other, reserve};
use crate::colour::Profile;
use crate::format::RAW_FILES;

const DNG_VERSION: Tag = Tag::Unknown(50706);
/// The bit of `NewSubfileType` that marks a reduced copy of another picture.
const IS_REDUCED: u32 = 1;
const GREY_AND_ALPHA: ColorType = ColorType::Multiband { bit_depth: 8, num_samples: 2 };

pub(super) fn decode(bytes: &[u8]) -> Result<Stored, Failure> {
    let mut limits = Limits::default();
    limits.decoding_buffer_size = MAX_BYTES as usize;
    let mut decoder = Decoder::new(Cursor::new(bytes)).map_err(failure)?.with_limits(limits);
    let is_reduced = decoder.get_tag_u32(Tag::NewSubfileType).is_ok_and(|kind| kind & IS_REDUCED != 0);
    if is_reduced || decoder.get_tag(DNG_VERSION).is_ok() || bytes.get(8..10) == Some(b"CR") {
        return Err(Failure::new(Cause::UnsupportedFormat, RAW_FILES));
    }
    // `image` ignores the profile of inks. It refuses transparent grey, and the YCbCr of scanners' JPEG compression.
    let mut profile = decoder.get_tag_u8_vec(Tag::IccProfile).ok().map(Profile::Icc);
    let colours = decoder.colortype().map_err(failure)?;
    let press = profile.take_if(|_| colours == ColorType::CMYK(8)).and_then(|profile| profile.conversion());
    let press = press.filter(|conversion| conversion.is_for_inks());
    if press.is_none() && ![ColorType::YCbCr(8), GREY_AND_ALPHA].contains(&colours) {
        return decode_other(bytes, ImageFormat::Tiff);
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
    let image = image.ok_or_else(|| Failure::new(Cause::UnsupportedFormat, "this TIFF's layout is not read"))?;
    let orientation = decoder.get_tag_u32(Tag::Orientation).ok().and_then(|value| Orientation::from_exif(value as u8));
    Ok(Stored { image, orientation: orientation.unwrap_or(Orientation::NoTransforms), profile, reservation })
}

fn failure(error: TiffError) -> Failure {
    match error {
        TiffError::IoError(_) => Failure::new(Cause::Truncated, "the file ends before the picture does"),
        TiffError::LimitsExceeded => Failure::new(Cause::TooLarge, error),
        TiffError::UnsupportedError(_) => Failure::new(Cause::UnsupportedFormat, format!("{error}: convert it to PNG")),
        _ => Failure::new(Cause::Corrupt, error),
    }
}

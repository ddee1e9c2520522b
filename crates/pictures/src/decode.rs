//! From a file's bytes to upright sRGB pixels on white, as a browser shows them.

mod avif;
pub(crate) mod heic;
pub(crate) mod jpeg;
mod memory;
mod tiff;

use std::io::{Cursor, ErrorKind};
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, RgbImage};
use tiara_core::{Cause, Failure};

use self::memory::Reservation;
use crate::colour::Profile;
use crate::format::Format;
use crate::resize::miniature;

/// The most pixels in one picture: those of a phone's 200-megapixel photo.
const MAX_PIXELS: u64 = 210_000_000;
/// The most that one picture's pixels may take as its file holds them, which only those of 16 bits or more can pass.
const MAX_BYTES: u64 = 880_000_000;
/// A pixel of floating-point RGBA, the widest that we decode.
const MAX_BYTES_IN_PIXEL: u64 = 16;

/// A decoded picture.
pub struct Pixels {
    image: RgbImage,
    /// Its miniature before its colours were converted, which is how a copy that lost the profile looks.
    pub(crate) unconverted: Option<RgbImage>,
}

impl Deref for Pixels {
    type Target = RgbImage;

    fn deref(&self) -> &RgbImage {
        &self.image
    }
}

/// Decodes the first frame and hands it to `reduce`. It blocks while too many pixels are being decoded elsewhere,
/// and a panic in a decoder is this picture's failure alone.
pub fn with_pixels<T>(bytes: &[u8], reduce: impl FnOnce(&Pixels) -> Result<T, Failure>) -> Result<T, Failure> {
    let work = || {
        let Stored { image, orientation, profile, reservation: _held } = match Format::of(bytes)? {
            Format::Jpeg => jpeg::decode(bytes)?,
            Format::Tiff => tiff::decode(bytes)?,
            Format::Avif => avif::decode(bytes)?,
            Format::Heic => heic::decode(bytes)?,
            Format::Other(format) => decode_other(bytes, format).map_err(|failure| match failure.cause {
                Cause::Corrupt if lacks_its_end(bytes, format) => Failure { cause: Cause::Truncated, ..failure },
                _ => failure,
            })?,
        };
        let mut image = DynamicImage::from(over_white(image));
        image.apply_orientation(orientation);
        let mut pixels = Pixels { image: image.into_rgb8(), unconverted: None };
        if let Some(conversion) = profile.and_then(|profile| profile.conversion()) {
            pixels.unconverted = Some(miniature(&pixels.image)?);
            conversion.apply(&mut pixels.image);
        }
        reduce(&pixels)
    };
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Failure::new(Cause::Corrupt, "the decoder gave up")))
}

/// Pixels as the file holds them.
struct Stored {
    image: DynamicImage,
    orientation: Orientation,
    profile: Option<Profile>,
    reservation: Reservation,
}

/// Checks the declared size before anything is allocated for it.
fn reserve((width, height): (u32, u32), bytes_in_pixel: u64) -> Result<Reservation, Failure> {
    let limit = MAX_PIXELS.min(MAX_BYTES / bytes_in_pixel);
    match u64::from(width) * u64::from(height) {
        0 => Err(Failure::new(Cause::Corrupt, "the picture has no pixels")),
        pixels if pixels <= limit => Ok(Reservation::wait_for(pixels * bytes_in_pixel.max(4))),
        _ => Err(Failure::new(
            Cause::TooLarge,
            format!("{width} by {height} pixels is over the limit of {} million", limit / 1_000_000),
        )),
    }
}

fn decode_other(bytes: &[u8], format: ImageFormat) -> Result<Stored, Failure> {
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(failure)?;
    let (width, height) = decoder.dimensions();
    let reservation = reserve((width, height), decoder.color_type().bytes_per_pixel().into())?;
    let profile = decoder.icc_profile().ok().flatten().map(Profile::Icc);
    // A frame may declare itself larger than the picture, so what the decoder may allocate is tied to the picture.
    let mut limits = Limits::default();
    limits.max_alloc =
        Some((u64::from(width) * u64::from(height) * MAX_BYTES_IN_PIXEL).min(2 * MAX_BYTES) + (16 << 20));
    decoder.set_limits(limits).map_err(failure)?;
    let exif = decoder.exif_metadata().ok().flatten();
    let orientation = exif.as_deref().and_then(exif_orientation).or_else(|| decoder.orientation().ok());
    let image = DynamicImage::from_decoder(decoder).map_err(failure)?;
    Ok(Stored { image, orientation: orientation.unwrap_or(Orientation::NoTransforms), profile, reservation })
}

/// Many programs copy JPEG's prefix into a WebP or a PNG along with the data.
fn exif_orientation(exif: &[u8]) -> Option<Orientation> {
    Orientation::from_exif_chunk(exif.strip_prefix(b"Exif\0\0").unwrap_or(exif))
}

/// For the formats whose decoders report a file cut short like any other flaw.
fn lacks_its_end(bytes: &[u8], format: ImageFormat) -> bool {
    match (format, bytes) {
        (ImageFormat::Gif, _) => !bytes.ends_with(b"\0;"),
        (ImageFormat::WebP, &[_, _, _, _, a, b, c, d, ref body @ ..]) => {
            body.len() < u32::from_le_bytes([a, b, c, d]) as usize
        }
        _ => false,
    }
}

fn failure(error: ImageError) -> Failure {
    let cause = match &error {
        ImageError::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => Cause::Truncated,
        ImageError::Limits(_) => Cause::TooLarge,
        ImageError::Unsupported(_) => {
            return Failure::new(Cause::UnsupportedFormat, format!("{error}: convert it to PNG"));
        }
        _ => Cause::Corrupt,
    };
    Failure::new(cause, error)
}

fn over_white(image: DynamicImage) -> RgbImage {
    if !image.color().has_alpha() {
        return image.into_rgb8();
    }
    let clear = image.into_rgba8();
    let mut opaque = RgbImage::new(clear.width(), clear.height());
    for (blended, &[red, green, blue, alpha]) in opaque.as_chunks_mut::<3>().0.iter_mut().zip(clear.as_chunks().0) {
        *blended =
            [red, green, blue].map(|level| 255 - ((u16::from(255 - level) * u16::from(alpha) + 127) / 255) as u8);
    }
    opaque
}

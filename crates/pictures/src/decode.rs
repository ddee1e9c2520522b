//! From a file's bytes to upright RGB pixels on white, as a browser shows them.

mod jpeg;
mod memory;

use std::io::{Cursor, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, RgbImage};
use tiara_core::{Cause, Failure};

use self::memory::Reservation;

/// The most pixels in one picture: twice those of a high-end phone's photo.
const MAX_PIXELS: u64 = 110_000_000;
/// A pixel of 16-bit RGBA, the widest that we decode.
const MAX_BYTES_IN_PIXEL: u64 = 8;

/// The file extension that suits these bytes, judged by their start alone.
pub fn sniff(bytes: &[u8]) -> Result<&'static str, Failure> {
    Ok(format_of(bytes)?.extensions_str()[0])
}

fn format_of(bytes: &[u8]) -> Result<ImageFormat, Failure> {
    use ImageFormat::{Avif, Bmp, Gif, Ico, Jpeg, Png, Tiff, WebP};
    let unsupported =
        |name| Failure::new(Cause::UnsupportedFormat, format!("{name} is not read: convert it to JPEG or PNG"));
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(512)]).to_lowercase();
    match image::guess_format(bytes) {
        Ok(format @ (Jpeg | Png | Gif | WebP | Bmp)) => Ok(format),
        Ok(Avif) => Err(unsupported("AVIF")),
        Ok(Tiff) => Err(unsupported("TIFF")),
        Ok(Ico) => Err(unsupported("ICO")),
        _ if bytes.is_empty() => Err(Failure::new(Cause::NotAnImage, "the file is empty")),
        _ if start.contains("<html") || start.contains("<!doctype html") => {
            Err(Failure::new(Cause::NotAnImage, "this is a web page"))
        }
        _ if start.contains("<svg") => Err(unsupported("SVG")),
        _ if start.contains("ftyphei") || start.contains("ftypmif1") => Err(unsupported("HEIC")),
        _ => Err(Failure::new(Cause::NotAnImage, "this is no JPEG, PNG, GIF, WebP or BMP file")),
    }
}

/// Decodes the first frame and hands it to `reduce`. It blocks while too many pixels are being decoded elsewhere,
/// and a panic in a decoder is this picture's failure alone.
pub fn with_pixels<T>(bytes: &[u8], reduce: impl FnOnce(&RgbImage) -> Result<T, Failure>) -> Result<T, Failure> {
    let work = || {
        let Stored { image, orientation, reservation: _held } = match format_of(bytes)? {
            ImageFormat::Jpeg => jpeg::decode(bytes)?,
            format => decode_other(bytes, format).map_err(|failure| match failure.cause {
                Cause::Corrupt if lacks_its_end(bytes, format) => Failure { cause: Cause::Truncated, ..failure },
                _ => failure,
            })?,
        };
        let mut image = DynamicImage::from(over_white(image));
        image.apply_orientation(orientation);
        reduce(&image.into_rgb8())
    };
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Failure::new(Cause::Corrupt, "the decoder gave up")))
}

/// Pixels as the file holds them.
struct Stored {
    image: DynamicImage,
    orientation: Orientation,
    reservation: Reservation,
}

/// Checks the declared size before anything is allocated for it.
fn reserve((width, height): (u32, u32)) -> Result<Reservation, Failure> {
    match u64::from(width) * u64::from(height) {
        0 => Err(Failure::new(Cause::Corrupt, "the picture has no pixels")),
        pixels @ ..=MAX_PIXELS => Ok(Reservation::wait_for(pixels)),
        _ => {
            let limit = MAX_PIXELS / 1_000_000;
            Err(Failure::new(
                Cause::TooLarge,
                format!("{width} by {height} pixels is over the limit of {limit} million"),
            ))
        }
    }
}

fn decode_other(bytes: &[u8], format: ImageFormat) -> Result<Stored, Failure> {
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(failure)?;
    let (width, height) = decoder.dimensions();
    let reservation = reserve((width, height))?;
    // A frame may declare itself larger than the picture, so what the decoder may allocate is tied to the picture.
    let mut limits = Limits::default();
    limits.max_alloc = Some(u64::from(width) * u64::from(height) * MAX_BYTES_IN_PIXEL + (16 << 20));
    decoder.set_limits(limits).map_err(failure)?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok(Stored { image: DynamicImage::from_decoder(decoder).map_err(failure)?, orientation, reservation })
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
        ImageError::Unsupported(_) => Cause::UnsupportedFormat,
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

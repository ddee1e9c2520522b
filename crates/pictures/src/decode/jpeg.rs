use image::RgbImage;
use image::metadata::Orientation;
use tiara_core::{Cause, Failure};
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{Stored, reserve};

pub(super) fn decode(bytes: &[u8]) -> Result<Stored, Failure> {
    let lenient = DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX)
        .jpeg_set_out_colorspace(ColorSpace::RGB);
    // Stray bytes between the headers harm nothing. In the pixel data, leniency would paint what is missing grey.
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), lenient);
    decoder.decode_headers().map_err(failure)?;
    decoder.set_options(lenient.set_strict_mode(true));
    let (width, height) = decoder.info().map_or((0, 0), |info| (info.width.into(), info.height.into()));
    let reservation = reserve((width, height))?;
    let mut image = RgbImage::new(width, height);
    decoder.decode_into(&mut image).map_err(failure)?;
    let orientation = decoder.exif().and_then(|exif| Orientation::from_exif_chunk(exif));
    Ok(Stored { image: image.into(), orientation: orientation.unwrap_or(Orientation::NoTransforms), reservation })
}

fn failure(error: DecodeErrors) -> Failure {
    match error {
        _ if error.is_recoverable_eof() => Failure::new(Cause::Truncated, "the file ends before the picture does"),
        DecodeErrors::Unsupported(_) => Failure::new(Cause::UnsupportedFormat, error.to_string().trim()),
        _ => Failure::new(Cause::Corrupt, error.to_string().trim()),
    }
}

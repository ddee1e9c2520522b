//! Other versions of a decoded picture: a fingerprint, a thumbnail and a PNG.

use std::cell::RefCell;

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::RgbImage;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{self, CompressionType, PngEncoder};
use tiara_core::{Cause, Failure, Fingerprint};

use crate::decode::{Pixels, with_pixels};
use crate::format::Format;

const THUMBNAIL_QUALITY: u8 = 85;
/// A resizer keeps its buffers for the next picture, unless a huge one has grown them past this.
const KEPT_BYTES: usize = 8 << 20;

/// The picture as a new JPEG, upright and on white, with no edge longer than `max_edge`. It blocks.
pub fn thumbnail(bytes: &[u8], max_edge: u32) -> Result<Vec<u8>, Failure> {
    with_pixels(bytes, |image| {
        let scale = (f64::from(max_edge) / f64::from(image.width().max(image.height()))).min(1.0);
        let [width, height] =
            [image.width(), image.height()].map(|edge| (f64::from(edge) * scale).round().max(1.0) as u32);
        let pixels = resize(image, (width, height), &filtered(FilterType::CatmullRom))?;
        let mut jpeg = Vec::new();
        let mut encoder = JpegEncoder::new_with_quality(&mut jpeg, THUMBNAIL_QUALITY);
        encoder.encode_image(&pixels).map_err(unusable)?;
        Ok(jpeg)
    })
}

/// A PNG of the pixels, if the file has a format that many programs cannot open.
pub fn portable_copy(file: &[u8], pixels: &Pixels) -> Result<Option<Vec<u8>>, Failure> {
    if !matches!(Format::of(file)?, Format::Tiff | Format::Avif | Format::Heic) {
        return Ok(None);
    }
    let mut png = Vec::new();
    let encoder = PngEncoder::new_with_quality(&mut png, CompressionType::Fast, png::FilterType::Sub);
    pixels.write_with_encoder(encoder).map_err(unusable)?;
    Ok(Some(png))
}

pub fn fingerprint(pixels: &Pixels) -> Result<Fingerprint, Failure> {
    let unconverted = pixels.unconverted.as_ref().map(|miniature| miniature.as_raw().as_slice());
    Ok(Fingerprint::of_miniature(&miniature(pixels)?, unconverted, pixels.dimensions()))
}

pub(crate) fn miniature(image: &RgbImage) -> Result<RgbImage, Failure> {
    resize(image, (Fingerprint::SIDE, Fingerprint::SIDE), &filtered(FilterType::Bilinear))
}

fn filtered(filter: FilterType) -> ResizeOptions {
    ResizeOptions::new().resize_alg(ResizeAlg::Convolution(filter))
}

pub fn resize(image: &RgbImage, (width, height): (u32, u32), options: &ResizeOptions) -> Result<RgbImage, Failure> {
    thread_local! {
        static RESIZER: RefCell<Resizer> = RefCell::default();
    }
    let source = TypedImageRef::<U8x3>::from_buffer(image.width(), image.height(), image).map_err(unusable)?;
    let mut pixels = RgbImage::new(width, height);
    let mut resized = TypedImage::<U8x3>::from_buffer(width, height, &mut pixels).map_err(unusable)?;
    RESIZER.with_borrow_mut(|resizer| {
        let outcome = resizer.resize_typed(&source, &mut resized, options);
        if resizer.size_of_internal_buffers() > KEPT_BYTES {
            resizer.reset_internal_buffers();
        }
        outcome.map_err(unusable)
    })?;
    Ok(pixels)
}

fn unusable(cause: impl ToString) -> Failure {
    Failure::new(Cause::Corrupt, cause)
}

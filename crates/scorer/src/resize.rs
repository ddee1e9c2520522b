//! Smaller versions of a decoded picture: a model's input, a fingerprint and a thumbnail.

use std::cell::RefCell;

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::RgbImage;
use image::codecs::jpeg::JpegEncoder;
use tiara_core::{Cause, Failure, Fingerprint};
use tiara_models::{Filter, Framing};

use crate::decode::with_pixels;

/// How many pixels to either side Lanczos reads, before any shrinking.
const WIDEST_FILTER: f64 = 3.0;
const THUMBNAIL_QUALITY: u8 = 85;
/// A resizer keeps its buffers for the next picture, unless a huge one has grown them past this.
const KEPT_BYTES: usize = 8 << 20;

/// The picture as a new JPEG, upright and on white, with no edge longer than `max_edge`. It blocks.
pub fn thumbnail(bytes: &[u8], max_edge: u32) -> Result<Vec<u8>, Failure> {
    with_pixels(bytes, |image| {
        let scale = (f64::from(max_edge) / f64::from(image.width().max(image.height()))).min(1.0);
        let [width, height] =
            [image.width(), image.height()].map(|edge| (f64::from(edge) * scale).round().max(1.0) as u32);
        let pixels = resize(image, (width, height), &options(Filter::Bicubic))?;
        let mut jpeg = Vec::new();
        let mut encoder = JpegEncoder::new_with_quality(&mut jpeg, THUMBNAIL_QUALITY);
        encoder.encode_image(&pixels).map_err(unusable)?;
        Ok(jpeg)
    })
}

/// The RGB bytes that a model takes.
///
/// Across and then down, as Pillow goes. The resizer by itself goes down first, and rounding between the passes then
/// moves some logits by more than 0.15.
pub(crate) fn frame(image: &RgbImage, framing: &Framing) -> Result<Vec<u8>, Failure> {
    let [left, top, width, height] = framing.region(image.dimensions());
    let reach = WIDEST_FILTER * (height / f64::from(framing.height)).max(1.0) + 1.0;
    let first_row = (top - reach).floor().max(0.0);
    let rows = (top + height + reach).ceil().min(image.height().into()) - first_row;
    let options = options(framing.filter);
    let narrow = resize(image, (framing.width, rows as u32), &options.crop(left, first_row, width, rows))?;
    let down = options.crop(0.0, top - first_row, framing.width.into(), height.min(rows - (top - first_row)));
    Ok(resize(&narrow, (framing.width, framing.height), &down)?.into_raw())
}

pub(crate) fn fingerprint(image: &RgbImage) -> Result<Fingerprint, Failure> {
    let miniature = resize(image, (Fingerprint::SIDE, Fingerprint::SIDE), &options(Filter::Bilinear))?;
    Ok(Fingerprint::of_miniature(&miniature, image.dimensions()))
}

/// Convolutions widen as they shrink, like Pillow's, so fine detail is averaged and does not alias.
fn options(filter: Filter) -> ResizeOptions {
    ResizeOptions::new().resize_alg(match filter {
        Filter::Nearest => ResizeAlg::Nearest,
        Filter::Bilinear => ResizeAlg::Convolution(FilterType::Bilinear),
        Filter::Bicubic => ResizeAlg::Convolution(FilterType::CatmullRom),
        Filter::Lanczos => ResizeAlg::Convolution(FilterType::Lanczos3),
    })
}

fn resize(image: &RgbImage, (width, height): (u32, u32), options: &ResizeOptions) -> Result<RgbImage, Failure> {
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

//! Crops and resizes a picture to a model's input.

use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions};
use image::{RgbImage, imageops};
use tiara_core::Failure;
use tiara_models::{Filter, Framing};
use tiara_pictures::resize;

/// How many pixels to either side Lanczos reads, before any shrinking.
const WIDEST_FILTER: f64 = 3.0;

/// The RGB bytes that a model takes.
///
/// Across and then down, as Pillow goes. The resizer by itself goes down first, and rounding between the passes then
/// moves some logits by more than 0.15.
pub(crate) fn frame(image: &RgbImage, framing: &Framing) -> Result<Vec<u8>, Failure> {
    if let Some(colour) = framing.pad {
        return padded(image, framing, colour);
    }
    let [left, top, width, height] = framing.region(image.dimensions());
    let reach = WIDEST_FILTER * (height / f64::from(framing.height)).max(1.0) + 1.0;
    let first_row = (top - reach).floor().max(0.0);
    let rows = (top + height + reach).ceil().min(image.height().into()) - first_row;
    let options = options(framing.filter);
    let narrow = resize(image, (framing.width, rows as u32), &options.crop(left, first_row, width, rows))?;
    let down = options.crop(0.0, top - first_row, framing.width.into(), height.min(rows - (top - first_row)));
    Ok(resize(&narrow, (framing.width, framing.height), &down)?.into_raw())
}

fn padded(image: &RgbImage, framing: &Framing, colour: [u8; 3]) -> Result<Vec<u8>, Failure> {
    let edges = [(image.width(), framing.width), (image.height(), framing.height)];
    let [across, down] = edges.map(|(own, wanted)| (f64::from(wanted) / framing.share).floor() / f64::from(own));
    let size = edges.map(|(own, _)| (f64::from(own) * across.min(down)).round().max(1.0) as u32);
    let fitted = resize(image, size.into(), &options(framing.filter))?;
    let [left, top] = [0, 1].map(|axis| (i64::from(edges[axis].1) - i64::from(size[axis])) / 2);
    let mut canvas = RgbImage::from_pixel(framing.width, framing.height, colour.into());
    imageops::replace(&mut canvas, &fitted, left, top);
    Ok(canvas.into_raw())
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

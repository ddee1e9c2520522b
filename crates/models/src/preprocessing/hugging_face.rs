use serde::Deserialize;

use super::Recipe;
use super::config::{Channels, Size};
use crate::input::{Filter, Framing, Normalisation};

/// Hugging Face's `preprocessor_config.json`.
#[derive(Deserialize)]
pub struct ProcessorConfig {
    size: Option<Size>,
    crop_size: Option<Size>,
    do_center_crop: Option<bool>,
    crop_pct: Option<f64>,
    /// Pillow's number for the filter.
    resample: Option<u8>,
    do_rescale: Option<bool>,
    rescale_factor: Option<f32>,
    do_normalize: Option<bool>,
    image_mean: Option<Channels>,
    image_std: Option<Channels>,
    /// MobileViT's: blue comes first.
    #[serde(default)]
    do_flip_channel_order: bool,
    /// EfficientNet's: subtracts 1 after rescaling.
    #[serde(default)]
    rescale_offset: bool,
    /// EfficientNet's: divides by `image_std` once more at the end.
    #[serde(default)]
    include_top: bool,
}

impl ProcessorConfig {
    /// From this size up, the ConvNeXt processor (which ResNets use too) stretches and does not crop.
    const CONVNEXT_STRETCHES: u32 = 384;

    pub fn settle(self) -> Result<Recipe, String> {
        let size = self.size.or(self.crop_size).unwrap_or(Size::Edge(Framing::IMAGENET.width));
        let resized = size.edges();
        let exact = matches!(size, Size::Exact { .. } | Size::Pair(..));
        let ((width, height), share, stretch) = match self.crop_size.filter(|_| self.do_center_crop != Some(false)) {
            Some(crop) => (crop.edges(), f64::from(crop.edges().0) / f64::from(resized.0), exact),
            None => match self.crop_pct.filter(|_| resized.0 < Self::CONVNEXT_STRETCHES) {
                Some(share) => (resized, share, exact),
                None => (resized, 1.0, self.crop_pct.is_some() || !matches!(size, Size::Shortest { .. })),
            },
        };
        let filter = match self.resample {
            Some(0) => Filter::Nearest,
            Some(1) => Filter::Lanczos,
            Some(2) | None => Filter::Bilinear,
            Some(3) => Filter::Bicubic,
            Some(other) => return Err(format!("resample is {other}: use 0, 1, 2 or 3")),
        };
        Ok((Framing { width, height, share, stretch, filter, rounds_down: true, pad: None }, self.normalisation()))
    }

    fn normalisation(&self) -> Normalisation {
        let rescales = self.do_rescale != Some(false);
        let normalises = self.do_normalize != Some(false);
        let white = if rescales { self.rescale_factor.map_or(1.0, |factor| factor * 255.0) } else { 255.0 };
        let offset = f32::from(rescales && self.rescale_offset);
        let mut mean =
            self.image_mean.filter(|_| normalises).map_or([0.0; 3], Channels::each).map(|mean| (mean + offset) / white);
        let divisions = i32::from(normalises) + i32::from(self.include_top);
        let mut std = self.image_std.map_or([1.0; 3], Channels::each).map(|std| std.powi(divisions) / white);
        if self.do_flip_channel_order {
            mean.reverse();
            std.reverse();
        }
        Normalisation { mean, std, bgr: self.do_flip_channel_order }
    }
}

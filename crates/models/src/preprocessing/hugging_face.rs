use serde::Deserialize;
use serde_json::{Value, json};

use super::Recipe;
use super::config::{Channels, OpenClipConfig, Size};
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
    /// Whether a `size` of one number is both edges, and not the shorter one.
    #[serde(default)]
    default_to_square: bool,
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

    /// Whether this JSON is such a config.
    pub fn is(config: &Value) -> bool {
        config.get("size").or(config.get("image_mean")).is_some() || class_defaults(config).is_some()
    }

    /// What the config leaves out is taken from its class.
    pub fn read(config: &Value) -> serde_json::Result<Self> {
        let mut whole = class_defaults(config).unwrap_or_else(|| json!({}));
        let stated = config.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        for (key, value) in stated {
            let is_older_name = key == "do_flip_channels" && config["do_flip_channel_order"].is_null();
            whole[if is_older_name { "do_flip_channel_order" } else { key }] = value.clone();
        }
        serde_json::from_value(whole)
    }

    pub fn settle(self) -> Result<Recipe, String> {
        // Only MobileViT's processor flips the channels, and it does not normalise.
        if self.do_normalize.unwrap_or(!self.do_flip_channel_order) && self.image_mean.and(self.image_std).is_none() {
            return Err("it leaves image_mean or image_std to a class whose defaults are not known: add both to it, \
                        or \"do_normalize\": false if the model takes none"
                .into());
        }
        let size = self.size.or(self.crop_size).unwrap_or(Size::Edge(Framing::IMAGENET.width));
        let resized = size.edges();
        let exact = matches!(size, Size::Exact { .. } | Size::Pair(..))
            || self.default_to_square && matches!(size, Size::Edge(_));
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

/// The defaults of the config's class in transformers, for the usual classes.
fn class_defaults(config: &Value) -> Option<Value> {
    let class = config["image_processor_type"].as_str().or(config["feature_extractor_type"].as_str())?;
    let (family, _) = class.split_once("ImageProcessor").or(class.split_once("FeatureExtractor"))?;
    let shortest = |edge: u32| json!({"shortest_edge": edge});
    let mut defaults = match family {
        "ViT" => json!({"size": 224, "default_to_square": true, "resample": 2}),
        "Siglip" => json!({"size": 224, "default_to_square": true, "resample": 3}),
        "DeiT" => json!({"size": 256, "default_to_square": true, "crop_size": 224, "resample": 3}),
        "Beit" => json!({"size": 224, "default_to_square": true, "resample": 3}),
        "ConvNext" => json!({"size": shortest(384), "crop_pct": 0.875, "resample": 3}),
        "MobileNetV1" | "MobileNetV2" => json!({"size": shortest(256), "crop_size": 224, "resample": 2}),
        "EfficientNet" => {
            json!({"size": 346, "default_to_square": true, "do_center_crop": false, "resample": 3, "include_top": true})
        }
        "MobileViT" => json!({
            "size": shortest(224), "crop_size": 256, "resample": 3, "do_normalize": false, "do_flip_channel_order": true
        }),
        "CLIP" | "Bit" => json!({"size": shortest(224), "crop_size": 224, "resample": 3}),
        _ => return None,
    };
    let is_clips = matches!(family, "CLIP" | "Bit");
    defaults["image_mean"] = json!(if is_clips { OpenClipConfig::MEAN } else { [0.5; 3] });
    defaults["image_std"] = json!(if is_clips { OpenClipConfig::STD } else { [0.5; 3] });
    Some(defaults)
}

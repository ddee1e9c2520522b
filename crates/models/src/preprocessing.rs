//! Settles the input of a user's model: from the flags, else its config file, else ImageNet's conventions.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;
use serde_json::Value;
use tiara_core::Preprocessing;

use crate::input::{Filter, Framing, InputFormat, Normalisation};
use crate::onnx::{Element, Signature};

const MAX_EDGE: u32 = 4096;
const MAX_BATCH_PIXELS: u64 = 64_000_000;
/// Room for the names of 21,000 classes, which timm keeps in the same file.
const MAX_CONFIG_BYTES: u64 = 16 << 20;

/// An error is a cause and a remedy.
pub(crate) fn input_format(signature: &Signature, given: &Preprocessing) -> Result<InputFormat, String> {
    let (mut framing, mut normalisation) = match &given.config {
        Some(path) => read_config(path).map_err(|cause| format!("cannot use {}: {cause}", path.display()))?,
        None => (Framing::IMAGENET, Normalisation::IMAGENET),
    };
    for (edge, fixed) in [(&mut framing.width, signature.width), (&mut framing.height, signature.height)] {
        let fixed = fixed.map(|fixed| u32::try_from(fixed).unwrap_or(u32::MAX));
        if let Some((fixed, size)) = fixed.zip(given.size).filter(|(fixed, size)| fixed != size) {
            return Err(format!("its input is fixed at {fixed} pixels, not {size}: leave the input size out"));
        }
        *edge = fixed.or(given.size).unwrap_or(*edge);
        if !(1..=MAX_EDGE).contains(edge) {
            return Err(format!("an input of {edge} pixels is outside the range of 1 to {MAX_EDGE}"));
        }
    }
    if let Some(crop) = given.crop {
        framing.stretch = crop == 0.0;
        framing.share = if framing.stretch { 1.0 } else { crop.into() };
    }
    if !(0.1..=1.0).contains(&framing.share) {
        return Err("the crop must keep a share of 0.1 to 1, or be 0 to stretch the picture".into());
    }
    if signature.layout.element == Element::Byte && given.mean.or(given.std).is_some() {
        return Err("its input is uint8, which is not normalised: leave the mean and std out".into());
    }
    normalisation.mean = given.mean.unwrap_or(normalisation.mean);
    normalisation.std = given.std.unwrap_or(normalisation.std);
    normalisation.bgr |= given.bgr;
    if !normalisation.mean.iter().all(|mean| (-1.0..=1.0).contains(mean))
        || !normalisation.std.iter().all(|&std| std > 0.0 && std <= 2.0)
    {
        return Err("the mean and std are on a scale of 0 to 1, and std is above 0: divide levels by 255".into());
    }
    let pixels = u64::from(framing.width) * u64::from(framing.height);
    if pixels.saturating_mul(signature.batch.unwrap_or(1) as u64) > MAX_BATCH_PIXELS {
        return Err(format!("its fixed batch holds over {MAX_BATCH_PIXELS} pixels: export it with a batch of 1"));
    }
    Ok(InputFormat { framing, layout: signature.layout, normalisation })
}

fn read_config(path: &Path) -> Result<(Framing, Normalisation), Box<dyn std::error::Error>> {
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_CONFIG_BYTES {
        return Err(format!("it is over {} MiB, too large for a config", MAX_CONFIG_BYTES >> 20).into());
    }
    let text = DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
    let config: Value = serde_json::from_reader(BufReader::new(text))?;
    let timm = config.get("pretrained_cfg").unwrap_or(&config);
    if timm.get("input_size").is_some() {
        Ok(TimmConfig::deserialize(timm)?.settle())
    } else if config.get("size").is_some() {
        Ok(ProcessorConfig::deserialize(&config)?.settle()?)
    } else {
        Err("it gives no input size: name timm's config.json or Hugging Face's preprocessor_config.json".into())
    }
}

#[derive(Deserialize)]
struct TimmConfig {
    /// Channels, height and width.
    input_size: [u32; 3],
    interpolation: Option<Filter>,
    crop_pct: Option<f64>,
    crop_mode: Option<CropMode>,
    mean: [f32; 3],
    std: [f32; 3],
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum CropMode {
    Center,
    Squash,
}

impl TimmConfig {
    fn settle(self) -> (Framing, Normalisation) {
        let framing = Framing {
            width: self.input_size[2],
            height: self.input_size[1],
            share: self.crop_pct.unwrap_or(Framing::IMAGENET.share),
            stretch: self.crop_mode == Some(CropMode::Squash),
            filter: self.interpolation.unwrap_or(Filter::Bicubic),
            rounds_down: false,
        };
        (framing, Normalisation { mean: self.mean, std: self.std, bgr: false })
    }
}

/// Hugging Face's `preprocessor_config.json`.
#[derive(Deserialize)]
struct ProcessorConfig {
    size: Size,
    crop_size: Option<Size>,
    do_center_crop: Option<bool>,
    crop_pct: Option<f64>,
    /// Pillow's number for the filter.
    resample: Option<u8>,
    do_rescale: Option<bool>,
    rescale_factor: Option<f32>,
    do_normalize: Option<bool>,
    image_mean: Option<[f32; 3]>,
    image_std: Option<[f32; 3]>,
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

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "a size: a number, a shortest_edge, or a height and a width")]
enum Size {
    Edge(u32),
    Shortest { shortest_edge: u32 },
    Exact { width: u32, height: u32 },
}

impl Size {
    fn edges(self) -> (u32, u32) {
        match self {
            Self::Edge(edge) | Self::Shortest { shortest_edge: edge } => (edge, edge),
            Self::Exact { width, height } => (width, height),
        }
    }
}

impl ProcessorConfig {
    /// From this size up, the ConvNeXt processor (which ResNets use too) stretches and does not crop.
    const CONVNEXT_STRETCHES: u32 = 384;

    fn settle(self) -> Result<(Framing, Normalisation), String> {
        let resized = self.size.edges();
        let exact = matches!(self.size, Size::Exact { .. });
        let ((width, height), share, stretch) = match self.crop_size.filter(|_| self.do_center_crop != Some(false)) {
            Some(crop) => (crop.edges(), f64::from(crop.edges().0) / f64::from(resized.0), exact),
            None => match self.crop_pct.filter(|_| resized.0 < Self::CONVNEXT_STRETCHES) {
                Some(share) => (resized, share, exact),
                None => (resized, 1.0, self.crop_pct.is_some() || !matches!(self.size, Size::Shortest { .. })),
            },
        };
        let filter = match self.resample {
            Some(0) => Filter::Nearest,
            Some(1) => Filter::Lanczos,
            Some(2) | None => Filter::Bilinear,
            Some(3) => Filter::Bicubic,
            Some(other) => return Err(format!("resample is {other}: use 0, 1, 2 or 3")),
        };
        Ok((Framing { width, height, share, stretch, filter, rounds_down: true }, self.normalisation()))
    }

    fn normalisation(&self) -> Normalisation {
        let (rescales, normalises) = (self.do_rescale != Some(false), self.do_normalize != Some(false));
        let white = if rescales { self.rescale_factor.map_or(1.0, |factor| factor * 255.0) } else { 255.0 };
        let offset = f32::from(rescales && self.rescale_offset);
        let mut mean = self.image_mean.filter(|_| normalises).unwrap_or([0.0; 3]).map(|mean| (mean + offset) / white);
        let divisions = i32::from(normalises) + i32::from(self.include_top);
        let mut std = self.image_std.unwrap_or([1.0; 3]).map(|std| std.powi(divisions) / white);
        if self.do_flip_channel_order {
            mean.reverse();
            std.reverse();
        }
        Normalisation { mean, std, bgr: self.do_flip_channel_order }
    }
}

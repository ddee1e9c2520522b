//! The config files of timm, open_clip and Hugging Face.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;
use serde_json::Value;

use super::Recipe;
use super::hugging_face::ProcessorConfig;
use crate::input::{Filter, Framing, Normalisation};

/// Room for the names of 21,000 classes, which timm keeps in the same file.
const MAX_BYTES: u64 = 16 << 20;
const NAMES: [&str; 4] = ["preprocessor_config.json", "processor_config.json", "open_clip_config.json", "config.json"];

/// The file of this name that goes with a model. Hugging Face's repositories keep the model one folder down.
pub fn beside(model: &Path, name: &str) -> Option<PathBuf> {
    let folder = model.parent()?;
    let above = folder.parent().filter(|_| folder.ends_with("onnx"));
    [folder].into_iter().chain(above).map(|folder| folder.join(name)).find(|path| path.is_file())
}

pub fn all_beside(model: &Path) -> impl Iterator<Item = PathBuf> {
    NAMES.into_iter().filter_map(|name| beside(model, name))
}

pub fn json(path: &Path) -> Result<Value, Box<dyn std::error::Error>> {
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_BYTES {
        return Err(format!("it is over {} MiB, too large for a config", MAX_BYTES >> 20).into());
    }
    let text = DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
    Ok(serde_json::from_reader(BufReader::new(text))?)
}

/// `None` for a file that is about something else.
pub fn read(path: &Path) -> Result<Option<Recipe>, String> {
    let settle = || -> Result<_, Box<dyn std::error::Error>> {
        let config = json(path)?;
        let timm = config.get("pretrained_cfg").unwrap_or(&config);
        let processor = config.get("image_processor").unwrap_or(&config);
        Ok(if timm.get("input_size").is_some() {
            Some(TimmConfig::deserialize(timm)?.settle())
        } else if config.get("preprocess_cfg").or(config.get("model_cfg")).is_some() {
            let size = Option::deserialize(&config["model_cfg"]["vision_cfg"]["image_size"])?;
            Some(Option::<OpenClipConfig>::deserialize(&config["preprocess_cfg"])?.unwrap_or_default().settle(size))
        } else if ProcessorConfig::is(processor) {
            Some(ProcessorConfig::read(processor)?.settle()?)
        } else {
            None
        })
    };
    settle().map_err(|cause| format!("cannot use {}: {cause}", path.display()))
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "a size is a number, a shortest_edge, or a height and a width")]
pub enum Size {
    Edge(u32),
    /// Height and width.
    Pair(u32, u32),
    Shortest {
        shortest_edge: u32,
    },
    Exact {
        width: u32,
        height: u32,
    },
}

impl Size {
    /// Width and height.
    pub fn edges(self) -> (u32, u32) {
        match self {
            Self::Edge(edge) | Self::Shortest { shortest_edge: edge } => (edge, edge),
            Self::Exact { width, height } | Self::Pair(height, width) => (width, height),
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "a mean or a std is three numbers, or one")]
pub enum Channels {
    All(f32),
    Grey([f32; 1]),
    Each([f32; 3]),
}

impl Channels {
    pub fn each(self) -> [f32; 3] {
        match self {
            Self::All(all) | Self::Grey([all]) => [all; 3],
            Self::Each(each) => each,
        }
    }
}

#[derive(Deserialize)]
struct TimmConfig {
    /// Channels, height and width.
    input_size: [u32; 3],
    interpolation: Option<Filter>,
    crop_pct: Option<f64>,
    crop_mode: Option<CropMode>,
    mean: Channels,
    std: Channels,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum CropMode {
    #[serde(alias = "shortest")]
    Center,
    Squash,
    #[serde(alias = "longest")]
    Border,
}

impl TimmConfig {
    fn settle(self) -> Recipe {
        let mean = self.mean.each();
        let framing = Framing {
            width: self.input_size[2],
            height: self.input_size[1],
            share: self.crop_pct.unwrap_or(Framing::IMAGENET.share),
            stretch: self.crop_mode == Some(CropMode::Squash),
            filter: self.interpolation.unwrap_or(Filter::Bicubic),
            rounds_down: false,
            pad: (self.crop_mode == Some(CropMode::Border)).then(|| mean.map(|mean| (mean * 255.0).round() as u8)),
        };
        (framing, Normalisation { mean, std: self.std.each(), bgr: false })
    }
}

/// open_clip's `preprocess_cfg`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct OpenClipConfig {
    size: Option<Size>,
    mean: Option<Channels>,
    std: Option<Channels>,
    interpolation: Option<Filter>,
    resize_mode: Option<CropMode>,
    fill_color: u8,
}

impl OpenClipConfig {
    /// open_clip's defaults, which are those of OpenAI's CLIP.
    pub const MEAN: [f32; 3] = [0.481_454_66, 0.457_827_5, 0.408_210_73];
    pub const STD: [f32; 3] = [0.268_629_54, 0.261_302_6, 0.275_777_1];

    fn settle(self, model_size: Option<Size>) -> Recipe {
        let (width, height) = model_size.or(self.size).unwrap_or(Size::Edge(Framing::IMAGENET.width)).edges();
        let framing = Framing {
            width,
            height,
            share: 1.0,
            stretch: self.resize_mode == Some(CropMode::Squash),
            filter: self.interpolation.unwrap_or(Filter::Bicubic),
            rounds_down: false,
            pad: (self.resize_mode == Some(CropMode::Border)).then_some([self.fill_color; 3]),
        };
        let (mean, std) = (self.mean.map_or(Self::MEAN, Channels::each), self.std.map_or(Self::STD, Channels::each));
        (framing, Normalisation { mean, std, bgr: false })
    }
}

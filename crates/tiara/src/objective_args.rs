//! The flags that say what to score pictures by.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::{ArgGroup, Args, ValueHint};
use tiara_core::{Examples, Goal, ModelSpec, ObjectiveSpec, Picture, Preprocessing};
use tiara_models::{BuiltIn, Device, ModelSettings};

use crate::pictures::readable_pictures_in;

pub const NOT_WITH_A_PROMPT: [&str; 6] = ["class", "index", "exec", "onnx", "rate", "sigma"];
const EXEC_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Args, Clone, Debug, Default)]
#[command(group = ArgGroup::new("goal").args(["class", "like", "index", "exec", "rate"]))]
#[command(group = ArgGroup::new("network").args(["model", "onnx", "exec"]))]
pub struct ObjectiveArgs {
    /// Look for pictures that fit these words. Its first use downloads a model of 815 MB
    ///
    /// The score runs from 0 to 1. From 0.5 up, about nine pictures in ten are right.
    #[arg(long, value_name = "TEXT", conflicts_with_all = NOT_WITH_A_PROMPT, help_heading = "Objective")]
    pub prompt: Option<String>,

    /// Look for pictures like these, or like those in these folders
    #[arg(long, value_name = "PATH", num_args = 1.., help_heading = "Objective")]
    pub like: Vec<PathBuf>,

    /// With a prompt or --like, avoid pictures like these
    #[arg(long, value_name = "PATH", num_args = 1.., help_heading = "Objective")]
    pub unlike: Vec<PathBuf>,

    /// Look for one of ImageNet's 1,000 classes, such as "sports car" or 817, with a small and quick model
    ///
    /// The score is the class's logit. Several classes add up.
    #[arg(long, value_name = "NAME|INDEX", help_heading = "Objective")]
    pub class: Vec<String>,

    /// With --like, score by the Gaussian kernel exp(-distance² / SIGMA²) and not by the cosine
    #[arg(long, hide_short_help = true, help_heading = "Objective")]
    pub sigma: Option<f32>,

    /// Score by your own ONNX model: its one output, an --index or --class of it, or as the embedding for --like
    #[arg(long, value_name = "FILE", help_heading = "Objective")]
    pub onnx: Option<PathBuf>,

    /// Score by your own command, which answers each line, a JSON array of paths, with a JSON array of numbers
    #[arg(long, value_name = "COMMAND", value_hint = ValueHint::CommandString, help_heading = "Objective")]
    pub exec: Option<String>,

    /// How long the command may take over one answer [default: 2m]
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = "Objective")]
    pub exec_timeout: Option<Duration>,

    /// Learn the objective from your ratings on the web page
    #[arg(long, help_heading = "Objective")]
    pub rate: bool,

    /// siglip or siglip-int8 (for prompts), dinov2 or dinov2-int8 (for examples), resnet18, or a registered name
    ///
    /// The int8 models are faster on a CPU, and a little less exact. A prompt takes siglip-int8 on a CPU and siglip on
    /// a GPU, --like and --rate take dinov2, and --class takes resnet18.
    #[arg(long, value_name = "NAME", help_heading = "Objective")]
    pub model: Option<String>,

    /// Look for the lowest scores
    #[arg(long, help_heading = "Objective")]
    pub minimize: bool,

    /// Where models run: cpu or cuda [default: cpu]
    #[arg(long, value_parser = device, help_heading = "Objective")]
    pub device: Option<Device>,

    #[command(flatten)]
    pub own_model: OwnModelArgs,
}

#[derive(Args, Clone, Debug, Default)]
pub struct OwnModelArgs {
    /// Score by this one of the model's values, counted from 0
    #[arg(long, value_name = "N", help_heading = "ONNX models")]
    index: Option<usize>,

    /// The output to read [default: the first]
    #[arg(long, value_name = "NAME", help_heading = "ONNX models")]
    onnx_output: Option<String>,

    /// Preprocess as this config of timm, Hugging Face or open_clip says, or as is usual for ImageNet
    ///
    /// Without it, the model's metadata or the config beside it decides, or else --mean and --std must be given.
    #[arg(long, value_name = "FILE|imagenet", help_heading = "ONNX models")]
    preprocess: Option<PathBuf>,

    /// The input's width and height, for a model that takes any [default: the config's, or 224]
    #[arg(long, value_name = "PIXELS", help_heading = "ONNX models")]
    input_size: Option<u32>,

    /// The share of the shorter edge that the centre crop keeps; 0 stretches the whole picture [default: the config's, or 0.875]
    #[arg(long, value_name = "SHARE", help_heading = "ONNX models")]
    crop: Option<f32>,

    /// Keep the whole picture, and pad it to the input's shape with white, black, or a grey from 0 to 255
    #[arg(long, value_name = "COLOUR", value_parser = grey, help_heading = "ONNX models")]
    pad: Option<u8>,

    /// Subtracted from each channel, on a scale of 0 to 1
    #[arg(long, value_name = "R,G,B", value_parser = channels, help_heading = "ONNX models")]
    mean: Option<[f32; 3]>,

    /// Divides each channel after that
    #[arg(long, value_name = "R,G,B", value_parser = channels, help_heading = "ONNX models")]
    std: Option<[f32; 3]>,

    /// The model takes blue first, as those trained with OpenCV do
    #[arg(long, help_heading = "ONNX models")]
    bgr: bool,
}

impl ObjectiveArgs {
    /// The objective, with folders expanded and paths made absolute.
    pub fn resolve(&self) -> Result<(ObjectiveSpec, Examples)> {
        let has_likeness = !self.like.is_empty();
        ensure!(
            has_likeness || self.prompt.is_some() || self.unlike.is_empty(),
            "--unlike goes with --like or a prompt"
        );
        ensure!(has_likeness || self.sigma.is_none(), "--sigma goes with --like");
        let is_int8 = self.model.as_deref().and_then(|name| name.parse().ok()).is_some_and(BuiltIn::is_int8);
        ensure!(
            !is_int8 || self.device != Some(Device::Cuda),
            "an int8 model runs on the CPU only: on a GPU, leave -int8 out"
        );
        ensure!(self.exec.is_some() || self.exec_timeout.is_none(), "--exec-timeout goes with --exec");
        let model = self.model_spec()?;
        let goal = if let Some(words) = &self.prompt {
            Goal::Prompt(words.clone())
        } else if !self.class.is_empty() {
            Goal::Classes(self.class.clone())
        } else if has_likeness {
            Goal::Like { sigma: self.sigma }
        } else if self.rate {
            Goal::Rate
        } else if model.is_some() {
            Goal::Output { index: self.own_model.index }
        } else {
            bail!(
                "say what to look for, with --prompt TEXT, --like PATH, --class NAME, --exec COMMAND, --onnx FILE or --rate"
            );
        };
        let examples = |paths: &[PathBuf]| -> Result<Vec<_>> {
            readable_pictures_in(paths)?.iter().map(|path| existing(path).map(Picture::File)).collect()
        };
        let examples = Examples { like: examples(&self.like)?, unlike: examples(&self.unlike)? };
        Ok((ObjectiveSpec { goal, model, minimize: self.minimize }, examples))
    }

    /// Lays the flags over the settings.
    pub fn apply(&self, settings: &mut ModelSettings) {
        settings.device = self.device.unwrap_or(settings.device);
    }

    fn model_spec(&self) -> Result<Option<ModelSpec>> {
        let OwnModelArgs { onnx_output: output, preprocess, input_size: size, crop, mean, std, bgr, pad, .. } =
            self.own_model.clone();
        let mut preprocessing = Preprocessing { config: preprocess, size, crop, mean, std, bgr, pad };
        if !preprocessing.is_imagenet() {
            preprocessing.config = preprocessing.config.as_deref().map(existing).transpose()?;
        }
        if let Some(path) = &self.onnx {
            return Ok(Some(ModelSpec::Onnx { path: existing(path)?, output, preprocessing }));
        }
        ensure!(
            output.is_none() && preprocessing == Preprocessing::default(),
            "--onnx-output, --preprocess, --input-size, --crop, --pad, --mean, --std and --bgr go with --onnx"
        );
        let Some(command) = self.exec.clone() else { return Ok(self.model.clone().map(ModelSpec::Named)) };
        ensure!(!command.trim().is_empty(), "--exec needs a command, such as \"python3 examples/entropy.py\"");
        let folder = std::env::current_dir().context("cannot find the current folder")?;
        Ok(Some(ModelSpec::Exec { command, folder, timeout: self.exec_timeout.unwrap_or(EXEC_TIMEOUT) }))
    }
}

fn existing(path: &Path) -> Result<PathBuf> {
    path.metadata().and_then(|_| std::path::absolute(path)).with_context(|| format!("cannot read {}", path.display()))
}

/// A bare number is seconds.
fn duration(text: &str) -> Result<Duration> {
    let duration = match text.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds)?,
        Err(_) => humantime::parse_duration(text)?,
    };
    ensure!(!duration.is_zero(), "give a time above 0, such as 30s or 5m");
    Ok(duration)
}

pub fn device(text: &str) -> Result<Device> {
    text.parse().ok().context("choose cpu or cuda")
}

fn grey(text: &str) -> Result<u8> {
    match text.to_lowercase().as_str() {
        "white" => Ok(u8::MAX),
        "black" => Ok(0),
        level => level.parse().ok().context("give white, black, or a grey from 0 to 255"),
    }
}

/// Three numbers, or one for all channels, with or without the brackets of a Python list.
fn channels(text: &str) -> Result<[f32; 3]> {
    let numbers = text.split([',', ' ', '[', ']', '(', ')']).filter(|part| !part.is_empty()).map(str::parse);
    match numbers.collect::<Result<Vec<f32>, _>>().as_deref() {
        Ok(&[all]) => Ok([all; 3]),
        Ok(&[red, green, blue]) => Ok([red, green, blue]),
        _ => bail!("give three numbers parted by commas, or one for all channels"),
    }
}

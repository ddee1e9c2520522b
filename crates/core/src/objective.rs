use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{Cause, Failure, Head, Output};

/// What turns a picture into features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelSpec {
    /// Built in, or registered by the operator.
    Named(String),
    /// The user's own file, by its absolute path. `output` names the output to read, where that is not the first.
    Onnx { path: PathBuf, output: Option<String>, preprocessing: Preprocessing },
    /// The user's own command, which gives a score.
    Exec { command: String, folder: PathBuf, timeout: Duration },
    /// Scores come from the tenant's machine, by a stream. The text says what scores them, for people.
    Attached(String),
}

impl ModelSpec {
    /// A name for `siglip` where the scorer has a GPU, and for `siglip-int8` where it has none. An objective holds the
    /// model that this came to mean, so a search keeps to one kind of features wherever it goes on.
    pub const FASTEST_SIGLIP: &str = "siglip-auto";
}

/// How a user's model wants its input. What is unset comes from its config, or from its own metadata.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Preprocessing {
    /// A config file of timm, Hugging Face or open_clip, or `IMAGENET`. Unset means the one beside the model.
    pub config: Option<PathBuf>,
    /// The input's width and height, for a model that takes any.
    pub size: Option<u32>,
    /// The share of the shorter edge that the centre crop keeps. 0 stretches the whole picture to fit.
    pub crop: Option<f32>,
    /// Subtracted from each channel, on a scale of 0 to 1.
    pub mean: Option<[f32; 3]>,
    /// Divides each channel after that.
    pub std: Option<[f32; 3]>,
    /// Whether the model takes blue first, as those trained with OpenCV do.
    pub bgr: bool,
    /// Keeps the whole picture, and fills the rest of the input with this grey, from 0 to 255.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pad: Option<u8>,
}

impl Preprocessing {
    /// In place of a config file: the crop, mean and std of most models that were trained on ImageNet.
    pub const IMAGENET: &str = "imagenet";

    pub fn is_imagenet(&self) -> bool {
        self.config.as_ref().is_some_and(|config| config.as_os_str().eq_ignore_ascii_case(Self::IMAGENET))
    }
}

/// What the user wants of the model's features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// The sum of these classes' logits, each by name or index.
    Classes(Vec<String>),
    /// Likeness to example pictures; with `sigma`, the paper's Gaussian kernel.
    Like { sigma: Option<f32> },
    /// The model's own output, or one index of it.
    Output { index: Option<usize> },
    /// A person's ratings.
    Rate,
    /// How well a picture fits these words, and any examples.
    Prompt(String),
}

/// An objective as the user asked for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ObjectiveSpec {
    pub goal: Goal,
    /// `None` takes the goal's default model.
    pub model: Option<ModelSpec>,
    pub minimize: bool,
}

impl ObjectiveSpec {
    /// The words that the results should fit.
    pub fn prompt(&self) -> Option<&str> {
        match &self.goal {
            Goal::Prompt(words) if !self.minimize => Some(words),
            _ => None,
        }
    }
}

/// A picture that the user gave us. Files are read only when needed, so a large board takes little memory.
#[derive(Clone, Debug)]
pub enum Picture {
    File(PathBuf),
    Upload { name: String, content: Bytes },
}

impl Picture {
    /// Its path, or the name that it was uploaded under.
    pub fn name(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::Upload { name, .. } => name.clone(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Examples {
    pub like: Vec<Picture>,
    pub unlike: Vec<Picture>,
}

/// An objective that is ready to score. It is journalled, so a resumed search needs no example files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Objective {
    pub model: ModelSpec,
    pub head: Head,
    pub minimize: bool,
    /// A few words for people, such as `class "sports car"`.
    pub label: String,
    /// Words that probably lead to high scores, best first.
    pub hints: Vec<String>,
    /// Equal for objectives that give the same scores.
    pub identity: String,
}

impl Objective {
    pub fn score(&self, output: &Output) -> Result<f64, Failure> {
        let no_score = || Failure::new(Cause::NoScore, "the objective gave NaN or infinity");
        Ok(self.head.apply(output).ok_or_else(no_score)?.value)
    }

    /// A score as the policy sees it, where more is always better.
    pub fn reward(&self, score: f64) -> f64 {
        if self.minimize { -score } else { score }
    }
}

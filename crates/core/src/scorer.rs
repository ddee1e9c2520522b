use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;

use crate::{Failure, Fingerprint, Floats, ModelSpec, Score};

/// The seam to the models. A model gives features, so that one forward pass serves every objective's head.
///
/// Each call takes one input. A scorer gathers the calls that are open together into batches, and dropping a call
/// drops its work if that has not started.
#[async_trait]
pub trait Scorer: Send + Sync {
    /// Loads the model if need be, or says why it cannot be used.
    async fn describe(&self, model: &ModelSpec) -> Result<Arc<ModelInfo>, ScorerError>;

    async fn analyse(&self, model: &ModelSpec, picture: Bytes) -> AnalysisResult;

    /// A text's features, in the space of the model's pictures.
    async fn analyse_text(&self, _model: &ModelSpec, _text: &str) -> Result<TextAnalysis, ScorerError> {
        Err(ScorerError::Invalid("this model takes pictures, and no text".to_owned()))
    }
}

/// The inner error is this picture's alone.
pub type AnalysisResult = Result<Result<Analysis, Failure>, ScorerError>;

#[derive(Clone, Debug, PartialEq)]
pub struct ModelInfo {
    /// Names the model as its user chose it, and is the same in every release. Searches and profiles are tied to it.
    pub weights: String,
    /// Names the weights and all of the preprocessing, Tiara's own decoding included.
    pub identity: Arc<str>,
    /// Whether `identity` decides the output, so that it can be cached. A command's cannot.
    pub cacheable: bool,
    /// How many features a picture has. A scorer that gives scores has none.
    pub features: usize,
    pub classifier: Option<Classifier>,
}

/// A model's last layer: one row of `weights` for each class. With none, the features are the classes' own scores.
#[derive(Clone, Debug, PartialEq)]
pub struct Classifier {
    /// Each class's names, parted by commas.
    pub labels: Vec<String>,
    pub weights: Floats,
    pub bias: Floats,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    Features(Arc<[f32]>),
    /// From a user's own command or machine.
    Score(Score),
}

impl Output {
    pub fn features(&self) -> Option<&Arc<[f32]>> {
        match self {
            Self::Features(features) => Some(features),
            Self::Score(_) => None,
        }
    }
}

/// What a scorer tells of a picture.
#[derive(Clone, Debug, PartialEq)]
pub struct Analysis {
    pub output: Output,
    /// The `ModelInfo::identity` of the model that really made the output.
    pub model: Arc<str>,
    /// Width and height, upright.
    pub size: (u32, u32),
    pub fingerprint: Fingerprint,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TextAnalysis {
    pub features: Arc<[f32]>,
    /// As in `Analysis`.
    pub model: Arc<str>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ScorerError {
    /// The objective or the model cannot be used as given. The message names the cause and the remedy.
    #[error("{0}")]
    Invalid(String),
    /// The model or the command broke. The search stops, and can be resumed.
    #[error("{0}")]
    Broken(String),
    /// No worker answered. Wait, then try again.
    #[error("no scoring worker answered: {0}")]
    Unavailable(String),
    /// A worker died or hung while it held this input, which may or may not be the cause.
    #[error("a scoring worker was lost: {0}")]
    WorkerLost(String),
}

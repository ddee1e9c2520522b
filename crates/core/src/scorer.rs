use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{Failure, Fingerprint, Floats, ModelSpec};

/// The seam to the models. It returns features, so that one forward pass serves every objective's head.
#[async_trait]
pub trait Scorer: Send + Sync {
    /// Loads the model if need be, or says why it cannot be used.
    async fn describe(&self, model: &ModelSpec) -> Result<Arc<ModelInfo>, ScorerError>;

    /// One answer for each image, in order. Dropping the future drops the work that has not started.
    async fn analyse(
        &self,
        model: &ModelSpec,
        images: Vec<Bytes>,
    ) -> Result<Vec<Result<Analysis, Failure>>, ScorerError>;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelInfo {
    /// Names the weights and the preprocessing.
    pub identity: String,
    /// Whether `identity` decides the features, so that they can be cached. A command's cannot.
    pub cacheable: bool,
    pub features: usize,
    pub classifier: Option<Classifier>,
}

/// A model's last layer: one row of `weights` for each class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Classifier {
    /// Each class's names, parted by commas.
    pub labels: Vec<String>,
    pub weights: Floats,
    pub bias: Floats,
}

/// What one forward pass tells of a picture.
#[derive(Clone, Debug, PartialEq)]
pub struct Analysis {
    pub features: Arc<[f32]>,
    /// Width and height, upright.
    pub size: (u32, u32),
    pub fingerprint: Fingerprint,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error, Serialize, Deserialize)]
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
}

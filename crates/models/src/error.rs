use std::fmt::Display;
use std::path::Path;

use tiara_core::{EmbedError, ScorerError};

#[derive(Clone, Debug, thiserror::Error)]
pub enum ModelError {
    /// The model or its settings cannot be used as given. The message names the cause and the remedy.
    #[error("{0}")]
    Invalid(String),
    /// A download or a run failed, and may work another time.
    #[error("{0}")]
    Failed(String),
}

impl ModelError {
    pub(crate) fn unreadable(path: &Path, cause: impl Display) -> Self {
        Self::Invalid(format!("cannot read {}: {cause}", path.display()))
    }

    pub(crate) fn failed(cause: impl Display) -> Self {
        Self::Failed(format!("{cause:#}"))
    }
}

impl From<ModelError> for ScorerError {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Invalid(message) => Self::Invalid(message),
            ModelError::Failed(message) => Self::Broken(message),
        }
    }
}

impl From<ModelError> for EmbedError {
    fn from(error: ModelError) -> Self {
        Self(error.to_string())
    }
}

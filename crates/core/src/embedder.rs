use std::sync::Arc;

use async_trait::async_trait;

/// A tag's vector, shared by all the searches of a process.
pub type Vector = Arc<[f32]>;

/// Turns tags' texts into vectors. Calls block, so keep them off async threads.
pub trait Embedder: Send + Sync {
    /// Equal for embedders that give the same vectors.
    fn identity(&self) -> &str;

    fn dimensions(&self) -> usize;

    /// One vector for each text, the same whatever else is in the batch. A text with no known word is all zeros.
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vector>, EmbedError>;
}

/// The seam to the embedders, which a search chooses among by name.
#[async_trait]
pub trait Embedders: Send + Sync {
    /// The names that a tenant may give.
    fn names(&self) -> Vec<String>;

    /// The name as a search keeps it, which means the same from any folder. `None` is the default embedder.
    fn stored_name(&self, name: &str) -> Option<String>;

    async fn open(&self, name: Option<&str>) -> Result<Arc<dyn Embedder>, EmbedError>;
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct EmbedError(pub String);

impl From<EmbedError> for crate::ApiError {
    fn from(error: EmbedError) -> Self {
        Self::Invalid(error.0)
    }
}

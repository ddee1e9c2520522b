use std::sync::Arc;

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

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct EmbedError(pub String);

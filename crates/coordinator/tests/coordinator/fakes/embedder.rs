use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use tiara_core::{EmbedError, Embedder, Embedders, Vector};

const DIMENSIONS: usize = 8;

/// Gives each text an arbitrary vector.
#[derive(Clone, Default)]
pub struct FakeEmbedders {
    pub is_broken: Arc<AtomicBool>,
}

impl Embedder for FakeEmbedders {
    fn identity(&self) -> &str {
        "hashes"
    }

    fn dimensions(&self) -> usize {
        DIMENSIONS
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vector>, EmbedError> {
        if self.is_broken.load(Ordering::Relaxed) {
            return Err(EmbedError("the embedder is broken".to_owned()));
        }
        let vector = |text: &&str| {
            let hash = blake3::hash(text.as_bytes());
            hash.as_bytes()[..DIMENSIONS].iter().map(|byte| (f32::from(*byte) - 128.) / 200.).collect()
        };
        Ok(texts.iter().map(vector).collect())
    }
}

#[async_trait]
impl Embedders for FakeEmbedders {
    fn names(&self) -> Vec<String> {
        Vec::new()
    }

    fn stored_name(&self, name: &str) -> Option<String> {
        Some(name.to_owned())
    }

    async fn open(&self, _: Option<&str>) -> Result<Arc<dyn Embedder>, EmbedError> {
        Ok(Arc::new(self.clone()))
    }
}

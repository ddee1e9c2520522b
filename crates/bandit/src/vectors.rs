use std::sync::Arc;

use tiara_core::{EmbedError, Embedder, Vector};

use crate::catalog::{Catalog, TagIndex};

/// The vectors of the tags that a policy has needed so far.
pub struct TagVectors {
    embedder: Arc<dyn Embedder>,
    vectors: Vec<Option<Vector>>,
}

impl TagVectors {
    pub fn new(embedder: Arc<dyn Embedder>) -> Self {
        Self { embedder, vectors: Vec::new() }
    }

    pub fn dimensions(&self) -> usize {
        self.embedder.dimensions()
    }

    pub fn get(&self, tag: TagIndex) -> Option<&[f32]> {
        self.vectors.get(tag)?.as_deref()
    }

    /// Embeds those of `tags` that have no vector yet, in one batch, and returns them.
    pub fn embed(
        &mut self,
        catalog: &Catalog,
        tags: impl IntoIterator<Item = TagIndex>,
    ) -> Result<Vec<TagIndex>, EmbedError> {
        let mut missing: Vec<_> = tags.into_iter().filter(|&tag| self.get(tag).is_none()).collect();
        missing.sort_unstable();
        missing.dedup();
        if !missing.is_empty() {
            let texts: Vec<_> = missing.iter().map(|&tag| catalog.tags()[tag].tag.text()).collect();
            self.vectors.resize(catalog.tags().len(), None);
            for (&tag, vector) in missing.iter().zip(self.embedder.embed(&texts)?) {
                self.vectors[tag] = Some(vector);
            }
        }
        Ok(missing)
    }
}

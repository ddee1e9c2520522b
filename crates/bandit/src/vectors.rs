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

/// Sums in separate lanes, which lets the compiler use vector instructions and gives the same bits on every machine.
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    const LANES: usize = 16;
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<LANES>(), b[..length].as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

pub fn add_scaled(sum: &mut [f32], scale: f32, vector: &[f32]) {
    sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += scale * value);
}

/// 0 if either is all zeros.
pub fn cosine(a: &[f32], b: &[f32]) -> f32 {
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(f32::MIN_POSITIVE)
}

//! Tags as directions: their vectors less the average tag's, at unit length.

use std::sync::Arc;

use tiara_core::{EmbedError, Embedder};

use crate::catalog::{Catalog, TagIndex};
use crate::vectors::{TagVectors, add_scaled, dot};

pub struct Space {
    vectors: TagVectors,
    centre: Vec<f32>,
    /// 1 / |vector − centre|, or 0 for a tag with no vector.
    scales: Vec<f32>,
}

impl Space {
    pub fn new(embedder: Arc<dyn Embedder>, typical_tags: &[&str]) -> Result<Self, EmbedError> {
        let mut centre = vec![0.0; embedder.dimensions()];
        let mut typical = embedder.embed(typical_tags)?;
        typical.retain(|vector| dot(vector, vector) > 0.0);
        typical.iter().for_each(|vector| add_scaled(&mut centre, 1.0 / typical.len() as f32, vector));
        Ok(Self { vectors: TagVectors::new(embedder), centre, scales: Vec::new() })
    }

    pub fn dimensions(&self) -> usize {
        self.centre.len()
    }

    pub fn is_embedded(&self, tag: TagIndex) -> bool {
        self.vectors.get(tag).is_some()
    }

    /// Returns the tags that had no vector before.
    pub fn embed(
        &mut self,
        catalog: &Catalog,
        tags: impl IntoIterator<Item = TagIndex>,
    ) -> Result<Vec<TagIndex>, EmbedError> {
        self.scales.resize(catalog.tags().len(), 0.0);
        let added = self.vectors.embed(catalog, tags)?;
        let centre_squared = dot(&self.centre, &self.centre);
        for &tag in &added {
            let vector = self.vectors.get(tag).unwrap_or_default();
            let squared = dot(vector, vector);
            let distance = squared - 2.0 * dot(vector, &self.centre) + centre_squared;
            if distance > 1e-4 * squared && squared > 0.0 {
                self.scales[tag] = distance.sqrt().recip();
            }
        }
        Ok(added)
    }

    /// The sum of these tags' directions.
    pub fn sum(&self, tags: impl IntoIterator<Item = TagIndex>) -> Vec<f32> {
        let (mut sum, mut total) = (vec![0.0; self.dimensions()], 0.0);
        for tag in tags {
            if let Some(vector) = self.vectors.get(tag) {
                add_scaled(&mut sum, self.scales[tag], vector);
                total += self.scales[tag];
            }
        }
        add_scaled(&mut sum, -total, &self.centre);
        sum
    }

    /// Gives a tag's component along `direction`.
    pub fn along<'a>(&'a self, direction: &'a [f32]) -> impl Fn(TagIndex) -> f32 + 'a {
        let offset = dot(&self.centre, direction);
        move |tag| self.vectors.get(tag).map_or(0.0, |vector| self.scales[tag] * (dot(vector, direction) - offset))
    }
}

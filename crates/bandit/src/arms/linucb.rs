//! The paper's Algorithm 1: the tag with the highest vᵀA⁻¹b + α√(vᵀA⁻¹v).

use std::sync::Arc;

use rand_pcg::Pcg64Mcg;
use tiara_core::{EmbedError, Embedder, dot};

use super::Chooser;
use super::ridge::Ridge;
use crate::catalog::{Catalog, TagIndex};
use crate::policy::best;
use crate::vectors::TagVectors;

pub struct LinUcb {
    alpha: f64,
    lambda: f64,
    vectors: TagVectors,
    ridge: Ridge,
    /// A⁻¹b over its largest entry, so that single precision serves rewards of any scale.
    direction: Vec<f32>,
    scale: f64,
    /// Each tag's √(vᵀA⁻¹v) when it was last worked out. It only shrinks, so an old value is an upper bound.
    deviations: Vec<Option<f64>>,
    choice: Option<TagIndex>,
}

impl LinUcb {
    pub fn new(alpha: f64, lambda: f64, embedder: Arc<dyn Embedder>) -> Self {
        let ridge = Ridge::new(embedder.dimensions(), lambda);
        let vectors = TagVectors::new(embedder);
        Self { alpha, lambda, vectors, ridge, direction: Vec::new(), scale: 0.0, deviations: Vec::new(), choice: None }
    }

    fn vector(&self, tag: TagIndex) -> &[f32] {
        self.vectors.get(tag).unwrap_or_default()
    }

    fn mean(&self, tag: TagIndex) -> f64 {
        self.scale * f64::from(dot(self.vector(tag), &self.direction))
    }

    fn old_deviation(&mut self, tag: TagIndex) -> f64 {
        let vector = self.vectors.get(tag).unwrap_or_default();
        *self.deviations[tag].get_or_insert_with(|| (f64::from(dot(vector, vector)) / self.lambda).sqrt())
    }
}

impl Chooser for LinUcb {
    fn add_arms(&mut self, catalog: &Catalog, tags: &[TagIndex]) -> Result<(), EmbedError> {
        self.vectors.embed(catalog, tags.iter().copied()).map(drop)
    }

    fn forget(&mut self) {
        self.ridge = Ridge::new(self.vectors.dimensions(), self.lambda);
        self.deviations.clear();
        self.scale = 0.0;
    }

    fn observe(&mut self, tags: &[TagIndex], reward: f64) {
        let vectors: Vec<_> = tags.iter().filter_map(|&tag| self.vectors.get(tag)).collect();
        self.ridge.observe(&vectors, reward);
        self.scale = self.ridge.weights().iter().fold(f64::MIN_POSITIVE, |largest, weight| weight.abs().max(largest));
        self.direction = self.ridge.weights().iter().map(|weight| (weight / self.scale) as f32).collect();
    }

    /// Finds the exact best, working out vᵀA⁻¹v only for tags whose upper bound could still win.
    fn prepare(&mut self, open: &[TagIndex]) {
        self.deviations.resize(self.deviations.len().max(open.last().map_or(0, |last| last + 1)), None);
        let means: Vec<_> = open.iter().map(|&tag| self.mean(tag)).collect();
        let mut bounds: Vec<_> =
            open.iter().zip(&means).map(|(&tag, mean)| mean + self.alpha * self.old_deviation(tag)).collect();
        let mut exact = vec![false; open.len()];
        self.choice = loop {
            let Some(leader) = best(bounds.iter().copied().enumerate()) else { break None };
            let unbeatable = bounds.iter().enumerate().all(|(other, &bound)| other == leader || bound < means[leader]);
            let tag = open[leader];
            if exact[leader] || unbeatable {
                break Some(tag);
            }
            let deviation = self.vectors.get(tag).map_or(0.0, |vector| self.ridge.variance(vector).sqrt());
            self.deviations[tag] = Some(deviation);
            (bounds[leader], exact[leader]) = (means[leader] + self.alpha * deviation, true);
        };
    }

    fn pick(&self, _open: &[TagIndex], _chance: &mut Pcg64Mcg) -> Option<TagIndex> {
        self.choice
    }

    fn estimate(&self, tag: TagIndex) -> Option<f64> {
        self.vectors.get(tag).map(|_| self.mean(tag))
    }
}

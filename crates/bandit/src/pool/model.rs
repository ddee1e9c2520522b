//! Predicts an item's reward from its tags. Each tag has a weight: its direction's component along one learned
//! vector, which carries over to tags of like meaning, plus a part of its own.

use rustc_hash::FxHashMap;

use super::kernel::Factor;
use super::space::Space;
use crate::catalog::{Catalog, ItemIndex, TagIndex};
use crate::vectors::dot;

/// The prior variances of an item's reward that come from its tags' meaning, from the tags themselves, and from the
/// level that all items share.
const MEANING: f32 = 0.5;
const OWN: f32 = 0.8;
const LEVEL: f32 = 1.0;

/// Unit vectors are kept as integers at this scale, which halves the memory and makes their products exact.
const UNIT: f32 = 16384.0;

pub struct Model {
    noise: f32,
    items: Vec<ItemIndex>,
    directions: Vec<Box<[i16]>>,
    /// The observations that carry each tag, with the tag's share in them.
    carriers: FxHashMap<TagIndex, Vec<(u32, f32)>>,
    factor: Factor,
}

/// The posterior mean.
#[derive(Default)]
pub struct Fit {
    pub direction: Vec<f32>,
    pub own: Vec<f32>,
}

impl Model {
    pub fn new(noise: f32) -> Self {
        Self {
            noise,
            items: Vec::new(),
            directions: Vec::new(),
            carriers: FxHashMap::default(),
            factor: Factor::default(),
        }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.noise);
    }

    pub fn items(&self) -> &[ItemIndex] {
        &self.items
    }

    pub fn observe(&mut self, catalog: &Catalog, space: &Space, item: ItemIndex) {
        let tags = catalog.items()[item].tags();
        let direction = unit(&space.sum(tags.clone()));
        let covariances = self.covariances(&direction, tags.clone());
        self.factor.push(covariances, LEVEL + MEANING + OWN + self.noise);
        let share = share(tags.len());
        tags.for_each(|tag| self.carriers.entry(tag).or_default().push((self.items.len() as u32, share)));
        self.directions.push(direction);
        self.items.push(item);
    }

    /// The posterior standard deviation for an item with these tags.
    pub fn deviation(&self, space: &Space, tags: impl ExactSizeIterator<Item = TagIndex> + Clone) -> f32 {
        let mut covariances = self.covariances(&unit(&space.sum(tags.clone())), tags);
        (LEVEL + MEANING + OWN - self.factor.explained(&mut covariances)).max(0.0).sqrt()
    }

    /// `targets` are in the order of `items()`.
    pub fn fit(&self, mut targets: Vec<f32>, dimensions: usize, tags: usize) -> Fit {
        self.factor.solve(&mut targets);
        let (mut direction, mut own) = (vec![0.0; dimensions], vec![0.0; tags]);
        for (observed, weight) in self.directions.iter().zip(&targets) {
            let weight = weight * MEANING / UNIT;
            direction.iter_mut().zip(observed).for_each(|(sum, &value)| *sum += weight * f32::from(value));
        }
        for (&tag, carriers) in &self.carriers {
            own[tag] = OWN * carriers.iter().map(|&(index, share)| targets[index as usize] * share).sum::<f32>();
        }
        Fit { direction, own }
    }

    fn covariances(&self, direction: &[i16], tags: impl ExactSizeIterator<Item = TagIndex>) -> Vec<f32> {
        let product = |other: &[i16]| -> i32 {
            other.iter().zip(direction).map(|(&a, &b)| i32::from(a) * i32::from(b)).fold(0, i32::wrapping_add)
        };
        let mut covariances = Vec::with_capacity(self.items.len() + 1);
        covariances.extend(self.directions.iter().map(|other| LEVEL + MEANING / (UNIT * UNIT) * product(other) as f32));
        let own = OWN * share(tags.len());
        for &(index, share) in tags.filter_map(|tag| self.carriers.get(&tag)).flatten() {
            covariances[index as usize] += own * share;
        }
        covariances
    }
}

/// The weight of each of an item's tags.
pub fn share(tags: usize) -> f32 {
    (tags.max(1) as f32).sqrt().recip()
}

fn unit(vector: &[f32]) -> Box<[i16]> {
    let scale = UNIT / dot(vector, vector).sqrt().max(1e-6);
    vector.iter().map(|value| (value * scale) as i16).collect()
}

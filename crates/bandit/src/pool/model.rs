//! Predicts an item's target from its tags. Each tag has two weights: its component along one learned direction,
//! which carries over to tags of like meaning, and a weight of its own.

use tiara_core::dot;

use super::kernel::Factor;
use super::space::Space;
use crate::catalog::{Catalog, ItemIndex, KnownItem};
use crate::simd::{add_scaled_integers, dot_integers};

/// The prior variances of an item's target that come from its tags' meaning, from the tags themselves, and from the
/// level that all items share.
pub const MEANING: f32 = 0.52;
pub const OWN: f32 = 0.2;
pub const LEVEL: f32 = 1.0;

/// Below this, single precision could not tell repeated observations apart.
const LEAST_NOISE: f32 = 0.01;

pub struct Model {
    noise: f32,
    items: Vec<ItemIndex>,
    directions: Vec<Packed>,
    factor: Factor,
}

/// The posterior mean.
#[derive(Default)]
pub struct Fit {
    pub level: f32,
    pub direction: Vec<f32>,
    pub own: Vec<f32>,
}

impl Model {
    pub fn new(noise: f32) -> Self {
        Self { noise: noise.max(LEAST_NOISE), items: Vec::new(), directions: Vec::new(), factor: Factor::default() }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.noise);
    }

    pub fn items(&self) -> &[ItemIndex] {
        &self.items
    }

    pub fn observe(&mut self, catalog: &Catalog, space: &Space, index: ItemIndex) {
        let item = &catalog.items()[index];
        let (direction, _) = Packed::new(&space.sum(item.tags()));
        let (stretched, length) = Packed::new(&space.stretch(&direction.unpack().collect::<Vec<_>>()));
        let mut carried = vec![false; catalog.tags().len()];
        item.tags().for_each(|tag| carried[tag] = true);
        let (meaning, own) = (MEANING * length, OWN * share(item));
        let covariance = |(other, direction): (&KnownItem, &Packed)| {
            let shared = other.tags().filter(|&tag| carried[tag]).count();
            LEVEL + meaning * stretched.dot(direction) + own * share(other) * shared as f32
        };
        let covariances = self.observed(catalog).zip(&self.directions).map(covariance).collect();
        self.factor.push(covariances, covariance((item, &direction)) + self.noise);
        self.directions.push(direction);
        self.items.push(index);
    }

    pub fn observed<'a>(&'a self, catalog: &'a Catalog) -> impl Iterator<Item = &'a KnownItem> {
        self.items.iter().map(|&item| &catalog.items()[item])
    }

    /// `targets` are in the order of `observed`.
    pub fn fit(&self, catalog: &Catalog, space: &Space, mut targets: Vec<f32>) -> Fit {
        self.factor.solve(&mut targets);
        let (mut direction, mut own) = (vec![0.0; space.dimensions()], vec![0.0; catalog.tags().len()]);
        for ((item, packed), weight) in self.observed(catalog).zip(&self.directions).zip(&targets) {
            packed.add_to(&mut direction, MEANING * weight);
            let own_weight = OWN * weight * share(item);
            item.tags().for_each(|tag| own[tag] += own_weight);
        }
        Fit { level: LEVEL * targets.iter().sum::<f32>(), direction: space.stretch(&direction), own }
    }
}

/// The weight of each of an item's tags.
pub fn share(item: &KnownItem) -> f32 {
    (item.tags().len().max(1) as f32).sqrt().recip()
}

/// A unit vector in 16-bit integers, which halves the model's memory and doubles the speed of its products.
struct Packed(Box<[i16]>);

impl Packed {
    const ONE: f32 = 16384.0;

    /// The vector's direction, and its length.
    fn new(vector: &[f32]) -> (Self, f32) {
        let length = dot(vector, vector).sqrt();
        let scale = Self::ONE / length.max(1e-6);
        (Self(vector.iter().map(|value| (value * scale) as i16).collect()), length)
    }

    fn unpack(&self) -> impl Iterator<Item = f32> {
        self.0.iter().map(|&value| f32::from(value) / Self::ONE)
    }

    fn add_to(&self, sum: &mut [f32], weight: f32) {
        add_scaled_integers(sum, weight / Self::ONE, &self.0);
    }

    fn dot(&self, other: &Self) -> f32 {
        dot_integers(&self.0, &other.0) as f32 / (Self::ONE * Self::ONE)
    }
}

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
/// The length of a packed direction.
const ONE: f32 = 16384.0;

/// Each observation is compared with all the earlier ones, so what that needs lies in a few long arrays. A coordinator
/// comes to each search with cold caches, and following a pointer for each would take most of its time.
pub struct Model {
    noise: f32,
    items: Vec<ItemIndex>,
    /// The items' packed directions and their tags, one item after another.
    directions: Vec<i16>,
    tags: Vec<u32>,
    tag_counts: Vec<u16>,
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
    pub fn new(noise: f32, dimensions: usize, expected_observations: usize) -> Self {
        let (items, tags, tag_counts) = Default::default();
        let directions = Vec::with_capacity(expected_observations * dimensions);
        let factor = Factor::with_room_for(expected_observations);
        Self { noise: noise.max(LEAST_NOISE), items, directions, tags, tag_counts, factor }
    }

    pub fn clear(&mut self) {
        self.items.clear();
        self.directions.clear();
        self.tags.clear();
        self.tag_counts.clear();
        self.factor.clear();
    }

    pub fn items(&self) -> &[ItemIndex] {
        &self.items
    }

    pub fn observe(&mut self, catalog: &Catalog, space: &Space, index: ItemIndex) {
        let item = &catalog.items()[index];
        let (direction, _) = pack(&space.sum(item.tags()));
        let unpacked: Vec<_> = direction.iter().map(|&value| f32::from(value) / ONE).collect();
        let (stretched, length) = pack(&space.stretch(&unpacked));
        let mut carried = vec![false; catalog.tags().len()];
        item.tags().for_each(|tag| carried[tag] = true);
        self.items.push(index);
        self.directions.extend(direction);
        self.tags.extend(item.tags().map(|tag| tag as u32));
        self.tag_counts.push(item.tags().len() as u16);

        let meaning = MEANING * length;
        let own = OWN * share(item);
        let covariance = |(direction, tags): (&[i16], &[u32])| {
            let shared = tags.iter().filter(|&&tag| carried[tag as usize]).count();
            let cosine = dot_integers(&stretched, direction) as f32 / (ONE * ONE);
            LEVEL + meaning * cosine + own * share_of_one_in(tags.len()) * shared as f32
        };
        let mut covariances: Vec<_> = self.observations(space).map(covariance).collect();
        let variance = covariances.pop().expect("the last is with itself") + self.noise;
        self.factor.push(covariances, variance);
    }

    /// Each one's direction and tags.
    fn observations(&self, space: &Space) -> impl Iterator<Item = (&[i16], &[u32])> {
        let mut rest = &self.tags[..];
        let tags = self.tag_counts.iter().map(move |&count| rest.split_off(..count.into()).unwrap_or_default());
        self.directions.chunks_exact(space.dimensions()).zip(tags)
    }

    pub fn observed<'a>(&'a self, catalog: &'a Catalog) -> impl Iterator<Item = &'a KnownItem> {
        self.items.iter().map(|&item| &catalog.items()[item])
    }

    /// `targets` are in the order of `observed`.
    pub fn fit(&self, catalog: &Catalog, space: &Space, mut targets: Vec<f32>) -> Fit {
        self.factor.solve(&mut targets);
        let mut direction = vec![0.0; space.dimensions()];
        let mut own = vec![0.0; catalog.tags().len()];
        for ((packed, tags), weight) in self.observations(space).zip(&targets) {
            add_scaled_integers(&mut direction, MEANING * weight / ONE, packed);
            let own_weight = OWN * weight * share_of_one_in(tags.len());
            tags.iter().for_each(|&tag| own[tag as usize] += own_weight);
        }
        Fit { level: LEVEL * targets.iter().sum::<f32>(), direction: space.stretch(&direction), own }
    }
}

/// The weight of each of an item's tags.
pub fn share(item: &KnownItem) -> f32 {
    share_of_one_in(item.tags().len())
}

fn share_of_one_in(tags: usize) -> f32 {
    (tags.max(1) as f32).sqrt().recip()
}

/// The vector's direction and its length. 16-bit integers halve the model's memory and double the speed of its products.
fn pack(vector: &[f32]) -> (Vec<i16>, f32) {
    let length = dot(vector, vector).sqrt();
    let scale = ONE / length.max(1e-6);
    (vector.iter().map(|value| (value * scale) as i16).collect(), length)
}

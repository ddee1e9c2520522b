//! Tags as directions: their vectors less the average word's, at unit length.

use std::sync::Arc;

use tiara_core::{EmbedError, Embedder, dot};

use super::targets::standardised;
use crate::catalog::{Catalog, TagIndex};
use crate::simd::{add_scaled, cosine};
use crate::vectors::TagVectors;

/// A tag with no vector is probably a rare one.
const UNKNOWN_PLAINNESS: f32 = -2.0;

#[derive(Clone, Copy)]
struct Place {
    /// 1 / |vector − centre|, or 0 for a tag with no direction.
    scale: f32,
    plainness: f32,
}

pub struct Space {
    vectors: TagVectors,
    places: Vec<Place>,
    /// Everyday words for what pictures show.
    subjects: Vec<TagIndex>,
    centre: Vec<f32>,
    /// The mean and standard deviation of the subjects' cosines with the centre.
    typical_cosine: (f32, f32),
    /// Scales `stretch` so that it leaves a typical subject its length.
    slack: f32,
}

impl Space {
    pub fn new(embedder: Arc<dyn Embedder>, catalog: &Catalog, subjects: Vec<TagIndex>) -> Result<Self, EmbedError> {
        let mut vectors = TagVectors::new(embedder);
        vectors.embed(catalog, subjects.iter().copied())?;
        let known: Vec<_> = subjects.iter().filter_map(|&tag| vectors.get(tag)).filter(|v| dot(v, v) > 0.0).collect();
        let mut centre = vec![0.0; vectors.dimensions()];
        known.iter().for_each(|vector| add_scaled(&mut centre, 1.0 / known.len() as f32, vector));
        let cosines: Vec<_> = known.iter().map(|vector| f64::from(cosine(vector, &centre))).collect();
        let (_, mean, deviation) = standardised(&cosines);

        let typical_cosine = (mean as f32, deviation as f32);
        let mut space = Self { vectors, places: Vec::new(), subjects, centre, typical_cosine, slack: 1.0 };
        space.place(catalog, &space.subjects.clone());
        let sample: Vec<_> = space.subjects.iter().step_by(24).map(|&tag| space.sum([tag])).collect();
        let stretched = sample.iter().map(|direction| dot(direction, &space.stretch(direction))).sum::<f32>();
        if stretched > 0.0 {
            space.slack = sample.iter().map(|direction| dot(direction, direction)).sum::<f32>() / stretched;
        }
        Ok(space)
    }

    pub fn dimensions(&self) -> usize {
        self.centre.len()
    }

    pub fn is_embedded(&self, tag: TagIndex) -> bool {
        self.vectors.get(tag).is_some()
    }

    /// How near a tag lies to the everyday words, in their standard deviations. Common tags lie nearer.
    pub fn plainness(&self, tag: TagIndex) -> f32 {
        self.places.get(tag).map_or(UNKNOWN_PLAINNESS, |place| place.plainness)
    }

    pub fn embed(&mut self, catalog: &Catalog, tags: impl IntoIterator<Item = TagIndex>) -> Result<(), EmbedError> {
        let added = self.vectors.embed(catalog, tags)?;
        self.place(catalog, &added);
        Ok(())
    }

    fn place(&mut self, catalog: &Catalog, tags: &[TagIndex]) {
        self.places.resize(catalog.tags().len(), Place { scale: 0.0, plainness: UNKNOWN_PLAINNESS });
        for &tag in tags {
            let vector = self.vectors.get(tag).unwrap_or_default();
            let squared = dot(vector, vector);
            let distance = squared - 2.0 * dot(vector, &self.centre) + dot(&self.centre, &self.centre);
            if squared > 0.0 && distance > 1e-4 * squared {
                let (mean, deviation) = self.typical_cosine;
                let plainness = ((cosine(vector, &self.centre) - mean) / deviation.max(1e-3)).clamp(-5.0, 3.0);
                self.places[tag] = Place { scale: distance.sqrt().recip(), plainness };
            }
        }
    }

    /// The sum of these tags' directions.
    pub fn sum(&self, tags: impl IntoIterator<Item = TagIndex>) -> Vec<f32> {
        self.weighted_sum(tags.into_iter().map(|tag| (tag, 1.0)))
    }

    fn weighted_sum(&self, tags: impl Iterator<Item = (TagIndex, f32)>) -> Vec<f32> {
        let mut sum = vec![0.0; self.dimensions()];
        let mut total = 0.0;
        for (tag, weight) in tags {
            if let Some(vector) = self.vectors.get(tag) {
                add_scaled(&mut sum, weight * self.places[tag].scale, vector);
                total += weight * self.places[tag].scale;
            }
        }
        add_scaled(&mut sum, -total, &self.centre);
        sum
    }

    /// Gives a tag's component along `direction`.
    pub fn along<'a>(&'a self, direction: &'a [f32]) -> impl Fn(TagIndex) -> f32 + 'a {
        let offset = dot(&self.centre, direction);
        move |tag| self.vectors.get(tag).map_or(0.0, |v| self.places[tag].scale * (dot(v, direction) - offset))
    }

    /// Multiplies by the prior covariance of an objective's direction: half of its variance is spread evenly, and
    /// half lies where pictures' subjects differ. Much of an embedding serves spelling and grammar instead.
    pub fn stretch(&self, direction: &[f32]) -> Vec<f32> {
        let along = self.along(direction);
        let subjects = self.subjects.iter().step_by(2);
        let weight = self.slack * self.dimensions() as f32 / subjects.len() as f32;
        let mut stretched = self.weighted_sum(subjects.map(|&tag| (tag, weight * along(tag))));
        add_scaled(&mut stretched, self.slack, direction);
        stretched
    }
}

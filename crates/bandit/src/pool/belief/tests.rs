use std::sync::Arc;

use nalgebra::{DMatrix, DVector};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tiara_core::{EmbedError, Embedder, Item, Tag, Vector};

use super::*;
use crate::pool::model::{LEVEL, MEANING, OWN};

const DIMENSIONS: usize = 20;
const TAGS: usize = 60;

/// A tag's text is the seed of its vector.
struct Seeded;

impl Embedder for Seeded {
    fn identity(&self) -> &str {
        "seeded"
    }

    fn dimensions(&self) -> usize {
        DIMENSIONS
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vector>, EmbedError> {
        let vector = |text: &&str| Pcg64Mcg::seed_from_u64(text.parse().unwrap()).random::<[f32; DIMENSIONS]>().into();
        Ok(texts.iter().map(vector).collect())
    }
}

/// The check solves the same regression from scratch, in double precision and over the weights themselves.
#[test]
fn updates_agree_with_a_direct_solve_after_ten_thousand_steps() {
    let mut catalog = Catalog::default();
    let mut chance = Pcg64Mcg::seed_from_u64(0);
    let tags: Vec<_> = (0..TAGS).map(|tag| Tag::new(&tag.to_string())).collect();
    let subjects = tags.iter().map(|tag| catalog.meet_tag(tag)).collect();
    let mut belief = Belief::new(1.0, Space::new(Arc::new(Seeded), &catalog, subjects).unwrap(), None, 100);
    for step in 0..10_000 {
        let tags = tags.sample(&mut chance, 2 + step % 5).cloned().collect();
        let item = catalog.meet_item(&Item { id: step.to_string().into(), tags, ..Item::default() }, None);
        let liked = catalog.items()[item].tags().filter(|tag| tag % 7 == 0).count();
        catalog.set_reward(item, liked as f64 + chance.random::<f64>(), 0);
        catalog.reveal(item);
        belief.measure_new_items(&catalog);
        belief.learn(&catalog, step);
    }
    belief.update(&catalog, 0, 1);

    let observed: Vec<_> = belief.model.observed(&catalog).collect();
    assert!((BEST_KEPT + OTHERS_KEPT + 1..=MOST_OBSERVATIONS).contains(&observed.len()));
    let size = 1 + DIMENSIONS + TAGS;
    let mut features = DMatrix::<f64>::zeros(observed.len(), size);
    for (row, item) in observed.iter().enumerate() {
        let direction = DVector::from_vec(belief.space.sum(item.tags())).cast::<f64>().normalize();
        features[(row, 0)] = 1.0;
        features.view_mut((row, 1), (1, DIMENSIONS)).tr_copy_from(&direction);
        item.tags().for_each(|tag| features[(row, 1 + DIMENSIONS + tag)] = f64::from(share(item)));
    }
    let mut prior = DMatrix::from_diagonal_element(size, size, f64::from(OWN));
    prior[(0, 0)] = f64::from(LEVEL);
    for axis in 0..DIMENSIONS {
        let unit: Vec<_> = (0..DIMENSIONS).map(|other| f32::from(other == axis)).collect();
        let stretched = DVector::from_vec(belief.space.stretch(&unit)) * MEANING;
        prior.view_mut((1, 1 + axis), (DIMENSIONS, 1)).copy_from(&stretched.cast::<f64>());
    }
    let targets = DVector::from_vec(targets::ranked(&observed, 0)).cast::<f64>();
    let precision = prior.try_inverse().unwrap() + features.tr_mul(&features);
    let direct = precision.lu().solve(&features.tr_mul(&targets)).unwrap();

    let fit = &belief.forecast().fit;
    let incremental = DVector::from_vec([&[fit.level][..], &fit.direction, &fit.own].concat()).cast::<f64>();
    assert!(direct.norm() > 1.0);
    assert!((&incremental - &direct).norm() < 5e-3 * direct.norm(), "{incremental} {direct}");
}

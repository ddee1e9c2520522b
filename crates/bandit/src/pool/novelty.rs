//! The two bonuses for exploring. Both count images as soon as they are chosen, so those in flight differ.

use super::model::share;
use super::tag_counts::TagCounts;
use crate::catalog::{Catalog, ItemIndex, KnownItem};

#[derive(Default)]
pub struct Novelty {
    counted: Vec<bool>,
    /// For each tag, the chosen or taught items that carry it.
    tried: Vec<u32>,
}

/// For each tag, its part in the bonuses of an item that carries it.
pub struct Bonuses(Vec<(f32, f32)>);

impl Novelty {
    pub fn count(&mut self, catalog: &Catalog, item: ItemIndex) {
        self.counted.resize(catalog.items().len(), false);
        self.tried.resize(catalog.tags().len(), 0);
        if !std::mem::replace(&mut self.counted[item], true) {
            catalog.items()[item].tags().for_each(|tag| self.tried[tag] += 1);
        }
    }

    pub fn bonuses(&self, catalog: &Catalog, counts: &TagCounts) -> Bonuses {
        let bonus = |tag| {
            let tried = self.tried.get(tag).map_or(0.0, |&tried| tried as f32);
            let carriers = counts.count(tag).carriers as f32;
            (1.0 / (1.0 + 0.3 * tried), carriers / (carriers + 5.0) / (1.0 + tried).powi(2))
        };
        Bonuses((0..catalog.tags().len()).map(bonus).collect())
    }
}

impl Bonuses {
    /// LinUCB's confidence width, from the diagonal of the tags' own weights.
    pub fn deviation(&self, item: &KnownItem) -> f32 {
        item.tags().map(|tag| self.0[tag].0).sum::<f32>().sqrt() * share(item)
    }

    /// How much of the source the item would speak for that no chosen item does. Searches fail by never trying the
    /// right subject, and only a tag with many items can fill the results.
    pub fn coverage(&self, item: &KnownItem) -> f32 {
        item.tags().map(|tag| self.0[tag].1).sum::<f32>() * share(item)
    }

    pub fn discount(&mut self, chosen: &KnownItem) {
        chosen.tags().for_each(|tag| self.0[tag].1 *= 0.3);
    }
}

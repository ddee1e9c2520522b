//! Estimates what lies unlisted under each tag, by capture and recapture.
//!
//! An item that was listed with probability p stands for (1 − p)/p like it that were not. An item of an exhausted
//! tag stands for none, and one from the first page of a huge tag for many.

use rustc_hash::FxHashSet;

use super::conjunctions::Conjunctions;
use crate::catalog::{Catalog, KnownItem, KnownTag, Listing, TagIndex};

/// No item stands for more than about 30 others.
const LEAST_CHANCE: f32 = 0.03;
/// These add up to more than 1, since averaging over company shrinks a target.
const ITSELF: f32 = 0.6;
const COMPANY: f32 = 0.66;

#[derive(Clone, Copy, Default)]
pub struct Count {
    /// Known items that carry the tag.
    pub carriers: u32,
    /// How many tags' pages first brought those.
    pub routes: u32,
    /// Items on its own pages, and how many of them were known already.
    pub listed: u32,
    recaptured: u32,
}

impl Count {
    /// Known carriers that its own pages have not brought yet.
    pub fn duplicates(&self) -> u32 {
        self.carriers.saturating_sub(self.listed)
    }

    /// The share of the tag that its pages have covered, judged by the known carriers that they brought again.
    pub fn coverage(&self) -> f32 {
        let covered = (self.recaptured + 1) as f32 / (self.duplicates() + self.recaptured + 3) as f32;
        if self.listed == 0 { 0.0 } else { covered.min(0.9) }
    }
}

/// The unlisted items of one tag.
#[derive(Clone, Copy, Default)]
pub struct Unlisted {
    pub count: f32,
    /// The known items that they are estimated from.
    pub known: u32,
    weight: f32,
    weighted_means: f32,
}

impl Unlisted {
    /// Their expected target, drawn towards the average where few listed items speak for them.
    pub fn mean(&self) -> f32 {
        self.weighted_means / (self.weight + 1.0)
    }
}

#[derive(Default)]
pub struct TagCounts {
    counts: Vec<Count>,
    /// Pairs of a tag that was asked for and a tag that its pages showed.
    routes: FxHashSet<(u32, u32)>,
    counted: usize,
}

impl TagCounts {
    pub fn count(&self, tag: TagIndex) -> Count {
        self.counts.get(tag).copied().unwrap_or_default()
    }

    /// Counts the items that are new since the last call, and returns their tags, with repeats.
    pub fn count_new_items(&mut self, catalog: &Catalog) -> Vec<TagIndex> {
        self.counts.resize(catalog.tags().len(), Count::default());
        let mut sighted = Vec::new();
        for item in &catalog.items()[self.counted..] {
            let via = item.via().map_or(u32::MAX, |via| via as u32);
            for tag in item.tags() {
                self.counts[tag].carriers += 1;
                self.counts[tag].routes += u32::from(self.routes.insert((via, tag as u32)));
                sighted.push(tag);
            }
        }
        self.counted = catalog.items().len();
        sighted
    }

    pub fn see_page(&mut self, listing: &Listing) {
        let count = &mut self.counts[listing.tag];
        count.listed += listing.items.len() as u32;
        count.recaptured += (listing.items.len() - listing.new_items) as u32;
    }

    /// Blends each item's expected target with that of the items that share its tags. A tag that has not been tried
    /// is thus judged by the company that it keeps.
    pub fn in_company(&self, catalog: &Catalog, means: &[f32]) -> Vec<f32> {
        let mut by_tag = vec![0.0; self.counts.len()];
        for (item, mean) in catalog.items().iter().zip(means) {
            item.tags().for_each(|tag| by_tag[tag] += mean);
        }
        by_tag.iter_mut().zip(&self.counts).for_each(|(sum, count)| *sum /= (count.carriers + 1) as f32);
        let company =
            |item: &KnownItem| item.tags().map(|tag| by_tag[tag]).sum::<f32>() / item.tags().len().max(1) as f32;
        catalog.items().iter().zip(means).map(|(item, mean)| ITSELF * mean + COMPANY * company(item)).collect()
    }

    /// `means` holds each item's expected target.
    pub fn unlisted(&self, catalog: &Catalog, means: &[f32], conjunctions: &Conjunctions) -> Vec<Unlisted> {
        let missed = |(index, tag): (TagIndex, &KnownTag)| match tag {
            KnownTag { retired: true, pages: 1.., .. } => 0.0,
            // A page on its way will bring some of the rest, so its near-synonyms are worth less meanwhile.
            KnownTag { in_flight: true, .. } => 0.5 * (1.0 - self.count(index).coverage()),
            _ => 1.0 - self.count(index).coverage(),
        };
        let missed: Vec<_> = catalog.tags().iter().enumerate().map(missed).collect();
        let mut unlisted = vec![Unlisted::default(); missed.len()];
        for (item, mean) in catalog.items().iter().zip(means) {
            let is_carried = |word: &TagIndex| item.tags().any(|tag| tag == *word);
            let together = conjunctions.iter().filter(|request| request.words.iter().all(is_carried));
            let tags = || item.tags().chain(together.clone().map(|request| request.tag));
            let miss = tags().map(|tag| missed[tag]).product::<f32>().min(1.0 - LEAST_CHANCE);
            let stands_for = miss / (1.0 - miss);
            // The square root keeps a few uncertain weights from deciding a mean.
            let weight = stands_for.sqrt() + 0.02;
            for tag in tags() {
                unlisted[tag].known += 1;
                unlisted[tag].count += stands_for;
                unlisted[tag].weight += weight;
                unlisted[tag].weighted_means += weight * mean;
            }
        }
        unlisted
    }
}

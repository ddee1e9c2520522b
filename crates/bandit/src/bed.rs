//! A stand-in for a site: tagged items, listed a page at a time in a seeded order.

use std::sync::Arc;

use rand::SeedableRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_pcg::Pcg64Mcg;
use rustc_hash::FxHashMap;
use tiara_core::{Cursor, Item, ItemId, Page, Tag};

pub struct Bed {
    items: Vec<Arc<Item>>,
    positions: FxHashMap<ItemId, usize>,
    tags: Vec<Tag>,
    carriers: Vec<Vec<u32>>,
    /// By each tag's query, and by its text as a person would type it.
    lookup: FxHashMap<String, usize>,
}

impl Bed {
    pub fn new(items: Vec<Arc<Item>>) -> Self {
        let mut tags = Vec::new();
        let mut carriers = Vec::<Vec<u32>>::new();
        let mut lookup = FxHashMap::default();
        for (position, item) in items.iter().enumerate() {
            for tag in &item.tags {
                let index = *lookup.entry(tag.query().to_owned()).or_insert_with(|| {
                    tags.push(tag.clone());
                    carriers.push(Vec::new());
                    tags.len() - 1
                });
                carriers[index].push(position as u32);
            }
        }
        for (index, tag) in tags.iter().enumerate() {
            lookup.entry(tag.text().to_lowercase()).or_insert(index);
        }
        let positions = items.iter().enumerate().map(|(position, item)| (item.id.clone(), position)).collect();
        Self { items, positions, tags, carriers, lookup }
    }

    pub fn items(&self) -> &[Arc<Item>] {
        &self.items
    }

    pub fn tags(&self) -> &[Tag] {
        &self.tags
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.positions.get(id).copied()
    }

    pub(crate) fn random_tags(&self, count: usize, seed: u64) -> Vec<Tag> {
        self.tags.sample(&mut Pcg64Mcg::seed_from_u64(seed), count).cloned().collect()
    }

    /// A tag's order depends on the seed alone, so policies that are run with one seed meet the same pages.
    pub fn page(&self, tag: &Tag, cursor: Option<&Cursor>, page_size: u32, seed: u64) -> Page {
        let parts: Option<Vec<_>> = tag.parts().map(|part| self.lookup.get(part).copied()).collect();
        let Some((&index, others)) = parts.as_deref().and_then(<[_]>::split_first) else { return Page::default() };
        let mut order = self.carriers[index].clone();
        order.retain(|item| others.iter().all(|&other| self.carriers[other].binary_search(item).is_ok()));
        order.shuffle(&mut Pcg64Mcg::seed_from_u64(seed.rotate_left(32) ^ !(index as u64)));
        let start: usize = cursor.and_then(|cursor| cursor.parse().ok()).unwrap_or(0);
        let end = start + page_size as usize;
        Page {
            items: order.iter().take(end).skip(start).map(|&item| self.items[item as usize].clone()).collect(),
            next: (end < order.len()).then(|| end.to_string()),
            ..Page::default()
        }
    }
}

//! How well tags fit a prompt, which is all that is known of an item before any has been scored.

use tiara_core::{EmbedError, Tag, dot};

use super::space::Space;
use crate::catalog::{Catalog, ItemIndex, TagIndex};

/// The part of a relevance that comes from the prompt as a whole. The rest comes from its words, one by one.
const AS_A_WHOLE: f32 = 0.6;
/// A tag that is only near a word answers it by their cosine to this power.
const STRICTNESS: f32 = 1.5;
/// No word counts for nothing, not even one that has no vector.
const LEAST_WEIGHT: f32 = 0.05;

struct Word {
    tag: TagIndex,
    direction: Vec<f32>,
    /// Its share of the prompt's meaning. The shares add up to 1.
    weight: f32,
}

/// A relevance is about 0 for tags that have nothing to do with the prompt, and at most 1.
pub struct Relevance {
    direction: Vec<f32>,
    /// The weightiest first.
    words: Vec<Word>,
    items: Vec<f32>,
    /// `None` until the tag has a vector.
    tags: Vec<Option<f32>>,
}

impl Relevance {
    pub fn new(prompt: &str, words: &[Tag], catalog: &mut Catalog, space: &mut Space) -> Result<Self, EmbedError> {
        // The sentence joins the catalog for its vector, and not as an arm.
        let sentence = catalog.meet_tag(&Tag::new(&prompt.to_lowercase()));
        let words: Vec<_> = words.iter().map(|word| catalog.meet_tag(word)).collect();
        space.embed(catalog, words.iter().copied().chain([sentence]))?;
        let whole = space.sum([sentence]);
        let word = |tag| {
            let direction = space.sum([tag]);
            Word { tag, weight: dot(&direction, &whole).max(LEAST_WEIGHT), direction }
        };
        let mut words: Vec<_> = words.into_iter().map(word).collect();
        let total: f32 = words.iter().map(|word| word.weight).sum();
        words.iter_mut().for_each(|word| word.weight /= total);
        words.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        Ok(Self { direction: whole, words, items: Vec::new(), tags: Vec::new() })
    }

    /// The prompt's words, those that carry the most of its meaning first.
    pub fn words(&self) -> Vec<TagIndex> {
        self.words.iter().map(|word| word.tag).collect()
    }

    /// Takes in the new items, and the tags that have been embedded since the last call.
    pub fn measure(&mut self, catalog: &Catalog, space: &Space) {
        for item in &catalog.items()[self.items.len()..] {
            let mut tags: Vec<_> = item.tags().collect();
            // A site may have found the words of a request in the item's title or description.
            let asked = item.via().into_iter().flat_map(|via| catalog.parts(via));
            tags.extend(asked.filter(|&word| item.tags().all(|tag| tag != word)));
            self.items.push(self.of(space, &tags));
        }
        self.tags.resize(catalog.tags().len(), None);
        for tag in 0..self.tags.len() {
            if self.tags[tag].is_none() && space.is_embedded(tag) {
                self.tags[tag] = Some(self.of(space, &[tag]));
            }
        }
    }

    pub fn of_item(&self, item: ItemIndex) -> f32 {
        self.items[item]
    }

    pub fn of_tag(&self, tag: TagIndex) -> f32 {
        self.tags.get(tag).copied().flatten().unwrap_or(0.0)
    }

    pub fn of(&self, space: &Space, tags: &[TagIndex]) -> f32 {
        let sum = space.sum(tags.iter().copied());
        let as_a_whole = dot(&sum, &self.direction) / dot(&sum, &sum).sqrt().max(1.0);
        let answer = |word: &Word| {
            let nearest = || tags.iter().copied().map(space.along(&word.direction)).fold(0.0, f32::max);
            word.weight * if tags.contains(&word.tag) { 1.0 } else { nearest().powf(STRICTNESS) }
        };
        AS_A_WHOLE * as_a_whole + (1.0 - AS_A_WHOLE) * self.words.iter().map(answer).sum::<f32>()
    }
}

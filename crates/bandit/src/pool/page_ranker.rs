//! Values pages: the number of new items that one is expected to bring, times how good they are expected to be.

use rustc_hash::FxHashMap;
use tiara_core::Tag;

use super::belief::Belief;
use super::conjunctions::{Conjunction, Conjunctions};
use super::novelty::Bonuses;
use super::supply::{Evidence, Request, Supply};
use super::tag_counts::TagCounts;
use super::{top, words};
use crate::Setup;
use crate::catalog::{Catalog, Listing, TagIndex};

/// How fast the logarithm of a page's value rises with its tag's meaning, and with the items known to carry the tag.
const BY_MEANING: f32 = 1.2;
const BY_CARRIERS: f32 = 1.8;
/// Early pages are chosen more for their number of new items, and late ones for their promise.
const GREED_RISE: f32 = 0.8;
/// The weight of reaching untried subjects. It falls to nothing as the images are spent.
const CURIOSITY: f32 = 1.0;
/// How fast it rises with the relevance of the request's words to a prompt, and with the logarithm of that.
const BY_RELEVANCE: f32 = 2.4;
const BY_LOG_RELEVANCE: f32 = 0.8;
const LEAST_RELEVANCE: f32 = 0.03;

/// What is said of a tag before any page has shown it.
#[derive(Clone, Copy, Default)]
struct TagPrior {
    frequency: f32,
    from_source: bool,
}

pub struct PageRanker {
    pub counts: TagCounts,
    pub conjunctions: Conjunctions,
    supply: Supply,
    priors: Vec<TagPrior>,
    /// The best pages at the last ranking, best first.
    shortlist: Vec<(TagIndex, Request)>,
    in_flight: FxHashMap<TagIndex, Request>,
}

impl PageRanker {
    /// Also returns the built-in words, which join the catalog without becoming arms.
    pub fn new(setup: &Setup, catalog: &mut Catalog) -> (Self, Vec<TagIndex>) {
        let by_prompt = setup.prompt.is_some();
        let words: Vec<_> = if by_prompt { words::for_prompts().collect() } else { words::subjects().collect() };
        let words: Vec<_> =
            words.into_iter().map(|(word, frequency)| (catalog.meet_tag(&Tag::new(word)), frequency)).collect();
        let source_tags = if setup.tags.is_empty() { &setup.source_tags[..] } else { &[] };
        let source_tags: Vec<_> = source_tags.iter().map(|tag| catalog.meet_tag(tag)).collect();
        let mut priors = vec![TagPrior::default(); catalog.tags().len()];
        words.iter().for_each(|&(tag, frequency)| priors[tag].frequency += frequency);
        for (rank, &tag) in source_tags.iter().enumerate() {
            let frequency = match priors[tag].frequency {
                // A collection has counted its tags, so its order is the best guide.
                _ if !setup.open_vocabulary => 4.0 - (rank as f32 / 10.0).ln_1p(),
                0.0 => 0.0,
                confirmed => confirmed + 1.0,
            };
            priors[tag] = TagPrior { frequency, from_source: true };
        }
        let pages = Self {
            counts: TagCounts::default(),
            conjunctions: Conjunctions::default(),
            supply: Supply::new(setup.page_size, by_prompt),
            priors,
            shortlist: Vec::new(),
            in_flight: FxHashMap::default(),
        };
        (pages, words.into_iter().map(|(tag, _)| tag).collect())
    }

    pub fn best(&self, catalog: &Catalog) -> Option<TagIndex> {
        self.shortlist.iter().map(|&(tag, _)| tag).find(|&tag| catalog.tags()[tag].askable())
    }

    pub fn forget_ranking(&mut self) {
        self.shortlist.clear();
    }

    /// `progress` is the share of the images that has been spent.
    pub fn rank(&mut self, catalog: &Catalog, belief: &Belief, bonuses: &Bonuses, progress: f32, count: usize) {
        let space = &belief.space;
        let forecast = belief.forecast();
        let greed = 1.0 + GREED_RISE * (progress - 0.5);
        let curiosity = CURIOSITY * (1.0 - progress);
        let items = catalog.items().iter().zip(&forecast.items);
        let worths: Vec<_> = items.map(|(item, mean)| mean + curiosity * bonuses.coverage(item)).collect();
        let unlisted = self.counts.unlisted(catalog, &worths, &self.conjunctions);
        let request = |tag: TagIndex| {
            let TagPrior { frequency, from_source } = self.priors.get(tag).copied().unwrap_or_default();
            // A collection's rarest tags have frequencies near -1, and a prompt gives many of them a plainness.
            let commonness = if belief.relevance.is_some() { frequency.max(0.0) } else { frequency };
            self.supply.request(Evidence {
                count: self.counts.count(tag),
                unlisted: unlisted[tag].count,
                frequency,
                from_source,
                // Frequency says more of a word than its plainness does.
                plainness: space.plainness(tag) / (1.0 + commonness),
            })
        };
        self.conjunctions
            .predict(|word| self.supply.unlisted(&request(word)) + self.counts.count(word).carriers as f32);
        let of_tag = |tag: TagIndex| {
            let by_prompt = belief.relevance.as_ref().map_or(0.0, |relevance| promise_of(relevance.of_tag(tag)));
            let promise = BY_MEANING * forecast.tags[tag] + BY_CARRIERS * unlisted[tag].mean() + by_prompt;
            let strangeness = 1.0 / (1.0 + 0.3 * self.counts.count(tag).carriers as f32);
            self.supply.new_share(&request(tag)).ln() + greed * promise + curiosity * strangeness
        };
        let of_conjunction = |together: &Conjunction| {
            let Conjunction { tag, ref words, .. } = *together;
            let by_prompt = belief.relevance.as_ref().map_or(0.0, |relevance| promise_of(relevance.of(space, words)));
            let meaning = words.iter().map(|&word| forecast.tags[word]).sum::<f32>() / (words.len() as f32).sqrt();
            // Few known items have all the words, and those of any one word are no better than they are.
            let carriers = words.iter().map(|&word| unlisted[word].mean()).fold(unlisted[tag].mean(), f32::max);
            let promise = BY_MEANING * meaning + BY_CARRIERS * carriers + by_prompt;
            let new_items = unlisted[tag].count + self.conjunctions.expected_items(together);
            let duplicates = unlisted[tag].known.saturating_sub(self.counts.count(tag).listed);
            self.supply.share_of(new_items, duplicates).ln() + greed * promise
        };
        let value = |tag| self.conjunctions.find(tag).map_or_else(|| of_tag(tag), of_conjunction);
        let askable = (0..catalog.tags().len()).filter(|&tag| catalog.tags()[tag].askable());
        self.shortlist = top(askable, value, count).into_iter().map(|tag| (tag, request(tag))).collect();
    }

    pub fn ask(&mut self, tag: TagIndex) {
        match self.shortlist.iter().position(|&(listed, _)| listed == tag) {
            Some(position) => self.in_flight.insert(tag, self.shortlist.remove(position).1),
            None => self.in_flight.remove(&tag),
        };
    }

    pub fn see_page(&mut self, catalog: &mut Catalog, listing: &Listing) {
        self.conjunctions.see_page(catalog, listing);
        let is_one_tag = self.conjunctions.find(listing.tag).is_none();
        if let Some(request) = self.in_flight.remove(&listing.tag).filter(|_| is_one_tag) {
            self.supply.learn(&request, listing.new_items);
        }
        self.counts.see_page(listing);
    }
}

fn promise_of(relevance: f32) -> f32 {
    BY_RELEVANCE * relevance + BY_LOG_RELEVANCE * relevance.max(LEAST_RELEVANCE).ln()
}

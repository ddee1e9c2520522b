//! Values pages: the number of new items that one is expected to bring, times how good they are expected to be.

use rustc_hash::FxHashMap;
use tiara_core::Tag;

use super::belief::Belief;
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

/// What is said of a tag before any page has shown it.
#[derive(Clone, Copy, Default)]
struct TagPrior {
    frequency: f32,
    from_source: bool,
}

pub struct PageRanker {
    pub counts: TagCounts,
    supply: Supply,
    priors: Vec<TagPrior>,
    /// The best pages at the last ranking, best first.
    shortlist: Vec<(TagIndex, Request)>,
    in_flight: FxHashMap<TagIndex, Request>,
}

impl PageRanker {
    /// Also returns the built-in words, which join the catalog without becoming arms.
    pub fn new(setup: &Setup, catalog: &mut Catalog) -> (Self, Vec<TagIndex>) {
        let subjects: Vec<_> =
            words::all().map(|(word, frequency)| (catalog.meet_tag(&Tag::new(word)), frequency)).collect();
        let source_tags = if setup.tags.is_empty() { &setup.source_tags[..] } else { &[] };
        let source_tags: Vec<_> = source_tags.iter().map(|tag| catalog.meet_tag(tag)).collect();
        let mut priors = vec![TagPrior::default(); catalog.tags().len()];
        subjects.iter().for_each(|&(tag, frequency)| priors[tag].frequency = frequency);
        for (rank, &tag) in source_tags.iter().enumerate() {
            let frequency = match priors[tag].frequency {
                // A collection has counted its tags, so its order is the best guide.
                _ if !setup.open_vocabulary => 4.0 - (rank as f32 / 10.0).ln_1p(),
                0.0 => 0.0,
                confirmed => confirmed + 1.0,
            };
            priors[tag] = TagPrior { frequency, from_source: true };
        }
        let (counts, supply) = (TagCounts::default(), Supply::new(setup.page_size));
        let pages = Self { counts, supply, priors, shortlist: Vec::new(), in_flight: FxHashMap::default() };
        (pages, subjects.into_iter().map(|(tag, _)| tag).collect())
    }

    pub fn best(&self, catalog: &Catalog) -> Option<TagIndex> {
        self.shortlist.iter().map(|&(tag, _)| tag).find(|&tag| catalog.tags()[tag].askable())
    }

    pub fn forget_ranking(&mut self) {
        self.shortlist.clear();
    }

    /// `progress` is the share of the images that has been spent.
    pub fn rank(&mut self, catalog: &Catalog, belief: &Belief, bonuses: &Bonuses, progress: f32, count: usize) {
        let (space, forecast) = (&belief.space, belief.forecast());
        let (greed, curiosity) = (1.0 + GREED_RISE * (progress - 0.5), CURIOSITY * (1.0 - progress));
        let items = catalog.items().iter().zip(&forecast.items);
        let worths: Vec<_> = items.map(|(item, mean)| mean + curiosity * bonuses.coverage(item)).collect();
        let unlisted = self.counts.unlisted(catalog, &worths);
        let request = |tag: TagIndex| {
            let TagPrior { frequency, from_source } = self.priors.get(tag).copied().unwrap_or_default();
            self.supply.request(Evidence {
                count: self.counts.count(tag),
                unlisted: unlisted[tag].count,
                frequency,
                from_source,
                // Frequency says more of a word than its plainness does.
                plainness: space.plainness(tag) / (1.0 + frequency),
            })
        };
        let value = |tag: TagIndex| {
            let promise = BY_MEANING * forecast.tags[tag] + BY_CARRIERS * unlisted[tag].mean();
            let strangeness = 1.0 / (1.0 + 0.3 * self.counts.count(tag).carriers as f32);
            self.supply.new_share(&request(tag)).ln() + greed * promise + curiosity * strangeness
        };
        let askable = (0..catalog.tags().len()).filter(|&tag| catalog.tags()[tag].askable());
        self.shortlist = top(askable, value, count).into_iter().map(|tag| (tag, request(tag))).collect();
    }

    pub fn ask(&mut self, tag: TagIndex) {
        match self.shortlist.iter().position(|&(listed, _)| listed == tag) {
            Some(position) => self.in_flight.insert(tag, self.shortlist.remove(position).1),
            None => self.in_flight.remove(&tag),
        };
    }

    pub fn see_page(&mut self, listing: &Listing) {
        if let Some(request) = self.in_flight.remove(&listing.tag) {
            self.supply.learn(&request, listing.new_items);
        }
        self.counts.see_page(listing);
    }
}

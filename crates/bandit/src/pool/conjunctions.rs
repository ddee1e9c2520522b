//! Requests for several of a prompt's words together. On a large site only they find what the prompt asks for, and on
//! a small source they bring next to nothing.

use std::cmp::Reverse;

use tiara_core::{Budget, Tag};

use crate::catalog::{Catalog, Listing, TagIndex};

/// Every combination of this many of the main words may be asked for.
const COMBINED_WORDS: usize = 5;
/// Of each so many calls, one may go to a request that runs dry before pages are chosen by their value.
const CALLS_FOR_A_DRY_REQUEST: u32 = 5;
/// Sites cut long listings short, so only a listing that ends this soon is known to hold all that there is.
const PAGES_OF_A_WHOLE_LISTING: u32 = 4;
const PLENTIFUL_PAGES: u32 = 3;
/// What is first believed of `Conjunctions::dilution`, and the share of each surprise that corrects it.
const DILUTION: f32 = 10.0;
const LEARNING_RATE: f32 = 0.5;

pub struct Conjunction {
    pub tag: TagIndex,
    pub words: Vec<TagIndex>,
    /// The items that its pages have listed.
    listed: usize,
    /// Its size, as last predicted from those of its words.
    predicted: Option<f32>,
}

impl Conjunction {
    fn includes(&self, words: &[TagIndex]) -> bool {
        words.iter().all(|word| self.words.contains(word))
    }
}

#[derive(Default)]
pub struct Conjunctions {
    /// The strictest first.
    all: Vec<Conjunction>,
    /// What a person would type: all the words, and then one fewer each time that runs dry.
    typed: Vec<TagIndex>,
    typed_items: usize,
    /// The logarithm of the source's size, less that of how much more often than by chance the words go together.
    dilution: f32,
}

impl Conjunctions {
    /// `words` has the main ones first. The requests join the catalog without becoming arms.
    pub fn new(words: &[TagIndex], tags_at_once: usize, catalog: &mut Catalog) -> Self {
        let most = words.len().min(tags_at_once);
        let combination = |mask: usize| -> Vec<_> {
            (0..).zip(words).filter(|(position, _)| mask >> position & 1 == 1).map(|(_, &word)| word).collect()
        };
        let mut combinations: Vec<_> = (0..1 << words.len().min(COMBINED_WORDS)).map(combination).collect();
        combinations.retain(|words| (2..=most).contains(&words.len()));
        combinations.extend((most > COMBINED_WORDS).then(|| words[..most].to_vec()));
        combinations.sort_by_key(|words| Reverse(words.len()));
        let conjunction = |words: Vec<TagIndex>| {
            let tags: Vec<_> = words.iter().map(|&word| catalog.tags()[word].tag.clone()).collect();
            Conjunction { tag: catalog.meet_tag(&Tag::all_of(&tags)), words, listed: 0, predicted: None }
        };
        let all: Vec<_> = combinations.into_iter().map(conjunction).collect();
        let leading = all.iter().filter(|request| words.starts_with(&request.words)).map(|request| request.tag);
        let typed = leading.chain(words.first().copied().filter(|_| all.is_empty())).collect();
        Self { all, typed, typed_items: 0, dilution: DILUTION }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Conjunction> + Clone {
        self.all.iter()
    }

    pub fn find(&self, tag: TagIndex) -> Option<&Conjunction> {
        self.all.iter().find(|request| request.tag == tag)
    }

    /// The request that comes before any that is chosen by its value. Its page may be on its way.
    pub fn due(&self, catalog: &Catalog, budget: Budget) -> Option<TagIndex> {
        let tags = catalog.tags();
        let is_open = |tag: &TagIndex| tags[*tag].is_open();
        let tries = (budget.calls / CALLS_FOR_A_DRY_REQUEST).max(1) as usize;
        let wants_more = self.typed_items < budget.images as usize;
        let typed = self.typed.iter().copied().filter(|&tag| wants_more && !tags[tag].blocked).take(tries);
        // A word that fills page after page is better narrowed by another.
        let is_plentiful = |word: &TagIndex| tags[*word].pages >= PLENTIFUL_PAGES && is_open(word);
        let untried_pairs = self.all.iter().filter(|request| request.words.len() == 2 && tags[request.tag].pages == 0);
        let narrowing = untried_pairs.filter(|pair| pair.words.iter().any(is_plentiful)).map(|pair| pair.tag);
        typed.chain(narrowing).find(is_open)
    }

    /// Predicts each one's size from those of its words.
    pub fn predict(&mut self, size: impl Fn(TagIndex) -> f32) {
        let log_share = |&word: &TagIndex| (size(word).ln() - self.dilution).min(-1.0);
        for request in &mut self.all {
            request.predicted = Some((self.dilution + request.words.iter().map(log_share).sum::<f32>()).exp());
        }
    }

    /// How many unlisted items it is expected to have, besides those that the known items point to.
    pub fn expected_items(&self, request: &Conjunction) -> f32 {
        let as_strict = self.all.iter().filter(|other| other.includes(&request.words));
        request.predicted.unwrap_or(0.0) + as_strict.map(|other| other.listed).max().unwrap_or(0) as f32
    }

    /// Also gives up the requests that could only repeat what an exhausted, looser one has listed.
    pub fn see_page(&mut self, catalog: &mut Catalog, listing: &Listing) {
        let known = &catalog.tags()[listing.tag];
        let found = listing.items.len();
        if self.typed.contains(&listing.tag) {
            self.typed_items += listing.new_items;
        }
        if let Some(request) = self.all.iter_mut().find(|request| request.tag == listing.tag) {
            if let Some(predicted) = request.predicted.filter(|_| known.pages == 1) {
                let surprise = (found as f32).ln_1p() - predicted.ln_1p();
                // A full page tells only that there are at least so many.
                self.dilution -= LEARNING_RATE * if known.retired { surprise } else { surprise.max(0.0) };
            }
            request.listed += found;
        }
        if known.retired && known.pages <= PAGES_OF_A_WHOLE_LISTING {
            let words: Vec<_> = catalog.parts(listing.tag).collect();
            let stricter = self.all.iter().filter(|request| request.includes(&words));
            stricter.for_each(|request| catalog.change_tag(request.tag, |tag| tag.retired = true));
        }
    }
}

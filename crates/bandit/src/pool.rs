//! The default policy. A page lists many items with their tags, so it pools them all, and makes two kinds of choice
//! from one model: which listed item to score, and which page to pay for. `docs/policy.md` explains the method.

mod belief;
mod conjunctions;
mod kernel;
mod model;
mod novelty;
mod pace;
mod page_ranker;
mod relevance;
mod space;
mod supply;
mod tag_counts;
mod targets;
mod words;

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::Arc;

use rand_pcg::Pcg64Mcg;
use rustc_hash::FxHashMap;
use tiara_core::{EmbedError, Embedder, Tag, moments};

use self::belief::Belief;
use self::conjunctions::Conjunctions;
use self::novelty::{Bonuses, Novelty};
use self::pace::Pace;
use self::page_ranker::PageRanker;
use self::relevance::Relevance;
use self::space::Space;
use crate::Setup;
use crate::catalog::{Catalog, ItemIndex, Listing, Status, TagIndex};
use crate::ledger::Ledger;
use crate::opening::Opening;
use crate::policy::{Move, Policy, Room, best};

/// No more new tags than this are embedded for one page, the commonest first. The others keep their own weights.
const EMBEDDED_AT_ONCE: usize = 300;
/// A source that has answered this many of our own choices with nothing is taken to have no matches.
const EMPTY_ANSWERS: usize = 12;

/// The default weight of an item's confidence width.
const ALPHA: f32 = 0.5;
/// The weight of covering untried subjects. It falls to nothing as the images are spent.
const CURIOSITY: f32 = 2.3;
/// A batch is picked one item at a time from this many leaders, so that its items differ.
const LEADERS: usize = 16;

/// The steps that a theme has had.
#[derive(Clone, Copy, Default)]
struct Effort {
    pages: u32,
    images: u32,
}

pub struct Pool {
    alpha: f32,
    belief: Belief,
    pages: PageRanker,
    novelty: Novelty,
    pace: Pace,
    /// The user's tags or the hints, to be asked for before any others.
    favoured: Vec<TagIndex>,
    /// Built-in words and those of a prompt, which become arms once the user's own tags have found something.
    withheld: Vec<TagIndex>,
    answers_left: usize,
    shortlist: VecDeque<ItemIndex>,
    theme: u16,
    efforts: FxHashMap<u16, Effort>,
}

impl Pool {
    pub fn new(
        setup: &Setup,
        opening: &Opening,
        catalog: &mut Catalog,
        embedder: Arc<dyn Embedder>,
    ) -> Result<Self, EmbedError> {
        let mut favoured: Vec<_> = opening.favoured.iter().map(|tag| catalog.add_arm(tag)).collect();
        let others: Vec<_> = opening.others.iter().map(|tag| catalog.add_arm(tag)).collect();
        // A prompt's words have their say through its relevances.
        let hints = if setup.prompt.is_some() { &[] } else { &setup.hints[..] };
        let mut leanings: Vec<_> = hints.iter().map(|hint| catalog.meet_tag(hint)).collect();
        leanings.extend(favoured.iter().take(EMBEDDED_AT_ONCE).filter(|_| !setup.tags.is_empty()));
        let (mut pages, built_in) = PageRanker::new(setup, catalog);

        let subjects = words::subjects().map(|(word, _)| catalog.meet_tag(&Tag::new(word))).collect();
        let mut space = Space::new(embedder, catalog, subjects)?;
        let mut withheld = if setup.open_vocabulary { built_in } else { Vec::new() };
        space.embed(catalog, leanings.iter().chain(others.iter().take(EMBEDDED_AT_ONCE)).chain(&withheld).copied())?;
        let relevance = |prompt| Relevance::new(prompt, &setup.hints, catalog, &mut space);
        let relevance = setup.prompt.as_deref().map(relevance).transpose()?;
        if let Some(words) = relevance.as_ref().map(Relevance::words) {
            pages.conjunctions = Conjunctions::new(&words, setup.tags_at_once as usize, catalog);
            withheld.extend(pages.conjunctions.iter().map(|request| request.tag).chain(words));
        }
        if setup.tags.is_empty() {
            withheld.drain(..).for_each(|tag| catalog.change_tag(tag, |tag| tag.arm = true));
        }
        let noise = setup.policy.lambda.unwrap_or(1.0) as f32;
        let mut belief = Belief::new(noise, space, relevance, setup.budget.images as usize);
        belief.lean_towards(&leanings);
        belief.measure_new_items(catalog);

        // Each of a prompt's words may be asked for with others, and then alone.
        let prompt_requests = if setup.prompt.is_some() { 2 * setup.hints.len() } else { 0 };
        let answers_left = favoured.len() + prompt_requests + EMPTY_ANSWERS;
        favoured.truncate(setup.budget.calls.div_ceil(4) as usize);
        Ok(Self {
            alpha: setup.policy.alpha.map_or(ALPHA, |alpha| alpha as f32),
            belief,
            pages,
            novelty: Novelty::default(),
            pace: Pace::new(setup.is_remote),
            favoured,
            withheld,
            answers_left,
            shortlist: VecDeque::new(),
            theme: 0,
            efforts: FxHashMap::default(),
        })
    }

    fn meet_new_items(&mut self, catalog: &mut Catalog, most_embedded: usize) -> Result<(), EmbedError> {
        let mut tags = self.pages.counts.count_new_items(catalog);
        if !tags.is_empty() {
            tags.append(&mut self.withheld);
        }
        tags.iter().for_each(|&tag| catalog.change_tag(tag, |tag| tag.arm = true));
        tags.retain(|&tag| !self.belief.space.is_embedded(tag) && self.pages.conjunctions.find(tag).is_none());
        tags.sort_unstable_by_key(|&tag| (Reverse(self.pages.counts.count(tag).carriers), tag));
        tags.dedup();
        self.belief.space.embed(catalog, tags.into_iter().take(most_embedded))?;
        self.belief.measure_new_items(catalog);
        Ok(())
    }

    fn wants_page(&self, catalog: &Catalog, room: &Room) -> bool {
        room.can_list && !self.awaits_words(catalog, room) && (!room.can_score || self.pace.page_due(&room.ledger))
    }

    /// Whether to loosen a prompt's words depends on the page that is on its way.
    fn awaits_words(&self, catalog: &Catalog, room: &Room) -> bool {
        self.next_favoured(catalog, room).is_some_and(|tag| catalog.tags()[tag].in_flight)
    }

    fn next_favoured(&self, catalog: &Catalog, room: &Room) -> Option<TagIndex> {
        let favoured = self.favoured.iter().copied().find(|&tag| catalog.tags()[tag].askable());
        favoured.or_else(|| self.pages.conjunctions.due(catalog, room.ledger.budget))
    }

    /// Turns to the theme that has had the least.
    fn take_turn(&mut self, catalog: &Catalog, spent: impl Fn(Effort) -> u32) {
        let spent = |theme: &u16| (spent(self.efforts.get(theme).copied().unwrap_or_default()), *theme);
        self.theme = self.belief.themes(catalog).min_by_key(spent).unwrap_or(0);
    }

    fn rank_pages(&mut self, catalog: &Catalog, ledger: &Ledger) {
        self.take_turn(catalog, |effort| effort.pages);
        let bonuses = self.novelty.bonuses(catalog, &self.pages.counts);
        self.belief.update(catalog, self.theme, pace::refit_interval(ledger));
        self.pages.rank(catalog, &self.belief, &bonuses, pace::progress(ledger), self.pace.page_batch());
    }

    fn rank_items(&mut self, catalog: &Catalog, ledger: &Ledger) {
        self.take_turn(catalog, |effort| effort.images);
        let mut bonuses = self.novelty.bonuses(catalog, &self.pages.counts);
        self.belief.update(catalog, self.theme, pace::refit_interval(ledger));
        let means = self.pages.counts.in_company(catalog, &self.belief.forecast().items);
        let items = catalog.items();
        let count = pace::item_batch(ledger);
        let curiosity = CURIOSITY * (1.0 - pace::progress(ledger)).powf(1.5);
        let bound = |item: ItemIndex, bonuses: &Bonuses| {
            means[item] + self.alpha * bonuses.deviation(&items[item]) + curiosity * bonuses.coverage(&items[item])
        };
        let listed = (0..items.len()).filter(|&item| items[item].status == Status::Listed);
        let mut leaders = top(listed, |item| bound(item, &bonuses), count + LEADERS);
        while self.shortlist.len() < count {
            let bounds = leaders.iter().map(|&item| f64::from(bound(item, &bonuses))).enumerate();
            let Some(item) = best(bounds.take(LEADERS)).map(|position| leaders.remove(position)) else { break };
            bonuses.discount(&items[item]);
            self.shortlist.push_back(item);
        }
    }

    fn forget_rankings(&mut self) {
        self.shortlist.clear();
        self.pages.forget_ranking();
    }
}

impl Policy for Pool {
    fn window(&self, ledger: &Ledger) -> u32 {
        self.pace.window(ledger)
    }

    fn awaits_page(&self, catalog: &Catalog, room: &Room) -> bool {
        let is_early = room.ledger.lists_in_flight > 0 && !self.pace.page_due(&room.ledger);
        room.can_list && !room.can_score && (is_early || self.awaits_words(catalog, room))
    }

    fn restart_pace(&mut self) {
        self.pace.restart();
    }

    fn steer(&mut self, catalog: &Catalog, tag: TagIndex) -> Result<(), EmbedError> {
        self.belief.space.embed(catalog, [tag])?;
        self.belief.lean_towards(&[tag]);
        self.forget_rankings();
        Ok(())
    }

    fn see_page(&mut self, catalog: &mut Catalog, listing: &Listing) -> Result<(), EmbedError> {
        self.meet_new_items(catalog, EMBEDDED_AT_ONCE)?;
        self.pages.see_page(catalog, listing);
        if self.pace.page_batch() == 1 {
            self.shortlist.clear();
        }
        self.answers_left = self.answers_left.saturating_sub(1);
        if self.answers_left == 0 && !catalog.has_listed() {
            (0..catalog.tags().len()).for_each(|tag| catalog.change_tag(tag, |tag| tag.arm = false));
        }
        Ok(())
    }

    fn learn(&mut self, catalog: &mut Catalog, from: usize) -> Result<(), EmbedError> {
        // Only taught items are new here.
        self.meet_new_items(catalog, 3 * EMBEDDED_AT_ONCE)?;
        catalog.scored()[from..].iter().for_each(|&item| self.novelty.count(catalog, item));
        self.belief.learn(catalog, from);
        if from == 0 {
            self.forget_rankings();
        }
        Ok(())
    }

    fn prepare(&mut self, catalog: &Catalog, room: &Room) {
        self.shortlist.retain(|&item| catalog.items()[item].status == Status::Listed);
        if self.wants_page(catalog, room) {
            if self.next_favoured(catalog, room).or(self.pages.best(catalog)).is_none() {
                self.rank_pages(catalog, &room.ledger);
            }
        } else if self.shortlist.is_empty() {
            self.rank_items(catalog, &room.ledger);
        }
    }

    fn choose(&self, catalog: &Catalog, room: &Room, _chance: &mut Pcg64Mcg) -> Option<Move> {
        if self.wants_page(catalog, room) {
            return self.next_favoured(catalog, room).or(self.pages.best(catalog)).map(Move::List);
        }
        let item = *self.shortlist.front()?;
        Some(Move::Score { item, via: catalog.items()[item].via()? })
    }

    fn commit(&mut self, catalog: &Catalog, step: Move) {
        let effort = self.efforts.entry(self.theme).or_default();
        match step {
            Move::List(tag) => {
                effort.pages += 1;
                self.pace.count_page();
                self.pages.ask(tag);
                self.favoured.retain(|&favoured| favoured != tag);
            }
            Move::Score { item, .. } => {
                effort.images += 1;
                self.pace.count_score();
                self.novelty.count(catalog, item);
            }
        }
    }

    /// The mean reward of a tag's known items, drawn towards the mean of them all by two imagined ones.
    fn estimates(&self, catalog: &Catalog) -> Vec<(TagIndex, f64)> {
        let rewards = self.belief.rewards(catalog);
        let mut sums = vec![2.0 * moments(&rewards).0; catalog.tags().len()];
        for (item, reward) in catalog.items().iter().zip(rewards) {
            item.tags().for_each(|tag| sums[tag] += reward);
        }
        let mean = |(tag, sum)| (tag, sum / f64::from(self.pages.counts.count(tag).carriers + 2));
        sums.into_iter().enumerate().map(mean).collect()
    }
}

/// The `count` choices of highest value, best first. Ties go to the lowest index.
fn top(choices: impl Iterator<Item = usize>, value: impl Fn(usize) -> f32, count: usize) -> Vec<usize> {
    let mut valued: Vec<_> = choices.map(|choice| (choice, value(choice))).collect();
    let order = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if valued.len() > count {
        valued.select_nth_unstable_by(count, order);
        valued.truncate(count);
    }
    valued.sort_unstable_by(order);
    valued.into_iter().map(|(choice, _)| choice).collect()
}

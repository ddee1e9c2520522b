//! The paper's policies and its baselines: choose a tag, then score one new image of it.

mod linucb;
mod ridge;
mod tally;

use std::collections::VecDeque;
use std::sync::Arc;

use rand_pcg::Pcg64Mcg;
use rustc_hash::FxHashMap;
use tiara_core::{EmbedError, Embedder, PolicyKind, PolicySpec};

use self::linucb::LinUcb;
use self::tally::{Rule, Tally};
use crate::catalog::{Catalog, ItemIndex, KnownItem, Listing, Status, TagIndex};
use crate::opening::Opening;
use crate::policy::{Move, Policy, Room};

/// The paper starts from this many tags.
pub const STARTING_TAGS: usize = 100;
/// With a hint, this many tags nearest to it are tried first.
const HINTED_TAGS: usize = 4;

/// How one of these policies learns from rewards and picks a tag.
trait Chooser: Send {
    fn add_arms(&mut self, _catalog: &Catalog, _tags: &[TagIndex]) -> Result<(), EmbedError> {
        Ok(())
    }

    fn forget(&mut self);

    /// Takes the item's reward as an observation of each of these tags.
    fn observe(&mut self, tags: &[TagIndex], reward: f64);

    fn prepare(&mut self, _open: &[TagIndex]) {}

    fn pick(&self, open: &[TagIndex], chance: &mut Pcg64Mcg) -> Option<TagIndex>;

    fn estimate(&self, tag: TagIndex) -> Option<f64>;
}

pub struct Arms {
    kind: PolicyKind,
    chooser: Box<dyn Chooser>,
    /// The items that each tag's pages brought, less those at the front that have been taken.
    queues: FxHashMap<TagIndex, VecDeque<ItemIndex>>,
    /// Tags to take one image from before choosing freely: the favoured ones, and those whose page has just come.
    due: VecDeque<TagIndex>,
    /// The tags that can give an image at this step.
    open: Vec<TagIndex>,
}

impl Arms {
    pub fn new(
        spec: &PolicySpec,
        opening: &Opening,
        catalog: &mut Catalog,
        embedder: Arc<dyn Embedder>,
    ) -> Result<Self, EmbedError> {
        let mut chooser: Box<dyn Chooser> = match spec.kind {
            PolicyKind::Random => Box::new(Tally::new(Rule::Greedy { epsilon: 1.0 })),
            PolicyKind::EpsilonGreedy | PolicyKind::AdaEpsilonGreedy => {
                Box::new(Tally::new(Rule::Greedy { epsilon: spec.epsilon.unwrap_or(0.1) }))
            }
            PolicyKind::Ucb | PolicyKind::AdaUcb => {
                Box::new(Tally::new(Rule::Ucb { alpha: spec.alpha.unwrap_or(1.0) }))
            }
            PolicyKind::Keyword => Box::new(Tally::new(Rule::InOrder)),
            _ => Box::new(LinUcb::new(spec.alpha.unwrap_or(0.01), spec.lambda.unwrap_or(1.0), embedder)),
        };
        let by_keyword = spec.kind == PolicyKind::Keyword;
        let others = opening.others.iter().take(if by_keyword { usize::MAX } else { STARTING_TAGS });
        let arms: Vec<_> = opening.favoured.iter().chain(others).map(|tag| catalog.add_arm(tag)).collect();
        chooser.add_arms(catalog, &arms)?;
        let first = opening.favoured.len().max(if opening.hinted { HINTED_TAGS } else { 0 });
        let due = arms.into_iter().take(if by_keyword { 0 } else { first }).collect();
        Ok(Self { kind: spec.kind, chooser, queues: FxHashMap::default(), due, open: Vec::new() })
    }

    /// Whether the tags of scored images become arms.
    fn grows(&self) -> bool {
        use tiara_core::PolicyKind::{AdaEpsilonGreedy, AdaUcb, Random, Tiara, TiaraS};
        matches!(self.kind, Tiara | TiaraS | Random | AdaEpsilonGreedy | AdaUcb)
    }

    fn observed_tags(&self, item: &KnownItem) -> Vec<TagIndex> {
        match item.via() {
            Some(queried) if self.kind != PolicyKind::Tiara => vec![queried],
            _ => item.tags().collect(),
        }
    }

    fn next_item(&self, tag: TagIndex) -> Option<ItemIndex> {
        self.queues.get(&tag)?.front().copied()
    }
}

impl Policy for Arms {
    fn steer(&mut self, catalog: &Catalog, tag: TagIndex) -> Result<(), EmbedError> {
        self.chooser.add_arms(catalog, &[tag])
    }

    fn reopen(&mut self, catalog: &Catalog, item: ItemIndex) {
        if let Some(tag) = catalog.items()[item].via() {
            self.queues.entry(tag).or_default().push_back(item);
        }
    }

    fn see_page(&mut self, _catalog: &mut Catalog, listing: &Listing) -> Result<(), EmbedError> {
        self.queues.entry(listing.tag).or_default().extend(&listing.items);
        self.due.push_front(listing.tag);
        Ok(())
    }

    fn learn(&mut self, catalog: &mut Catalog, from: usize) -> Result<(), EmbedError> {
        if from == 0 {
            self.chooser.forget();
        }
        let items = catalog.scored()[from..].to_vec();
        if self.grows() {
            let tags: Vec<_> = items.iter().flat_map(|&item| catalog.items()[item].tags()).collect();
            tags.iter().for_each(|&tag| catalog.change_tag(tag, |tag| tag.arm = true));
            self.chooser.add_arms(catalog, &tags)?;
        }
        for item in items.into_iter().map(|item| &catalog.items()[item]) {
            self.chooser.observe(&self.observed_tags(item), item.reward);
        }
        Ok(())
    }

    fn prepare(&mut self, catalog: &Catalog, room: &Room) {
        let mut open: Vec<_> = catalog.tags().iter().map(|tag| room.can_list && tag.askable()).collect();
        self.queues.retain(|&tag, queue| {
            // Blocked items stay, at the back, since a block can be lifted.
            for _ in 0..queue.len() {
                match catalog.items()[queue[0]].status {
                    Status::Listed => {
                        open[tag] = !catalog.tags()[tag].blocked;
                        break;
                    }
                    Status::Blocked => queue.rotate_left(1),
                    Status::Taken | Status::Scored => drop(queue.pop_front()),
                }
            }
            !queue.is_empty()
        });
        self.due.retain(|&tag| open[tag]);
        self.open = (0..open.len()).filter(|&tag| open[tag]).collect();
        if self.due.is_empty() {
            self.chooser.prepare(&self.open);
        }
    }

    fn choose(&self, catalog: &Catalog, _room: &Room, chance: &mut Pcg64Mcg) -> Option<Move> {
        let tag = self.due.front().copied().or_else(|| self.chooser.pick(&self.open, chance))?;
        let item = self.next_item(tag).filter(|&item| catalog.items()[item].status == Status::Listed);
        Some(item.map_or(Move::List(tag), |item| Move::Score { item, via: tag }))
    }

    fn commit(&mut self, _catalog: &Catalog, step: Move) {
        let (Move::List(tag) | Move::Score { via: tag, .. }) = step;
        self.due.retain(|&due| due != tag);
    }

    fn estimates(&self, catalog: &Catalog) -> Vec<(TagIndex, f64)> {
        (0..catalog.tags().len()).filter_map(|tag| Some((tag, self.chooser.estimate(tag)?))).collect()
    }
}

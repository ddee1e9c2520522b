//! The default policy. A page lists many items with their tags, so it pools them all, and makes two kinds of choice
//! from one model: which listed item to score, and which page to pay for.

mod kernel;
mod model;
mod space;
mod words;

use std::sync::Arc;

use rand_pcg::Pcg64Mcg;
use tiara_core::{EmbedError, Embedder};

use self::model::{Model, share};
use self::space::Space;
use crate::Setup;
use crate::catalog::{Catalog, ItemIndex, Listing, Status, TagIndex};
use crate::ledger::Ledger;
use crate::opening::Opening;
use crate::policy::{Move, Policy, Room, best};
use crate::vectors::dot;

const OBSERVATIONS: usize = 512;
const EMBEDDED_FOR_A_PAGE: usize = 300;
const SHORTLIST: usize = 4;

pub struct Pool {
    alpha: f32,
    space: Space,
    model: Model,
    favoured: Vec<TagIndex>,
    sightings: Vec<u32>,
    lengths: Vec<f32>,
    meaning: Vec<f32>,
    own: Vec<f32>,
    stale: u32,
}

impl Pool {
    pub fn new(
        setup: &Setup,
        opening: &Opening,
        catalog: &mut Catalog,
        embedder: Arc<dyn Embedder>,
    ) -> Result<Self, EmbedError> {
        let favoured: Vec<_> = opening.favoured.iter().map(|tag| catalog.add_arm(tag)).collect();
        opening.others.iter().for_each(|tag| _ = catalog.add_arm(tag));
        let mut space = Space::new(embedder, words::COMMON_WORDS)?;
        space.embed(catalog, 0..catalog.tags().len().min(EMBEDDED_FOR_A_PAGE))?;
        Ok(Self {
            alpha: setup.policy.alpha.unwrap_or(0.7) as f32,
            space,
            model: Model::new(setup.policy.lambda.unwrap_or(1.0) as f32),
            favoured,
            sightings: Vec::new(),
            lengths: Vec::new(),
            meaning: Vec::new(),
            own: Vec::new(),
            stale: u32::MAX,
        })
    }

    fn mean(&self, catalog: &Catalog, item: ItemIndex) -> f32 {
        let tags = catalog.items()[item].tags();
        let share = share(tags.len());
        tags.map(|tag| self.meaning[tag] / self.lengths[item] + self.own[tag] * share).sum()
    }
}

impl Policy for Pool {
    fn window(&self, ledger: &Ledger) -> u32 {
        (1 + ledger.attempts * ledger.budget.images.min(500) / 500).min(16)
    }

    fn awaits_page(&self, room: &Room) -> bool {
        room.can_list && !room.can_score && room.ledger.lists_in_flight > 0
    }

    fn steer(&mut self, catalog: &Catalog, tag: TagIndex) -> Result<(), EmbedError> {
        self.stale = u32::MAX;
        self.space.embed(catalog, [tag]).map(drop)
    }

    fn see_page(&mut self, catalog: &mut Catalog, listing: &Listing) -> Result<(), EmbedError> {
        self.sightings.resize(catalog.tags().len(), 0);
        let mut tags: Vec<_> = catalog.items()[listing.first_new..].iter().flat_map(|item| item.tags()).collect();
        for &tag in &tags {
            self.sightings[tag] += 1;
            catalog.change_tag(tag, |tag| tag.arm = true);
        }
        tags.retain(|&tag| !self.space.is_embedded(tag));
        tags.sort_by_key(|&tag| (u32::MAX - self.sightings[tag], tag));
        tags.dedup();
        self.stale = u32::MAX;
        self.space.embed(catalog, tags.into_iter().take(EMBEDDED_FOR_A_PAGE)).map(drop)
    }

    fn learn(&mut self, catalog: &mut Catalog, mut from: usize) -> Result<(), EmbedError> {
        let count = catalog.scored().len();
        if from == 0 || self.model.items().len() + count - from > OBSERVATIONS {
            self.model.clear();
            from = count.saturating_sub(OBSERVATIONS * 3 / 4);
        }
        for position in from..count {
            let item = catalog.scored()[position];
            catalog.items()[item].tags().collect::<Vec<_>>().into_iter().for_each(|tag| {
                catalog.change_tag(tag, |tag| tag.arm = true);
            });
            self.model.observe(catalog, &self.space, item);
            self.stale = self.stale.saturating_add(1);
        }
        Ok(())
    }

    fn prepare(&mut self, catalog: &Catalog, _room: &Room) {
        let tags = catalog.tags().len();
        if self.stale < 4 && self.own.len() == tags && self.lengths.len() == catalog.items().len() {
            return;
        }
        self.stale = 0;
        self.sightings.resize(tags, 0);
        for item in &catalog.items()[self.lengths.len()..] {
            let sum = self.space.sum(item.tags());
            self.lengths.push(dot(&sum, &sum).sqrt().max(1.0));
        }
        let rewards: Vec<_> = self.model.items().iter().map(|&item| catalog.items()[item].reward).collect();
        let rank = |reward: &f64| rewards.iter().filter(|&other| other < reward).count() as f32 / rewards.len() as f32;
        let targets = rewards.iter().map(|reward| 3.3 * rank(reward).powi(2) - 1.1).collect();
        let fit = self.model.fit(targets, self.space.dimensions(), tags);
        let along = self.space.along(&fit.direction);
        self.meaning = (0..tags).map(along).collect();
        self.own = fit.own;
    }

    fn choose(&self, catalog: &Catalog, room: &Room, _chance: &mut Pcg64Mcg) -> Option<Move> {
        let Ledger { budget, calls, images, .. } = room.ledger;
        let due = f64::from(calls) * 0.9 * f64::from(budget.images) <= f64::from(images) * f64::from(budget.calls);
        if room.can_list && (due || !room.can_score) {
            let tags = catalog.tags();
            let favoured = self.favoured.iter().copied().find(|&tag| tags[tag].askable() && tags[tag].pages == 0);
            let worth = |tag: TagIndex| {
                self.meaning[tag] + self.own[tag] + 0.3 * (0.5 + self.sightings[tag].min(4) as f32).ln()
            };
            let open = (0..tags.len()).filter(|&tag| tags[tag].askable());
            return favoured.or_else(|| best(open.map(|tag| (tag, f64::from(worth(tag)))))).map(Move::List);
        }
        let items = catalog.items();
        let listed = (0..items.len()).filter(|&item| items[item].status == Status::Listed);
        let mut means: Vec<_> = listed.map(|item| (item, self.mean(catalog, item))).collect();
        means.sort_by(|a, b| b.1.total_cmp(&a.1));
        let bound = |item: ItemIndex, mean| mean + self.alpha * self.model.deviation(&self.space, items[item].tags());
        let item = best(means.into_iter().take(SHORTLIST).map(|(item, mean)| (item, f64::from(bound(item, mean)))))?;
        Some(Move::Score { item, via: items[item].via()? })
    }

    fn commit(&mut self, _step: Move) {}

    fn estimates(&self, catalog: &Catalog) -> Vec<(TagIndex, f64)> {
        let mut sums = vec![(0.0, 0.0); catalog.tags().len()];
        let scored = catalog.scored().iter().map(|&item| &catalog.items()[item]);
        let mean = scored.clone().map(|item| item.reward).sum::<f64>() / scored.len() as f64;
        for item in scored {
            item.tags().for_each(|tag| sums[tag] = (sums[tag].0 + item.reward, sums[tag].1 + 1.0));
        }
        sums.into_iter().map(|(sum, count)| (sum + 2.0 * mean) / (count + 2.0)).enumerate().collect()
    }
}

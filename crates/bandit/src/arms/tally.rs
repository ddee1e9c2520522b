//! The baselines, which know a tag only by its own rewards.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64Mcg;
use rustc_hash::FxHashMap;

use super::Chooser;
use crate::catalog::TagIndex;
use crate::policy::best;

pub enum Rule {
    /// The best mean, or with this chance a random tag.
    Greedy { epsilon: f64 },
    /// The best mean + α/√n, which is infinite for a tag not yet tried.
    Ucb { alpha: f64 },
    /// The first tag that has anything left.
    InOrder,
}

pub struct Tally {
    rule: Rule,
    sums_and_counts: FxHashMap<TagIndex, (f64, f64)>,
}

impl Tally {
    pub fn new(rule: Rule) -> Self {
        Self { rule, sums_and_counts: FxHashMap::default() }
    }

    /// Tries every tag once, in random order, and then takes the highest bound.
    fn optimistic(&self, open: &[TagIndex], alpha: f64, chance: &mut Pcg64Mcg) -> Option<TagIndex> {
        let untried: Vec<_> = open.iter().copied().filter(|tag| !self.sums_and_counts.contains_key(tag)).collect();
        let bound = |(sum, count): (f64, f64)| sum / count + alpha / count.sqrt();
        let bounds = open.iter().map(|tag| (*tag, bound(self.sums_and_counts[tag])));
        untried.choose(chance).copied().or_else(|| best(bounds))
    }
}

impl Chooser for Tally {
    fn forget(&mut self) {
        self.sums_and_counts.clear();
    }

    fn observe(&mut self, tags: &[TagIndex], reward: f64) {
        for &tag in tags {
            let (sum, count) = self.sums_and_counts.entry(tag).or_default();
            *sum += reward;
            *count += 1.0;
        }
    }

    fn pick(&self, open: &[TagIndex], chance: &mut Pcg64Mcg) -> Option<TagIndex> {
        match self.rule {
            Rule::Greedy { epsilon } if chance.random_bool(epsilon) => open.choose(chance).copied(),
            Rule::Greedy { .. } => self.optimistic(open, 0.0, chance),
            Rule::Ucb { alpha } => self.optimistic(open, alpha, chance),
            Rule::InOrder => open.first().copied(),
        }
    }

    fn estimate(&self, tag: TagIndex) -> Option<f64> {
        self.sums_and_counts.get(&tag).map(|(sum, count)| sum / count)
    }
}

//! One search of a bed whose scores are all known, and how good its results are.

use std::sync::Arc;

use tiara_core::{Action, Budget, Embedder, ItemId, PolicyKind, PolicySpec, Tag, digest};

use crate::arms::STARTING_TAGS;
use crate::{Bed, Next, Outcome, PlanError, Planner, Setup};

/// Quality is judged on this many results.
const JUDGED: usize = 10;
/// As on most sites.
const TAGS_AT_ONCE: u32 = 8;

/// An objective's reward for every item of a bed. An item whose reward is not finite fails when it is scored.
pub struct Rewards {
    name: String,
    values: Vec<f64>,
    median: f64,
    /// Fewer than `JUDGED` in a bed so small that its ten best reach below its median.
    judged: usize,
    ideal: f64,
}

impl Rewards {
    /// `None` if the best rewards are no better than the median, as then there is nothing to find.
    pub fn new(name: &str, values: Vec<f64>) -> Option<Self> {
        let mut sorted: Vec<_> = values.iter().copied().filter(|value| value.is_finite()).collect();
        sorted.sort_by(|a, b| b.total_cmp(a));
        let median = sorted.get(sorted.len() / 2)?.midpoint(sorted[(sorted.len() - 1) / 2]);
        let judged = JUDGED.min(sorted.len() / 2);
        let ideal = lead(&sorted[..judged], median);
        (ideal > 0.0).then(|| Self { name: name.to_owned(), values, median, judged, ideal })
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

/// How far these rewards lead the median, in all. A missing result counts as the median.
fn lead(rewards: &[f64], median: f64) -> f64 {
    rewards.iter().map(|reward| reward - median).sum()
}

#[derive(Clone, Debug)]
pub struct Trial {
    pub policy: PolicySpec,
    pub seed: u64,
    pub budget: Budget,
    pub page_size: u32,
    pub hints: Vec<String>,
    /// As in `Setup`.
    pub prompt: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub calls: u32,
    /// In the order that they were scored.
    pub finds: Vec<Find>,
}

/// A scored item, and how the search stood after it.
#[derive(Clone, Debug, PartialEq)]
pub struct Find {
    pub id: ItemId,
    pub calls: u32,
    pub best: f64,
    /// 0 for results like the bed's median, and 1 for its true best.
    pub quality: f64,
}

impl Run {
    pub fn best(&self) -> Option<f64> {
        self.finds.last().map(|find| find.best)
    }

    pub fn quality(&self) -> f64 {
        self.finds.last().map_or(0.0, |find| find.quality)
    }
}

impl Trial {
    /// Drives the planner that real searches use. Each outcome is reported at once, which changes nothing:
    /// the planner sees it no sooner than its window allows.
    pub fn run(&self, bed: &Bed, rewards: &Rewards, embedder: Arc<dyn Embedder>) -> Result<Run, PlanError> {
        // With one opening for all objectives, a table would rest on as few openings as there are seeds.
        let seed =
            digest([rewards.name()]).bytes().fold(self.seed, |seed, byte| seed.wrapping_mul(257) ^ u64::from(byte));
        let mut planner = Planner::new(self.setup(bed, seed), embedder)?;
        let mut run = Run { calls: 0, finds: Vec::new() };
        let mut leaders = Vec::new();
        while let Next::Step(decision) = planner.decide()? {
            let outcome = match decision.action {
                Action::List { tag, cursor } => {
                    run.calls += 1;
                    Outcome::Listed { page: bed.page(&tag, cursor.as_ref(), self.page_size, seed), calls: 1 }
                }
                Action::Score { item: id, .. } => match bed.position(&id).map(|item| rewards.values[item]) {
                    Some(reward) if reward.is_finite() => {
                        leaders.insert(leaders.partition_point(|&leader| leader >= reward), reward);
                        leaders.truncate(rewards.judged);
                        let quality = lead(&leaders, rewards.median) / rewards.ideal;
                        run.finds.push(Find { id, calls: run.calls, best: leaders[0], quality });
                        Outcome::Scored { reward, theme: 0 }
                    }
                    _ => Outcome::ScoreFailed,
                },
            };
            planner.report(decision.step, outcome);
        }
        Ok(run)
    }

    fn setup(&self, bed: &Bed, seed: u64) -> Setup {
        // A person who searches by keyword can think of any tag, not only of the starting ones.
        let by_keyword = self.policy.kind == PolicyKind::Keyword;
        Setup {
            policy: self.policy.clone(),
            seed,
            budget: self.budget,
            page_size: self.page_size,
            tags: Vec::new(),
            source_tags: if by_keyword { bed.tags().to_vec() } else { bed.random_tags(STARTING_TAGS, seed) },
            hints: self.hints.iter().map(|hint| Tag::new(&hint.to_lowercase())).collect(),
            prompt: self.prompt.clone(),
            tags_at_once: TAGS_AT_ONCE,
            open_vocabulary: !by_keyword,
            is_remote: false,
        }
    }
}

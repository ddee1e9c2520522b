//! Tells the planner what the journal says, in the journal's order, and asks it for the next steps.
//! Replay is the same code with a longer backlog, which is why a resumed search equals an unbroken one.

use std::sync::Arc;

use tiara_bandit::{Done, Next, Outcome, PlanError, Planner, Setup};
use tiara_core::{Action, Budget, Embedder, Objective, Source, TagEstimate};

use super::feedback::images_allowed;
use super::writer::Writer;
use crate::halt::Halt;
use crate::journal::{Event, Message, Start};
use crate::tenants::TenantSources;
use crate::threads::Threads;

const TAGS_EXPLAINED: usize = 40;
/// Estimates are journalled each time the search has grown by a quarter, or by this many images.
const IMAGES_BETWEEN_ESTIMATES: u32 = 50;

#[derive(Clone, Copy, PartialEq)]
pub enum Plan {
    /// Steps are in flight.
    Going,
    /// No more images may be scored until a person has rated some.
    Held,
    Done(Done),
}

pub struct Planning {
    threads: Threads,
    planner: Option<Box<JournalledPlanner>>,
    /// The number of images at the latest estimates.
    explained: u32,
}

/// A planner that takes its input as journal events.
struct JournalledPlanner {
    planner: Planner,
    budget: Budget,
    start: Arc<Start>,
    sources: TenantSources,
    source: Source,
}

pub fn setup(start: &Start, sources: &TenantSources, source: &Source) -> Setup {
    let typed = |words: &[String]| words.iter().map(|words| sources.typed_tag(source, words)).collect();
    // The user's tags may not lead to every item, so in a search of them all they only say what is likeliest.
    let is_whole = start.source.collection.is_some_and(|collection| start.spec.budget.covers(collection));
    let (tags, first) = if is_whole { (&[][..], &start.spec.tags[..]) } else { (&start.spec.tags[..], &[][..]) };
    Setup {
        policy: start.spec.policy.clone(),
        seed: start.spec.seed,
        budget: start.spec.budget,
        page_size: start.source.page_size,
        tags: typed(tags),
        source_tags: start.source.starting_tags.clone(),
        hints: typed(&[first, &start.objective.hints].concat()),
        prompt: start.spec.objective.prompt().map(str::to_owned),
        tags_at_once: start.source.tags_at_once,
        open_vocabulary: start.source.open_vocabulary,
        is_remote: start.source.api.is_some(),
    }
}

impl Planning {
    pub fn new(threads: Threads) -> Self {
        Self { threads, planner: None, explained: 0 }
    }

    pub fn has_planner(&self) -> bool {
        self.planner.is_some()
    }

    /// Makes a new planner, which must be given the journal from its beginning.
    pub async fn begin(
        &mut self,
        start: Arc<Start>,
        sources: TenantSources,
        source: Source,
        embedder: Arc<dyn Embedder>,
    ) -> Result<(), Halt> {
        let setup = setup(&start, &sources, &source);
        let mut planner = self.threads.run(move || Planner::new(setup, embedder)).await?;
        // It takes no step until the journal says how many results are lacking.
        if start.spec.shape.until.is_some() {
            planner.want(start.threshold(), 0);
        }
        self.planner = Some(Box::new(JournalledPlanner { planner, budget: start.spec.budget, start, sources, source }));
        Ok(())
    }

    /// Records all the decisions that can be made now.
    pub async fn advance(&mut self, journal: &mut Writer) -> Result<Plan, Halt> {
        let progress = &journal.progress;
        let scoring = progress.open.values().filter(|action| matches!(action, Action::Score { .. })).count() as u32;
        let mut room = images_allowed(progress).map(|allowed| allowed.saturating_sub(progress.images + scoring));
        let (decisions, plan) = self
            .work(journal, move |planner| {
                let mut decisions = Vec::new();
                while room != Some(0) {
                    match planner.decide()? {
                        Next::Step(decision) => {
                            room = room.map(|room| room - u32::from(matches!(decision.action, Action::Score { .. })));
                            decisions.push(Event::Decided(decision));
                        }
                        Next::Wait => return Ok((decisions, Plan::Going)),
                        Next::Done(done) => return Ok((decisions, Plan::Done(done))),
                    }
                }
                Ok((decisions, Plan::Held))
            })
            .await?;
        decisions.iter().for_each(|decision| journal.record_planned(decision));
        if journal.progress.images >= self.explained + IMAGES_BETWEEN_ESTIMATES.max(self.explained / 4) {
            self.explain(journal).await?;
        }
        Ok(plan)
    }

    /// Records the best tags, if there is a planner to ask.
    pub async fn explain(&mut self, journal: &mut Writer) -> Result<(), Halt> {
        if !self.has_planner() {
            return Ok(());
        }
        let estimates = self.work(journal, |planner| planner.estimates(TAGS_EXPLAINED)).await?;
        let objective = &journal.progress.start.objective;
        let as_score = |tag: TagEstimate| TagEstimate { estimate: objective.reward(tag.estimate), ..tag };
        let estimates = estimates.into_iter().filter(|tag| tag.estimate.is_finite()).map(as_score).collect();
        journal.record_planned(&Event::Estimated(estimates));
        self.explained = journal.progress.images;
        Ok(())
    }

    /// A planner that has failed is dropped: it may have taken in only part of its backlog.
    async fn work<T: Send + 'static>(
        &mut self,
        journal: &mut Writer,
        question: impl FnOnce(&mut Planner) -> Result<T, PlanError> + Send + 'static,
    ) -> Result<T, Halt> {
        let mut journalled = self.planner.take().expect("planning begins before the first step");
        let backlog = std::mem::take(&mut journal.unplanned);
        let work = move || {
            backlog.into_iter().try_for_each(|event| journalled.apply(event))?;
            question(&mut journalled.planner).map(|answer| (journalled, answer))
        };
        let (journalled, answer) = self.threads.run(work).await?;
        self.planner = Some(journalled);
        Ok(answer)
    }
}

impl JournalledPlanner {
    fn apply(&mut self, event: Event) -> Result<(), PlanError> {
        let planner = &mut self.planner;
        let reward = |score| Objective::reward(&self.start.objective, score);
        match event {
            Event::WarmStarted(known) if known.is_empty() => planner.restart_pace(),
            Event::WarmStarted(known) => {
                planner.restart_pace();
                let scores =
                    known.into_iter().map(|known| (Arc::new(known.item), reward(known.score.value), known.score.theme));
                planner.teach(&scores.collect::<Vec<_>>())?;
            }
            Event::Decided(decision) => planner.replay(&decision)?,
            Event::SetAside { step } => planner.set_aside(step),
            Event::Listed { step, page, calls, .. } => planner.report(step, Outcome::Listed { page, calls }),
            Event::ListFailed { step, calls, .. } => planner.report(step, Outcome::ListFailed { calls }),
            Event::OutOfCalls { step } => planner.report(step, Outcome::OutOfCalls),
            Event::Scored { step, score, .. } => {
                planner.report(step, Outcome::Scored { reward: reward(score.value), theme: score.theme });
            }
            Event::ScoreFailed { step, cause } if !cause.is_filter() => planner.report(step, Outcome::ScoreFailed),
            Event::ScoreFailed { step, .. } | Event::Copied { step, .. } => planner.report(step, Outcome::Filtered),
            Event::Wanted(count) => planner.want(self.start.threshold(), count),
            Event::Retried { tags, items } => planner.retry(tags, items),
            Event::SourceChanged { restarts: true, .. } => planner.restart_listings(),
            Event::Withdrawn(item) => planner.replace_rewards(&[(item, None)])?,
            Event::Rescored { scores, .. } => {
                let rewards = scores.into_iter().map(|(item, score)| (item, Some(reward(score.value))));
                planner.replace_rewards(&rewards.collect::<Vec<_>>())?;
            }
            Event::Commanded(Message::Extend { calls, images }) => {
                let raised = self.budget.raised(calls, images);
                // A plain resume must leave no mark on the policy.
                if raised != self.budget {
                    self.budget = raised;
                    planner.set_budget(raised);
                }
            }
            Event::Commanded(Message::AddTag(tag)) => {
                planner.unblock_tag(&tag);
                planner.add_tag(self.sources.typed_tag(&self.source, &tag));
            }
            Event::Commanded(Message::BlockTag(tag)) => planner.block_tag(&tag),
            Event::Commanded(Message::Pause | Message::Cancel | Message::Rate { .. } | Message::Reject { .. })
            | Event::Started(_)
            | Event::Deferred(_)
            | Event::Updated(_)
            | Event::SourceChanged { .. }
            | Event::Estimated(_)
            | Event::Asked(_)
            | Event::Stopped(_)
            | Event::Resumed => {}
        }
        Ok(())
    }
}

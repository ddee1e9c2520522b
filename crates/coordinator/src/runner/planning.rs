//! Tells the planner what the journal says, in the journal's order, and asks it for the next steps.
//! Replay is the same code with a longer backlog, which is why a resumed search equals an unbroken one.

use std::sync::Arc;

use tiara_bandit::{Done, Next, Outcome, PlanError, Planner, Setup};
use tiara_core::{Action, Budget, Command, Objective, Source, TagEstimate};
use tiara_oracle::typed_tag;

use super::feedback::images_allowed;
use super::journal::Journal;
use crate::event::{Event, Start};
use crate::gateway::Gateway;
use crate::stop::Halt;
use crate::threads::off_thread;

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

#[derive(Default)]
pub struct Planning {
    pupil: Option<Box<Pupil>>,
    /// The number of images at the latest estimates.
    explained: u32,
}

struct Pupil {
    planner: Planner,
    budget: Budget,
    start: Arc<Start>,
    source: Source,
}

pub fn setup(start: &Start, source: &Source) -> Setup {
    let typed = |words: &[String]| words.iter().map(|words| typed_tag(source, words)).collect();
    Setup {
        policy: start.spec.policy.clone(),
        seed: start.spec.seed,
        budget: start.spec.budget,
        page_size: start.source.page_size,
        tags: typed(&start.spec.tags),
        source_tags: start.source.starting_tags.clone(),
        hints: typed(&start.objective.hints),
        prompt: start.spec.objective.prompt().map(str::to_owned),
        tags_at_once: start.source.tags_at_once,
        open_vocabulary: start.source.open_vocabulary,
    }
}

impl Planning {
    pub async fn begin(&mut self, gateway: &Gateway, start: &Arc<Start>) -> Result<(), Halt> {
        if self.pupil.is_none() {
            let embedder = gateway.services.embedder(start.spec.embedding.as_deref()).await?;
            let (setup, source) = (setup(start, &gateway.source), gateway.source.clone());
            let planner = off_thread(move || Planner::new(setup, embedder)).await?;
            self.pupil = Some(Box::new(Pupil { planner, budget: start.spec.budget, start: start.clone(), source }));
        }
        Ok(())
    }

    /// Records all the decisions that can be made now.
    pub async fn advance(&mut self, journal: &mut Journal) -> Result<Plan, Halt> {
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
    pub async fn explain(&mut self, journal: &mut Journal) -> Result<(), Halt> {
        if self.pupil.is_none() {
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
        journal: &mut Journal,
        question: impl FnOnce(&mut Planner) -> Result<T, PlanError> + Send + 'static,
    ) -> Result<T, Halt> {
        let mut pupil = self.pupil.take().ok_or(Halt::Fenced)?;
        let backlog = std::mem::take(&mut journal.unplanned);
        let (pupil, answer) = off_thread(move || {
            backlog.into_iter().try_for_each(|event| pupil.learn(event))?;
            question(&mut pupil.planner).map(|answer| (pupil, answer))
        })
        .await?;
        self.pupil = Some(pupil);
        Ok(answer)
    }
}

impl Pupil {
    fn learn(&mut self, event: Event) -> Result<(), PlanError> {
        let planner = &mut self.planner;
        let reward = |score| Objective::reward(&self.start.objective, score);
        match event {
            Event::Taught(known) if !known.is_empty() => {
                let lesson = known.into_iter().map(|known| (known.item, reward(known.score.value), known.score.theme));
                planner.teach(&lesson.collect::<Vec<_>>())?;
            }
            Event::Decided(decision) => planner.replay(&decision)?,
            Event::SetAside { step } => planner.set_aside(step),
            Event::Listed { step, page, calls, .. } => planner.report(step, Outcome::Listed { page, calls }),
            Event::ListFailed { step, calls, .. } => planner.report(step, Outcome::ListFailed { calls }),
            Event::OutOfCalls { step } => planner.report(step, Outcome::OutOfCalls),
            Event::Scored { step, score, .. } => {
                planner.report(step, Outcome::Scored { reward: reward(score.value), theme: score.theme });
            }
            Event::ScoreFailed { step, .. } | Event::Copied { step, .. } => planner.report(step, Outcome::ScoreFailed),
            Event::Withdrawn(item) => planner.replace_rewards(&[(item, None)])?,
            Event::Rescored { scores, .. } => {
                let rewards = scores.into_iter().map(|(item, score)| (item, score.map(|score| reward(score.value))));
                planner.replace_rewards(&rewards.collect::<Vec<_>>())?;
            }
            Event::Commanded(Command::Extend { calls, images }) => {
                let raised = self.budget.raised(calls, images);
                // A plain resume must leave no mark on the policy.
                if raised != self.budget {
                    self.budget = raised;
                    planner.set_budget(raised);
                }
            }
            Event::Commanded(Command::AddTag(tag)) => {
                planner.unblock_tag(&tag);
                planner.add_tag(typed_tag(&self.source, &tag));
            }
            Event::Commanded(Command::BlockTag(tag)) => planner.block_tag(&tag),
            Event::Commanded(Command::Pause | Command::Cancel | Command::Rate { .. })
            | Event::Started(_)
            | Event::Taught(_)
            | Event::Estimated(_)
            | Event::Asked(_)
            | Event::Stopped(_)
            | Event::Resumed => {}
        }
        Ok(())
    }
}

//! The loop of a search that is going: plan, journal, start the steps, and take in what they bring.

use std::convert::Infallible;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::time::Duration;

use tiara_bandit::Done;
use tiara_core::SourceInfo;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::context::StepContext;
use super::outcomes::Outcomes;
use super::planning::Plan;
use super::screen::Screen;
use super::steps::Steps;
use super::{Run, ending, recall};
use crate::halt::Halt;
use crate::journal::{Event, PackedItem, Progress, Standing, Stop, Wait};
use crate::outages::retry_outages;

/// How long pages in flight may take to arrive when a search stops. Their calls are already charged.
const WIND_DOWN: Duration = Duration::from_secs(2);
/// How long a search that needs ratings stays in memory. A later rating starts it again from its journal.
const RATINGS_TIMEOUT: Duration = Duration::from_secs(600);
/// Work that ends within this time shows only by its result.
const BRIEF: Duration = Duration::from_millis(250);

/// Where background work says why it is held up.
type Waits = watch::Sender<Option<Wait>>;

fn listener(waits: Waits) -> impl Fn(Option<Wait>) + Sync {
    move |wait| drop(waits.send_replace(wait))
}

impl Run {
    /// Searches until something stops it.
    pub(super) async fn search(&mut self) -> Halt {
        self.has_begun = true;
        let context = match self.prepare().await {
            Ok(context) => context,
            Err(halt) => return halt,
        };
        let progress = &self.journal.progress;
        let delivered = progress.found.iter().filter(|found| found.standing == Standing::Delivered);
        let screen = Screen::new(progress.start.clone(), delivered.map(|found| found.picture.clone()).collect());
        let mut steps = Steps::new(context.clone(), screen);
        let mut outcomes = Outcomes::default();
        let Err(halt) = self.take_steps(&context, &mut steps, &mut outcomes).await;
        if halt != Halt::Fenced {
            let arriving = async {
                while steps.expects_a_page() {
                    for outcome in steps.next().await {
                        let _already_halting = outcomes.accept(outcome, &mut self.journal, &mut self.feedback);
                    }
                }
            };
            let _the_rest_is_repeated_later = timeout(WIND_DOWN, arriving).await;
        }
        halt
    }

    async fn prepare(&mut self) -> Result<Arc<StepContext>, Halt> {
        let runner = self.runner.clone();
        let tenant = self.tenant.clone();
        let lease = self.assignment.lease.clone();
        let attachment = self.assignment.attachment.clone();
        let start = self.journal.progress.start.clone();
        let opening =
            |waits| async move { runner.step_context(&tenant, lease, attachment, &start, &listener(waits)).await };
        let context = Arc::new(self.in_background(opening).await?);
        self.note_source(&context.gateway.info);
        let start = self.journal.progress.start.clone();
        if !self.journal.progress.is_warm_started {
            let known = self.runner.warm_start(&context, &start).await?;
            self.journal.record(Event::WarmStarted(known));
        }
        if !self.planning.has_planner() {
            self.journal.rewind().await?;
            let embedder = self.runner.embedders.open(start.spec.embedding.as_deref()).await?;
            self.planning.begin(start, self.runner.sources.clone(), context.gateway.source.clone(), embedder).await?;
        }
        Ok(context)
    }

    /// Says whether the source's pages have changed, so that its tags must be listed again.
    fn note_source(&mut self, info: &SourceInfo) -> bool {
        let restarts = info.listing != self.journal.progress.listing;
        if restarts || info.identity != self.journal.progress.source_identity {
            let SourceInfo { identity, listing, collection, .. } = info.clone();
            self.journal.record(Event::SourceChanged { identity, listing, restarts, collection });
        }
        restarts
    }

    async fn update_items(&mut self, context: &Arc<StepContext>) -> Result<(), Halt> {
        let progress = &self.journal.progress;
        let reused =
            progress.candidates().map(|(found, _)| &found.item).filter(|item| !progress.items.contains_key(&item.id));
        let known: Vec<PackedItem> = progress.items.values().chain(reused).cloned().collect();
        let context = context.clone();
        let threads = self.runner.threads.clone();
        let looking_up = |_| async move {
            let ids: Vec<_> = known.iter().map(|item| item.id.clone()).collect();
            let mut now = context.gateway.look_up(&ids).await?;
            let if_changed = move |known: PackedItem| now.remove(&known.id).filter(|item| *item != known.unpack());
            Ok(threads.run(move || known.into_iter().filter_map(if_changed).collect()).await)
        };
        let changed = self.in_background(looking_up).await?;
        self.journal.record(Event::Updated(changed));
        Ok(())
    }

    async fn take_steps(
        &mut self,
        context: &Arc<StepContext>,
        steps: &mut Steps,
        outcomes: &mut Outcomes,
    ) -> Result<Infallible, Halt> {
        let signals = self.assignment.signals.clone();
        loop {
            if self.journal.progress.has_stale_items {
                self.update_items(context).await?;
            }
            if self.journal.progress.needs_refit {
                let Continue(()) = self.recall_features(context).await? else { continue };
                self.feedback.refit(&mut self.journal).await;
            }
            let plan = self.planning.advance(&mut self.journal).await?;
            let is_held = plan == Plan::Held && self.journal.progress.open.is_empty();
            if self.feedback.questions_are_due(&self.journal.progress, is_held || matches!(plan, Plan::Done(_))) {
                let Continue(()) = self.recall_features(context).await? else { continue };
                self.feedback.ask(&mut self.journal).await;
            }
            if let Plan::Done(done) = plan {
                // The planner counts scores, and some of those pictures may be copies, hidden or by one creator.
                let done = match self.journal.progress.shortfall() {
                    Some(0) => Done::Enough,
                    Some(lacking) if done == Done::Enough => {
                        self.journal.record(Event::Wanted(lacking));
                        continue;
                    }
                    _ => done,
                };
                let Continue(()) = self.confirm(done, context).await? else { continue };
                return Err(Halt::Stop(ending::stop_for(done, &self.journal.progress)));
            }
            let wait = if is_held {
                Some(Wait { reason: Stop::awaits_ratings().message, until: None })
            } else {
                steps.wait(&self.journal.progress)
            };
            let Progress { images, budget, .. } = self.journal.progress;
            // A page that waits for tomorrow's quota is of no use to a search that has all its images.
            if images >= budget.images && wait.as_ref().is_some_and(|wait| wait.until.is_some()) {
                return Err(Halt::Stop(ending::stop_for(Done::Images, &self.journal.progress)));
            }
            self.journal.flush(wait).await?;
            steps.launch(&self.journal.progress);
            tokio::select! {
                biased;
                () = signals.shutdown.cancelled() => return Err(Halt::Shutdown),
                () = signals.wake.notified() => self.read_inbox().await?,
                news = steps.next() => {
                    let accept = |outcome| outcomes.accept(outcome, &mut self.journal, &mut self.feedback);
                    // Every outcome is journalled, also those after one that halts the search.
                    news.into_iter().map(accept).collect::<Vec<_>>().into_iter().collect::<Result<(), Halt>>()?;
                }
                () = sleep(RATINGS_TIMEOUT), if is_held => return Err(Halt::Stop(Stop::awaits_ratings())),
            }
        }
    }

    /// A collection may have been edited during the search. Breaks if its tags are not exhausted after all.
    async fn confirm(&mut self, done: Done, context: &Arc<StepContext>) -> Result<ControlFlow<()>, Halt> {
        if !matches!(done, Done::SourceExhausted | Done::NoMatches) {
            return Ok(Continue(()));
        }
        let context = context.clone();
        let read = self.journal.progress.messages_read;
        let describing = |waits| async move {
            let listener = listener(waits);
            Ok(retry_outages(|| context.gateway.describe(), |part| listener(Some(Wait::for_part(part)))).await?)
        };
        let info = self.in_background(describing).await?;
        Ok(if self.note_source(&info) || self.journal.progress.messages_read != read {
            Break(())
        } else {
            Continue(())
        })
    }

    /// Breaks if commands came in the meantime, since they may change the plan.
    async fn recall_features(&mut self, context: &Arc<StepContext>) -> Result<ControlFlow<()>, Halt> {
        let read = self.journal.progress.messages_read;
        let wanted = self.feedback.wanted(&self.journal.progress);
        let context = context.clone();
        let recalling = |waits| async move { recall::features(wanted, &context, &listener(waits)).await };
        let recalled = self.in_background(recalling).await?;
        self.feedback.add(recalled);
        Ok(if self.journal.progress.messages_read == read { Continue(()) } else { Break(()) })
    }

    /// Waits for work that can take long. Meanwhile it shows what the work waits for, and reads the inbox.
    async fn in_background<T: Send + 'static, F>(&mut self, work: impl FnOnce(Waits) -> F) -> Result<T, Halt>
    where
        F: Future<Output = Result<T, Halt>> + Send + 'static,
    {
        let signals = self.assignment.signals.clone();
        let (sender, mut waits) = watch::channel(None);
        // A task of its own, so that it goes on, and gives back what it holds, while the journal is written.
        let mut working = AbortOnDropHandle::new(tokio::spawn(work(sender.clone()).in_current_span()));
        let mut ended = timeout(BRIEF, &mut working).await.ok();
        loop {
            if let Some(ended) = ended {
                return ended?;
            }
            let wait = waits.borrow_and_update().clone();
            self.journal.flush(wait).await?;
            ended = tokio::select! {
                ended = &mut working => Some(ended),
                () = signals.shutdown.cancelled() => return Err(Halt::Shutdown),
                () = signals.wake.notified() => self.read_inbox().await.map(|()| None)?,
                _ = waits.changed() => None,
            };
        }
    }
}

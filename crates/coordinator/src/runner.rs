//! Runs one search under its lease: reads the inbox, decides, journals, and only then acts.

mod equipment;
mod feedback;
mod journal;
mod outcomes;
mod planning;
mod steps;

use std::ops::ControlFlow::{self, Break, Continue};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tiara_bandit::Done;
use tiara_core::{Command, Scorer, State, StopReason};
use tiara_store::{Lease, Release};
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use self::equipment::{Equipment, equip};
use self::feedback::Feedback;
use self::journal::Journal;
use self::outcomes::Outcomes;
pub use self::planning::setup;
use self::planning::{Plan, Planning};
use self::steps::Steps;
use crate::event::{Event, decode};
use crate::gateway::Wait;
use crate::metrics::{METRICS, label};
use crate::outages::patiently;
use crate::prior;
use crate::progress::Progress;
use crate::services::Services;
use crate::stop::{Halt, Stop};
use crate::trace::follow_traceparent;

/// How long pages in flight may take to land when a search stops. Their calls are already charged.
const WIND_DOWN: Duration = Duration::from_secs(2);
/// How long a search that needs ratings stays in memory. A later rating starts it again from its journal.
const RATER_PATIENCE: Duration = Duration::from_secs(600);

/// Work that ends within this time shows only by its result.
const BRIEF: Duration = Duration::from_millis(250);

/// Where work says why it is held up.
type Waits = watch::Sender<Option<Wait>>;

/// How the rest of the process reaches a running search.
pub struct Signals {
    /// The inbox or the lease has changed.
    pub wake: Notify,
    pub shutdown: CancellationToken,
    pub appended: watch::Sender<()>,
}

pub struct Assignment {
    pub services: Arc<Services>,
    pub lease: Lease,
    pub signals: Arc<Signals>,
    /// Whether another coordinator takes over when this one ends. If not, the search is paused.
    pub hands_over: bool,
    /// The tenant's own scorer.
    pub attachment: Option<Arc<dyn Scorer>>,
}

struct Runner {
    assignment: Assignment,
    tenant: String,
    journal: Journal,
    planning: Planning,
    feedback: Feedback,
}

pub async fn run(assignment: Assignment) {
    let (services, lease) = (assignment.services.clone(), assignment.lease.clone());
    let running = async {
        let mut runner = Runner::load(assignment).await?;
        let span = tracing::info_span!(parent: None, "search", id = lease.search, tenant = runner.tenant);
        let span = follow_traceparent(span, runner.journal.progress.start.traceparent.as_deref());
        runner.run().instrument(span).await
    };
    let crashed = |_| Err(Halt::error("Tiara crashed while it ran this search: please report it"));
    match AssertUnwindSafe(running).catch_unwind().await.unwrap_or_else(crashed) {
        Ok(()) | Err(Halt::Shutdown) => {}
        Err(Halt::Fenced) => tracing::info!(id = lease.search, "the search was deleted or has another owner"),
        Err(Halt::Stop(stop)) => {
            tracing::error!(id = lease.search, cause = stop.message, "the search is abandoned");
            if let Err(error) = patiently(|| journal::abandon(services.store(), &lease, &stop), |_| {}).await {
                tracing::error!(id = lease.search, %error, "the search could not be marked as failed");
            }
        }
    }
}

impl Runner {
    async fn load(assignment: Assignment) -> Result<Self, Halt> {
        let (tenant, journal) = Journal::open(&assignment).await?;
        Ok(Self { assignment, tenant, journal, planning: Planning::default(), feedback: Feedback::default() })
    }

    async fn run(&mut self) -> Result<(), Halt> {
        tracing::info!(id = self.assignment.lease.search, tenant = self.tenant, "search taken up");
        if self.assignment.attachment.is_some() && self.journal.progress.stop == Some(Stop::detached()) {
            self.journal.record(Event::Resumed);
        }
        loop {
            let ending = match self.read_inbox().await {
                Ok(()) if self.journal.progress.stop.is_some() => None,
                Ok(()) => Some(self.search().await),
                Err(halt) => Some(halt),
            };
            let stop = match ending {
                None => None,
                Some(Halt::Stop(stop)) => Some(stop),
                Some(Halt::Shutdown) if !self.assignment.hands_over => Some(Stop::paused()),
                Some(Halt::Shutdown) => {
                    self.journal.flush(None).await?;
                    return self.journal.release(Release::HandOver).await.map(drop);
                }
                Some(Halt::Fenced) => return Err(Halt::Fenced),
            };
            if let Some(stop) = stop {
                self.stop(stop).await?;
            }
            self.journal.flush(None).await?;
            if self.journal.release(Release::Rest { messages_read: self.journal.progress.messages_read }).await? {
                return Ok(());
            }
        }
    }

    async fn stop(&mut self, stop: Stop) -> Result<(), Halt> {
        self.planning.explain(&mut self.journal).await?;
        let delivered = matches!(stop.state, State::Finished | State::Cancelled);
        prior::save_profile(&self.assignment.services, &self.tenant, &self.journal.progress, delivered).await?;
        let reason = match stop.reason {
            // An operator is alerted to the shared key, and cannot mend a tenant's.
            Some(StopReason::Credential) if self.has_own_key().await => "own_credential".to_owned(),
            reason => reason.map_or(stop.state.to_string(), |reason| reason.to_string()),
        };
        METRICS.stops.add(1, &[label("reason", &reason)]);
        tracing::info!(id = self.assignment.lease.search, tenant = self.tenant, reason, "search stopped");
        self.journal.record(Event::Stopped(stop));
        Ok(())
    }

    async fn has_own_key(&mut self) -> bool {
        let sources = self.assignment.services.tenants.sources_with_keys(&self.tenant).await;
        sources.is_ok_and(|sources| sources.contains(&self.journal.progress.start.spec.source))
    }

    /// Journals the new messages, and halts if they leave the search paused or cancelled.
    async fn read_inbox(&mut self) -> Result<(), Halt> {
        let (store, lease) = (self.assignment.services.store(), &self.assignment.lease);
        let read = self.journal.progress.messages_read;
        let mut halt = None;
        for message in patiently(|| store.inbox(lease, read), |_| {}).await? {
            let command: Command = decode(&message)?;
            let state = self.journal.progress.stop.as_ref().map_or(State::Running, |stop| stop.state);
            let resumes = match command {
                Command::Extend { .. } => {
                    halt = None;
                    state != State::Running
                }
                Command::Cancel if !matches!(state, State::Finished | State::Cancelled) => {
                    halt = Some(Stop::cancelled());
                    false
                }
                Command::Pause if !state.has_ended() => {
                    halt.get_or_insert_with(Stop::paused);
                    false
                }
                Command::Cancel | Command::Pause => false,
                Command::AddTag(_) | Command::BlockTag(_) | Command::Rate { .. } => {
                    matches!(state, State::Finished | State::Waiting)
                }
            };
            self.journal.record(Event::Commanded(command));
            if resumes {
                self.journal.record(Event::Resumed);
            }
        }
        halt.map_or(Ok(()), |stop| Err(Halt::Stop(stop)))
    }

    /// Searches until something stops it.
    async fn search(&mut self) -> Halt {
        let equipment = match self.get_ready().await {
            Ok(equipment) => Arc::new(equipment),
            Err(halt) => return halt,
        };
        let mut steps = Steps::new(equipment.clone());
        let mut outcomes = Outcomes::default();
        let Err(halt) = self.take_steps(&equipment, &mut steps, &mut outcomes).await;
        if halt != Halt::Fenced {
            let landing = async {
                while steps.expects_a_page() {
                    for outcome in steps.next().await {
                        let _already_halting = outcomes.accept(outcome, &mut self.journal, &mut self.feedback);
                    }
                }
            };
            let _the_rest_is_repeated_later = tokio::time::timeout(WIND_DOWN, landing).await;
        }
        halt
    }

    async fn get_ready(&mut self) -> Result<Equipment, Halt> {
        let Assignment { services, lease, attachment, .. } = &self.assignment;
        let (services, lease, attachment) = (services.clone(), lease.clone(), attachment.clone());
        let (tenant, start) = (self.tenant.clone(), self.journal.progress.start.clone());
        let equipment = self.attend(|waits| equip(services, tenant, lease, attachment, start, waits)).await?;
        if !self.journal.progress.taught {
            let known = prior::gather(&equipment.gateway, &equipment.examiner.info, &self.journal.progress).await?;
            self.journal.record(Event::Taught(known));
        }
        self.planning.begin(&equipment.gateway, &self.journal.progress.start).await?;
        Ok(equipment)
    }

    /// Breaks if commands came in the meantime, since they may change the plan.
    async fn recall_features(&mut self, equipment: &Arc<Equipment>) -> Result<ControlFlow<()>, Halt> {
        let (lacking, read) = (self.feedback.lacking(&self.journal.progress), self.journal.progress.messages_read);
        let features = self.attend(|waits| feedback::recall(lacking, equipment.clone(), waits)).await?;
        self.feedback.features.extend(features);
        Ok(if self.journal.progress.messages_read == read { Continue(()) } else { Break(()) })
    }

    /// Waits for work that can take long, showing what it waits for and without becoming deaf to the user.
    async fn attend<T: Send + 'static, F>(&mut self, work: impl FnOnce(Waits) -> F) -> Result<T, Halt>
    where
        F: Future<Output = Result<T, Halt>> + Send + 'static,
    {
        let (signals, (waiting, mut waits)) = (self.assignment.signals.clone(), watch::channel(None));
        // A task of its own, so that it goes on, and gives back what it holds, while the journal is written.
        let mut working = AbortOnDropHandle::new(tokio::spawn(work(waiting.clone()).in_current_span()));
        let mut ended = tokio::time::timeout(BRIEF, &mut working).await.ok();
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

    async fn take_steps(
        &mut self,
        equipment: &Arc<Equipment>,
        steps: &mut Steps,
        outcomes: &mut Outcomes,
    ) -> Result<std::convert::Infallible, Halt> {
        let signals = self.assignment.signals.clone();
        loop {
            if self.journal.progress.needs_refit {
                let Continue(()) = self.recall_features(equipment).await? else { continue };
                self.feedback.refit(&mut self.journal).await;
            }
            let plan = self.planning.advance(&mut self.journal).await?;
            let is_held = plan == Plan::Held && self.journal.progress.open.is_empty();
            if self.feedback.questions_are_due(&self.journal.progress, is_held || matches!(plan, Plan::Done(_))) {
                let Continue(()) = self.recall_features(equipment).await? else { continue };
                self.feedback.ask(&mut self.journal).await;
            }
            if let Plan::Done(done) = plan {
                return Err(Halt::Stop(Stop::done(done, self.journal.progress.budget, self.journal.progress.images)));
            }
            let wait = if is_held {
                Some(Wait { reason: Stop::unrated().message, until: None })
            } else {
                steps.wait(&self.journal.progress)
            };
            let Progress { images, budget, .. } = self.journal.progress;
            // A page that waits for tomorrow's quota is of no use to a search that has all its images.
            if images >= budget.images && wait.as_ref().is_some_and(|wait| wait.until.is_some()) {
                return Err(Halt::Stop(Stop::done(Done::Images, budget, images)));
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
                () = tokio::time::sleep(RATER_PATIENCE), if is_held => return Err(Halt::Stop(Stop::unrated())),
            }
        }
    }
}

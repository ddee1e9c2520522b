//! Runs one search under its lease: reads the inbox, decides, journals, and only then acts.

mod context;
mod ending;
mod feedback;
mod inbox;
mod outcomes;
mod planning;
mod recall;
mod screen;
mod searching;
mod steps;
mod warm_start;
mod writer;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use tiara_core::{Embedders, Scorer, State};
use tiara_store::{Lease, Release, Store};
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use self::feedback::Feedback;
use self::planning::Planning;
pub use self::planning::setup;
use self::writer::Writer;
use crate::fetch::{Fetcher, Scoring};
use crate::halt::Halt;
use crate::journal::{Event, Readers, Stop, StopKind};
use crate::metrics::{METRICS, label};
use crate::outages::retry_outages;
use crate::tenants::{Profiles, TenantSources, Tenants};
use crate::threads::Threads;
use crate::trace::follow_traceparent;

/// Starts a run for each lease that it is given.
pub struct Runner {
    pub store: Arc<dyn Store>,
    pub readers: Arc<Readers>,
    pub tenants: Arc<Tenants>,
    pub sources: TenantSources,
    pub profiles: Profiles,
    pub fetcher: Arc<Fetcher>,
    pub scoring: Arc<Scoring>,
    pub embedders: Arc<dyn Embedders>,
    pub threads: Threads,
}

/// How the rest of the process reaches a running search.
pub struct Signals {
    /// The inbox or the lease has changed.
    pub wake: Notify,
    pub shutdown: CancellationToken,
    pub appended: watch::Sender<()>,
}

pub struct Assignment {
    pub lease: Lease,
    pub signals: Arc<Signals>,
    /// Whether another coordinator takes over when this one ends. If not, the search is paused.
    pub hands_over: bool,
    /// The tenant's own scorer.
    pub attachment: Option<Arc<dyn Scorer>>,
}

impl Runner {
    /// Runs the search until it rests or is no longer ours. The error is a failure that the store would not take.
    pub async fn run(self: Arc<Self>, assignment: Assignment) -> Result<(), Stop> {
        let lease = assignment.lease.clone();
        let running = async {
            let mut run = Run::load(self.clone(), assignment).await?;
            let span = tracing::info_span!(parent: None, "search", id = lease.search, tenant = run.tenant);
            let span = follow_traceparent(span, run.journal.progress.start.traceparent.as_deref());
            run.until_it_rests().instrument(span).await
        };
        let crashed = |_| Err(Halt::error("Tiara crashed while it ran this search: please report it"));
        match AssertUnwindSafe(running).catch_unwind().await.unwrap_or_else(crashed) {
            Ok(()) | Err(Halt::Shutdown) => {}
            Err(Halt::Fenced) => tracing::info!(id = lease.search, "the search was deleted or has another owner"),
            Err(Halt::Stop(stop)) => {
                tracing::error!(id = lease.search, cause = stop.message, "the search is abandoned");
                if let Err(error) = retry_outages(|| writer::abandon(&*self.store, &lease, &stop), |_| {}).await {
                    tracing::error!(id = lease.search, %error, "the search could not be marked as failed");
                    return Err(stop);
                }
            }
        }
        Ok(())
    }
}

/// One search, for as long as this process holds its lease.
struct Run {
    runner: Arc<Runner>,
    assignment: Assignment,
    tenant: String,
    journal: Writer,
    planning: Planning,
    feedback: Feedback,
    /// Whether this process has done any of the searching.
    has_begun: bool,
}

impl Run {
    async fn load(runner: Arc<Runner>, assignment: Assignment) -> Result<Self, Halt> {
        let id = &assignment.lease.search;
        let record = retry_outages(|| runner.store.record(id), |_| {}).await?.ok_or(Halt::Fenced)?;
        // Its tenant was removed while it was being created.
        if !retry_outages(|| runner.tenants.exists(&record.tenant), |_| {}).await? {
            retry_outages(|| runner.store.delete(id), |_| {}).await?;
            return Err(Halt::Fenced);
        }
        Ok(Self {
            journal: Writer::open(runner.store.clone(), runner.readers.clone(), &assignment).await?,
            planning: Planning::new(runner.threads.clone()),
            feedback: Feedback::new(runner.threads.clone()),
            has_begun: false,
            tenant: record.tenant,
            runner,
            assignment,
        })
    }

    async fn until_it_rests(&mut self) -> Result<(), Halt> {
        tracing::info!(id = self.assignment.lease.search, tenant = self.tenant, "search taken up");
        let awaits_scorer = self.journal.progress.stop.as_ref().is_some_and(|stop| stop.kind == StopKind::AwaitsScorer);
        if awaits_scorer && self.assignment.attachment.is_some() {
            self.journal.record(Event::Resumed);
        }
        loop {
            let halt = match self.read_inbox().await {
                Ok(()) if self.journal.progress.stop.is_some() => None,
                Ok(()) => Some(self.search().await),
                Err(halt) => Some(halt),
            };
            match halt {
                // Pictures that take the place of rejected ones are delivered too.
                None if !self.journal.progress.rejected.is_empty() => {
                    self.save_profile(self.journal.progress.state()).await?
                }
                None => {}
                Some(Halt::Stop(stop)) => self.stop(stop).await?,
                Some(Halt::Shutdown) if !self.assignment.hands_over => self.stop(Stop::paused()).await?,
                Some(Halt::Shutdown) => {
                    self.journal.flush(None).await?;
                    return self.journal.release(Release::HandOver).await.map(drop);
                }
                Some(Halt::Fenced) => return Err(Halt::Fenced),
            }
            self.journal.flush(None).await?;
            if self.journal.release(Release::Rest { messages_read: self.journal.progress.messages_read }).await? {
                return Ok(());
            }
        }
    }

    async fn stop(&mut self, stop: Stop) -> Result<(), Halt> {
        if let Err(halt) = self.planning.explain(&mut self.journal).await {
            tracing::warn!(?halt, "the search stops with its earlier estimates of the tags");
        }
        self.save_profile(stop.kind.state()).await?;
        let reason = match stop.kind {
            // An operator is alerted to the shared key, and cannot mend a tenant's.
            StopKind::Credential if self.has_own_key().await => "own_credential".to_owned(),
            kind => kind.reason().map_or(kind.state().to_string(), |reason| reason.to_string()),
        };
        METRICS.stops.add(1, &[label("reason", &reason)]);
        tracing::info!(id = self.assignment.lease.search, tenant = self.tenant, reason, "search stopped");
        self.journal.record(Event::Stopped(stop));
        Ok(())
    }

    async fn save_profile(&mut self, state: State) -> Result<(), Halt> {
        if self.journal.progress.start.spec.profile.is_some() {
            // The profile must not mark a picture as delivered that the journal could yet lose.
            self.journal.flush(None).await?;
            let delivers = matches!(state, State::Finished | State::Cancelled);
            self.runner.profiles.save(&self.assignment.lease, &self.tenant, &self.journal.progress, delivers).await?;
        }
        Ok(())
    }

    async fn has_own_key(&mut self) -> bool {
        let sources = self.runner.tenants.sources_with_keys(&self.tenant).await;
        sources.is_ok_and(|sources| sources.contains(&self.journal.progress.start.spec.source))
    }
}

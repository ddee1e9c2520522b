//! Holds this process's leases: keeps them alive, adopts its share of the fleet's searches, and lets them go.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tiara_core::Scorer;
use tiara_store::{Lease, Record, Release, Store, StoreError, StoreResult};
use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::journal::Stop;
use crate::metrics::{METRICS, label};
use crate::run::{Assignment, Runner, Signals};

/// A dead coordinator's searches go to another this long after its last heartbeat.
pub const LEASE_TTL: Duration = Duration::from_secs(6);
pub const HEARTBEAT: Duration = Duration::from_millis(250);
const LEASE_AUDIT: Duration = Duration::from_secs(3);
/// How long shutting down waits for searches to journal what they have.
const DRAIN: Duration = Duration::from_secs(10);
const UNRECORDED_FAILURES_KEPT: u64 = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Runs only the searches that its own user starts or resumes, and pauses them when it ends.
    Local,
    /// Shares all tenants' searches with the other replicas, and hands them over when it ends.
    Replica,
}

pub struct Scheduler {
    store: Arc<dyn Store>,
    runner: Arc<Runner>,
    pub role: Role,
    name: String,
    /// Each search's latest run, with its lease's fence.
    running: Mutex<HashMap<String, (u64, Arc<Signals>)>>,
    /// Failures that the store would not take, as on a full disk. Each holds while the status beside it is the stored one.
    unrecorded: moka::sync::Cache<String, (Vec<u8>, Stop)>,
    tasks: TaskTracker,
    pub draining: CancellationToken,
    stopped: CancellationToken,
    beat_now: Notify,
}

impl Scheduler {
    pub async fn start(store: Arc<dyn Store>, runner: Runner, role: Role) -> StoreResult<Arc<Self>> {
        let scheduler = Arc::new(Self {
            store,
            runner: Arc::new(runner),
            role,
            name: format!("{:016x}", rand::random::<u64>()),
            running: Mutex::default(),
            unrecorded: moka::sync::Cache::new(UNRECORDED_FAILURES_KEPT),
            tasks: TaskTracker::new(),
            draining: CancellationToken::new(),
            stopped: CancellationToken::new(),
            beat_now: Notify::new(),
        });
        match scheduler.beat(false).await {
            // A user whose disk is full can still read searches, and delete some.
            Err(StoreError::Unusable(_)) if role == Role::Local => {}
            beat => beat?,
        }
        tokio::spawn(scheduler.stopped.clone().run_until_cancelled_owned(scheduler.clone().keep_beating()));
        Ok(scheduler)
    }

    /// Journals where each search stands, and lets it go.
    pub async fn shutdown(&self) {
        self.draining.cancel();
        // The others' shares grow at once, so they adopt each search as it is handed over.
        let _lapses_anyway = timeout(HEARTBEAT, self.store.heartbeat(&self.name, LEASE_TTL, false)).await;
        self.tasks.close();
        if timeout(DRAIN, self.tasks.wait()).await.is_err() {
            tracing::warn!("some searches did not stop in time; they will go on from their journals");
        }
        self.stopped.cancel();
        let _lapses_anyway = timeout(HEARTBEAT, self.store.heartbeat(&self.name, Duration::ZERO, false)).await;
    }

    /// Takes the lease from whoever has it.
    pub async fn take_over(&self, id: &str) -> StoreResult<Option<Lease>> {
        self.store.claim(id, &self.name, true).await
    }

    /// The task ends with the run.
    pub fn run(self: &Arc<Self>, lease: Lease, attachment: Option<Arc<dyn Scorer>>) -> JoinHandle<()> {
        let shutdown = self.draining.child_token();
        let signals = Arc::new(Signals { wake: Notify::new(), shutdown, appended: watch::Sender::default() });
        let Lease { search, fence } = lease.clone();
        let mut running = self.running.lock();
        // An adoption and an attachment can get here in either order, and the void lease must not displace the live one.
        if running.get(&search).is_none_or(|(latest, _)| *latest <= fence)
            && let Some((_, superseded)) = running.insert(search.clone(), (fence, signals.clone()))
        {
            superseded.wake.notify_one();
        }
        drop(running);
        let assignment = Assignment { lease, signals, hands_over: self.role == Role::Replica, attachment };
        let scheduler = self.clone();
        self.tasks.spawn(async move {
            if let Err(stop) = scheduler.runner.clone().run(assignment).await
                && let Ok(Some(record)) = scheduler.store.record(&search).await
            {
                scheduler.unrecorded.insert(search.clone(), (record.status, stop));
            }
            let mut running = scheduler.running.lock();
            if running.get(&search).is_some_and(|(latest, _)| *latest == fence) {
                running.remove(&search);
            }
        })
    }

    /// `None` unless the search runs here.
    pub fn signals(&self, id: &str) -> Option<Arc<Signals>> {
        self.running.lock().get(id).map(|(_, signals)| signals.clone())
    }

    pub fn running(&self) -> usize {
        self.running.lock().len()
    }

    /// Why the search's last run here failed, if the store could not be told and nothing has been stored since.
    pub fn unrecorded_failure(&self, record: &Record) -> Option<Stop> {
        self.unrecorded.get(&record.id).filter(|(status, _)| *status == record.status).map(|(_, stop)| stop)
    }

    /// Gets a search with new work going soon: here if it runs here or nowhere, or else by its owner's next heartbeat.
    pub async fn wake(self: &Arc<Self>, id: &str) -> StoreResult<()> {
        if let Some(signals) = self.signals(id) {
            signals.wake.notify_one();
        } else if self.role == Role::Replica {
            self.beat_now.notify_one();
        } else if let Some(lease) = self.store.claim(id, &self.name, false).await? {
            self.run(lease, None);
        }
        Ok(())
    }

    /// `after_failure` says that the last beat's answer was lost, and with it word of which searches to wake.
    async fn beat(self: &Arc<Self>, after_failure: bool) -> StoreResult<()> {
        let adopts = self.role == Role::Replica && !self.draining.is_cancelled();
        let heartbeat = self.store.heartbeat(&self.name, LEASE_TTL, adopts).await?;
        let woken = if heartbeat.lapsed || after_failure {
            self.running.lock().keys().cloned().collect()
        } else {
            heartbeat.woken
        };
        woken.iter().filter_map(|id| self.signals(id)).for_each(|signals| signals.wake.notify_one());
        for lease in heartbeat.adopted {
            self.run(lease, None);
        }
        Ok(())
    }

    /// Hands over searches that are ours and do not run here, which our heartbeat would otherwise hold for ever. That
    /// follows an adoption whose answer was lost, or a store that lost the end of a journal.
    async fn release_idle_leases(&self) -> StoreResult<()> {
        let mut idle = self.store.leases(&self.name).await?;
        idle.retain(|lease| self.running.lock().get(&lease.search).is_none_or(|(fence, _)| *fence != lease.fence));
        for lease in idle {
            match self.store.release(&lease, Release::HandOver).await {
                Ok(_) => tracing::info!(id = lease.search, "a search that nothing was running is handed over"),
                Err(StoreError::Fenced) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn keep_beating(self: Arc<Self>) {
        let mut was_away = false;
        let mut audited = Instant::now();
        loop {
            let _either_way = timeout(HEARTBEAT, self.beat_now.notified()).await;
            let mut beat = self.beat(was_away).await;
            if beat.is_ok() && self.role == Role::Replica && audited.elapsed() > LEASE_AUDIT {
                beat = self.release_idle_leases().await;
                audited = Instant::now();
            }
            match &beat {
                Err(error) if !was_away => tracing::warn!(%error, "searches wait for the store"),
                Ok(()) if was_away => tracing::info!("the store is back"),
                _ => {}
            }
            was_away = beat.is_err();
            if was_away {
                METRICS.outages.add(1, &[label("part", "the store")]);
            }
        }
    }
}

//! Holds this process's leases: keeps them alive, adopts its share of the fleet's searches, and lets them go.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tiara_core::{ApiResult, Filter, LOCAL_TENANT, QuotaUse, Scorer, Tenant, TenantLimits, WindowUse};
use tiara_store::{Lease, Release, StoreError, StoreResult};
use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::metrics::{METRICS, label, start_counters_at_zero};
use crate::runner::{self, Assignment, Signals};
use crate::services::{Parts, Services};
use crate::session::Session;
use crate::tenants::Tenants;

/// A dead coordinator's searches go to another this long after its last heartbeat.
pub const LEASE_TTL: Duration = Duration::from_secs(6);
const HEARTBEAT: Duration = Duration::from_millis(250);
const HOUSEKEEPING: Duration = Duration::from_secs(5);
const LEASE_AUDIT: Duration = Duration::from_secs(3);
const EXPIRED_AT_ONCE: u32 = 500;
/// How long shutting down waits for searches to journal what they have.
const DRAIN: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Runs only the searches that its own user starts or resumes, and pauses them when it ends.
    Local,
    /// Shares all tenants' searches with the other replicas, and hands them over when it ends.
    Replica,
}

pub struct Coordinator {
    pub(crate) services: Arc<Services>,
    pub(crate) role: Role,
    pub(crate) name: String,
    running: Mutex<HashMap<String, (u64, Arc<Signals>)>>,
    tasks: TaskTracker,
    draining: CancellationToken,
    stopped: CancellationToken,
    beat_now: Notify,
}

impl Coordinator {
    pub async fn start(parts: Parts, role: Role) -> ApiResult<Arc<Self>> {
        let coordinator = Arc::new(Self {
            services: Arc::new(Services::new(parts)),
            role,
            name: format!("{:016x}", rand::random::<u64>()),
            running: Mutex::default(),
            tasks: TaskTracker::new(),
            draining: CancellationToken::new(),
            stopped: CancellationToken::new(),
            beat_now: Notify::new(),
        });
        coordinator.beat(false).await?;
        tokio::spawn(coordinator.stopped.clone().run_until_cancelled_owned(coordinator.clone().keep_beating()));
        if role == Role::Replica {
            tokio::spawn(coordinator.draining.clone().run_until_cancelled_owned(coordinator.clone().keep_house()));
        }
        Ok(coordinator)
    }

    pub fn session(self: &Arc<Self>, tenant: Tenant) -> Session {
        Session::new(self.clone(), tenant)
    }

    /// The searches of this machine's own user, who may name paths and commands.
    pub fn local_session(self: &Arc<Self>) -> Session {
        self.session(Tenant { name: LOCAL_TENANT.to_owned(), weight: 1, limits: TenantLimits::CEILING })
    }

    pub fn tenants(&self) -> &Tenants {
        &self.services.tenants
    }

    /// Journals where each search stands, and lets it go.
    pub async fn shutdown(&self) {
        self.draining.cancel();
        // The others' shares grow at once, so they adopt each search as it is handed over.
        let store = self.services.store();
        let _lapses_anyway = timeout(HEARTBEAT, store.heartbeat(&self.name, LEASE_TTL, false)).await;
        self.tasks.close();
        if timeout(DRAIN, self.tasks.wait()).await.is_err() {
            tracing::warn!("some searches did not stop in time; they will go on from their journals");
        }
        self.stopped.cancel();
        let _lapses_anyway = timeout(HEARTBEAT, store.heartbeat(&self.name, Duration::ZERO, false)).await;
    }

    /// Resolves when `shutdown` begins.
    pub fn draining(&self) -> CancellationToken {
        self.draining.clone()
    }

    /// The operator's quota at each site that has its key.
    pub async fn quotas(&self) -> ApiResult<Vec<QuotaUse>> {
        let mut quotas = Vec::new();
        for name in self.services.source_names() {
            let Ok(source) = self.services.source(LOCAL_TENANT, &name).await else { continue };
            if source.settings.path.is_some() {
                continue;
            }
            let described = self.services.parts.oracle.describe(&source, &Filter::default()).await;
            let Some(api) = described.ok().and_then(|info| info.api) else { continue };
            let gate = self.services.store().inspect(&api.account, &api.limits).await?;
            let windows = api.limits.quota.0.iter().zip(gate.used).map(|(window, used)| WindowUse {
                used,
                limit: window.requests,
                period_seconds: window.period.as_secs_f64(),
            });
            let paused_seconds = gate.paused.as_secs_f64().ceil() as u64;
            quotas.push(QuotaUse { source: name, windows: windows.collect(), queue: gate.queue, paused_seconds });
        }
        Ok(quotas)
    }

    pub(crate) fn run(self: &Arc<Self>, lease: Lease, attachment: Option<Arc<dyn Scorer>>) -> JoinHandle<()> {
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
        let hands_over = self.role == Role::Replica;
        let assignment = Assignment { services: self.services.clone(), lease, signals, hands_over, attachment };
        let coordinator = self.clone();
        self.tasks.spawn(async move {
            runner::run(assignment).await;
            let mut running = coordinator.running.lock();
            if running.get(&search).is_some_and(|(latest, _)| *latest == fence) {
                running.remove(&search);
            }
        })
    }

    pub(crate) fn signals(&self, id: &str) -> Option<Arc<Signals>> {
        self.running.lock().get(id).map(|(_, signals)| signals.clone())
    }

    /// Gets a search with new work going soon: here if it runs here or nowhere, or else by its owner's next heartbeat.
    pub(crate) async fn rouse(self: &Arc<Self>, id: &str) -> StoreResult<()> {
        if let Some(signals) = self.signals(id) {
            signals.wake.notify_one();
        } else if self.role == Role::Replica {
            self.beat_now.notify_one();
        } else if let Some(lease) = self.services.store().claim(id, &self.name, false).await? {
            self.run(lease, None);
        }
        Ok(())
    }

    /// `after_failure` says that the last beat's answer was lost, and with it word of which searches to wake.
    async fn beat(self: &Arc<Self>, after_failure: bool) -> StoreResult<()> {
        let adopts = self.role == Role::Replica && !self.draining.is_cancelled();
        let heartbeat = self.services.store().heartbeat(&self.name, LEASE_TTL, adopts).await?;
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
    async fn shed_idle_leases(&self) -> StoreResult<()> {
        let store = self.services.store();
        let mut idle = store.leases(&self.name).await?;
        idle.retain(|lease| self.running.lock().get(&lease.search).is_none_or(|(fence, _)| *fence != lease.fence));
        for lease in idle {
            match store.release(&lease, Release::HandOver).await {
                Ok(_) => tracing::info!(id = lease.search, "a search that nothing was running is handed over"),
                Err(StoreError::Fenced) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn keep_beating(self: Arc<Self>) {
        let (mut was_away, mut audited) = (false, Instant::now());
        loop {
            let _either_way = timeout(HEARTBEAT, self.beat_now.notified()).await;
            let mut beat = self.beat(was_away).await;
            if beat.is_ok() && self.role == Role::Replica && audited.elapsed() > LEASE_AUDIT {
                (beat, audited) = (self.shed_idle_leases().await, Instant::now());
            }
            match beat {
                Err(error) if !was_away => {
                    was_away = true;
                    tracing::warn!(%error, "searches wait for the store");
                }
                Ok(()) if was_away => {
                    was_away = false;
                    tracing::info!("the store is back");
                }
                _ => {}
            }
            if was_away {
                METRICS.outages.add(1, &[label("part", "the store")]);
            }
        }
    }

    async fn keep_house(self: Arc<Self>) {
        start_counters_at_zero();
        loop {
            if let Err(error) = self.measure_and_expire().await {
                tracing::debug!(%error, "housekeeping is put off");
            }
            sleep(HOUSEKEEPING.min(self.services.parts.settings.keep_searches.max(HEARTBEAT))).await;
        }
    }

    async fn measure_and_expire(&self) -> ApiResult<()> {
        let services = &self.services;
        METRICS.searches.record(self.running.lock().len() as u64, &[]);
        METRICS.queue_depth.record(services.gates.waiting(), &[label("queue", "permits")]);
        METRICS.queue_depth.record(services.memory.waiting() as u64, &[label("queue", "memory")]);
        METRICS.queue_depth.record(services.scoring.waiting() as u64, &[label("queue", "scoring")]);
        let in_flight = services.parts.settings.scoring_slots.saturating_sub(services.scoring.free());
        METRICS.queue_depth.record(in_flight as u64, &[label("queue", "in_flight")]);
        services.store().expire(services.parts.settings.keep_searches, EXPIRED_AT_ONCE).await?;
        for quota in self.quotas().await? {
            let fullest = quota.windows.iter().map(|window| f64::from(window.used) / f64::from(window.limit));
            METRICS.quota_use.record(fullest.fold(0., f64::max), &[label("source", quota.source)]);
        }
        Ok(())
    }
}

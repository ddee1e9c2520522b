//! Waits for permits. The store decides between tenants; a tenant's own requests queue here, so only one of them polls.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

use tiara_core::Limits;
use tiara_store::{Lock, Obstacle, PERMIT_LIFETIME, Store};
use tokio::sync::{Mutex, OwnedMutexGuard, watch};

use super::Listener;
use crate::journal::Wait;

/// A wait this long deserves advice.
const LONG_WAIT: Duration = Duration::from_secs(120);

/// One site credential or one image host.
pub struct RateLimit {
    pub name: String,
    /// For people: `flickr`, or `the image host example.org`.
    pub title: String,
    /// For metrics: `api` or `images`.
    pub kind: &'static str,
    pub limits: Limits,
    pub advice: Option<String>,
}

impl RateLimit {
    /// Waits for a place in flight are brief, and not worth a word.
    pub fn explain(&self, obstacle: Obstacle, estimate: Duration) -> Option<Wait> {
        let Self { title, limits: Limits { quota, .. }, .. } = self;
        let advice = self.advice.as_ref().filter(|_| estimate > LONG_WAIT).map(|advice| format!(". {advice}"));
        let reason = match obstacle {
            Obstacle::Concurrency => return None,
            Obstacle::Quota => format!("waiting for the quota of {title} ({quota}){}", advice.unwrap_or_default()),
            Obstacle::Paused => format!("waiting because {title} turned requests away"),
            Obstacle::StoreLost => format!("waiting out the quota of {title}, because the store lost its record of it"),
        };
        Some(Wait::lasting(reason, estimate))
    }
}

/// One tenant's requests at one rate limit.
#[derive(Default)]
pub struct Queue {
    front: Arc<Mutex<()>>,
    wait: watch::Sender<Option<Wait>>,
}

impl Queue {
    /// Queues for the front, passing on why the request there is waiting.
    pub async fn reach_front(&self, listener: Listener<'_>) -> OwnedMutexGuard<()> {
        let mut wait = self.wait.subscribe();
        wait.mark_changed();
        let relay = async {
            while wait.changed().await.is_ok() {
                let latest = wait.borrow_and_update().clone();
                latest.into_iter().for_each(|wait| listener(Some(wait)));
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            front = self.front.clone().lock_owned() => front,
            never = relay => never,
        }
    }

    pub fn announce(&self, wait: Option<Wait>) {
        self.wait.send_if_modified(|shown| {
            let is_news = Wait::differs_notably(shown.as_ref(), wait.as_ref());
            if is_news {
                *shown = wait;
            }
            is_news
        });
    }
}

pub struct RateLimitQueues {
    queues: moka::sync::Cache<(String, String), Arc<Queue>>,
    refusals: moka::sync::Cache<String, Arc<AtomicU32>>,
    waiting: AtomicU64,
}

impl Default for RateLimitQueues {
    fn default() -> Self {
        let idle = Duration::from_secs(3600);
        Self {
            queues: moka::sync::Cache::builder().time_to_idle(idle).build(),
            refusals: moka::sync::Cache::builder().time_to_idle(idle).build(),
            waiting: AtomicU64::new(0),
        }
    }
}

impl RateLimitQueues {
    pub fn queue(&self, rate_limit: &RateLimit, tenant: &str) -> Arc<Queue> {
        self.queues.get_with((rate_limit.name.clone(), tenant.to_owned()), Arc::default)
    }

    /// Refusals in a row.
    pub fn refusals(&self, rate_limit: &RateLimit) -> Arc<AtomicU32> {
        self.refusals.get_with_by_ref(&rate_limit.name, Arc::default)
    }

    /// Requests that want a permit.
    pub fn waiting(&self) -> u64 {
        self.waiting.load(Ordering::Relaxed)
    }

    /// Counts a request as waiting until the guard is dropped.
    pub fn count_waiter(&self) -> impl Drop + Send + '_ {
        self.waiting.fetch_add(1, Ordering::Relaxed);
        scopeguard::guard(&self.waiting, |waiting| _ = waiting.fetch_sub(1, Ordering::Relaxed))
    }
}

/// Keeps a permit and its lock alive until this future is dropped.
pub async fn keep_alive<T>(store: &dyn Store, rate_limit: &RateLimit, permit: &str, lock: Option<&Lock>) -> T {
    loop {
        tokio::time::sleep(PERMIT_LIFETIME / 3).await;
        let relock = futures::future::try_join_all(lock.map(|lock| store.lock(lock)));
        if let Err(error) = tokio::try_join!(store.hold(&rate_limit.name, permit, PERMIT_LIFETIME), relock) {
            tracing::debug!(%error, "a permit could not be renewed");
        }
    }
}

//! The steps of one request: the cache, the permit, the oracle, and what each kind of error calls for.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::future::BoxFuture;
use tiara_core::{Cause, Failure, Limits, OracleError};
use tiara_store::{Charge, Lease, Lock, PERMIT_LIFETIME, PermitAnswer, PermitRequest};
use tokio::time::{Instant, sleep};

use super::rate_limits::{RateLimit, keep_alive};
use super::{FetchError, Gateway, Listener};
use crate::fair::Share;
use crate::halt::Halt;
use crate::journal::Wait;
use crate::metrics::{METRICS, label};
use crate::outages::retry_outages;

pub const RETRIES: usize = 2;
/// How often a request is queued again after being told to slow down.
const THROTTLED_RETRIES: usize = 6;
/// It doubles each time, so that a `Retry-After` that is too short cannot use up the tries within seconds.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// A host that does not say how long to wait is given this many times as long.
const UNSTATED_PAUSE: u32 = 5;
const REFUSALS_IN_A_ROW: u32 = 8;
const REFUSAL_PAUSE: Duration = Duration::from_secs(10);
/// Each oracle worker that a request meets may have to sign in first. More would be a loop.
const PRELIMINARIES: usize = 16;
/// How often a request may go unanswered by workers that are up. Each try is charged.
const LOSSES: usize = 8;

const LOCK_TTL: Duration = Duration::from_secs(10);
/// A lock is kept this long after its answer is cached. That is longer than `FRESH` and `OLDEST_PERMIT` together, so
/// a request that missed the cache just before meets the lock, and looks again.
const LOCK_LINGER: Duration = Duration::from_secs(3);
const OLDEST_PERMIT: Duration = Duration::from_secs(PERMIT_LIFETIME.as_secs() / 3);
/// A look at the cache is repeated once it is this old.
const FRESH: Duration = Duration::from_millis(100);
pub const LOCK_POLL: Duration = Duration::from_millis(40);

pub struct Request<'a, T> {
    pub rate_limit: RateLimit,
    /// Identical requests have the same key.
    pub key: &'a str,
    /// The search to charge, and its budget, which may rise while the request waits.
    pub charge: Option<(&'a Lease, &'a AtomicU32)>,
    /// Memory to set aside for the answer.
    pub memory: usize,
    /// How often to try again after a failure that may pass.
    pub retries: usize,
    pub listener: Listener<'a>,
    pub cached: &'a (dyn Fn() -> BoxFuture<'a, Option<T>> + Sync),
    pub send: &'a (dyn Fn() -> BoxFuture<'a, Result<T, OracleError>> + Sync),
}

/// How a request ended, with the memory that was set aside for it.
pub enum Resolved<T> {
    Cached(T, Option<Share>),
    /// The caller holds the request's lock, and must `unlock` it.
    Fresh(T, Option<Share>),
    Moved(String),
}

enum Admitted<T> {
    Cached(T),
    Permit(String),
}

impl Gateway {
    /// Adds each request that it makes to `sent`.
    pub(super) async fn request<T>(&self, request: &Request<'_, T>, sent: &mut u32) -> Result<Resolved<T>, FetchError> {
        let backoff = |first, times| ExponentialBuilder::new().with_min_delay(first).with_max_times(times);
        let mut retries = backoff(Duration::from_millis(200), request.retries).with_jitter().build();
        let mut pauses = backoff(FIRST_PAUSE, THROTTLED_RETRIES).without_max_delay().build();
        let mut preliminaries = 0..PRELIMINARIES;
        let mut losses = 0..LOSSES;
        let mut latest_failure = None;
        loop {
            let (admitted, memory) =
                self.admit(request).await.map_err(|error| match (error, latest_failure.take()) {
                    // What used up the last calls must not pass for a budget well spent.
                    (FetchError::OutOfCalls, Some(failure)) => FetchError::Failed(failure),
                    (error, _) => error,
                })?;
            (request.listener)(None);
            let permit = match admitted {
                Admitted::Cached(value) => return Ok(Resolved::Cached(value, memory)),
                Admitted::Permit(permit) => permit,
            };
            *sent += 1;
            let error = match self.send(request, &permit, &mut pauses).await? {
                Ok(value) => return Ok(Resolved::Fresh(value, memory)),
                Err(error) => error,
            };
            drop(memory);
            self.unlock(request.key, false).await;
            match error {
                OracleError::Moved(url) => return Ok(Resolved::Moved(url)),
                OracleError::Failed(failure) => return Err(FetchError::Failed(failure)),
                OracleError::Transient(failure) => {
                    latest_failure = Some(failure.clone());
                    sleep(retries.next().ok_or(FetchError::Failed(failure))?).await;
                }
                OracleError::Again if preliminaries.next().is_none() => {
                    return Err(FetchError::Failed(Failure::new(Cause::Refused, "signing in did not succeed")));
                }
                OracleError::Again => {}
                throttled @ OracleError::Throttled { .. } => {
                    latest_failure = Some(Failure::new(Cause::Refused, throttled))
                }
                lost @ OracleError::Unavailable(_) if losses.next().is_none() => {
                    let advice = "Check the oracle workers' logs and clocks, then resume";
                    return Err(FetchError::Halt(Halt::error(format!(
                        "one request kept being lost ({lost}). {advice}"
                    ))));
                }
                OracleError::Unavailable(_) => {
                    // Asking costs no request, so the budget is safe until a worker is back.
                    let waiting = |part| (request.listener)(Some(Wait::for_part(part)));
                    retry_outages(|| self.describe(), waiting).await.map_err(|error| FetchError::Halt(error.into()))?;
                }
                fatal @ (OracleError::Credential(_) | OracleError::Invalid(_)) => {
                    return Err(FetchError::Halt(fatal.into()));
                }
            }
        }
    }

    /// Uses the permit, and pauses the host if the answer calls for it.
    async fn send<T>(
        &self,
        request: &Request<'_, T>,
        permit: &str,
        pauses: &mut (impl Iterator<Item = Duration> + Send),
    ) -> Result<Result<T, OracleError>, FetchError> {
        let store = &*self.fetcher.store;
        let rate_limit = &request.rate_limit;
        let lock = self.lock(request.key);
        let mut answer = tokio::select! {
            answer = (request.send)() => answer,
            never = keep_alive(store, rate_limit, permit, lock.as_ref()) => never,
        };
        let refusals = self.fetcher.queues.refusals(rate_limit);
        let pause = match &answer {
            Err(OracleError::Throttled { retry_after }) => {
                let retry_after = *retry_after;
                let backoff = pauses.next();
                if backoff.is_none() {
                    answer = Err(OracleError::Failed(Failure::new(Cause::Refused, "the host kept asking us to wait")));
                }
                retry_after.or(backoff.map(|backoff| backoff * UNSTATED_PAUSE)).max(backoff)
            }
            Err(OracleError::Failed(Failure { cause: Cause::Refused | Cause::NotAnImage, .. })) => {
                (refusals.fetch_add(1, Ordering::Relaxed) + 1)
                    .is_multiple_of(REFUSALS_IN_A_ROW)
                    .then_some(REFUSAL_PAUSE)
            }
            Ok(_) => {
                refusals.store(0, Ordering::Relaxed);
                None
            }
            Err(_) => None,
        };
        if let Some(pause) = pause {
            retry_outages(|| store.pause(&rate_limit.name, pause), |_| {}).await?;
        }
        // A worker that did not answer may yet send the request, so its permit must run its full time.
        let is_over = !matches!(answer, Err(OracleError::Unavailable(_)));
        if is_over && rate_limit.limits != Limits::default() {
            let _expires_anyway = store.hold(&rate_limit.name, permit, Duration::ZERO).await;
        }
        Ok(answer)
    }

    /// Waits until the answer is in the cache or there is a permit to ask for it.
    async fn admit<T>(&self, request: &Request<'_, T>) -> Result<(Admitted<T>, Option<Share>), FetchError> {
        let rate_limit = &request.rate_limit;
        let wanted = Instant::now();
        let queue = self.fetcher.queues.queue(rate_limit, &self.tenant);
        let _counted = self.fetcher.queues.count_waiter();
        let mut front = None;
        let mut looked = None::<Instant>;
        // One name throughout, so that a permit that came too late is renewed and not charged again.
        let permit = format!("{:x}", rand::random::<u64>());
        loop {
            let weight = self.fetcher.tenants.weight(&self.tenant).await;
            let memory = match request.memory {
                0 => None,
                bytes => Some(self.fetcher.memory.acquire(&self.tenant, weight, bytes).await),
            };
            if looked.is_none_or(|looked| looked.elapsed() > FRESH) {
                looked = Some(Instant::now());
                if let Some(value) = (request.cached)().await {
                    return Ok((Admitted::Cached(value), memory));
                }
            }
            if front.is_none() {
                drop(memory);
                front = Some(queue.reach_front(request.listener).await);
                continue;
            }
            let ask = self.permit_request(request, &permit, weight);
            let announce = |wait: Option<Wait>| {
                queue.announce(wait.clone());
                (request.listener)(wait);
            };
            let attempt = || async {
                let asked = Instant::now();
                self.fetcher.store.acquire(&ask).await.map(|answer| (answer, asked))
            };
            let (answer, asked) = retry_outages(attempt, |part| announce(Some(Wait::for_part(part)))).await?;
            let retry = match answer {
                // This process may have been frozen: a permit that is too old must not be used.
                PermitAnswer::Granted if asked.elapsed() > OLDEST_PERMIT => Duration::ZERO,
                PermitAnswer::Granted => {
                    queue.announce(None);
                    let labels = [label("source", self.metric_name()), label("gate", rate_limit.kind)];
                    METRICS.quota_wait.record(wanted.elapsed().as_secs_f64(), &labels);
                    return Ok((Admitted::Permit(ask.permit), memory));
                }
                PermitAnswer::BudgetSpent => return Err(FetchError::OutOfCalls),
                PermitAnswer::Locked => {
                    front = None;
                    looked = None;
                    LOCK_POLL
                }
                PermitAnswer::Wait { obstacle, retry, estimate } => {
                    announce(rate_limit.explain(obstacle, estimate));
                    retry
                }
            };
            drop(memory);
            sleep(retry).await;
        }
    }

    fn permit_request<T>(&self, request: &Request<'_, T>, permit: &str, weight: u32) -> PermitRequest {
        let charge = |(lease, budget): (&Lease, &AtomicU32)| Charge {
            lease: lease.clone(),
            max_calls: budget.load(Ordering::Relaxed),
        };
        PermitRequest {
            rate_limit: request.rate_limit.name.clone(),
            limits: request.rate_limit.limits.clone(),
            tenant: self.tenant.clone(),
            weight,
            permit: permit.to_owned(),
            charge: request.charge.map(charge),
            lock: self.lock(request.key),
        }
    }

    /// Only those who share a cache gain by waiting for each other.
    pub(super) fn lock(&self, key: &str) -> Option<Lock> {
        let name = format!("{}:{key}", self.fetcher.cache.identity());
        (!self.info.keep_for.is_zero()).then(|| Lock { name, holder: self.lock_holder.clone(), ttl: LOCK_TTL })
    }

    pub(super) async fn unlock(&self, key: &str, is_cached: bool) {
        if let Some(lock) = self.lock(key) {
            let ttl = if is_cached { LOCK_LINGER } else { Duration::ZERO };
            let _expires_anyway = self.fetcher.store.lock(&Lock { ttl, ..lock }).await;
        }
    }

    /// A path would be a label without bound.
    pub(super) fn metric_name(&self) -> &str {
        if self.source.settings.path.is_some() { "collection" } else { &self.source.name }
    }
}

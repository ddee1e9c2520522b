use std::time::Duration;

use async_trait::async_trait;
use tiara_core::Limits;

use crate::{Lease, StoreResult};

/// How long a permit lasts unless it is held on. Its request must start within this time.
pub const PERMIT_LIFETIME: Duration = Duration::from_secs(6);
/// How long a tenant keeps its place after it was served or was due back.
pub(crate) const PLACE_KEPT: Duration = Duration::from_secs(1);
/// The longest that a waiter is told to stay away.
pub(crate) const LONGEST_RETRY: Duration = Duration::from_secs(5);
/// How soon to ask again about something that may end at any moment.
pub(crate) const SHORT_RETRY: Duration = Duration::from_millis(15);

/// Exact rolling windows, shared by weight.
///
/// A rate limit belongs to one site credential or one image host. It logs each permit with the latest moment at which its request
/// can reach the host: the permit's expiry at first, and the moment of the answer once there is one. A permit takes a
/// place in flight until that moment, and counts in each window for a full period after it.
///
/// Each tenant has a virtual time that a permit advances by 1/weight. A tenant is served only if the windows also
/// have room for all that is owed to waiting tenants who are behind it.
#[async_trait]
pub trait Quotas: Send + Sync {
    /// In one atomic step: checks the fence, budget, lock, pause and limits, then charges budget, rate limit and ledger.
    /// Asking again with the same permit charges nothing more.
    async fn acquire(&self, ask: &PermitRequest) -> StoreResult<PermitAnswer>;

    /// Moves a permit's moment to `lifetime` from now. Zero says that its request has been answered.
    async fn hold(&self, rate_limit: &str, permit: &str, lifetime: Duration) -> StoreResult<()>;

    /// Grants nobody a permit for at least this long.
    async fn pause(&self, rate_limit: &str, duration: Duration) -> StoreResult<()>;

    /// Takes the lock, or changes how long its holder keeps it; zero frees it. `false` if another has it.
    async fn lock(&self, lock: &Lock) -> StoreResult<bool>;

    async fn inspect(&self, rate_limit: &str, limits: &Limits) -> StoreResult<RateLimitState>;
}

#[derive(Clone, Debug)]
pub struct PermitRequest {
    pub rate_limit: String,
    pub limits: Limits,
    pub tenant: String,
    pub weight: u32,
    /// Unique to this request.
    pub permit: String,
    /// Set for a search's API call.
    pub charge: Option<Charge>,
    /// Taken along with the permit, so that identical requests become one.
    pub lock: Option<Lock>,
}

#[derive(Clone, Debug)]
pub struct Charge {
    pub lease: Lease,
    pub max_calls: u32,
}

#[derive(Clone, Debug)]
pub struct Lock {
    pub name: String,
    pub holder: String,
    pub ttl: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PermitAnswer {
    Granted,
    BudgetSpent,
    /// Another holds the lock: its answer should soon be in the cache.
    Locked,
    /// Ask again after `retry`. `estimate` is how long the whole wait should be.
    Wait {
        obstacle: Obstacle,
        retry: Duration,
        estimate: Duration,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Quota,
    Concurrency,
    Paused,
    /// The store lost its data, so windows count as full until they have passed.
    StoreLost,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RateLimitState {
    /// Permits in each window.
    pub used: Vec<u32>,
    /// Waiting tenants, the next to be served first.
    pub queue: Vec<String>,
    pub paused: Duration,
}

//! The one way to a source and to the models. It answers from the cache, merges identical requests, takes permits
//! and retries.

mod fallback;
mod features;
mod images;
mod pages;
mod rate_limits;
mod requests;
mod scoring;
mod wait_limit;

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use tiara_core::{ApiError, Cause, Failure, Filter, Item, ItemId, Oracle, OracleError, Source, SourceInfo};
use tiara_store::{Cache, CacheKind, Store, StoreError};

pub use self::fallback::ImageUrls;
pub use self::features::{Analysed, PictureCheck};
pub use self::pages::Fetched;
use self::rate_limits::RateLimitQueues;
pub use self::scoring::{Model, Scoring};
pub use self::wait_limit::WaitLimit;
use crate::fair::FairSemaphore;
use crate::halt::Halt;
use crate::journal::Wait;
use crate::metrics::{METRICS, label};
use crate::outages::retry_outages;
use crate::tenants::Tenants;

const LOOKED_UP_AT_ONCE: usize = 10_000;

/// What all the requests of a process share.
pub struct Fetcher {
    store: Arc<dyn Store>,
    cache: Arc<dyn Cache>,
    oracle: Arc<dyn Oracle>,
    tenants: Arc<Tenants>,
    queues: RateLimitQueues,
    /// The bytes of the images between download and score.
    memory: FairSemaphore,
}

impl Fetcher {
    pub fn new(
        store: Arc<dyn Store>,
        cache: Arc<dyn Cache>,
        oracle: Arc<dyn Oracle>,
        tenants: Arc<Tenants>,
        image_bytes: usize,
    ) -> Self {
        let memory = FairSemaphore::with_headroom(image_bytes);
        Self { store, cache, oracle, tenants, queues: RateLimitQueues::default(), memory }
    }

    /// A search gives its id as `lock_holder`, so that after a crash it can take its own locks again.
    pub async fn open(
        self: &Arc<Self>,
        tenant: &str,
        lock_holder: Option<&str>,
        source: &Source,
        filter: &Filter,
    ) -> Result<Gateway, OracleError> {
        Ok(Gateway {
            info: self.oracle.describe(source, filter).await?,
            fetcher: self.clone(),
            tenant: tenant.to_owned(),
            lock_holder: lock_holder.map_or_else(|| format!("{:x}", rand::random::<u64>()), str::to_owned),
            source: source.clone(),
            filter: filter.clone(),
        })
    }

    pub fn record_queue_depths(&self) {
        METRICS.queue_depth.record(self.queues.waiting(), &[label("queue", "permits")]);
        METRICS.queue_depth.record(self.memory.waiting() as u64, &[label("queue", "memory")]);
    }
}

/// One tenant's access to one source.
pub struct Gateway {
    fetcher: Arc<Fetcher>,
    pub tenant: String,
    lock_holder: String,
    pub source: Source,
    filter: Filter,
    /// As it was when the gateway was opened.
    pub info: SourceInfo,
}

impl Gateway {
    /// How the source describes itself now. It costs no request.
    pub async fn describe(&self) -> Result<SourceInfo, OracleError> {
        self.fetcher.oracle.describe(&self.source, &self.filter).await
    }

    /// What a collection says of these items now, by their ids. Its owner may have corrected a licence or a credit.
    pub async fn look_up(&self, ids: &[ItemId]) -> Result<HashMap<ItemId, Item>, OracleError> {
        let mut items = HashMap::new();
        for ids in ids.chunks(LOOKED_UP_AT_ONCE) {
            let found = retry_outages(|| self.fetcher.oracle.look_up(&self.source, ids), |_| {}).await?;
            items.extend(found.into_iter().map(|item| (item.id.clone(), item)));
        }
        Ok(items)
    }

    /// What may not be kept is not looked for either.
    async fn cached(&self, kind: CacheKind, key: &str) -> Option<Bytes> {
        if self.info.keep_for.is_zero() { None } else { self.fetcher.cache.get(kind, key).await }
    }
}

/// Hears when a wait begins or changes, and with `None` when it ends.
pub type Listener<'a> = &'a (dyn Fn(Option<Wait>) + Sync);

/// Why a page or an image did not come.
#[derive(Debug)]
pub enum FetchError {
    /// This request's alone.
    Failed(Failure),
    OutOfCalls,
    Halt(Halt),
}

impl From<StoreError> for FetchError {
    fn from(error: StoreError) -> Self {
        Self::Halt(error.into())
    }
}

/// For a collection, where there is nothing to retry.
impl From<OracleError> for FetchError {
    fn from(error: OracleError) -> Self {
        match error {
            OracleError::Failed(failure) | OracleError::Transient(failure) => Self::Failed(failure),
            fatal => Self::Halt(fatal.into()),
        }
    }
}

impl From<FetchError> for ApiError {
    fn from(error: FetchError) -> Self {
        match error {
            FetchError::Failed(failure) if failure.cause == Cause::OptedOut => Self::Forbidden(failure.to_string()),
            FetchError::Failed(failure) => Self::NotFound(format!("the source did not deliver it ({failure})")),
            FetchError::OutOfCalls => Self::Exhausted("the search's calls are spent".to_owned()),
            FetchError::Halt(halt) => halt.into(),
        }
    }
}

fn count_lookup(kind: CacheKind, hit: bool) {
    METRICS.cache_lookups.add(1, &[label("shelf", kind), label("result", if hit { "hit" } else { "miss" })]);
}

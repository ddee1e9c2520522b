//! The one way to a source. It answers from the cache, merges identical requests, takes permits and retries.

mod images;
mod pages;
mod patience;
mod permits;
mod requests;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
pub use images::{Examined, Examiner, remote_url};
pub use pages::Fetched;
pub use patience::Patience;
pub use permits::Gates;
use tiara_core::{Failure, Filter, Source, SourceInfo, unix_millis};
use tiara_store::{CacheKind, StoreError};

use crate::metrics::{METRICS, label};
use crate::services::Services;
use crate::stop::Halt;

/// One tenant's access to one source.
pub struct Gateway {
    pub services: Arc<Services>,
    pub tenant: String,
    /// The search that asks. After a crash it may take its own locks again.
    pub asker: String,
    pub source: Source,
    pub filter: Filter,
    pub info: SourceInfo,
}

impl Gateway {
    /// What may not be kept is not looked for either.
    async fn cached(&self, kind: CacheKind, key: &str) -> Option<Bytes> {
        if self.info.keep_for.is_zero() { None } else { self.services.parts.cache.get(kind, key).await }
    }
}

/// Why a step is held up.
#[derive(Clone, Debug, PartialEq)]
pub struct Wait {
    pub reason: String,
    /// In milliseconds since 1970.
    pub until: Option<u64>,
}

impl Wait {
    pub fn for_part(part: &str) -> Self {
        Self { reason: format!("waiting for {part}"), until: None }
    }

    fn lasting(reason: String, estimate: Duration) -> Self {
        Self { reason, until: Some(unix_millis().saturating_add(estimate.as_millis() as u64)) }
    }
}

/// Hears when a wait begins or changes, and with `None` when it ends.
pub type Listener<'a> = &'a (dyn Fn(Option<Wait>) + Sync);

/// Why a page or an image did not come.
#[derive(Debug)]
pub enum Miss {
    Failed(Failure),
    OutOfCalls,
    Halt(Halt),
}

impl From<StoreError> for Miss {
    fn from(error: StoreError) -> Self {
        Self::Halt(error.into())
    }
}

impl From<Miss> for tiara_core::ApiError {
    fn from(miss: Miss) -> Self {
        match miss {
            Miss::Failed(failure) => Self::NotFound(format!("the source did not deliver it ({failure})")),
            Miss::OutOfCalls => Self::Exhausted("the search's calls are spent".to_owned()),
            Miss::Halt(halt) => halt.into(),
        }
    }
}

fn count_lookup(kind: CacheKind, hit: bool) {
    METRICS.cache_lookups.add(1, &[label("shelf", kind), label("result", if hit { "hit" } else { "miss" })]);
}

//! One contract, kept by SQLite and by a real Redis.

mod cache;
mod clock;
mod differential;
mod documents;
mod journals;
mod quotas;
mod redis_failures;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use tempfile::TempDir;
use tiara_core::Secret;
use tiara_store::{Lease, NewRecord, Store, StoreSettings, open_store, open_store_with_clock};
use tiara_testkit::redis::Redis;

pub const SOME_DAY: i64 = 1_800_000_000_000;
pub const LONG: Duration = Duration::from_secs(600);

/// Where a store or a cache lives. Each `store()` is another process's way to it.
pub struct Place {
    pub folder: TempDir,
    pub redis: Option<Redis>,
}

impl Place {
    pub fn new(redis: Option<Redis>) -> Self {
        Self { folder: TempDir::new().unwrap(), redis }
    }

    pub fn url(&self) -> Option<Secret> {
        self.redis.as_ref().map(|redis| Secret::new(redis.url()))
    }

    pub async fn store(&self) -> Arc<dyn Store> {
        open_store(&StoreSettings { url: self.url(), sentinels: None }, self.folder.path()).await.unwrap()
    }

    /// With a clock that stands at `time` milliseconds.
    pub async fn store_at(&self, time: &Arc<AtomicI64>) -> Arc<dyn Store> {
        let time = time.clone();
        let settings = StoreSettings { url: self.url(), sentinels: None };
        open_store_with_clock(&settings, self.folder.path(), Some(Arc::new(move || time.load(Ordering::Relaxed))))
            .await
            .unwrap()
    }
}

pub fn search(id: &str, tenant: &str) -> NewRecord {
    let id = id.to_owned();
    let tenant = tenant.to_owned();
    NewRecord { id, tenant, fleet: true, status: b"new".to_vec(), entries: vec![b"started".to_vec()], max_active: 100 }
}

/// A new search, held by a live owner.
pub async fn owned(store: &dyn Store, id: &str, owner: &str) -> Lease {
    store.create(search(id, "tenant")).await.unwrap();
    store.heartbeat(owner, LONG, false).await.unwrap();
    store.claim(id, owner, false).await.unwrap().unwrap()
}

/// Runs each case on both back ends.
#[macro_export]
macro_rules! contract {
    ($($case:ident),* $(,)?) => {
        mod files {
            $(#[tokio::test]
            async fn $case() {
                super::$case(&$crate::Place::new(None)).await;
            })*
        }

        mod redis {
            $(#[tokio::test]
            #[ignore = "needs redis-server"]
            async fn $case() {
                super::$case(&$crate::Place::new(Some(tiara_testkit::redis::Redis::start("")))).await;
            })*
        }
    };
}

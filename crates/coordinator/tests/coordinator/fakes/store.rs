//! One process's connection to a real store, which a test can break.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tiara_core::{Limits, Usage};
use tiara_store::{
    Admission, Append, Documents, Heartbeat, Journals, Lease, Lock, NewRecord, PermitAnswer, PermitRequest, Quotas,
    RateLimitState, Record, Release, Store, StoreError, StoreResult,
};
use tokio::sync::RwLock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    Up,
    Away,
    /// Every third append is made, and its answer lost.
    LosesAnswers,
    /// Reads work, and writes do not.
    DiskFull,
    /// The process was killed: nothing returns.
    Dead,
}

pub struct Connection {
    store: Arc<dyn Store>,
    pub link: Mutex<Link>,
    /// A test holds this to keep searches from giving up their leases.
    pub releases: RwLock<()>,
    appends: AtomicU32,
}

impl Connection {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { store, link: Mutex::new(Link::Up), releases: RwLock::default(), appends: 0.into() }
    }

    async fn reads<T>(&self, call: impl Future<Output = StoreResult<T>>) -> StoreResult<T> {
        let link = *self.link.lock();
        match link {
            Link::Away => Err(StoreError::Unavailable("no route".to_owned())),
            Link::Dead => std::future::pending().await,
            Link::Up | Link::LosesAnswers | Link::DiskFull => call.await,
        }
    }

    async fn writes<T>(&self, call: impl Future<Output = StoreResult<T>>) -> StoreResult<T> {
        if *self.link.lock() == Link::DiskFull {
            return Err(StoreError::Unusable("the disk is full".to_owned()));
        }
        self.reads(call).await
    }

    async fn releases<T>(&self, call: impl Future<Output = StoreResult<T>>) -> StoreResult<T> {
        drop(self.releases.read().await);
        self.writes(call).await
    }

    async fn appends(&self, call: impl Future<Output = StoreResult<()>>) -> StoreResult<()> {
        self.writes(call).await?;
        let is_third = self.appends.fetch_add(1, Ordering::Relaxed).is_multiple_of(3);
        match is_third && *self.link.lock() == Link::LosesAnswers {
            true => Err(StoreError::Unavailable("the answer was lost".to_owned())),
            false => Ok(()),
        }
    }
}

macro_rules! forward {
    ($part:ident { $($access:ident $name:ident($($argument:ident: $type:ty),*) -> $answer:ty;)* }) => {
        #[async_trait]
        impl $part for Connection {
            $(async fn $name(&self, $($argument: $type),*) -> StoreResult<$answer> {
                self.$access(self.store.$name($($argument),*)).await
            })*
        }
    };
}

forward!(Journals {
    writes create(search: NewRecord) -> Admission;
    reads record(id: &str) -> Option<Record>;
    reads records(tenant: &str, before: Option<u64>, count: u32) -> Vec<Record>;
    writes delete(id: &str) -> ();
    reads read(id: &str, from: u32, count: u32) -> Vec<Vec<u8>>;
    appends append(lease: &Lease, append: Append) -> ();
    writes send(id: &str, message: Vec<u8>, max_active: u32) -> Admission;
    reads inbox(lease: &Lease, from: u32) -> Vec<Vec<u8>>;
    writes claim(id: &str, owner: &str, steal: bool) -> Option<Lease>;
    releases release(lease: &Lease, how: Release) -> bool;
    writes heartbeat(owner: &str, ttl: Duration, adopt: bool) -> Heartbeat;
    reads leases(owner: &str) -> Vec<Lease>;
    writes expire(age: Duration, count: u32) -> u32;
    reads usage(tenant: &str) -> (Usage, u32);
    writes clear_usage(tenant: &str) -> ();
});

forward!(Quotas {
    writes acquire(ask: &PermitRequest) -> PermitAnswer;
    writes hold(rate_limit: &str, permit: &str, lifetime: Duration) -> ();
    writes pause(rate_limit: &str, duration: Duration) -> ();
    writes lock(lock: &Lock) -> bool;
    reads inspect(rate_limit: &str, limits: &Limits) -> RateLimitState;
});

forward!(Documents {
    reads document(table: &str, key: &str) -> Option<Vec<u8>>;
    reads documents(table: &str) -> Vec<(String, Vec<u8>)>;
    writes put_documents(table: &str, documents: Vec<(String, Vec<u8>)>, replace: bool) -> u32;
    writes put_documents_fenced(lease: &Lease, table: &str, documents: Vec<(String, Vec<u8>)>, replace: bool) -> ();
    writes remove_document(table: &str, key: &str) -> bool;
    writes remove_table(table: &str) -> ();
});

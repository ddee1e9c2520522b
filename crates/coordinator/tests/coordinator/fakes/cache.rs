use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tiara_store::{Cache, CacheKind, CacheUsage, StoreResult};

#[derive(Default)]
pub struct MemoryCache(Mutex<HashMap<(&'static str, String), Bytes>>);

impl MemoryCache {
    pub fn forget_all(&self) {
        self.0.lock().clear();
    }
}

#[async_trait]
impl Cache for MemoryCache {
    fn identity(&self) -> &str {
        "memory"
    }

    async fn try_get(&self, kind: CacheKind, keys: &[String]) -> StoreResult<Vec<Option<Bytes>>> {
        let entries = self.0.lock();
        Ok(keys.iter().map(|key| entries.get(&(kind.into(), key.clone())).cloned()).collect())
    }

    async fn try_put(&self, kind: CacheKind, entries: Vec<(String, Bytes)>, _: Duration) -> StoreResult<()> {
        self.0.lock().extend(entries.into_iter().map(|(key, value)| ((kind.into(), key), value)));
        Ok(())
    }

    async fn usage(&self, _: CacheKind) -> StoreResult<CacheUsage> {
        unreachable!("a coordinator does not measure its cache")
    }

    async fn clear(&self, _: CacheKind) -> StoreResult<()> {
        unreachable!("a coordinator does not clear its cache")
    }
}

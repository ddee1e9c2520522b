use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use tiara_core::{Secret, digest};

use super::{Cache, CacheKind, CacheUsage};
use crate::redis::Link;
use crate::{StoreResult, millis};

/// The cache in a Redis of its own, which evicts as it must.
pub struct RedisCache {
    link: Link,
    identity: String,
}

fn name(kind: CacheKind, key: &str) -> String {
    format!("tiara-cache:{kind}:{key}")
}

impl RedisCache {
    pub fn open(url: &Secret) -> StoreResult<Self> {
        Ok(Self { link: Link::new(url, None, "TIARA_CACHE__URL")?, identity: digest([url.expose()]) })
    }

    /// Runs `command` on each key of a kind, and returns the numbers that it answers.
    async fn each_key(&self, kind: CacheKind, command: &str) -> StoreResult<Vec<u64>> {
        let mut cursor = 0u64;
        let mut answers = Vec::new();
        loop {
            let mut scan = redis::pipe();
            scan.cmd("SCAN").arg(cursor).arg("MATCH").arg(name(kind, "*")).arg("COUNT").arg(1000);
            let ((next, keys),): ((u64, Vec<String>),) = self.link.query(&scan).await?;
            if !keys.is_empty() {
                let mut each = redis::pipe();
                for key in keys {
                    each.cmd(command).arg(key);
                }
                answers.extend(self.link.query::<Vec<u64>>(&each).await?);
            }
            if next == 0 {
                return Ok(answers);
            }
            cursor = next;
        }
    }
}

#[async_trait]
impl Cache for RedisCache {
    fn identity(&self) -> &str {
        &self.identity
    }

    async fn try_get(&self, kind: CacheKind, keys: &[String]) -> StoreResult<Vec<Option<Bytes>>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let mut get = redis::pipe();
        for key in keys {
            get.get(name(kind, key));
        }
        let values: Vec<Option<Vec<u8>>> = self.link.query(&get).await?;
        Ok(values.into_iter().map(|value| value.map(Bytes::from)).collect())
    }

    async fn try_put(&self, kind: CacheKind, entries: Vec<(String, Bytes)>, ttl: Duration) -> StoreResult<()> {
        let mut put = redis::pipe();
        for (key, value) in &entries {
            put.pset_ex(name(kind, key), &value[..], millis(ttl).max(1) as u64).ignore();
        }
        self.link.query(&put).await
    }

    async fn usage(&self, kind: CacheKind) -> StoreResult<CacheUsage> {
        let sizes = self.each_key(kind, "STRLEN").await?;
        Ok(CacheUsage { entries: sizes.len() as u64, bytes: sizes.iter().sum() })
    }

    async fn clear(&self, kind: CacheKind) -> StoreResult<()> {
        self.each_key(kind, "UNLINK").await.map(drop)
    }
}

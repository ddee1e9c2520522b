use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use tiara_core::{Secret, digest};

use super::{Cache, Shelf, ShelfUse};
use crate::redis::Link;
use crate::{StoreResult, millis};

/// The cache in a Redis of its own, which evicts as it must.
pub struct RedisCache {
    link: Link,
    identity: String,
}

fn name(shelf: Shelf, key: &str) -> String {
    format!("tiara-cache:{shelf}:{key}")
}

impl RedisCache {
    pub fn open(url: &Secret) -> StoreResult<Self> {
        Ok(Self { link: Link::new(url, None, "TIARA_CACHE__URL")?, identity: digest([url.expose()]) })
    }

    /// Runs `command` on each key of a shelf, and returns the numbers that it answers.
    async fn each_key(&self, shelf: Shelf, command: &str) -> StoreResult<Vec<u64>> {
        let (mut cursor, mut answers) = (0u64, Vec::new());
        loop {
            let mut scan = redis::pipe();
            scan.cmd("SCAN").arg(cursor).arg("MATCH").arg(name(shelf, "*")).arg("COUNT").arg(1000);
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

    async fn try_get(&self, shelf: Shelf, keys: &[String]) -> StoreResult<Vec<Option<Bytes>>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let mut get = redis::pipe();
        for key in keys {
            get.get(name(shelf, key));
        }
        let values: Vec<Option<Vec<u8>>> = self.link.query(&get).await?;
        Ok(values.into_iter().map(|value| value.map(Bytes::from)).collect())
    }

    async fn try_put(&self, shelf: Shelf, entries: Vec<(String, Bytes)>, ttl: Duration) -> StoreResult<()> {
        let mut put = redis::pipe();
        for (key, value) in &entries {
            put.pset_ex(name(shelf, key), &value[..], millis(ttl).max(1) as u64).ignore();
        }
        self.link.query(&put).await
    }

    async fn usage(&self, shelf: Shelf) -> StoreResult<ShelfUse> {
        let sizes = self.each_key(shelf, "STRLEN").await?;
        Ok(ShelfUse { entries: sizes.len() as u64, bytes: sizes.iter().sum() })
    }

    async fn clear(&self, shelf: Shelf) -> StoreResult<()> {
        self.each_key(shelf, "UNLINK").await.map(drop)
    }
}

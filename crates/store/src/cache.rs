mod embedder;
mod features;
mod files;
mod shared;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use bytesize::ByteSize;
pub use embedder::CachedEmbedder;
use serde::{Deserialize, Serialize};
use tiara_core::Secret;

use crate::{StoreError, StoreResult};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum CacheKind {
    Pages,
    Images,
    Features,
    Tags,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CacheUsage {
    pub entries: u64,
    pub bytes: u64,
}

/// What was paid for once, kept within a size and a time. It may forget anything at any moment.
#[async_trait]
pub trait Cache: Send + Sync {
    /// Equal in all the processes that see the same entries.
    fn identity(&self) -> &str;

    async fn try_get(&self, kind: CacheKind, keys: &[String]) -> StoreResult<Vec<Option<Bytes>>>;

    async fn try_put(&self, kind: CacheKind, entries: Vec<(String, Bytes)>, ttl: Duration) -> StoreResult<()>;

    async fn usage(&self, kind: CacheKind) -> StoreResult<CacheUsage>;

    /// It may forget the other kinds too, where that is the only way.
    async fn clear(&self, kind: CacheKind) -> StoreResult<()>;
}

/// A cache that fails has merely forgotten: searches go on without it.
impl dyn Cache {
    pub async fn get_many(&self, kind: CacheKind, keys: &[String]) -> Vec<Option<Bytes>> {
        self.try_get(kind, keys).await.inspect_err(note_failure).unwrap_or_else(|_| vec![None; keys.len()])
    }

    pub async fn get(&self, kind: CacheKind, key: &str) -> Option<Bytes> {
        self.get_many(kind, &[key.to_owned()]).await.pop().flatten()
    }

    pub async fn put_many(&self, kind: CacheKind, entries: Vec<(String, Bytes)>, ttl: Duration) {
        if !ttl.is_zero() && !entries.is_empty() {
            self.try_put(kind, entries, ttl).await.unwrap_or_else(|error| note_failure(&error));
        }
    }

    pub async fn put(&self, kind: CacheKind, key: &str, value: Bytes, ttl: Duration) {
        self.put_many(kind, vec![(key.to_owned(), value)], ttl).await;
    }
}

fn note_failure(error: &StoreError) {
    tracing::debug!(%error, "the cache failed");
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CacheSettings {
    /// A Redis that evicts; unset means files.
    pub url: Option<Secret>,
    /// The cap on the files. A Redis has its own `maxmemory`.
    pub size: ByteSize,
}

impl Default for CacheSettings {
    fn default() -> Self {
        Self { url: None, size: ByteSize::gib(2) }
    }
}

pub async fn open_cache(settings: &CacheSettings, folder: &Path) -> StoreResult<Arc<dyn Cache>> {
    Ok(match &settings.url {
        Some(url) => Arc::new(shared::RedisCache::open(url)?),
        None => Arc::new(files::FileCache::open(&folder.join("cache.sqlite"), settings.size.0).await),
    })
}

//! Tiara's journals, quotas and tenants, and its cache.
//!
//! The store may not forget and the cache may, so they are two traits. Each has one contract, kept by SQLite and Redis.

mod cache;
mod clock;
mod documents;
mod journals;
mod quotas;
mod redis;
mod sqlite;

use std::path::Path;
use std::sync::Arc;

pub use cache::*;
pub use clock::Clock;
pub use documents::*;
pub use journals::*;
pub use quotas::*;
use serde::Deserialize;
use tiara_core::{ApiError, Secret};

/// The layout of the store and of all that is kept in it. A change that older data cannot meet needs a migration.
pub const FORMAT_VERSION: u32 = 2;

pub trait Store: Journals + Quotas + Documents {}

impl<T: Journals + Quotas + Documents> Store for T {}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StoreSettings {
    /// A Redis; unset means SQLite.
    pub url: Option<Secret>,
    /// Sentinels' URLs, parted by commas. With them, the host in `url` is the name of the primary that they watch.
    pub sentinels: Option<Secret>,
}

pub async fn open_store(settings: &StoreSettings, folder: &Path) -> StoreResult<Arc<dyn Store>> {
    open_store_with_clock(settings, folder, None).await
}

/// With a `clock`, the store tells the time by it, and not by this machine or by Redis.
pub async fn open_store_with_clock(
    settings: &StoreSettings,
    folder: &Path,
    clock: Option<Clock>,
) -> StoreResult<Arc<dyn Store>> {
    Ok(match &settings.url {
        Some(url) => Arc::new(redis::RedisStore::open(url, settings.sentinels.as_ref(), clock).await?),
        None => Arc::new(sqlite::SqliteStore::open(&folder.join("store.sqlite"), clock)?),
    })
}

/// What is wrong with the addresses, as far as that shows without connecting.
pub fn mistakes(store: &StoreSettings, cache: &CacheSettings) -> Vec<String> {
    let urls = [(&store.url, store.sentinels.as_ref(), "TIARA_STORE__URL"), (&cache.url, None, "TIARA_CACHE__URL")];
    let links =
        urls.into_iter().filter_map(|(url, sentinels, name)| Some(redis::Link::new(url.as_ref()?, sentinels, name)));
    let mut mistakes: Vec<String> = links.filter_map(|link| Some(link.err()?.to_string())).collect();
    if store.sentinels.is_some() && store.url.is_none() {
        mistakes.push("TIARA_STORE__SENTINELS needs TIARA_STORE__URL, whose host names the primary".to_owned());
    }
    mistakes
}

pub type StoreResult<T> = Result<T, StoreError>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum StoreError {
    /// Worth trying again: every write can be repeated safely.
    #[error("the store is not answering: {0}")]
    Unavailable(String),
    /// The search was deleted, or has another owner now.
    #[error("the search was deleted or taken over by another process")]
    Fenced,
    /// What the file or the record holds cannot be read.
    #[error("{0}")]
    Damaged(String),
    /// Someone must mend the cause, such as a full disk or a wrong password.
    #[error("{0}")]
    Unusable(String),
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Damaged(message) | StoreError::Unusable(message) => Self::Internal(message),
            other => Self::Unavailable(other.to_string()),
        }
    }
}

fn check_format(found: u32) -> StoreResult<()> {
    if found <= FORMAT_VERSION {
        return Ok(());
    }
    Err(StoreError::Unusable(format!(
        "the store has format version {found}, and this Tiara reads up to version {FORMAT_VERSION}: upgrade Tiara"
    )))
}

fn millis(duration: std::time::Duration) -> i64 {
    // Far beyond any real period, and far from overflowing a sum.
    duration.as_millis().min(1 << 50) as i64
}

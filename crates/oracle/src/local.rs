//! The oracle that does the work, in this process or in an oracle worker.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use moka::future::Cache;
use tiara_core::{Cursor, Filter, LicenseFamily, Limits, Oracle, OracleError, Page, Quota, Source, SourceInfo, Tag};

use crate::collection::{Collection, is_remote};
use crate::http::Http;
use crate::site::{Lookups, SiteSource, Tokens};

const MAX_OPEN_COLLECTIONS: u64 = 64;
const COLLECTION_PAGE_SIZE: u32 = 50;
const COLLECTION_IMAGE_CONCURRENCY: u32 = 8;
const STARTING_TAGS: usize = 2000;

/// Holds only what it can make again: opened collections, connections and sign-in tokens.
pub struct LocalOracle {
    collections: Cache<PathBuf, Arc<Collection>>,
    http: Http,
    tokens: Tokens,
    lookups: Lookups,
}

impl Default for LocalOracle {
    fn default() -> Self {
        Self::new()
    }
}

pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, OracleError> {
    tokio::task::spawn_blocking(work).await.map_err(|error| OracleError::Unavailable(error.to_string()))
}

/// A concurrency of 0 lifts the limit.
pub fn limits(quota: Quota, concurrency: u32) -> Limits {
    Limits { quota, concurrency: (concurrency > 0).then_some(concurrency) }
}

fn invalid(error: impl ToString) -> OracleError {
    OracleError::Invalid(error.to_string())
}

impl LocalOracle {
    pub fn new() -> Self {
        Self {
            collections: Cache::new(MAX_OPEN_COLLECTIONS),
            http: Http::default(),
            tokens: Tokens::default(),
            lookups: Lookups::default(),
        }
    }

    fn site(&self, source: &Source) -> Result<SiteSource<'_>, OracleError> {
        SiteSource::new(source, &self.http, &self.tokens)
    }

    async fn collection(&self, path: &Path) -> Result<Arc<Collection>, OracleError> {
        let open = async {
            let path = path.to_owned();
            off_thread(|| Collection::open(path)).await?.map(Arc::new).map_err(invalid)
        };
        self.collections.try_get_with_by_ref(path, open).await.map_err(Arc::unwrap_or_clone)
    }

    async fn describe_collection(
        &self,
        source: &Source,
        path: &Path,
        families: &[LicenseFamily],
    ) -> Result<SourceInfo, OracleError> {
        if self.collections.get(path).await.is_some_and(|collection| collection.is_stale()) {
            self.collections.invalidate(path).await;
        }
        let collection = self.collection(path).await?;
        let (catalog, shown) = (collection.catalog(), path.display());
        if let Some(line) = catalog.pictureless_line {
            return Err(invalid(format!("{shown}: line {line}: the item has no file or url, so it cannot be scored")));
        }
        if catalog.licensed_items == 0 && !families.is_empty() {
            return Err(invalid(format!("{shown} gives no licences, so --license would leave nothing: drop it")));
        }
        let settings = &source.settings;
        let concurrency = settings.image_concurrency.unwrap_or(COLLECTION_IMAGE_CONCURRENCY);
        Ok(SourceInfo {
            identity: collection.identity().into(),
            listing: collection.identity().into(),
            api: None,
            image_limits: limits(settings.image_quota.clone().unwrap_or_default(), concurrency),
            keep_for: source.keep_for(Duration::from_secs(30 * 24 * 3600)),
            page_size: collection_page_size(source),
            starting_tags: off_thread(move || collection.catalog().commonest_tags(STARTING_TAGS)).await?,
            ..SourceInfo::default()
        })
    }
}

fn collection_page_size(source: &Source) -> u32 {
    source.settings.page_size.unwrap_or(COLLECTION_PAGE_SIZE).max(1)
}

#[async_trait]
impl Oracle for LocalOracle {
    async fn describe(&self, source: &Source, filter: &Filter) -> Result<SourceInfo, OracleError> {
        let families = filter.families().map_err(invalid)?;
        match &source.settings.path {
            Some(path) => self.describe_collection(source, path, &families).await,
            None => self.site(source)?.describe(&families),
        }
    }

    async fn list(
        &self,
        source: &Source,
        filter: &Filter,
        tag: &Tag,
        cursor: Option<&Cursor>,
    ) -> Result<Page, OracleError> {
        let families = filter.families().map_err(invalid)?;
        let Some(path) = &source.settings.path else {
            return self.site(source)?.list(&families, filter.min_size, tag, cursor, &self.lookups).await;
        };
        let start = cursor.map_or(Ok(0), |cursor| cursor.parse()).map_err(invalid)?;
        let (collection, tag, size) = (self.collection(path).await?, tag.clone(), collection_page_size(source));
        off_thread(move || collection.page(&tag, start, size as usize, &families)).await
    }

    async fn fetch(&self, source: &Source, url: &str) -> Result<Bytes, OracleError> {
        match &source.settings.path {
            None => self.site(source)?.fetch(url).await,
            Some(_) if is_remote(url) => self.http.download(source, url, None).await,
            Some(path) => {
                let (collection, file) = (self.collection(path).await?, url.to_owned());
                off_thread(move || collection.read(&file)).await?.map_err(OracleError::Failed)
            }
        }
    }
}

//! Collections as sources: opened once, and read again when they have changed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use moka::future::Cache;
use tiara_core::{CollectionInfo, Cursor, Item, ItemId, LicenseFamily, OracleError, Page, Source, SourceInfo, Tag};

use super::Collection;
use crate::local::{invalid, limits, off_thread};

const MAX_OPEN: u64 = 64;
const PAGE_SIZE: u32 = 50;
const IMAGE_CONCURRENCY: u32 = 8;
const TAGS_AT_ONCE: u32 = 20;

/// A collection's path and its `tag_separator`.
type Key = (PathBuf, Option<String>);

pub struct Collections {
    open: Cache<Key, Arc<Collection>>,
    indexes: Option<PathBuf>,
}

fn key(source: &Source, path: &Path) -> Key {
    (path.into(), source.settings.tag_separator.clone())
}

fn page_size(source: &Source) -> u32 {
    source.settings.page_size.unwrap_or(PAGE_SIZE).max(1)
}

impl Collections {
    pub fn new(indexes: Option<PathBuf>) -> Self {
        Self { open: Cache::new(MAX_OPEN), indexes }
    }

    async fn get(&self, source: &Source, path: &Path) -> Result<Arc<Collection>, OracleError> {
        let open = async {
            let (path, separator) = key(source, path);
            let indexes = self.indexes.clone();
            let read = move || Collection::open_with(&path, separator.as_deref(), indexes.as_deref());
            off_thread(read).await?.map(Arc::new).map_err(invalid)
        };
        self.open.try_get_with(key(source, path), open).await.map_err(Arc::unwrap_or_clone)
    }

    pub async fn describe(
        &self,
        source: &Source,
        path: &Path,
        families: &[LicenseFamily],
    ) -> Result<SourceInfo, OracleError> {
        if let Some(collection) = self.open.get(&key(source, path)).await
            && off_thread(move || collection.is_stale()).await?
        {
            self.open.invalidate(&key(source, path)).await;
        }
        let collection = self.get(source, path).await?;
        let catalog = &collection.catalog;
        let shown = path.display();
        if let Some(line) = catalog.pictureless_line {
            return Err(invalid(format!("{shown}: line {line}: the item has no file or url, so it cannot be scored")));
        }
        if catalog.licensed_items == 0 && !families.is_empty() {
            return Err(invalid(format!("{shown} gives no licences, so --license would leave nothing: drop it")));
        }
        let settings = &source.settings;
        let concurrency = settings.image_concurrency.unwrap_or(IMAGE_CONCURRENCY);
        Ok(SourceInfo {
            identity: collection.identity().into(),
            listing: collection.listing().into(),
            tags_at_once: TAGS_AT_ONCE,
            collection: Some(CollectionInfo {
                items: catalog.len() as u32,
                unsupported_files: catalog.unsupported_files,
                has_manifest: collection.has_manifest(),
            }),
            image_limits: limits(settings.image_quota.clone().unwrap_or_default(), concurrency),
            keep_for: source.keep_for(Duration::from_secs(30 * 24 * 3600)),
            page_size: page_size(source),
            starting_tags: catalog.starting_tags(),
            notices: catalog.notices.clone(),
            ..SourceInfo::default()
        })
    }

    pub async fn list(
        &self,
        source: &Source,
        path: &Path,
        families: Vec<LicenseFamily>,
        tag: &Tag,
        cursor: Option<&Cursor>,
    ) -> Result<Page, OracleError> {
        if tag.parts().count() > TAGS_AT_ONCE as usize {
            return Err(invalid(format!("a collection takes at most {TAGS_AT_ONCE} tags in one request")));
        }
        let start = cursor.map_or(Ok(0), |cursor| cursor.parse()).map_err(invalid)?;
        let collection = self.get(source, path).await?;
        let tag = tag.clone();
        let size = page_size(source) as usize;
        off_thread(move || collection.page(&tag, start, size, &families)).await?
    }

    pub async fn look_up(&self, source: &Source, path: &Path, ids: HashSet<ItemId>) -> Result<Vec<Item>, OracleError> {
        let collection = self.get(source, path).await?;
        off_thread(move || {
            let catalog = &collection.catalog;
            (0..catalog.len())
                .filter(|&index| ids.contains(catalog.id(index)))
                .map(|index| catalog.item(index))
                .collect()
        })
        .await
    }

    pub async fn version(&self, source: &Source, path: &Path, file: &str) -> Option<String> {
        let collection = self.get(source, path).await.ok()?;
        let file = file.to_owned();
        off_thread(move || collection.version(&file)).await.ok()?
    }

    pub async fn read(&self, source: &Source, path: &Path, file: &str) -> Result<Bytes, OracleError> {
        let collection = self.get(source, path).await?;
        let file = file.to_owned();
        off_thread(move || collection.read(&file)).await?
    }
}

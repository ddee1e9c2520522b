//! The oracle that does the work, in this process or in an oracle worker.

use std::path::PathBuf;

use async_trait::async_trait;
use bytes::Bytes;
use tiara_core::{Cursor, Filter, Item, ItemId, Limits, Oracle, OracleError, Page, Quota, Source, SourceInfo, Tag};

use crate::collection::{Collections, is_remote};
use crate::command::{CommandSource, Commands};
use crate::http::Http;
use crate::site::{Lookups, SiteSource, Tokens};

/// Holds only what it can make again: opened collections, running commands, connections and sign-in tokens.
pub struct LocalOracle {
    collections: Collections,
    commands: Commands,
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

pub fn invalid(error: impl ToString) -> OracleError {
    OracleError::Invalid(error.to_string())
}

impl LocalOracle {
    pub fn new() -> Self {
        Self {
            collections: Collections::new(None),
            commands: Commands::default(),
            http: Http::default(),
            tokens: Tokens::default(),
            lookups: Lookups::default(),
        }
    }

    /// Keeps the tags that it reads from pictures and their sidecars in this folder, for later processes.
    pub fn with_indexes(folder: Option<PathBuf>) -> Self {
        Self { collections: Collections::new(folder), ..Self::new() }
    }

    fn site(&self, source: &Source) -> Result<SiteSource<'_>, OracleError> {
        SiteSource::new(source, &self.http, &self.tokens)
    }
}

#[async_trait]
impl Oracle for LocalOracle {
    async fn describe(&self, source: &Source, filter: &Filter) -> Result<SourceInfo, OracleError> {
        let families = filter.families().map_err(invalid)?;
        if let Some(command) = CommandSource::of(source)? {
            return Ok(command.describe(source));
        }
        match &source.settings.path {
            Some(path) => self.collections.describe(source, path, &families).await,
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
        if let Some(command) = CommandSource::of(source)? {
            return command.list(&self.commands, families, tag, cursor).await;
        }
        match &source.settings.path {
            Some(path) => self.collections.list(source, path, families, tag, cursor).await,
            None => self.site(source)?.list(&families, filter, tag, cursor, &self.lookups).await,
        }
    }

    async fn fetch(&self, source: &Source, url: &str) -> Result<Bytes, OracleError> {
        if let Some(command) = CommandSource::of(source)? {
            return if is_remote(url) { self.http.download(source, url, None).await } else { command.read(url).await };
        }
        match &source.settings.path {
            None => self.site(source)?.fetch(url).await,
            Some(_) if is_remote(url) => self.http.download(source, url, None).await,
            Some(path) => self.collections.read(source, path, url).await,
        }
    }

    async fn look_up(&self, source: &Source, ids: &[ItemId]) -> Result<Vec<Item>, OracleError> {
        let path =
            source.settings.path.as_ref().ok_or_else(|| invalid("only a collection's items can be looked up"))?;
        self.collections.look_up(source, path, ids.iter().cloned().collect()).await
    }

    async fn version(&self, source: &Source, url: &str) -> Option<String> {
        self.collections.version(source, source.settings.path.as_ref()?, url).await
    }
}

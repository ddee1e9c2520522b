use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{Cursor, Failure, Item, ItemId, Orientation, Page, Source, SourceCommand, SourceInfo, Tag};

/// Which items a page may hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filter {
    /// Licence families, such as `cc0` and `by-sa`, or `commercial` or `any`. Empty means any open licence, except
    /// in a new search, where it means the source's default.
    pub licenses: Vec<String>,
    /// An item's `url` is to have this many pixels on its shorter side, where the source has such a size.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_size: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub orientation: Option<Orientation>,
}

/// The seam to the names of the sources and what is known of them without asking an oracle.
pub trait Sources: Send + Sync {
    /// The sites and the configured sources, in order.
    fn names(&self) -> Vec<String>;

    /// By one of those names, or else by a collection's path.
    fn resolve(&self, name_or_path: &str) -> Result<Source, OracleError>;

    /// With the settings that such a command is given.
    fn of_command(&self, command: &SourceCommand) -> Source;

    /// Whether a key makes the caller someone else to this source, with a quota of their own.
    fn takes_key(&self, source: &Source) -> bool;

    /// A person's words as the source's own pages would have them.
    fn typed_tag(&self, source: &Source, words: &str) -> Tag;
}

/// The seam to the sources' contents. Each call makes at most one HTTP request, and never retries or waits:
/// the coordinator holds the permits.
#[async_trait]
pub trait Oracle: Send + Sync {
    /// Checks the source, its settings and the filter, without a request.
    async fn describe(&self, source: &Source, filter: &Filter) -> Result<SourceInfo, OracleError>;

    /// Lists a tag's items. A tag made from a user's or a policy's own words is first put in the source's form.
    async fn list(
        &self,
        source: &Source,
        filter: &Filter,
        tag: &Tag,
        cursor: Option<&Cursor>,
    ) -> Result<Page, OracleError>;

    /// Reads or downloads one of an item's URLs.
    async fn fetch(&self, source: &Source, url: &str) -> Result<Bytes, OracleError>;

    /// What a collection says of these items now. Those that it no longer has are left out.
    async fn look_up(&self, source: &Source, ids: &[ItemId]) -> Result<Vec<Item>, OracleError>;

    /// For a file in a collection, a text that changes when its size or time does. `None` if it must be read to tell.
    async fn version(&self, _source: &Source, _url: &str) -> Option<String> {
        None
    }
}

/// Each variant says what to do next. No message holds a secret.
#[derive(Clone, Debug, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum OracleError {
    /// Give up on this page or image.
    #[error("{0}")]
    Failed(Failure),
    /// Try again a bounded number of times.
    #[error("{0}")]
    Transient(Failure),
    /// Pause this host for everyone, then try again.
    #[error("the host asked us to slow down")]
    Throttled { retry_after: Option<Duration> },
    /// Fetch this absolute URL instead, under its own host's limits.
    #[error("the image has moved")]
    Moved(String),
    /// The request went on a preliminary, such as signing in. Ask again.
    #[error("a further request is needed")]
    Again,
    /// Stop: the key is missing or was refused. The message names the setting.
    #[error("{0}")]
    Credential(String),
    /// Stop: the source or its settings are wrong. The message names the cause and the remedy.
    #[error("{0}")]
    Invalid(String),
    /// No worker answered. Wait, then try again.
    #[error("no oracle worker answered: {0}")]
    Unavailable(String),
}

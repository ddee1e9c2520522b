use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};

use crate::{Account, Command, Listing, NewSearch, Report, Selection, SourceOffer, Summary, Update};

/// One tenant's searches, in this process or at a server. The command line and the web page know only this.
#[async_trait]
pub trait Searches: Send + Sync {
    /// The summary's `message` says what the search will cost.
    async fn create(&self, search: NewSearch) -> ApiResult<Summary>;

    async fn get(&self, id: &str, selection: Selection) -> ApiResult<Report>;

    /// `from` is the `next` of the previous page.
    async fn list(&self, from: Option<u64>, count: u32) -> ApiResult<Listing>;

    /// The first update comes at once, and the last when the search has ended.
    async fn watch(&self, id: &str, offset: u32) -> ApiResult<BoxStream<'static, ApiResult<Update>>>;

    /// Stores the command, and waits a few seconds for it to take effect.
    async fn command(&self, id: &str, command: Command) -> ApiResult<Summary>;

    async fn delete(&self, id: &str) -> ApiResult<()>;

    /// The file of a picture that the search scored, as its source serves it.
    async fn image(&self, id: &str, item: &str, size: ImageSize) -> ApiResult<Bytes>;

    async fn sources(&self) -> ApiResult<Vec<SourceOffer>>;

    async fn account(&self) -> ApiResult<Account>;
}

/// Makes the stream that `Searches::watch` promises, from something that waits for one update at a time.
#[async_trait]
pub trait Watcher: Send + Sized + 'static {
    async fn next_update(&mut self) -> ApiResult<Update>;

    fn until_the_search_ends(self) -> BoxStream<'static, ApiResult<Update>> {
        let next = |watcher: Option<Self>| async {
            let Some(mut watcher) = watcher else { return Ok(None) };
            let update = watcher.next_update().await?;
            let goes_on = !update.summary.state.has_ended();
            Ok(Some((update, goes_on.then_some(watcher))))
        };
        stream::try_unfold(Some(self), next).boxed()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageSize {
    /// The one that was scored.
    Scored,
    /// A larger one, or the scored one where the source has no other.
    Large,
}

pub type ApiResult<T> = Result<T, ApiError>;

/// Each message names the cause and, where there is one, the remedy.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ApiError {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    AlreadyExists(String),
    #[error("{0}")]
    Unauthenticated(String),
    #[error("{0}")]
    Forbidden(String),
    /// A tenant's limit on its rate of requests, which passes in a moment.
    #[error("{0}")]
    TooFast(String),
    /// Another of a tenant's limits, or a spent quota.
    #[error("{0}")]
    Exhausted(String),
    /// Something must be put right first, such as a missing key.
    #[error("{0}")]
    Precondition(String),
    /// Worth trying again.
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    Internal(String),
}

impl From<crate::ScorerError> for ApiError {
    fn from(error: crate::ScorerError) -> Self {
        match error {
            crate::ScorerError::Invalid(message) => Self::Invalid(message),
            crate::ScorerError::Broken(message) => Self::Precondition(message),
            crate::ScorerError::Unavailable(_) | crate::ScorerError::WorkerLost(_) => {
                Self::Unavailable(error.to_string())
            }
        }
    }
}

impl From<crate::OracleError> for ApiError {
    fn from(error: crate::OracleError) -> Self {
        match error {
            crate::OracleError::Invalid(message) => Self::Invalid(message),
            crate::OracleError::Credential(message) => Self::Precondition(message),
            other => Self::Unavailable(other.to_string()),
        }
    }
}

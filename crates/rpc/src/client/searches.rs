use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use tiara_core::{
    Account, ApiError, ApiResult, Command, ImageSize, Listing, NewSearch, Report, Searches, Selection, SourceOffer,
    Summary, Update, Watcher,
};
use tiara_proto::from_status;
use tiara_proto::v1::steer_search_request::Steer;
use tiara_proto::v1::{
    CancelSearchRequest, CreateSearchRequest, DeleteSearchRequest, ExtendSearchRequest, GetAccountRequest,
    GetImageRequest, GetSearchRequest, ListSearchesRequest, ListSourcesRequest, PauseSearchRequest,
    RejectPicturesRequest, SteerSearchRequest, WatchSearchRequest, WatchSearchResponse,
};
use tonic::Streaming;

use super::{Client, uploads};

const REWATCH_PAUSE: Duration = Duration::from_millis(200);

/// Makes one of the service's calls, with retries.
macro_rules! call {
    ($client:expr, $method:ident, $request:expr) => {
        $client.call($request, |mut service, request| async move { service.$method(request).await }).await
    };
}

#[async_trait]
impl Searches for Client {
    async fn create(&self, mut search: NewSearch) -> ApiResult<Summary> {
        if uploads::has_files(&search) {
            uploads::read_files(&mut search, self.account().await?.tenant.limits.upload_bytes).await?;
        }
        search.key.get_or_insert_with(|| rand::random::<u128>().to_string());
        Ok(call!(self, create_search, CreateSearchRequest::try_from(search)?)?.search.unwrap_or_default().into())
    }

    async fn get(&self, id: &str, Selection { top, tag }: Selection) -> ApiResult<Report> {
        call!(self, get_search, GetSearchRequest { id: id.to_owned(), top, tag }).map(Into::into)
    }

    async fn list(&self, from: Option<u64>, count: u32) -> ApiResult<Listing> {
        let page_token = from.map(|from| from.to_string()).unwrap_or_default();
        let page = call!(self, list_searches, ListSearchesRequest { page_size: count, page_token })?;
        Ok(Listing {
            searches: page.searches.into_iter().map(Into::into).collect(),
            next: page.next_page_token.parse().ok(),
        })
    }

    /// Goes on from its offset when the connection breaks.
    async fn watch(&self, id: &str, offset: u32) -> ApiResult<BoxStream<'static, ApiResult<Update>>> {
        let request = WatchSearchRequest { id: id.to_owned(), offset };
        let updates = call!(self, watch_search, request.clone())?;
        Ok(Watch { updates, client: self.clone(), request }.until_the_search_ends())
    }

    async fn command(&self, id: &str, command: Command) -> ApiResult<Summary> {
        let steer =
            |steer| async { call!(self, steer_search, SteerSearchRequest { id: id.to_owned(), steer: Some(steer) }) };
        let id = id.to_owned();
        let search = match command {
            Command::Extend { calls, images } => {
                call!(self, extend_search, ExtendSearchRequest { id, calls, images })?.search
            }
            Command::Pause => call!(self, pause_search, PauseSearchRequest { id })?.search,
            Command::Cancel => call!(self, cancel_search, CancelSearchRequest { id })?.search,
            Command::Reject { items, undo } => {
                let item_ids = items.iter().map(ToString::to_string).collect();
                call!(self, reject_pictures, RejectPicturesRequest { id, item_ids, undo })?.search
            }
            Command::AddTag(tag) => steer(Steer::AddTag(tag)).await?.search,
            Command::BlockTag(tag) => steer(Steer::BlockTag(tag)).await?.search,
            Command::Rate { item, liked: true } => steer(Steer::MoreLike(item.to_string())).await?.search,
            Command::Rate { item, liked: false } => steer(Steer::LessLike(item.to_string())).await?.search,
        };
        Ok(search.unwrap_or_default().into())
    }

    async fn delete(&self, id: &str) -> ApiResult<()> {
        call!(self, delete_search, DeleteSearchRequest { id: id.to_owned() }).map(drop)
    }

    async fn image(&self, id: &str, item: &str, size: ImageSize) -> ApiResult<Bytes> {
        let request = GetImageRequest { id: id.to_owned(), item_id: item.to_owned(), large: size == ImageSize::Large };
        Ok(call!(self, get_image, request)?.content)
    }

    async fn sources(&self) -> ApiResult<Vec<SourceOffer>> {
        Ok(call!(self, list_sources, ListSourcesRequest {})?.sources.into_iter().map(Into::into).collect())
    }

    async fn account(&self) -> ApiResult<Account> {
        Ok(call!(self, get_account, GetAccountRequest {})?.account.unwrap_or_default().into())
    }
}

struct Watch {
    client: Client,
    request: WatchSearchRequest,
    updates: Streaming<WatchSearchResponse>,
}

#[async_trait]
impl Watcher for Watch {
    async fn next_update(&mut self) -> ApiResult<Update> {
        loop {
            match self.updates.message().await.map_err(from_status) {
                Ok(Some(update)) => {
                    self.request.offset = update.offset;
                    return Ok(update.into());
                }
                Ok(None) | Err(ApiError::Unavailable(_)) => tokio::time::sleep(REWATCH_PAUSE).await,
                Err(error) => return Err(error),
            }
            self.updates = call!(self.client, watch_search, self.request.clone())?;
        }
    }
}

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use prost_types::Timestamp;
use tiara_core::{
    ApiError, ApiResult, Cursor, Filter, Item, ItemId, Oracle, OracleError, Page, Secret, Source, SourceInfo, Tag,
};
use tiara_proto::v1::oracle_worker_service_client::OracleWorkerServiceClient;
use tiara_proto::v1::oracle_worker_service_server::{OracleWorkerService, SERVICE_NAME};
use tiara_proto::v1::{
    DescribeSourceRequest, DescribeSourceResponse, FetchImageRequest, FetchImageResponse, ListPageRequest,
    ListPageResponse, LookUpItemsRequest, LookUpItemsResponse, describe_source_response, fetch_image_response,
    list_page_response, look_up_items_response,
};
use tiara_proto::{read_orientation, required, timestamp};
use tonic::Request;

use super::count_work;
use super::pool::Pool;
use crate::api::{Answer, answer};
use crate::client::Wire;
use crate::connection::Transport;
use crate::roomy;

/// Half of a permit's life. The other half covers its age when we get it, and the difference between clocks.
const SEND_WITHIN: Duration = Duration::from_secs(3);
/// Beyond the source's own timeout: opening a large collection takes a while.
const DEADLINE: Duration = Duration::from_secs(120);

pub struct OracleWorker(pub Arc<dyn Oracle>);

fn in_time(not_after: Option<Timestamp>) -> ApiResult<()> {
    if tiara_core::unix_millis() <= tiara_proto::unix_millis(required(not_after, "not_after")?) {
        return Ok(());
    }
    tracing::warn!("a request came after its permit ran out: this worker was held up, or the clocks differ");
    Err(ApiError::Unavailable("the request's permit ran out on the way".to_owned()))
}

#[async_trait]
impl OracleWorkerService for OracleWorker {
    async fn describe_source(&self, request: Request<DescribeSourceRequest>) -> Answer<DescribeSourceResponse> {
        use describe_source_response::Answer::{Error, InfoJson};
        answer(async {
            let DescribeSourceRequest { source, licenses } = request.into_inner();
            let filter = Filter { licenses, ..Filter::default() };
            let answer = match self.0.describe(&required(source, "source")?.try_into()?, &filter).await {
                Ok(info) => {
                    InfoJson(serde_json::to_string(&info).map_err(|error| ApiError::Internal(error.to_string()))?)
                }
                Err(error) => Error(error.into()),
            };
            Ok(DescribeSourceResponse { answer: Some(answer) })
        })
        .await
    }

    async fn list_page(&self, request: Request<ListPageRequest>) -> Answer<ListPageResponse> {
        use list_page_response::Answer::{Error, Page};
        answer(async {
            let ListPageRequest { source, licenses, tag, cursor, not_after, min_size, orientation } =
                request.into_inner();
            let source = required(source, "source")?.try_into()?;
            let tag = required(tag, "tag")?.into();
            in_time(not_after)?;
            count_work("pages", 1);
            let filter = Filter { licenses, min_size, orientation: read_orientation(orientation)? };
            let page = self.0.list(&source, &filter, &tag, cursor.as_ref()).await;
            Ok(ListPageResponse {
                answer: Some(page.map_or_else(|error| Error(error.into()), |page| Page(page.into()))),
            })
        })
        .await
    }

    async fn look_up_items(&self, request: Request<LookUpItemsRequest>) -> Answer<LookUpItemsResponse> {
        use look_up_items_response::Answer;
        answer(async {
            let LookUpItemsRequest { source, ids } = request.into_inner();
            let ids: Vec<ItemId> = ids.into_iter().map(Into::into).collect();
            let answer = match self.0.look_up(&required(source, "source")?.try_into()?, &ids).await {
                Ok(items) => {
                    Answer::Page(Page { items: items.into_iter().map(Arc::new).collect(), ..Page::default() }.into())
                }
                Err(error) => Answer::Error(error.into()),
            };
            Ok(LookUpItemsResponse { answer: Some(answer) })
        })
        .await
    }

    async fn fetch_image(&self, request: Request<FetchImageRequest>) -> Answer<FetchImageResponse> {
        use fetch_image_response::Answer::{Content, Error};
        answer(async {
            let FetchImageRequest { source, url, not_after } = request.into_inner();
            in_time(not_after)?;
            count_work("downloads", 1);
            let image = self.0.fetch(&required(source, "source")?.try_into()?, &url).await;
            Ok(FetchImageResponse { answer: Some(image.map_or_else(|error| Error(error.into()), Content)) })
        })
        .await
    }
}

/// The oracle workers, as a coordinator sees them. It never retries: each attempt needs a permit of its own.
pub struct RemoteOracle(Arc<Pool>);

impl RemoteOracle {
    pub fn new(addresses: &str, transport: &Transport, token: &Secret) -> ApiResult<Self> {
        Pool::new(SERVICE_NAME, addresses, transport, token).map(Self)
    }

    async fn call<T, F>(
        &self,
        source: &Source,
        call: impl FnOnce(OracleWorkerServiceClient<Wire>) -> F,
    ) -> Result<T, OracleError>
    where
        F: Future<Output = Answer<T>>,
    {
        let deadline = DEADLINE + source.settings.timeout.unwrap_or_default();
        self.0.call(deadline, |wire| call(roomy!(OracleWorkerServiceClient::new(wire)))).await.map_err(|error| {
            match error {
                ApiError::Unavailable(cause) => OracleError::Unavailable(cause),
                other => OracleError::Invalid(format!("an oracle worker refused: {other}")),
            }
        })
    }
}

fn not_after() -> Option<Timestamp> {
    Some(timestamp(tiara_core::unix_millis() + SEND_WITHIN.as_millis() as u64))
}

fn unreadable() -> OracleError {
    OracleError::Invalid("an oracle worker's answer cannot be read: run the same version everywhere".to_owned())
}

#[async_trait]
impl Oracle for RemoteOracle {
    async fn describe(&self, source: &Source, filter: &Filter) -> Result<SourceInfo, OracleError> {
        let request = DescribeSourceRequest { source: Some(source.into()), licenses: filter.licenses.clone() };
        let reply = self.call(source, |mut worker| async move { worker.describe_source(request).await }).await?;
        match reply.answer.ok_or_else(unreadable)? {
            describe_source_response::Answer::InfoJson(info) => serde_json::from_str(&info).map_err(|_| unreadable()),
            describe_source_response::Answer::Error(error) => Err(error.into()),
        }
    }

    async fn list(
        &self,
        source: &Source,
        filter: &Filter,
        tag: &Tag,
        cursor: Option<&Cursor>,
    ) -> Result<Page, OracleError> {
        let request = ListPageRequest {
            source: Some(source.into()),
            licenses: filter.licenses.clone(),
            tag: Some(tag.into()),
            cursor: cursor.cloned(),
            min_size: filter.min_size,
            orientation: filter.orientation.map(|wanted| wanted.to_string()),
            not_after: not_after(),
        };
        let reply = self.call(source, |mut worker| async move { worker.list_page(request).await }).await?;
        match reply.answer.ok_or_else(unreadable)? {
            list_page_response::Answer::Page(page) => Ok(page.into()),
            list_page_response::Answer::Error(error) => Err(error.into()),
        }
    }

    async fn look_up(&self, source: &Source, ids: &[ItemId]) -> Result<Vec<Item>, OracleError> {
        let request =
            LookUpItemsRequest { source: Some(source.into()), ids: ids.iter().map(ToString::to_string).collect() };
        let reply = self.call(source, |mut worker| async move { worker.look_up_items(request).await }).await?;
        match reply.answer.ok_or_else(unreadable)? {
            look_up_items_response::Answer::Page(page) => {
                Ok(Page::from(page).items.into_iter().map(Arc::unwrap_or_clone).collect())
            }
            look_up_items_response::Answer::Error(error) => Err(error.into()),
        }
    }

    async fn fetch(&self, source: &Source, url: &str) -> Result<Bytes, OracleError> {
        let request = FetchImageRequest { source: Some(source.into()), url: url.to_owned(), not_after: not_after() };
        let reply = self.call(source, |mut worker| async move { worker.fetch_image(request).await }).await?;
        match reply.answer.ok_or_else(unreadable)? {
            fetch_image_response::Answer::Content(image) => Ok(image),
            fetch_image_response::Answer::Error(error) => Err(error.into()),
        }
    }
}

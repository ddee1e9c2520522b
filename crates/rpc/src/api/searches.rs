use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use tiara_coordinator::{Access, Caller, Session};
use tiara_core::{ApiError, ApiResult, Command, ImageSize, Searches, Secret, Selection};
use tiara_proto::v1::search_service_server::SearchService;
use tiara_proto::v1::steer_search_request::Steer;
use tiara_proto::v1::*;
use tiara_proto::{credential_from, required, to_status};
use tonic::{Request, Status, Streaming};

use super::{Answer, answer, attachment};

const DEFAULT_PAGE_SIZE: u32 = 100;

type Replies<T> = BoxStream<'static, Result<T, Status>>;

pub struct SearchApi(pub Arc<Access>);

fn from_tenant<T>(request: Request<T>) -> ApiResult<(Session, T)> {
    match request.extensions().get().cloned() {
        Some(Caller::Tenant(session)) => Ok((session, request.into_inner())),
        _ => Err(ApiError::Forbidden("searches need a tenant's token: `tiara tenant add NAME` makes one".to_owned())),
    }
}

fn token_of<T>(request: &Request<T>) -> ApiResult<Secret> {
    required(request.extensions().get().cloned(), "authorization")
}

async fn command<T>(
    request: Request<T>,
    read: impl FnOnce(T) -> ApiResult<(String, Command)>,
) -> ApiResult<Option<Search>> {
    let (session, message) = from_tenant(request)?;
    let (id, command) = read(message)?;
    Ok(Some(session.command(&id, command).await?.into()))
}

#[tonic::async_trait]
impl SearchService for SearchApi {
    type WatchSearchStream = Replies<WatchSearchResponse>;
    type AttachScorerStream = Replies<AttachScorerResponse>;

    async fn create_search(&self, request: Request<CreateSearchRequest>) -> Answer<CreateSearchResponse> {
        answer(async {
            let (session, message) = from_tenant(request)?;
            Ok(CreateSearchResponse { search: Some(session.create(message.try_into()?).await?.into()) })
        })
        .await
    }

    async fn get_search(&self, request: Request<GetSearchRequest>) -> Answer<GetSearchResponse> {
        answer(async {
            let (session, GetSearchRequest { id, top, tag }) = from_tenant(request)?;
            Ok(session.get(&id, Selection { top, tag }).await?.into())
        })
        .await
    }

    async fn list_searches(&self, request: Request<ListSearchesRequest>) -> Answer<ListSearchesResponse> {
        answer(async {
            let (session, ListSearchesRequest { page_size, page_token }) = from_tenant(request)?;
            let from = (!page_token.is_empty()).then(|| page_token.parse()).transpose();
            let from = from.map_err(|_| ApiError::Invalid("page_token is not from an earlier page".to_owned()))?;
            let listing = session.list(from, if page_size == 0 { DEFAULT_PAGE_SIZE } else { page_size }).await?;
            let next_page_token = listing.next.map(|next| next.to_string()).unwrap_or_default();
            Ok(ListSearchesResponse {
                searches: listing.searches.into_iter().map(Into::into).collect(),
                next_page_token,
            })
        })
        .await
    }

    async fn watch_search(&self, request: Request<WatchSearchRequest>) -> Answer<Self::WatchSearchStream> {
        answer(async {
            let token = token_of(&request)?;
            let (session, WatchSearchRequest { id, offset }) = from_tenant(request)?;
            let updates = self.0.supervise((&session, token), session.watch(&id, offset)).await?;
            Ok(updates.map_ok(Into::into).map_err(to_status).boxed())
        })
        .await
    }

    async fn extend_search(&self, request: Request<ExtendSearchRequest>) -> Answer<ExtendSearchResponse> {
        let read = |ExtendSearchRequest { id, calls, images }| Ok((id, Command::Extend { calls, images }));
        answer(async { Ok(ExtendSearchResponse { search: command(request, read).await? }) }).await
    }

    async fn pause_search(&self, request: Request<PauseSearchRequest>) -> Answer<PauseSearchResponse> {
        let read = |PauseSearchRequest { id }| Ok((id, Command::Pause));
        answer(async { Ok(PauseSearchResponse { search: command(request, read).await? }) }).await
    }

    async fn cancel_search(&self, request: Request<CancelSearchRequest>) -> Answer<CancelSearchResponse> {
        let read = |CancelSearchRequest { id }| Ok((id, Command::Cancel));
        answer(async { Ok(CancelSearchResponse { search: command(request, read).await? }) }).await
    }

    async fn steer_search(&self, request: Request<SteerSearchRequest>) -> Answer<SteerSearchResponse> {
        let read = |SteerSearchRequest { id, steer }| {
            let command = match required(steer, "steer")? {
                Steer::MoreLike(item) => Command::Rate { item: item.into(), liked: true },
                Steer::LessLike(item) => Command::Rate { item: item.into(), liked: false },
                Steer::AddTag(tag) => Command::AddTag(tag),
                Steer::BlockTag(tag) => Command::BlockTag(tag),
            };
            Ok((id, command))
        };
        answer(async { Ok(SteerSearchResponse { search: command(request, read).await? }) }).await
    }

    async fn reject_pictures(&self, request: Request<RejectPicturesRequest>) -> Answer<RejectPicturesResponse> {
        let read = |RejectPicturesRequest { id, item_ids, undo }| {
            Ok((id, Command::Reject { items: item_ids.into_iter().map(Into::into).collect(), undo }))
        };
        answer(async { Ok(RejectPicturesResponse { search: command(request, read).await? }) }).await
    }

    async fn delete_search(&self, request: Request<DeleteSearchRequest>) -> Answer<DeleteSearchResponse> {
        answer(async {
            let (session, DeleteSearchRequest { id }) = from_tenant(request)?;
            session.delete(&id).await.map(|()| DeleteSearchResponse {})
        })
        .await
    }

    async fn get_image(&self, request: Request<GetImageRequest>) -> Answer<GetImageResponse> {
        answer(async {
            let (session, GetImageRequest { id, item_id, large }) = from_tenant(request)?;
            let size = if large { ImageSize::Large } else { ImageSize::Scored };
            Ok(GetImageResponse { content: session.image(&id, &item_id, size).await? })
        })
        .await
    }

    async fn attach_scorer(
        &self,
        request: Request<Streaming<AttachScorerRequest>>,
    ) -> Answer<Self::AttachScorerStream> {
        answer(async {
            let token = token_of(&request)?;
            let (session, messages) = from_tenant(request)?;
            let batches = self.0.supervise((&session, token), attachment::attach(session.clone(), messages)).await?;
            Ok(batches.map_err(to_status).boxed())
        })
        .await
    }

    async fn list_sources(&self, request: Request<ListSourcesRequest>) -> Answer<ListSourcesResponse> {
        answer(async {
            let sources = from_tenant(request)?.0.sources().await?;
            Ok(ListSourcesResponse { sources: sources.into_iter().map(Into::into).collect() })
        })
        .await
    }

    async fn get_account(&self, request: Request<GetAccountRequest>) -> Answer<GetAccountResponse> {
        answer(async { Ok(GetAccountResponse { account: Some(from_tenant(request)?.0.account().await?.into()) }) })
            .await
    }

    async fn set_own_credential(&self, request: Request<SetOwnCredentialRequest>) -> Answer<SetOwnCredentialResponse> {
        answer(async {
            let (session, SetOwnCredentialRequest { source, credential }) = from_tenant(request)?;
            self.0
                .coordinator
                .set_credential(Some(&session.tenant().name), &source, credential_from(credential)?)
                .await?;
            Ok(SetOwnCredentialResponse {})
        })
        .await
    }
}

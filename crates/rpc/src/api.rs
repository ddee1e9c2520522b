//! The public API's servers.

mod admin;
mod attachment;
mod searches;

pub use admin::AdminApi;
pub use searches::SearchApi;
use tiara_core::ApiResult;
use tonic::{Response, Status};

pub type Answer<T> = Result<Response<T>, Status>;

pub async fn answer<T>(work: impl Future<Output = ApiResult<T>>) -> Answer<T> {
    work.await.map(Response::new).map_err(tiara_proto::to_status)
}

//! A server, as the command line sees it.

mod attaching;
mod searches;
mod uploads;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use tiara_core::{ApiError, ApiResult, Secret};
use tiara_proto::from_status;
use tiara_proto::v1::admin_service_client::AdminServiceClient;
use tiara_proto::v1::search_service_client::SearchServiceClient;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Channel;
use url::Url;

use crate::api::Answer;
use crate::connection::{Bearer, Transport};
use crate::roomy;

/// How long to wait out a restart or a failover. A server that has never answered gets far less.
const RETRY_FOR: Duration = Duration::from_secs(120);
const RETRY_UNREACHED_FOR: Duration = Duration::from_secs(2);

pub type Wire = InterceptedService<Channel, Bearer>;

#[derive(Clone)]
pub struct Client {
    pub address: Url,
    wire: Wire,
    has_answered: Arc<AtomicBool>,
}

impl Client {
    pub fn new(address: &str, transport: &Transport, token: &Secret) -> ApiResult<Self> {
        let address = transport.address(address)?;
        let wire = InterceptedService::new(transport.endpoint(&address, None)?.connect_lazy(), Bearer::new(token)?);
        Ok(Self { address, wire, has_answered: Arc::default() })
    }

    pub fn search_service(&self) -> SearchServiceClient<Wire> {
        roomy!(SearchServiceClient::new(self.wire.clone()))
    }

    pub fn admin_service(&self) -> AdminServiceClient<Wire> {
        roomy!(AdminServiceClient::new(self.wire.clone()))
    }

    /// The message of a call's answer, or an error that names the server.
    pub fn unpack<T>(&self, answer: Answer<T>) -> ApiResult<T> {
        let is_from_server = answer.as_ref().err().is_none_or(|status| std::error::Error::source(status).is_none());
        self.has_answered.fetch_or(is_from_server, Ordering::Relaxed);
        answer.map(tonic::Response::into_inner).map_err(|status| match from_status(status) {
            ApiError::Unavailable(cause) => {
                ApiError::Unavailable(format!("{} is not available: {cause}", self.address))
            }
            other => other,
        })
    }

    /// For a call that is safe to repeat. It waits out an outage, and a limit on the rate.
    async fn call<R: Clone, T, F>(&self, request: R, call: impl Fn(SearchServiceClient<Wire>, R) -> F) -> ApiResult<T>
    where
        F: Future<Output = Answer<T>>,
    {
        let began = tokio::time::Instant::now();
        let may_pass = |error: &ApiError| {
            let retry_for = if self.has_answered.load(Ordering::Relaxed) { RETRY_FOR } else { RETRY_UNREACHED_FOR };
            matches!(error, ApiError::Unavailable(_) | ApiError::TooFast(_)) && began.elapsed() < retry_for
        };
        let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(50)).with_jitter();
        let attempt = || async { self.unpack(call(self.search_service(), request.clone()).await) };
        let mut has_told = false;
        let tell = |error: &ApiError, _| {
            if !has_told && !matches!(error, ApiError::TooFast(_)) && began.elapsed() > RETRY_UNREACHED_FOR {
                has_told = true;
                tracing::warn!("{error}. Trying again for up to {} s", RETRY_FOR.as_secs());
            }
        };
        let backoff = backoff.with_max_delay(Duration::from_secs(1)).without_max_times();
        attempt.retry(backoff).when(may_pass).notify(tell).await
    }
}

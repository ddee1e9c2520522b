//! Polite, bounded HTTP: one request a call, with no retry and no redirect followed.

mod address;
mod download;
mod opt_out;
mod retry_after;

use std::error::Error;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use bytes::{Bytes, BytesMut};
use reqwest::header::{HeaderValue, RETRY_AFTER, USER_AGENT};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode};
use tiara_core::{Cause, Failure, OracleError, Source};
use url::Url;

#[cfg(test)]
pub use self::address::route;
use self::address::{Blocked, PublicOnly};
use crate::text::one_line;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BODY_BYTES: usize = 32 << 20;

#[derive(Clone, Copy)]
pub enum Route {
    /// A stranger's URL. It goes through no proxy, because a proxy resolves names out of our sight.
    Checked,
    /// A site's API, or a host that the operator named. `HTTPS_PROXY` and its kin apply.
    Trusted,
    /// A trusted host on this machine, which no proxy could reach.
    Loopback,
}

impl Route {
    pub fn trusted(url: &Url) -> Self {
        if address::is_loopback(url) { Self::Loopback } else { Self::Trusted }
    }
}

/// A client for each route, built on first use because loading the trusted certificates is slow.
#[derive(Default)]
pub struct Http([OnceLock<Result<Client, String>>; 3]);

fn build_client(route: Route) -> Result<Client, String> {
    // An error only means that a provider is already installed.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with only a C compiler")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT);
    let builder = match route {
        Route::Checked => builder.no_proxy().dns_resolver(Arc::new(PublicOnly)),
        Route::Trusted => builder,
        Route::Loopback => builder.no_proxy(),
    };
    builder.build().map_err(|error| format!("cannot set up HTTPS: {}", root_cause(&error)))
}

impl Http {
    /// A request that says who we are and has a deadline for the whole transfer.
    pub fn request(
        &self,
        route: Route,
        method: Method,
        url: Url,
        source: &Source,
    ) -> Result<RequestBuilder, OracleError> {
        let client =
            self.0[route as usize].get_or_init(|| build_client(route)).clone().map_err(OracleError::Invalid)?;
        let timeout = source.settings.timeout.unwrap_or(DEFAULT_TIMEOUT);
        Ok(client.request(method, url).header(USER_AGENT, user_agent(source)).timeout(timeout))
    }
}

/// In the form that Wikimedia asks for: `name/version (contact) library`.
fn user_agent(source: &Source) -> HeaderValue {
    let contact = source.settings.contact.as_deref().map_or("no contact set".into(), one_line);
    let agent = format!("Tiara/{} (image search by tag; {contact}) reqwest", env!("CARGO_PKG_VERSION"));
    HeaderValue::try_from(agent).expect("one_line leaves no control characters")
}

pub async fn send(request: RequestBuilder) -> Result<Response, OracleError> {
    request.send().await.map_err(transport_error)
}

/// Fails for a reply that means "later". Any other is the caller's to judge.
pub fn check_available(response: &Response, longest_pause: Duration) -> Result<(), OracleError> {
    let status = response.status();
    let retry_after = pause_asked(response, longest_pause);
    // Openverse's thumbnail proxy answers 424 for any trouble upstream, not only for a picture that is gone.
    let is_trouble = matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::FAILED_DEPENDENCY);
    if status == StatusCode::TOO_MANY_REQUESTS || (status == StatusCode::SERVICE_UNAVAILABLE && retry_after.is_some()) {
        Err(OracleError::Throttled { retry_after })
    } else if status.is_server_error() || is_trouble {
        Err(OracleError::Transient(status_failure(Cause::ServerError, response)))
    } else {
        Ok(())
    }
}

pub fn pause_asked(response: &Response, longest: Duration) -> Option<Duration> {
    let value = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    Some(retry_after::parse(value, SystemTime::now())?.min(longest))
}

fn status_failure(cause: Cause, response: &Response) -> Failure {
    Failure::new(cause, format!("{} answered {}", response.url().host_str().unwrap_or_default(), response.status()))
}

/// The whole body, within the deadline and the cap on bytes, which counts them after decompression.
pub async fn body(mut response: Response) -> Result<Bytes, OracleError> {
    let too_large =
        || OracleError::Failed(Failure::new(Cause::TooLarge, format!("more than {} MiB", MAX_BODY_BYTES >> 20)));
    let stated = response.content_length().unwrap_or(0);
    if stated > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    let mut body = BytesMut::with_capacity(stated as usize);
    loop {
        match response.chunk().await {
            Ok(Some(chunk)) if body.len() + chunk.len() > MAX_BODY_BYTES => return Err(too_large()),
            Ok(Some(chunk)) => body.extend_from_slice(&chunk),
            Ok(None) => return Ok(body.freeze()),
            // A host that answers and then never finishes would do so again.
            Err(error) if error.is_timeout() => {
                return Err(OracleError::Failed(Failure::new(Cause::Timeout, "the reply did not finish in time")));
            }
            Err(error) => return Err(transport_error(error)),
        }
    }
}

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error)
}

/// Only the host is named, because a URL can hold a key.
fn transport_error(error: reqwest::Error) -> OracleError {
    let host = error.url().and_then(Url::host_str).unwrap_or("the host").to_owned();
    let error = error.without_url();
    let cause = root_cause(&error);
    if let Some(blocked) = cause.downcast_ref::<Blocked>() {
        return blocked.into();
    }
    let kind = if error.is_timeout() { Cause::Timeout } else { Cause::Network };
    OracleError::Transient(Failure::new(kind, format!("no answer from {host}: {cause}")))
}

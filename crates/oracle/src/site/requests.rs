//! Requests to a site's API: signing in, sending, and keeping the key out of errors.

use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, SERVER};
use reqwest::{Method, RequestBuilder, StatusCode};
use tiara_core::{Cause, Failure, OracleError, Secret};
use url::Url;

use super::{ApiResponse, DAY, Fields, SiteSource};
use crate::http::{self, Route};
use crate::text::excerpt;

/// A daily quota can be that far from its reset.
const LONGEST_PAUSE: Duration = DAY;

impl SiteSource<'_> {
    pub(super) async fn sign_in(&self, token_path: &str, (id, secret): (&str, &str)) -> Result<(), OracleError> {
        let url = self.endpoint.join(token_path).expect("a site's token path is valid");
        let form = [("grant_type", "client_credentials"), ("client_id", id), ("client_secret", secret)];
        let mut reply = self.send(self.request(Method::POST, url)?.form(&form), None).await?;
        // OAuth lets a server refuse a client with either status.
        if reply.status == StatusCode::BAD_REQUEST {
            reply.status = StatusCode::UNAUTHORIZED;
        }
        reply.check(&self.source)?;
        let grant = reply.json(&self.source).unwrap_or_default();
        // The body is not quoted, since it may hold a token.
        let no_token = OracleError::Transient(Failure::new(Cause::Unreadable, "signing in gave no token"));
        let token = grant.text("access_token").ok_or(no_token)?;
        let lifetime = Duration::from_secs(grant.number("expires_in").unwrap_or(3600));
        self.tokens.keep(self.account(), Secret::new(token), lifetime);
        Ok(())
    }

    pub(super) fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, OracleError> {
        self.http.request(Route::trusted(&url), method, url, &self.source)
    }

    pub(super) async fn send(
        &self,
        request: RequestBuilder,
        token: Option<&Secret>,
    ) -> Result<ApiResponse, OracleError> {
        let request = token.into_iter().fold(request, |request, token| request.bearer_auth(token.expose()));
        let response = http::send(request).await?;
        let status = response.status();
        // A refused token is treated as no token, so its reply says nothing of the key.
        let is_signed_in = token.is_some() && status != StatusCode::UNAUTHORIZED;
        if is_signed_in && let Some(problem) = self.site.key_problem(&self.source, response.headers()) {
            return Err(OracleError::Credential(problem));
        }
        http::check_available(&response, LONGEST_PAUSE)?;
        if status.is_redirection() {
            let name = &self.source.name;
            let variable = self.source.variable("base_url");
            let detail = format!("{name} answered {status}, and a key is never sent on: check {variable}");
            return Err(OracleError::Failed(Failure::new(Cause::TooManyRedirects, detail)));
        }
        let headers = response.headers().clone();
        let retry_after = http::pause_asked(&response, LONGEST_PAUSE);
        let reply = ApiResponse { status, retry_after, body: http::body(response).await? };
        if is_cloudflare_block(&reply, &headers) {
            return Err(OracleError::Invalid(format!(
                "this network is blocked by Cloudflare, which stands in front of {}, as hosting providers' networks \
                 often are. No setting is at fault: use another network or source, or ask the site to allow yours",
                self.profile.title
            )));
        }
        Ok(reply)
    }

    /// Error pages echo the request. A message is cut short only afterwards, so that no half of a key is left.
    pub(super) fn without_secrets(&self, error: OracleError, token: Option<&Secret>) -> OracleError {
        let key = self.key_pair().ok().flatten().map(|(_, secret)| secret).or(self.key());
        let clean = |mut text: String| {
            for secret in [key, token.map(Secret::expose)].into_iter().flatten().filter(|secret| !secret.is_empty()) {
                let in_a_url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
                text = text.replace(secret, "[secret]").replace(&in_a_url, "[secret]");
            }
            excerpt(&text)
        };
        match error {
            OracleError::Failed(failure) => OracleError::Failed(Failure::new(failure.cause, clean(failure.detail))),
            OracleError::Transient(failure) => {
                OracleError::Transient(Failure::new(failure.cause, clean(failure.detail)))
            }
            OracleError::Credential(message) => OracleError::Credential(clean(message)),
            OracleError::Invalid(message) => OracleError::Invalid(clean(message)),
            other => other,
        }
    }
}

/// The sites' own refusals pass through Cloudflare too, but are JSON.
fn is_cloudflare_block(reply: &ApiResponse, headers: &HeaderMap) -> bool {
    let says = |name, words| headers.get(name).is_some_and(|value| value.as_bytes().starts_with(words));
    let text = || reply.text().trim_start().to_lowercase();
    let is_page = || says(CONTENT_TYPE, &b"text/"[..]) || text().starts_with('<');
    reply.status == StatusCode::FORBIDDEN
        && (headers.contains_key("cf-mitigated")
            || (is_page() && (says(SERVER, b"cloudflare") || text().contains("cloudflare"))))
}

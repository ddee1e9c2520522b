//! Who is asking. The cookie holds the token itself, so any replica knows it and revoking the token ends the visit.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use cookie::{Cookie, CookieBuilder, SameSite};
use serde::Deserialize;
use tiara_coordinator::{Access, Caller, Session};
use tiara_core::{ApiError, ApiResult, Secret};

use super::Shared;
use super::problem::{Problem, WebResult};

const COOKIE: &str = "tiara";

pub enum Audience {
    /// This machine's user, who has the link that holds `key`. `collections` are paths, by the names that the form
    /// offers them under.
    Owner { session: Session, key: Secret, collections: BTreeMap<String, String> },
    /// A server's tenants, and its admin.
    Tenants(Arc<Access>),
}

impl Audience {
    async fn identify(&self, token: &Secret, counts: bool) -> ApiResult<Caller> {
        let caller = match self {
            Self::Owner { session, key, .. } if key == token => Ok(Caller::Tenant(session.clone())),
            Self::Owner { .. } => Err(self.stranger()),
            Self::Tenants(access) if counts => access.admit(token).await,
            Self::Tenants(access) => access.identify(token).await,
        };
        caller.map_err(|error| if matches!(error, ApiError::Unauthenticated(_)) { self.stranger() } else { error })
    }

    fn stranger(&self) -> ApiError {
        ApiError::Unauthenticated(String::from(match self {
            Self::Owner { .. } => "open the whole link that Tiara printed in your terminal, or paste its key",
            Self::Tenants(_) => "sign in with a valid token from this server's operator",
        }))
    }
}

/// Someone who has signed in. `COUNTS` is whether the request counts against their rate.
pub struct Visitor<const COUNTS: bool = true> {
    pub caller: Caller,
    pub token: Secret,
}

impl<const COUNTS: bool> Visitor<COUNTS> {
    pub fn session(&self) -> ApiResult<&Session> {
        match &self.caller {
            Caller::Tenant(session) => Ok(session),
            Caller::Admin => Err(ApiError::Forbidden("searches belong to tenants: sign in as one".to_owned())),
        }
    }
}

impl<const COUNTS: bool> FromRequestParts<Shared> for Visitor<COUNTS> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, site: &Shared) -> WebResult<Self> {
        let lines = request.headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
        let cookie = lines.flat_map(Cookie::split_parse_encoded).flatten().find(|cookie| cookie.name() == COOKIE);
        let token = cookie.map(|cookie| Secret::new(cookie.value())).ok_or_else(|| site.audience.stranger())?;
        Ok(Self { caller: site.audience.identify(&token, COUNTS).await?, token })
    }
}

#[derive(Deserialize)]
pub struct SignIn {
    token: Secret,
}

pub async fn sign_in(
    State(site): State<Shared>,
    headers: HeaderMap,
    Json(form): Json<SignIn>,
) -> WebResult<impl IntoResponse> {
    let token = form.token.expose().trim();
    site.audience.identify(&Secret::new(token), true).await?;
    Ok(set(cookie(token, &headers)))
}

pub async fn sign_out(headers: HeaderMap) -> impl IntoResponse {
    set(cookie("", &headers).removal())
}

/// It names no path, so the browser keeps it to the API's own, wherever that is mounted.
fn cookie(token: &str, headers: &HeaderMap) -> CookieBuilder<'static> {
    // The browser knows whether it came by TLS, also where a proxy has taken that off.
    let is_secure = headers.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    Cookie::build((COOKIE, token.to_owned())).http_only(true).same_site(SameSite::Strict).secure(is_secure)
}

fn set(cookie: CookieBuilder<'static>) -> impl IntoResponse {
    ([(header::SET_COOKIE, cookie.build().encoded().to_string())], Json(()))
}

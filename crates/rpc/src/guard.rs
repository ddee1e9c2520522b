//! Checks each request's token from its headers, before any of its body is read.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tiara_coordinator::{Access, Caller, follow_traceparent};
use tiara_core::{ApiError, ApiResult, Secret, TenantLimits, digest};
use tiara_proto::to_status;
use tonic::Status;
use tracing::Instrument;

/// The one public call whose request may be large.
pub const CREATE_SEARCH: &str = "/tiara.v1.SearchService/CreateSearch";

/// The operator's tokens, as far as this process knows them.
#[derive(Clone, Debug, Default)]
pub struct Tokens {
    pub admin: Option<Secret>,
    pub worker: Option<Secret>,
    pub metrics: Option<Secret>,
}

impl Tokens {
    /// What the coordinator shows its workers. It is derived, so that a worker is never sent the admin's token.
    pub fn for_workers(&self) -> Option<Secret> {
        let token = self.worker.as_ref().or(self.admin.as_ref())?;
        Some(Secret::new(digest(["tiara worker", token.expose()])))
    }

    fn is_operators(&self, token: &Secret) -> bool {
        [&self.admin, &self.worker, &self.metrics].into_iter().flatten().any(|known| known == token)
    }
}

pub struct Guard {
    /// `None` on a worker.
    pub access: Option<Arc<Access>>,
    pub tokens: Tokens,
}

fn bearer(headers: &HeaderMap) -> Option<Secret> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| Secret::new(token.trim()))
}

impl Guard {
    /// With the request comes its turn to upload, if it needs one.
    async fn admit(&self, mut request: Request) -> ApiResult<(Request, Option<impl Send + use<>>)> {
        let missing = || ApiError::Unauthenticated("send the header `authorization: Bearer TOKEN`".to_owned());
        let token = bearer(request.headers()).ok_or_else(missing)?;
        let Some(access) = &self.access else {
            let is_reflection = request.uri().path().starts_with("/grpc.reflection.");
            if self.tokens.for_workers().as_ref() == Some(&token) || is_reflection && self.tokens.is_operators(&token) {
                return Ok((request, None));
            }
            let message = "a worker accepts only its coordinator: give both the same TIARA_WORKER_TOKEN";
            return Err(ApiError::Unauthenticated(message.to_owned()));
        };
        let caller = access.admit(&token).await?;
        let mut turn = None;
        if let Caller::Tenant(session) = &caller
            && request.uri().path() == CREATE_SEARCH
        {
            turn = Some(access.uploads.take(session).await);
            request = request.map(|body| limited(body, session.tenant().limits));
        }
        request.extensions_mut().insert(caller);
        request.extensions_mut().insert(token);
        Ok((request, turn))
    }
}

fn limited(body: Body, limits: TenantLimits) -> Body {
    Body::new(Limited::new(body, limits.largest_request()).map_err(move |error| {
        if error.is::<LengthLimitError>() {
            return Status::invalid_argument(format!(
                "the request is too large: it may carry {} bytes of pictures",
                limits.upload_bytes
            ));
        }
        Status::from_error(error)
    }))
}

pub async fn guard_calls(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    // Probes carry no token, and learn only whether this process is serving.
    if request.uri().path().starts_with("/grpc.health.v1.Health/") {
        return next.run(request).await;
    }
    match guard.admit(request).await {
        Ok((request, _turn)) => {
            let traceparent = request.headers().get("traceparent").and_then(|value| value.to_str().ok());
            let span = tracing::info_span!("rpc", otel.name = &request.uri().path()[1..], otel.kind = "server");
            let span = follow_traceparent(span, traceparent);
            next.run(request).instrument(span).await
        }
        Err(error) => to_status(error).into_http(),
    }
}

pub async fn guard_metrics(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    if bearer(request.headers()).is_some_and(|token| guard.tokens.is_operators(&token)) {
        return next.run(request).await;
    }
    let help = "send `authorization: Bearer TOKEN`, with TIARA_METRICS_TOKEN or TIARA_ADMIN_TOKEN\n";
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], help).into_response()
}

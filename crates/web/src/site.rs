//! The page's routes. Its URLs are all relative, so it can be served under any path.

mod files;
mod guard;
mod problem;
mod searches;
mod starting;
mod visitor;

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::response::{Html, IntoResponse};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use tiara_coordinator::{Caller, TenantSlots};
use tiara_core::{ApiError, Searches};

pub use self::guard::{Hosts, WebSettings};
use self::problem::WebResult;
pub use self::visitor::Audience;
use self::visitor::Visitor;
use crate::assets;

struct Site {
    audience: Audience,
    /// The names that the start form offers.
    models: Vec<String>,
    picture_slots: TenantSlots,
    zip_slots: TenantSlots,
}

type Shared = Arc<Site>;

pub fn router(audience: Audience, hosts: Hosts, models: Vec<String>) -> Router {
    let picture_slots = TenantSlots::new(files::PICTURES_AT_ONCE);
    let zip_slots = TenantSlots::new(files::ZIPS_AT_ONCE);
    Router::new()
        .route("/", get(Html(assets::INDEX)))
        .route("/assets/{name}", get(asset))
        .route("/api/session", get(whoami).post(visitor::sign_in).delete(visitor::sign_out))
        .route("/api/fleet", get(fleet))
        .route("/api/choices", get(starting::choices))
        .route("/api/searches", get(searches::list).post(starting::create))
        .route("/api/searches/{id}", get(searches::show).delete(searches::delete))
        .route("/api/searches/{id}/commands", post(searches::command))
        .route("/api/searches/{id}/events", get(searches::events))
        .route("/api/searches/{id}/picture", get(files::picture))
        .route("/api/searches/{id}/results.zip", get(files::zip))
        .route_layer(from_fn_with_state(Arc::new(hosts), guard::guard))
        .with_state(Arc::new(Site { audience, models, picture_slots, zip_slots }))
}

async fn asset(Path(name): Path<String>) -> WebResult<impl IntoResponse> {
    let asset = assets::SHARED.iter().chain(assets::PAGE).find(|asset| asset.name == name);
    let asset = asset.ok_or_else(|| ApiError::NotFound("the page has no such file".to_owned()))?;
    Ok(([(CONTENT_TYPE, asset.media_type())], asset.text))
}

async fn whoami(State(site): State<Shared>, visitor: Visitor) -> WebResult<Json<Value>> {
    let Caller::Tenant(session) = visitor.caller else { return Ok(Json(json!({ "role": "admin" }))) };
    let role = if matches!(site.audience, Audience::Owner { .. }) { "owner" } else { "tenant" };
    Ok(Json(json!({ "role": role, "account": session.account().await? })))
}

async fn fleet(State(site): State<Shared>, visitor: Visitor) -> WebResult<Json<Value>> {
    let (Audience::Tenants(access), Caller::Admin) = (&site.audience, visitor.caller) else {
        return Err(ApiError::Forbidden("this needs the admin's token".to_owned()).into());
    };
    let coordinator = &access.coordinator;
    let (quotas, accounts) = futures::try_join!(coordinator.quotas(), coordinator.tenants().accounts())?;
    Ok(Json(json!({ "quotas": quotas, "accounts": accounts })))
}

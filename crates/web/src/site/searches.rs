//! Reading and steering the searches that exist.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures::StreamExt;
use serde::Deserialize;
use tiara_core::{Command, Listing, Searches, Selection, Summary};
use tiara_export::View;

use super::problem::WebResult;
use super::{Audience, Shared, Visitor};

const LISTED: u32 = 25;

#[derive(Deserialize)]
pub struct ListPage {
    from: Option<u64>,
}

pub async fn list(visitor: Visitor, Query(page): Query<ListPage>) -> WebResult<Json<Listing>> {
    Ok(Json(visitor.session()?.list(page.from, LISTED).await?))
}

#[derive(Deserialize)]
pub struct ResultPage {
    #[serde(default)]
    skip: u32,
    tag: Option<String>,
}

pub async fn show(visitor: Visitor, Path(id): Path<String>, Query(page): Query<ResultPage>) -> WebResult<Json<View>> {
    let selection = Selection { top: Some(page.skip.saturating_add(View::RESULTS_NEEDED)), tag: page.tag };
    let mut report = visitor.session()?.get_in_turn(&id, selection).await?;
    report.results.drain(..report.results.len().min(page.skip as usize));
    Ok(Json(View::new(report)))
}

pub async fn command(
    visitor: Visitor,
    Path(id): Path<String>,
    Json(command): Json<Command>,
) -> WebResult<Json<Summary>> {
    Ok(Json(visitor.session()?.command(&id, command).await?))
}

pub async fn delete(visitor: Visitor, Path(id): Path<String>) -> WebResult<Json<()>> {
    Ok(Json(visitor.session()?.delete(&id).await?))
}

/// Says only that there is news. The page then reads the whole state, so a missed event loses nothing.
pub async fn events(
    State(site): State<Shared>,
    visitor: Visitor,
    Path(id): Path<String>,
) -> WebResult<impl IntoResponse> {
    let session = visitor.session()?;
    let opening = session.watch(&id, u32::MAX);
    let updates = match &site.audience {
        Audience::Tenants(access) => access.supervise((session, visitor.token.clone()), opening).await?,
        Audience::Owner { .. } => opening.await?,
    };
    let updates = updates.filter_map(async |update| update.ok());
    let events = updates.map(|update| Event::default().json_data(update.offset));
    // Without this header, nginx holds events back.
    Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())))
}

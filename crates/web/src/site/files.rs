//! Pictures and zips. A grid asks for dozens of pictures at once, so they take turns and are not held to the rate.

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::IntoResponse;
use serde::Deserialize;
use tiara_core::{ImageSize, Searches, Selection};
use tiara_export::{archive, thumbnail};

use super::problem::WebResult;
use super::{Shared, Visitor};

pub const PICTURES_AT_ONCE: usize = 6;
pub const ZIPS_AT_ONCE: usize = 2;

#[derive(Deserialize)]
pub struct WhichPicture {
    item: String,
    #[serde(default)]
    large: bool,
}

pub async fn picture(
    State(site): State<Shared>,
    visitor: Visitor<false>,
    Path(id): Path<String>,
    Query(WhichPicture { item, large }): Query<WhichPicture>,
) -> WebResult<impl IntoResponse> {
    let session = visitor.session()?;
    let (size, edge) = if large { (ImageSize::Large, thumbnail::LARGE) } else { (ImageSize::Scored, thumbnail::TILE) };
    let _slot = site.picture_slots.take(session).await;
    let jpeg = thumbnail::of(session.image(&id, &item, size).await?, edge).await?;
    let headers = [
        (header::CONTENT_TYPE, "image/jpeg"),
        (header::CACHE_CONTROL, "private, max-age=3600"),
        (header::VARY, "cookie"),
    ];
    Ok((headers, jpeg))
}

#[derive(Deserialize)]
pub struct HowMany {
    top: Option<u32>,
}

pub async fn zip(
    State(site): State<Shared>,
    visitor: Visitor,
    Path(id): Path<String>,
    Query(HowMany { top }): Query<HowMany>,
) -> WebResult<impl IntoResponse> {
    let session = visitor.session()?;
    let slot = site.zip_slots.take(session).await;
    let report = session.get(&id, Selection { top, tag: None }).await?;
    let disposition = format!("attachment; filename=\"tiara-{}.zip\"", report.summary.id);
    let headers = [(header::CONTENT_TYPE, "application/zip".to_owned()), (header::CONTENT_DISPOSITION, disposition)];
    Ok((headers, Body::from_stream(archive::zip(session.clone(), report, slot))))
}

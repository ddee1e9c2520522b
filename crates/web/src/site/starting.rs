//! Starts a search from the form.
//!
//! The local session would take a path or a command, so the form has no field that can become one: a source is one of
//! those on offer, a model is a name, and pictures are uploads.

use axum::Json;
use axum::extract::multipart::MultipartError;
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Request, State};
use axum::http::StatusCode;
use bytesize::ByteSize;
use serde::Deserialize;
use serde_json::{Value, json};
use tiara_coordinator::Session;
use tiara_core::{
    ApiError, ApiResult, Budget, Examples, Filter, Goal, ModelSpec, NewSearch, ObjectiveSpec, Orientation, Picture,
    Quota, SearchSpec, Searches, Shape, SourceOffer, Summary, TenantLimits, WantedBudget,
};

use super::problem::WebResult;
use super::{Audience, Shared, Visitor};

/// Each with what a search calls it. That is a collection's path, so that the command line can resume or export it.
async fn offers(audience: &Audience, session: &Session) -> ApiResult<Vec<(SourceOffer, String)>> {
    let mut offers = Vec::new();
    if let Audience::Owner { collections, .. } = audience {
        let offer = |name: &String| SourceOffer { name: name.clone(), ..SourceOffer::default() };
        offers.extend(collections.iter().map(|(name, path)| (offer(name), path.clone())));
    }
    offers.extend(session.sources().await?.into_iter().map(|offer| (offer.clone(), offer.name)));
    Ok(offers)
}

/// All that the form offers.
pub async fn choices(State(site): State<Shared>, visitor: Visitor) -> WebResult<Json<Value>> {
    let windows = |quota: Quota| -> Vec<Value> {
        quota
            .0
            .iter()
            .map(|window| json!({ "requests": window.requests, "seconds": window.period.as_secs_f64() }))
            .collect()
    };
    let sources = offers(&site.audience, visitor.session()?).await?.into_iter().map(|(source, _)| {
        json!({
            "name": source.name,
            "problem": source.problem,
            "budget": Budget::within_a_minute(&source.quota, &source.image_quota),
            "quota_advice": source.quota_advice,
            "quota": windows(source.quota),
            "image_quota": windows(source.image_quota),
        })
    });
    Ok(Json(json!({
        "sources": sources.collect::<Vec<_>>(),
        "classes": tiara_objective::class_names(),
        "models": site.models,
        "defaults": { "source": SearchSpec::DEFAULT_SOURCE },
    })))
}

/// The part named `search`. The others are pictures, named `like` or `unlike`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Form {
    source: String,
    goal: Goal,
    #[serde(default)]
    budget: WantedBudget,
    model: Option<String>,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default)]
    licenses: Vec<String>,
    orientation: Option<Orientation>,
    min_size: Option<u32>,
    key: Option<String>,
}

pub async fn create(State(site): State<Shared>, visitor: Visitor, request: Request) -> WebResult<Json<Summary>> {
    let session = visitor.session()?;
    let _turn = match &site.audience {
        Audience::Tenants(access) => Some(access.uploads.take(session).await),
        Audience::Owner { .. } => None,
    };
    let (form, examples) = read(request, session.tenant().limits).await?;
    let offers = offers(&site.audience, session).await?;
    let Some((_, source)) = offers.iter().find(|(offer, _)| offer.name == form.source) else {
        let names: Vec<&str> = offers.iter().map(|(offer, _)| offer.name.as_str()).collect();
        return Err(ApiError::Invalid(format!("choose one of the sources on offer: {}", names.join(", "))).into());
    };
    let objective = ObjectiveSpec { goal: form.goal, model: form.model.map(ModelSpec::Named), minimize: false };
    let spec = SearchSpec {
        tags: form.tags,
        filter: Filter { licenses: form.licenses, orientation: form.orientation, ..Filter::default() },
        shape: Shape { min_size: form.min_size, ..Shape::default() },
        ..SearchSpec::new(source, objective)
    };
    Ok(Json(
        session.create(NewSearch { spec, budget: form.budget, examples, exclude: Vec::new(), key: form.key }).await?,
    ))
}

async fn read(mut request: Request, limits: TenantLimits) -> ApiResult<(Form, Examples)> {
    let unreadable = |cause: &dyn std::fmt::Display| ApiError::Invalid(format!("the form cannot be read: {cause}"));
    let broken = |error: MultipartError| match error.status() {
        StatusCode::PAYLOAD_TOO_LARGE => ApiError::Invalid(format!(
            "the pictures may take {}: send fewer or smaller ones",
            ByteSize(limits.upload_bytes)
        )),
        _ => unreadable(&error),
    };
    DefaultBodyLimit::max(limits.largest_request()).apply(&mut request);
    let mut parts = Multipart::from_request(request, &()).await.map_err(|error| unreadable(&error))?;
    let mut form = None;
    let mut examples = Examples::default();
    while let Some(part) = parts.next_field().await.map_err(broken)? {
        let [role, name] = [part.name(), part.file_name()].map(|text| text.unwrap_or_default().to_owned());
        let content = part.bytes().await.map_err(broken)?;
        match role.as_str() {
            "search" => form = Some(serde_json::from_slice(&content).map_err(|error| unreadable(&error))?),
            "like" => examples.like.push(Picture::Upload { name, content }),
            "unlike" => examples.unlike.push(Picture::Upload { name, content }),
            _ => return Err(unreadable(&"its parts are named search, like and unlike")),
        }
    }
    Ok((form.ok_or_else(|| unreadable(&"it has no part named search"))?, examples))
}

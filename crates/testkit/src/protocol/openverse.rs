//! Quirks: loose matching, machine tags, limits on page size and depth that are reported as 401, and
//! anonymous rates for a key that is not verified, which here is one whose client id is `unverified`.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{Exchange, Post, error, terms};
use crate::Request;

const MAX_DEPTH: usize = 240;
const TOKEN_PREFIX: &str = "token-of-";

/// Any client with a secret may sign in.
pub fn sign_in(request: &Request) -> Response {
    if request.param("grant_type") != "client_credentials" || request.param("client_secret").is_empty() {
        return error(StatusCode::UNAUTHORIZED, json!({"error": "invalid_client"}));
    }
    let token = format!("{TOKEN_PREFIX}{}", request.param("client_id"));
    Json(json!({"access_token": token, "expires_in": 43200, "token_type": "Bearer", "scope": "read"})).into_response()
}

pub fn is_anonymous(request: &Request) -> bool {
    request.key.as_ref().and_then(|token| token.strip_prefix(TOKEN_PREFIX)).is_none_or(|client| client == "unverified")
}

/// The headers name the scope that the request was counted in.
pub fn search(exchange: &Exchange) -> Response {
    let limit = match is_anonymous(exchange.request) {
        true => ("x-ratelimit-limit-anon_burst", "20/min"),
        false => ("x-ratelimit-limit-oauth2_client_credentials_burst", "100/min"),
    };
    ([limit], page(exchange)).into_response()
}

fn page(exchange: &Exchange) -> Response {
    let request = exchange.request;
    let refuse = |detail: String| error(StatusCode::UNAUTHORIZED, json!({"detail": detail}));
    let max_size = match &request.key {
        None => 20,
        Some(token) if token.starts_with(TOKEN_PREFIX) => 50,
        Some(_) => return refuse("Incorrect authentication credentials.".into()),
    };
    let size = request.numeric("page_size", 20).max(1);
    let page = request.numeric("page", 1).max(1);
    if size > max_size {
        return refuse(format!("page_size may not exceed {max_size} for these requests"));
    }
    if size * page > MAX_DEPTH {
        return refuse(format!("pagination depth may not exceed {MAX_DEPTH} for these requests"));
    }

    // `q` needs all of its terms and `tags` any, and `q` overrides `tags`.
    let needs_all = request.query.contains_key("q");
    let terms = terms(request.param(if needs_all { "q" } else { "tags" }));
    let terms: Vec<_> = terms.iter().map(|term| term.trim_matches('"')).collect();
    let mut posts = exchange.posts.mentioning(&terms);
    posts.retain(|post| !needs_all || terms.iter().all(|term| post.mentions(term)));
    let admits_sensitive = !exchange.filters || !request.param("mature").is_empty();
    posts.retain(|post| exchange.allows("license", &post.license_family()) && (post.safe || admits_sensitive));
    posts.retain(|post| exchange.allows("aspect_ratio", aspect_ratio(post)));
    posts.truncate(MAX_DEPTH);

    let results: Vec<_> = posts.iter().skip((page - 1) * size).take(size).map(|post| result(exchange, post)).collect();
    let count = if results.is_empty() { 0 } else { posts.len() };
    let pages = count.div_ceil(size);
    Json(json!({"result_count": count, "page_count": pages, "page_size": size, "page": page, "results": results}))
        .into_response()
}

fn aspect_ratio(post: &Post) -> &'static str {
    if post.has("tall") { "tall" } else { "wide" }
}

fn result(exchange: &Exchange, post: &Post) -> Value {
    let (width, height) = if aspect_ratio(post) == "tall" { (683, 1024) } else { (1024, 683) };
    let human = post.tags.iter().map(|tag| json!({"name": tag, "accuracy": null, "unstable__provider": "flickr"}));
    let machine = json!({"name": "no person", "accuracy": 0.97, "unstable__provider": "clarifai"});
    json!({
        "id": post.id.to_string(),
        "title": post.title(),
        "foreign_landing_url": format!("https://photos.example.org/{}", post.id),
        "url": Exchange { host: exchange.originals_host, ..*exchange }.picture_url(post, "original.jpg"),
        "thumbnail": exchange.picture_url(post, "thumb/"),
        "creator": post.creator(),
        "license": post.license_family(),
        "license_version": post.license.as_ref().and_then(|license| license.version.as_deref()).unwrap_or("1.0"),
        "filetype": null,
        "tags": human.chain([machine]).collect::<Vec<_>>(),
        "mature": !post.safe,
        "width": width,
        "height": height,
        "unstable__sensitivity": [],
    })
}

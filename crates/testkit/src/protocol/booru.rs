//! Danbooru's and Safebooru's protocols. Quirks: operators in queries, tags about the upload, entities in tags, and on
//! Danbooru a limit of two tags and deleted posts among the results.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use html_escape::{encode_double_quoted_attribute, encode_quoted_attribute};
use serde_json::{Value, json};

use super::{Exchange, Post, error};

fn is_operator(term: &str) -> bool {
    ["rating:", "status:"].iter().any(|name| term.trim_start_matches('-').starts_with(name))
}

/// Every term must hold: a tag, `rating:x` or `status:deleted`, or after a `-` its opposite.
fn found<'a>(exchange: &Exchange<'a>) -> Vec<&'a Post> {
    let mut terms: Vec<_> = exchange.request.param("tags").split_whitespace().collect();
    terms.retain(|term| exchange.filters || !is_operator(term));
    let mut posts = match terms.iter().find(|term| !term.starts_with('-') && !is_operator(term)) {
        Some(tag) => exchange.posts.tagged(tag),
        None => exchange.posts.matching(|_, _| true),
    };
    let holds = |post: &Post, term: &str| match term.strip_prefix("rating:") {
        Some(rating) => post.safe == rating.starts_with('g'),
        None if term == "status:deleted" => post.withdrawn,
        None => post.has(term),
    };
    posts.retain(|post| terms.iter().all(|term| holds(post, term.trim_start_matches('-')) != term.starts_with('-')));
    posts
}

pub fn danbooru(exchange: &Exchange) -> Response {
    if exchange.request.param("tags").split_whitespace().filter(|term| !is_operator(term)).count() > 2 {
        let message = "You cannot search for more than 2 tags at a time.";
        return error(StatusCode::UNPROCESSABLE_ENTITY, json!({"success": false, "message": message}));
    }
    let mut posts = found(exchange);
    let size = exchange.request.numeric("limit", 20).min(200);
    if let Some(id) = exchange.request.param("page").strip_prefix('b').and_then(|id| id.parse::<usize>().ok()) {
        posts.retain(|post| post.id < id);
    }
    let post = |post: &Post| {
        let variant = |(kind, width): (&str, u32)| {
            let url = exchange.picture_url(post, &format!("{width}.jpg"));
            json!({"type": kind, "url": url, "width": width, "height": width * 2 / 3, "file_ext": "jpg"})
        };
        let variants = [("180x180", 180), ("360x360", 360), ("720x720", 720), ("sample", 850), ("original", 1500)];
        let general = post.tags.join(" ");
        let artist = post.creator().to_lowercase().replace(' ', "_");
        json!({
            "id": post.id, "rating": if post.safe { "g" } else { "s" }, "file_ext": "jpg", "is_deleted": post.withdrawn,
            "image_width": 1500, "image_height": 1000,
            "tag_string": format!("{general} {artist} highres"), "tag_string_general": general,
            "tag_string_artist": artist, "tag_string_character": "", "tag_string_copyright": "", "tag_string_meta": "highres",
            "media_asset": {"variants": variants.map(variant)},
            "preview_file_url": exchange.picture_url(post, "180.jpg"),
            "large_file_url": exchange.picture_url(post, "850.jpg"),
            "file_url": exchange.picture_url(post, "1500.jpg"),
        })
    };
    let fields = exchange.request.param("only");
    let only = |mut post: Value| {
        let is_wanted = |name: &str| fields.is_empty() || fields.split(',').any(|field| field == name);
        post.as_object_mut().into_iter().for_each(|post| post.retain(|name, _| is_wanted(name)));
        post
    };
    let page = posts.into_iter().skip((exchange.request.numeric("page", 1).max(1) - 1) * size).take(size);
    Json(page.map(post).map(only).collect::<Value>()).into_response()
}

pub fn safebooru(exchange: &Exchange) -> String {
    let request = exchange.request;
    if ["page", "s", "q"].map(|name| request.param(name)) != ["dapi", "post", "index"] {
        return "<!DOCTYPE html><html><body>Safebooru</body></html>".into();
    }
    let posts = found(exchange);
    let size = request.numeric("limit", 100).min(1000);
    let offset = request.numeric("pid", 0) * size;
    let post = |post: &&Post| {
        let url = |name| encode_double_quoted_attribute(&exchange.picture_url(post, name)).into_owned();
        let stored = encode_quoted_attribute(&post.tags.join(" ")).into_owned();
        format!(
            "<post id=\"{}\" rating=\"{}\" score=\"\" parent_id=\"\" tags=\" {} highres tagme \" width=\"1500\" \
             height=\"1000\" file_url=\"{}\" sample_url=\"{}\" sample_width=\"850\" sample_height=\"567\" \
             preview_url=\"{}\" preview_width=\"150\" preview_height=\"100\"/>",
            post.id,
            if post.safe { "s" } else { "q" },
            encode_double_quoted_attribute(&stored),
            url("1500.jpg"),
            url("850.jpg"),
            url("150.jpg"),
        )
    };
    let page: String = posts.iter().skip(offset).take(size).map(post).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?><posts count=\"{}\" offset=\"{offset}\">{page}</posts>",
        posts.len()
    )
}

//! Quirks: a User-Agent with a contact, fixed thumbnail widths, hidden categories, HTML in the metadata, results out
//! of order, and one limit on the categories of a whole reply.

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::{Asked, Post};
use crate::Request;

const WIDTHS: [usize; 11] = [20, 40, 60, 120, 250, 330, 500, 960, 1280, 1920, 3840];
const MAX_DEPTH: usize = 10_000;
const MAX_THUMBNAILS: usize = 50;
const HIDDEN: [&str; 2] = ["Self-published work", "CC-BY-4.0"];

pub fn refusal(request: &Request) -> Option<(StatusCode, &'static str)> {
    if !request.user_agent.contains('@') && !request.user_agent.contains("://") {
        return Some((StatusCode::FORBIDDEN, "<html>Please set a user-agent and respect our robot policy</html>"));
    }
    let width = request.path.rsplit('/').next()?.split_once("px-")?.0.parse().ok()?;
    (!WIDTHS.contains(&width)).then_some((StatusCode::BAD_REQUEST, "<html>Use a standard thumbnail size</html>"))
}

fn capitalized(tag: &str) -> String {
    let mut letters = tag.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

pub fn search(asked: &Asked) -> Value {
    let request = asked.request;
    let fail = |code: &str, info: &str| json!({"error": {"code": code, "info": info}, "servedby": "stand-in"});
    if ["action", "generator", "formatversion"].map(|name| request.param(name)) != ["query", "search", "2"] {
        return fail("badvalue", "Unrecognized value for a parameter.");
    }
    let (size, offset) = (request.numeric("gsrlimit", 10).min(500), request.numeric("gsroffset", 0));
    if offset + size > MAX_DEPTH {
        return fail("cirrussearch-offset-too-large", "Could not retrieve results.");
    }
    let terms = request.tag.as_deref().unwrap_or_default();
    let posts = match terms.strip_prefix("incategory:") {
        Some(name) => {
            let name = capitalized(name.trim_matches('"'));
            asked.shelf.matching(|_, tag| tag.len() == name.len() && capitalized(tag) == name)
        }
        None => asked.shelf.mentioning(&[terms.trim_matches('"')]),
    };

    let mut room = if request.param("cllimit") == "max" { 500 } else { request.numeric("cllimit", 10) };
    let mut overflowed = false;
    let mut files = Vec::new();
    for (rank, post) in posts.iter().skip(offset).take(size).enumerate() {
        let title = format!("File:{}.jpg", post.title());
        let mut file = json!({"pageid": post.id, "ns": 6, "title": title, "index": offset + rank + 1});
        let all: Vec<_> = post.tags.iter().map(|tag| capitalized(tag)).chain(HIDDEN.map(Into::into)).collect();
        let shown = if request.param("clshow") == "!hidden" { &all[..post.tags.len()] } else { &all };
        overflowed |= shown.len() > room;
        if !overflowed {
            room -= shown.len();
            file["categories"] =
                shown.iter().map(|name| json!({"ns": 14, "title": format!("Category:{name}")})).collect();
        }
        if rank < MAX_THUMBNAILS {
            file["imageinfo"] = json!([image_info(asked, post, &all)]);
        }
        files.insert(0, file);
    }

    let mut reply = json!({});
    if overflowed {
        reply["continue"] = json!({"clcontinue": "1|A", "continue": "||imageinfo"});
    } else {
        reply["batchcomplete"] = true.into();
        if offset + size < posts.len() {
            reply["continue"] = json!({"gsroffset": offset + size, "continue": "gsroffset||"});
        }
    }
    if !files.is_empty() {
        reply["query"] = json!({"pages": files});
    }
    reply
}

fn image_info(asked: &Asked, post: &Post, categories: &[String]) -> Value {
    let wanted = asked.request.numeric("iiurlwidth", 0);
    let width = WIDTHS.into_iter().find(|&width| width >= wanted).unwrap_or(wanted);
    let license = match (&post.license, post.license_family().as_str()) {
        (_, "cc0") => "cc0".into(),
        (_, "pdm") => "pd".into(),
        (Some(license), _) => format!("cc-{license}"),
        (None, _) => "gfdl".into(),
    };
    let artist =
        format!("<a href=\"//commons.example.org/wiki/User\">{}</a>", html_escape::encode_text(post.creator()));
    json!({
        "size": 2_000_000, "width": 3000, "height": 2000, "mime": "image/jpeg",
        "thumburl": asked.picture_url(post, &format!("{width}px-Picture.jpg?utm_content=thumbnail")),
        "thumbwidth": wanted, "thumbheight": wanted * 2 / 3,
        "url": asked.picture_url(post, "Picture.jpg?utm_content=original"),
        "descriptionurl": format!("https://commons.example.org/wiki/File:{}.jpg", post.id),
        "extmetadata": {
            "Categories": {"value": categories.join("|")},
            "Artist": {"value": artist},
            "License": {"value": license},
        },
    })
}

//! Quirks: a User-Agent is required, fixed thumbnail widths, hidden categories, HTML in the metadata, results out
//! of order, and one limit on the categories of a whole reply. A file tagged `old work` shows something in the public
//! domain, and is reported as such whatever its own licence.

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::{Exchange, Post, terms};
use crate::Request;

const WIDTHS: [usize; 11] = [20, 40, 60, 120, 250, 330, 500, 960, 1280, 1920, 3840];
const MAX_DEPTH: usize = 10_000;
const MAX_THUMBNAILS: usize = 50;
const OLD_WORK: &str = "old work";

pub fn has_contact(request: &Request) -> bool {
    request.user_agent.contains('@') || request.user_agent.contains("://")
}

pub fn refusal(request: &Request) -> Option<(StatusCode, &'static str)> {
    if request.user_agent.is_empty() {
        return Some((StatusCode::FORBIDDEN, "<html>Please set a user-agent and respect our robot policy</html>"));
    }
    let width = request.path.rsplit('/').next()?.split_once("px-")?.0.parse().ok()?;
    (!WIDTHS.contains(&width)).then_some((StatusCode::BAD_REQUEST, "<html>Use a standard thumbnail size</html>"))
}

fn capitalized(tag: &str) -> String {
    let mut letters = tag.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// The category of the file's own licence.
fn license_category(post: &Post) -> String {
    match (&post.license, post.license_family().as_str()) {
        (_, "cc0") => "CC-Zero".into(),
        (_, "pdm") => "CC-PD-Mark".into(),
        (Some(license), _) => format!("CC-{license}").to_uppercase(),
        (None, _) => "GFDL".into(),
    }
}

fn holds(exchange: &Exchange, post: &Post, term: &str) -> bool {
    match term.split_once(':').filter(|_| !term.starts_with('"')) {
        Some(("incategory", name)) => post.has(&name.trim_matches('"').to_lowercase()),
        Some(("haslicense", groups)) => {
            let own = match post.license_family().as_str() {
                "by" => "attribution",
                "by-sa" => "attribution-same-license",
                "cc0" | "pdm" => "unrestricted",
                _ => "other",
            };
            !exchange.filters
                || groups.split('|').any(|group| group == own || (group == "unrestricted" && post.has(OLD_WORK)))
        }
        Some(("filetype", kind)) => kind == "bitmap",
        _ => post.mentions(term.trim_matches('"')),
    }
}

pub fn search(exchange: &Exchange) -> Value {
    let request = exchange.request;
    let fail = |code: &str, info: &str| json!({"error": {"code": code, "info": info}, "servedby": "stand-in"});
    if ["action", "generator", "formatversion"].map(|name| request.param(name)) != ["query", "search", "2"] {
        return fail("badvalue", "Unrecognized value for a parameter.");
    }
    let size = request.numeric("gsrlimit", 10).min(500);
    let offset = request.numeric("gsroffset", 0);
    if offset + size > MAX_DEPTH {
        return fail("cirrussearch-offset-too-large", "Could not retrieve results.");
    }
    let terms = terms(request.param("gsrsearch"));
    let mut posts = exchange.posts.matching(|_, _| true);
    posts.retain(|post| terms.iter().all(|term| holds(exchange, post, term)));

    let mut room = if request.param("cllimit") == "max" { 500 } else { request.numeric("cllimit", 10) };
    let mut first_cut = None;
    let mut files = Vec::new();
    // In the order of their ids, which is also the order in which the categories are filled in.
    for (rank, post) in posts.iter().skip(offset).take(size).enumerate().rev() {
        let title = format!("File:{}.jpg", post.title());
        let mut file = json!({"pageid": post.id, "ns": 6, "title": title, "index": offset + rank + 1});
        let categories = categories(exchange, post);
        if categories.len() > room {
            first_cut.get_or_insert(post.id);
        }
        if first_cut.is_none() {
            room -= categories.len();
            file["categories"] = categories.into();
        }
        if rank < MAX_THUMBNAILS {
            file["imageinfo"] = json!([image_info(exchange, post)]);
        }
        files.push(file);
    }

    let mut reply = json!({});
    if let Some(id) = first_cut {
        reply["continue"] = json!({"clcontinue": format!("{id}|A"), "continue": "||imageinfo"});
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

fn categories(exchange: &Exchange, post: &Post) -> Vec<Value> {
    let visible = post.tags.iter().map(|tag| (capitalized(tag), false));
    let hidden = ["Self-published work".into(), license_category(post)].map(|name| (name, true));
    let category = |(name, is_hidden): (String, bool)| {
        let mut category = json!({"ns": 14, "title": format!("Category:{name}")});
        if exchange.request.param("clprop") == "hidden" {
            category["hidden"] = is_hidden.into();
        }
        category
    };
    let shown =
        visible.chain(hidden).filter(|(_, is_hidden)| !is_hidden || exchange.request.param("clshow") != "!hidden");
    shown.map(category).collect()
}

fn image_info(exchange: &Exchange, post: &Post) -> Value {
    let wanted = exchange.request.numeric("iiurlwidth", 0);
    let width = WIDTHS.into_iter().find(|&width| width >= wanted).unwrap_or(wanted);
    let license = match (&post.license, post.license_family().as_str()) {
        _ if post.has(OLD_WORK) => "pd".into(),
        (_, "cc0") => "cc0".into(),
        (_, "pdm") => "pd".into(),
        (Some(license), _) => format!("cc-{license}"),
        (None, _) => "gfdl".into(),
    };
    let artist =
        format!("<a href=\"//commons.example.org/wiki/User\">{}</a>", html_escape::encode_text(post.creator()));
    // The metadata leaves out the categories of Creative Commons licences that have a version.
    let license_category = Some(license_category(post)).filter(|name| !name.starts_with("CC-BY"));
    let categories: Vec<_> = post
        .tags
        .iter()
        .map(|tag| capitalized(tag))
        .chain(["Self-published work".into()])
        .chain(license_category)
        .collect();
    let fields = [
        ("Categories", Some(categories.join("|"))),
        ("Artist", Some(artist)),
        (
            "Attribution",
            post.has(OLD_WORK).then(|| format!("Photo: <b>{}</b>", html_escape::encode_text(post.creator()))),
        ),
        ("License", Some(license)),
        ("DeletionReason", post.withdrawn.then(|| "Copyright violation".into())),
    ];
    let filter = exchange.request.param("iiextmetadatafilter");
    let wanted_fields =
        fields.into_iter().filter(|(name, _)| filter.is_empty() || filter.split('|').any(|it| it == *name));
    let metadata: Value = wanted_fields.filter_map(|(name, value)| Some((name, json!({"value": value?})))).collect();
    json!({
        "size": 2_000_000, "width": 3000, "height": 2000, "mime": "image/jpeg",
        "thumburl": exchange.picture_url(post, &format!("{width}px-Picture.jpg?utm_content=thumbnail")),
        "thumbwidth": wanted, "thumbheight": wanted * 2 / 3,
        "url": exchange.picture_url(post, "Picture.jpg?utm_content=original"),
        "descriptionurl": format!("https://commons.example.org/wiki/File:{}.jpg", post.id),
        "extmetadata": metadata,
    })
}

//! Quirks: errors with status 200, glued tags, machine tags, numbers as strings, and repeats beyond 4,000 results.

use serde_json::{Value, json};

use super::{Exchange, Post};

const MAX_DEPTH: usize = 4000;
const MAX_TAGS: usize = 20;

pub fn clean(tag: &str) -> String {
    tag.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}

fn license_id(post: &Post) -> &'static str {
    match post.license_family().as_str() {
        "no-restrictions" => "7",
        "us-gov" => "8",
        "cc0" => "9",
        "pdm" => "10",
        "by" => "11",
        "by-sa" => "12",
        "by-nd" => "13",
        "by-nc" => "14",
        "by-nc-sa" => "15",
        "by-nc-nd" => "16",
        _ => "0",
    }
}

pub fn search(exchange: &Exchange) -> Value {
    let request = exchange.request;
    let fail = |code: u32, message: &str| json!({"stat": "fail", "code": code, "message": message});
    if request.param("api_key").is_empty() {
        return fail(100, "Invalid API Key (Key has invalid format)");
    }
    if request.param("method") != "flickr.photos.search" {
        return fail(112, "Method not found");
    }
    if (request.param("format"), request.param("nojsoncallback")) != ("json", "1") {
        return fail(111, "Format not found");
    }
    let wanted: Vec<_> = request.param("tags").split(',').map(clean).collect();
    let mut posts = exchange.posts.matching(|_, tag| wanted.iter().any(|wanted| wanted == tag));
    if request.param("tag_mode") == "all" {
        if wanted.len() > MAX_TAGS {
            return fail(1, "Too many tags in ALL query");
        }
        posts.retain(|post| wanted.iter().all(|tag| post.has(tag)));
    }
    posts.retain(|post| exchange.allows("license", license_id(post)) && (post.safe || !exchange.filters));

    let size = request.numeric("per_page", 100).clamp(1, 500);
    let page = request.numeric("page", 1).max(1);
    let start = (page.min(MAX_DEPTH.div_ceil(size)) - 1) * size;
    let photos: Vec<_> = posts.iter().skip(start).take(size).map(|post| photo(exchange, post)).collect();
    let pages = posts.len().div_ceil(size);
    let total = posts.len().to_string();
    json!({"photos": {"page": page, "pages": pages, "perpage": size, "total": total, "photo": photos}, "stat": "ok"})
}

fn photo(exchange: &Exchange, post: &Post) -> Value {
    let mut photo = json!({
        "id": post.id.to_string(), "owner": "1234@N01", "secret": "0a1b2c3d4e", "server": "65535", "farm": 66,
        "title": post.title(), "ispublic": 1, "isfriend": 0, "isfamily": 0,
    });
    for extra in exchange.request.param("extras").split(',') {
        let (size, width) = match extra {
            "url_n" => ("n", 320),
            "url_m" => ("m", 500),
            "url_z" => ("z", 640),
            "url_l" => ("l", 1024),
            "url_h" => ("h", 1600),
            _ => {
                let (name, value) = match extra {
                    "tags" => ("tags", format!("{} uploaded:by=standin", post.tags.join(" "))),
                    "license" => ("license", license_id(post).into()),
                    "owner_name" => ("ownername", post.creator().into()),
                    "safety_level" => ("safety_level", u8::from(!post.safe).to_string()),
                    "media" => ("media", "photo".into()),
                    _ => continue,
                };
                photo[name] = value.into();
                continue;
            }
        };
        photo[extra] = exchange.picture_url(post, &format!("{width}.jpg")).into();
        photo[format!("width_{size}")] = width.into();
        photo[format!("height_{size}")] = (width * 2 / 3).to_string().into();
    }
    photo
}

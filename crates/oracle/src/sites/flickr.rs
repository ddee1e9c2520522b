//! Flickr's `flickr.photos.search`, in its JSON form.

use serde_json::Value;
use tiara_core::{Cause, Failure, Item, License, OracleError, SourceSettings, Tag};

use super::photo_tags::{STARTING_TAGS, is_housekeeping};
use crate::site::{
    ApiResponse, DAY, Fields, Listing, PageRequest, Profile, Rendition, SignIn, Site, item_with_pictures,
    spuriously_empty,
};
use crate::text::fold;

/// Pages beyond this many results repeat earlier ones, whatever the total claims.
const MAX_DEPTH: u64 = 4000;
/// Long edges of 320, 500, 640 and 1,024 pixels.
const SIZES: [&str; 4] = ["n", "m", "z", "l"];
/// Long edges of 1,600 and 2,048 pixels, and the original. Not every owner offers them.
const LARGER_SIZES: [&str; 3] = ["h", "k", "o"];
/// By Flickr's id, from 1. Id 0 is "all rights reserved".
const LICENSES: [&str; 16] = [
    "by-nc-sa-2.0",
    "by-nc-2.0",
    "by-nc-nd-2.0",
    "by-2.0",
    "by-sa-2.0",
    "by-nd-2.0",
    "no-restrictions",
    "us-gov",
    "cc0",
    "pdm",
    "by-4.0",
    "by-sa-4.0",
    "by-nd-4.0",
    "by-nc-4.0",
    "by-nc-sa-4.0",
    "by-nc-nd-4.0",
];

pub struct Flickr;

impl Site for Flickr {
    fn profile(&self, _: &SourceSettings) -> Profile {
        Profile {
            title: "Flickr",
            endpoint: "https://api.flickr.com/services/rest/",
            sign_in: SignIn::Parameter { name: "api_key", get_one_at: "https://www.flickr.com/services/apps/create/" },
            // Flickr disables a key that passes 3,600, and other programs may be using it too.
            quota: "3400/1h",
            concurrency: 4,
            quota_advice: None,
            image_quota: "20/1s",
            image_concurrency: 8,
            image_domain: Some("staticflickr.com"),
            page_size: 500,
            max_page_size: 500,
            tags_at_once: 20,
            keep_for: DAY,
            licenses: LICENSES[..10].iter().filter_map(|code| Some(License::parse(code)?.family)).collect(),
            rates_safety: true,
            notices: &["This product uses the Flickr API but is not endorsed or certified by SmugMug, Inc."],
            results_per_view: Some(30),
            starting_tags: STARTING_TAGS,
            open_vocabulary: true,
        }
    }

    /// Flickr glues a tag's words together. A comma would start another tag, and a leading `-` would exclude one.
    fn tag(&self, words: &str) -> Option<Tag> {
        let words = fold(words);
        let plain = words.contains(char::is_alphanumeric) && !words.starts_with('-') && !words.contains([',', '"']);
        plain.then(|| Tag::with_text(&words.replace(' ', ""), &words))
    }

    fn query(&self, ask: &PageRequest) -> Vec<(&'static str, String)> {
        let licenses: Vec<_> =
            (1..).zip(LICENSES).filter(|(_, code)| ask.accepts(code)).map(|(id, _)| format!("{id}")).collect();
        let sizes = SIZES.iter().chain(LARGER_SIZES.iter().filter(|_| ask.min_size.is_some()));
        let sizes = sizes.map(|size| format!("url_{size}")).collect::<Vec<_>>().join(",");
        vec![
            ("method", "flickr.photos.search".into()),
            ("format", "json".into()),
            ("nojsoncallback", "1".into()),
            ("tags", ask.terms(str::to_owned, ",")),
            ("tag_mode", "all".into()),
            ("license", licenses.join(",")),
            ("safe_search", "1".into()),
            ("media", "photos".into()),
            // The newest photos of a tag are often one person's whole upload.
            ("sort", "interestingness-desc".into()),
            ("extras", format!("tags,license,owner_name,media,safety_level,{sizes}")),
            ("per_page", ask.page_size.to_string()),
            ("page", ask.position.unwrap_or(1).to_string()),
        ]
    }

    fn read(&self, ask: &PageRequest, reply: &ApiResponse) -> Result<Listing, OracleError> {
        let body = reply.json(&ask.source)?;
        if body["stat"] == "fail" {
            return failure(ask, &body);
        }
        let found = &body["photos"];
        let page = ask.position.unwrap_or(1);
        let pages = found.number("pages").ok_or_else(|| reply.unreadable())?;
        let entries: Vec<_> = found.list("photo").iter().map(|photo| item(photo, ask)).collect();
        if entries.is_empty() && found.number("total").is_some_and(|total| total > (page - 1) * ask.page_size) {
            return Err(spuriously_empty());
        }
        Ok(Listing { entries, next: (page < pages && page * ask.page_size < MAX_DEPTH).then_some(page + 1) })
    }
}

/// Flickr's errors come with status 200.
fn failure(ask: &PageRequest, body: &Value) -> Result<Listing, OracleError> {
    let message = body.text("message").unwrap_or_default();
    match body.number("code") {
        Some(20) => Ok(Listing::default()),
        Some(100) => Err(OracleError::Credential(format!(
            "Flickr refused the key in {}: {message}",
            ask.source.variable("api_key")
        ))),
        Some(0 | 10 | 105 | 201) => Err(OracleError::Transient(Failure::new(Cause::ServerError, message))),
        _ => Err(OracleError::Failed(Failure::new(Cause::Refused, message))),
    }
}

fn item(photo: &Value, ask: &PageRequest) -> Result<Item, Cause> {
    if photo.number("safety_level").is_some_and(|level| level > 0) {
        return Err(Cause::Unsafe);
    }
    if photo["media"] == "video" {
        return Err(Cause::UnsupportedFormat);
    }
    let id = photo.id("id")?;
    let rendition = |size| {
        let url = photo.text(&format!("url_{size}"))?;
        Some(Rendition::new(url, photo.size(&format!("width_{size}"), &format!("height_{size}"))))
    };
    let usual: Vec<_> = SIZES.into_iter().filter_map(rendition).collect();
    let larger: Vec<_> = LARGER_SIZES.into_iter().filter_map(rendition).collect();
    let tags = photo.text("tags").unwrap_or_default();
    let license = photo.number("license").and_then(|id| LICENSES.get(usize::try_from(id).ok()?.checked_sub(1)?));
    Ok(Item {
        tags: tags.split(' ').filter(|tag| !is_housekeeping(tag)).filter_map(|tag| Flickr.tag(tag)).collect(),
        page_url: photo.text("owner").map(|owner| format!("https://www.flickr.com/photos/{owner}/{id}")),
        title: photo.text("title"),
        creator: photo.text("ownername").or(photo.text("owner")),
        license: license.map(ToString::to_string),
        id,
        ..item_with_pictures(&usual, &larger, ask.min_size)?
    })
}

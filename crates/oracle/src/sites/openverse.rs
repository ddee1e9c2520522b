//! Openverse, an index of openly licensed pictures on other sites.

mod escapes;
mod origin;

use html_escape::decode_html_entities;
use reqwest::header::HeaderMap;
use serde_json::Value;
use tiara_core::LicenseFamily::{By, ByNc, ByNcNd, ByNcSa, ByNd, BySa, Cc0, Pdm};
use tiara_core::{Cause, Item, OracleError, Orientation, Source, SourceSettings, Tag};

use self::escapes::unmangled;
use super::photo_tags::{STARTING_TAGS, is_housekeeping};
use crate::site::{
    ApiResponse, DAY, Fields, Listing, PageRequest, Profile, Rendition, SignIn, Site, item_with_pictures,
};
use crate::text::{fold, without_markup};

/// No query may reach further than this.
const MAX_DEPTH: u64 = 240;
const SMALL_QUOTA: &str = "Without a key, Openverse allows 20 calls a minute and 200 a day, and 150 thumbnails a minute. \
    A free key raises these to 100, 10,000 and 500: register at https://api.openverse.org/v1/#tag/auth and set \
    TIARA_SOURCES__OPENVERSE__API_KEY to CLIENT_ID:CLIENT_SECRET.";

pub struct Openverse;

impl Site for Openverse {
    fn profile(&self, settings: &SourceSettings) -> Profile {
        let anonymous = Profile {
            title: "Openverse",
            endpoint: "https://api.openverse.org/v1/images/",
            sign_in: SignIn::ClientCredentials { token_path: "../auth_tokens/token/" },
            quota: "20/1m,200/1d",
            concurrency: 2,
            quota_advice: Some(SMALL_QUOTA),
            image_quota: "150/1m,1000/1d",
            image_concurrency: 8,
            image_domain: None,
            page_size: 20,
            max_page_size: 20,
            tags_at_once: 8,
            keep_for: 7 * DAY,
            licenses: vec![Cc0, Pdm, By, BySa, ByNd, ByNc, ByNcSa, ByNcNd],
            rates_safety: true,
            notices: &[
                "Made with the Openverse API, but not endorsed or certified by Openverse.",
                "Openverse does not verify licences: check a picture's own page before you reuse it.",
            ],
            results_per_view: None,
            starting_tags: STARTING_TAGS,
            open_vocabulary: true,
        };
        if settings.api_key.is_none() {
            return anonymous;
        }
        // Five pages of 48 reach all 240 results, and four of 50 do not.
        let page_size = 48;
        let max_page_size = 50;
        Profile {
            quota: "100/1m,10000/1d",
            quota_advice: None,
            image_quota: "500/1m",
            page_size,
            max_page_size,
            ..anonymous
        }
    }

    fn tag(&self, words: &str) -> Option<Tag> {
        let words = fold(words);
        (words.contains(char::is_alphanumeric) && !words.contains(['"', '\\'])).then(|| Tag::new(&words))
    }

    fn query(&self, ask: &PageRequest) -> Vec<(&'static str, String)> {
        let licenses: Vec<_> = ask.licenses.iter().map(ToString::to_string).collect();
        let words = match ask.tags.as_slice() {
            [tag] => ("tags", search_terms(tag.query())),
            // `q` needs every one of its terms, in the tags, the title or the description.
            _ => ("q", ask.terms(term, " ")),
        };
        // Sensitive results are left out unless `mature` is sent, with any value.
        let mut query = vec![
            words,
            ("license", licenses.join(",")),
            ("page_size", ask.page_size.to_string()),
            ("page", ask.position.unwrap_or(1).to_string()),
        ];
        // A page holds so few items that none should be spent on the wrong shape.
        let aspect_ratio = |orientation| match orientation {
            Orientation::Landscape => "wide",
            Orientation::Portrait => "tall",
            Orientation::Square => "square",
        };
        query.extend(ask.orientation.map(|wanted| ("aspect_ratio", aspect_ratio(wanted).to_owned())));
        query
    }

    fn read(&self, ask: &PageRequest, reply: &ApiResponse) -> Result<Listing, OracleError> {
        // Both limits are reported as failures to authenticate.
        if !reply.status.is_success() && reply.text().contains("pagination depth may not exceed") {
            return Ok(Listing::default());
        }
        if !reply.status.is_success() && reply.text().contains("page_size may not exceed") {
            let variable = ask.source.variable("page_size");
            return Err(OracleError::Invalid(format!(
                "Openverse refused pages of {}: set {variable} to 20",
                ask.page_size
            )));
        }
        let body = reply.json(&ask.source)?;
        let page = ask.position.unwrap_or(1);
        let results = body["results"].as_array().ok_or_else(|| reply.unreadable())?;
        let more = page < body.number("page_count").unwrap_or(0) && (page + 1) * ask.page_size <= MAX_DEPTH;
        Ok(Listing {
            entries: results.iter().map(|result| item(result, ask)).collect(),
            next: more.then_some(page + 1),
        })
    }

    /// An unverified key is given the large pages, and is counted as anonymous.
    fn key_problem(&self, source: &Source, headers: &HeaderMap) -> Option<String> {
        // A reply from the edge's cache has the counters of whoever asked first.
        let is_cached = headers.get("cf-cache-status").is_some_and(|status| status == "HIT");
        let is_anonymous = headers.keys().any(|name| name.as_str().starts_with("x-ratelimit-limit-anon_"));
        (is_anonymous && !is_cached).then(|| {
            format!(
                "Openverse gives this key only the anonymous rates: verify it by the link in the e-mail that Openverse \
                 sent when it was registered, or unset {}",
                source.variable("api_key")
            )
        })
    }
}

/// Quotes keep a phrase together, and turn operators off.
fn term(tag: &str) -> String {
    if tag.contains([' ', '+', '-', '|', '*', '(', ')', '~']) { format!("\"{tag}\"") } else { tag.into() }
}

/// `tags` matches any of its terms. Most of Openverse comes from Flickr, where a phrase is glued into one word, so
/// that is asked for too.
fn search_terms(tag: &str) -> String {
    const MAX_CHARS: usize = 200;
    let glued = tag.replace(' ', "");
    let both = format!("{} {glued}", term(tag));
    if glued != tag && term(&glued) == glued && both.len() <= MAX_CHARS { both } else { term(tag) }
}

fn item(result: &Value, ask: &PageRequest) -> Result<Item, Cause> {
    if result["mature"] == true || !result.list("unstable__sensitivity").is_empty() {
        return Err(Cause::Unsafe);
    }
    // The thumbnail proxy passes SVG through unchanged.
    if result["filetype"] == "svg" || result.text("url").is_some_and(|url| url.ends_with(".svg")) {
        return Err(Cause::UnsupportedFormat);
    }
    // Tags with an accuracy were guessed by a machine.
    let names = result.list("tags").iter().filter(|tag| tag["accuracy"].is_null()).filter_map(|tag| tag.text("name"));
    let tags = names.filter_map(|name| Openverse.tag(&unmangled(&decode_html_entities(&name))));
    let version = result.text("license_version").unwrap_or_default();
    Ok(Item {
        id: result.id("id")?,
        tags: tags.filter(|tag| !is_housekeeping(tag.query())).collect(),
        page_url: result.text("foreign_landing_url"),
        title: result.text("title").map(|title| without_markup(&title)),
        creator: result.text("creator"),
        license: result.text("license").map(|family| format!("{family} {version}")),
        ..pictures(result, ask)?
    })
}

/// The thumbnail comes from Openverse's own proxy, and the original from the site that it was found on.
fn pictures(result: &Value, ask: &PageRequest) -> Result<Item, Cause> {
    const THUMBNAIL_WIDTH: u32 = 600;
    let size = result.size("width", "height");
    let thumbnail = result.text("thumbnail").map(|url| Rendition::shrunk(url, size, |width, _| width, THUMBNAIL_WIDTH));
    let usual: Vec<_> = match (thumbnail, result.text("url")) {
        (Some(thumbnail), Some(url)) => vec![thumbnail.taken_as_usable(), Rendition::new(url, size)],
        (thumbnail, original) => thumbnail.into_iter().chain(original.map(|url| Rendition::new(url, size))).collect(),
    };
    let item = item_with_pictures(&usual, &[], ask.min_size)?;
    let small = |url: &String| origin::small_size(url, size).filter(|_| ask.min_size.is_none());
    let original = item.large_url.as_ref().filter(|original| **original != item.url);
    Ok(Item { fallback_url: original.map(|url| small(url).unwrap_or_else(|| url.clone())), ..item })
}

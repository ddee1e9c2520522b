//! Safebooru (safebooru.org), in its XML form: only that has the total by which a spurious empty page is known.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use tiara_core::{Cause, Failure, Item, OracleError, SourceSettings, Tag};

use super::booru;
use crate::site::{
    ApiResponse, DAY, Fields, Listing, PageRequest, Profile, Rendition, Site, item_with_pictures, spuriously_empty,
};

pub struct Safebooru;

#[derive(Deserialize)]
struct Posts {
    #[serde(rename = "@count")]
    total: Option<u64>,
    /// Why the search failed.
    #[serde(rename = "@reason")]
    reason: Option<String>,
    #[serde(default)]
    post: Vec<BTreeMap<String, String>>,
}

impl Site for Safebooru {
    fn profile(&self, _: &SourceSettings) -> Profile {
        Profile {
            title: "Safebooru",
            endpoint: "https://safebooru.org/index.php",
            // It publishes no limits.
            quota: "2/1s,60/1m",
            concurrency: 2,
            image_quota: "10/1s",
            image_concurrency: 4,
            page_size: 200,
            max_page_size: 1000,
            tags_at_once: 8,
            keep_for: 7 * DAY,
            rates_safety: true,
            starting_tags: booru::STARTING_TAGS,
            open_vocabulary: true,
            ..Profile::default()
        }
    }

    fn tag(&self, words: &str) -> Option<Tag> {
        // It publishes no whole list of its operators, so any word before a colon may be one.
        booru::tag(words, |name, value| {
            name.len() > 1 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !value.starts_with('_')
        })
    }

    fn query(&self, ask: &PageRequest) -> Vec<(&'static str, String)> {
        vec![
            ("page", "dapi".into()),
            ("s", "post".into()),
            ("q", "index".into()),
            // Its older posts are rated "safe" and its newer ones "general", so the other ratings are named instead.
            ("tags", ask.terms(str::to_owned, " ") + " -rating:questionable -rating:explicit"),
            ("limit", ask.page_size.to_string()),
            ("pid", ask.position.unwrap_or(0).to_string()),
        ]
    }

    fn read(&self, ask: &PageRequest, reply: &ApiResponse) -> Result<Listing, OracleError> {
        reply.check(&ask.source)?;
        let text = reply.text();
        let page = ask.position.unwrap_or(0);
        if text.trim_start().starts_with("Too deep") {
            return Ok(Listing::default());
        }
        let posts: Posts = quick_xml::de::from_str(&text).map_err(|_| reply.unreadable())?;
        if let Some(reason) = posts.reason {
            return Err(OracleError::Transient(Failure::new(Cause::ServerError, reason)));
        }
        let total = posts.total.ok_or_else(|| reply.unreadable())?;
        // A later page is only asked for when the one before promised it.
        if posts.post.is_empty() && (total > 0 || page > 0) {
            return Err(spuriously_empty());
        }
        let entries = posts.post.into_iter().map(|attributes| item(&Value::from_iter(attributes), ask)).collect();
        Ok(Listing { entries, next: ((page + 1) * ask.page_size < total).then_some(page + 1) })
    }
}

pub fn is_safe(rating: &str) -> bool {
    ["s", "safe", "g", "general"].iter().any(|safe| rating.eq_ignore_ascii_case(safe))
}

pub fn page_url(id: &str) -> String {
    format!("https://safebooru.org/index.php?page=post&s=view&id={id}")
}

fn item(post: &Value, ask: &PageRequest) -> Result<Item, Cause> {
    let id = post.id("@id")?;
    if !post["@rating"].as_str().is_some_and(is_safe) {
        return Err(Cause::Unsafe);
    }
    let renditions = [
        ("@preview_url", post.size("@preview_width", "@preview_height")),
        ("@sample_url", post.size("@sample_width", "@sample_height")),
        ("@file_url", post.size("@width", "@height")),
    ];
    let renditions: Vec<_> =
        renditions.into_iter().filter_map(|(name, size)| Some(Rendition::new(post.text(name)?, size))).collect();
    if post.text("@file_url").is_some_and(|url| url.ends_with(".mp4") || url.ends_with(".webm")) {
        return Err(Cause::UnsupportedFormat);
    }
    Ok(Item {
        tags: booru::tags(&post.text("@tags").unwrap_or_default(), &Safebooru),
        page_url: Some(page_url(&id)),
        id,
        ..item_with_pictures(&renditions, &[], ask.min_size)?
    })
}

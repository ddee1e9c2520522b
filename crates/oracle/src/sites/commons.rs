//! Wikimedia Commons. Its categories are the tags, and plain words are searched for in the files' text.

mod license;
pub mod thumbnails;

use serde_json::Value;
use tiara_core::{Cause, Failure, Item, OracleError, SourceSettings, Tag};

use super::photo_tags::STARTING_TAGS;
use crate::site::{ApiResponse, DAY, Fields, Listing, PageRequest, Profile, Site};
use crate::text::{fold, spaced, without_markup};

const CATEGORY: &str = "Category:";
/// A search's offset and limit may add up to no more than this.
const MAX_DEPTH: u64 = 10_000;
const NO_CONTACT: &str = "Wikimedia allows 10 calls and 12 pictures a minute to a client that does not say who runs it, \
    and 200 and 60 to one that does: set TIARA_SOURCES__COMMONS__CONTACT to your e-mail address or URL.";

pub struct Commons;

impl Site for Commons {
    fn profile(&self, settings: &SourceSettings) -> Profile {
        let identified = settings.contact.is_some();
        Profile {
            title: "Wikimedia Commons",
            endpoint: "https://commons.wikimedia.org/w/api.php",
            quota: if identified { "4/1s,200/1m" } else { "4/1s,10/1m" },
            concurrency: 1,
            quota_advice: (!identified).then_some(NO_CONTACT),
            // What Wikimedia's edge allows for pictures that it has not cached.
            image_quota: if identified { "10/10s" } else { "2/10s" },
            image_concurrency: 2,
            image_domain: Some("wikimedia.org"),
            // One request yields no more thumbnails than this.
            page_size: 50,
            max_page_size: 50,
            tags_at_once: 8,
            keep_for: 7 * DAY,
            licenses: license::OFFERED.into(),
            starting_tags: STARTING_TAGS,
            open_vocabulary: true,
            ..Profile::default()
        }
    }

    fn tag(&self, words: &str) -> Option<Tag> {
        match words.split_at_checked(CATEGORY.len()).filter(|(prefix, _)| prefix.eq_ignore_ascii_case(CATEGORY)) {
            // `incategory` ignores letter case, so two spellings are one tag.
            Some((_, name)) => Some(spaced(name))
                .filter(|name| !name.is_empty() && !name.contains(['|', '\\']))
                .map(|name| Tag::with_text(&format!("{CATEGORY}{}", name.to_lowercase()), &name)),
            None => Some(fold(words))
                .filter(|words| words.contains(char::is_alphanumeric) && !words.contains(['"', '\\', '*', '?']))
                .map(|words| Tag::new(&words)),
        }
    }

    fn query(&self, ask: &PageRequest) -> Vec<(&'static str, String)> {
        let term = |tag: &str| match tag.strip_prefix(CATEGORY) {
            Some(name) => format!("incategory:\"{}\"", name.replace('"', "\\\"")),
            None => format!("\"{tag}\""),
        };
        vec![
            ("action", "query".into()),
            ("format", "json".into()),
            ("formatversion", "2".into()),
            ("maxlag", "5".into()),
            ("generator", "search".into()),
            ("gsrsearch", format!("{} filetype:bitmap{}", ask.terms(term, " "), license::keyword(&ask.licenses))),
            ("gsrnamespace", "6".into()),
            ("gsrlimit", ask.page_size.to_string()),
            ("gsroffset", ask.position.unwrap_or(0).to_string()),
            ("prop", "imageinfo|categories".into()),
            ("iiprop", "url|size|mime|extmetadata".into()),
            ("iiextmetadatafilter", "License|LicenseShortName|Attribution|Artist|Categories|DeletionReason".into()),
            ("iiurlwidth", thumbnails::SMALL.to_string()),
            // The categories that name licences are hidden ones.
            ("clprop", "hidden".into()),
            ("cllimit", "max".into()),
        ]
    }

    fn read(&self, ask: &PageRequest, reply: &ApiResponse) -> Result<Listing, OracleError> {
        let body = reply.json(&ask.source)?;
        if let Some(code) = body["error"].text("code") {
            let failure =
                |cause| Failure::new(cause, format!("{code}: {}", body["error"].text("info").unwrap_or_default()));
            return match code.as_str() {
                "cirrussearch-offset-too-large" => Ok(Listing::default()),
                "maxlag" | "ratelimited" => Err(OracleError::Throttled { retry_after: reply.retry_after }),
                "cirrussearch-too-busy-error" | "cirrussearch-backend-error" | "readonly" => {
                    Err(OracleError::Transient(failure(Cause::ServerError)))
                }
                code if code.starts_with("internal_api_error") => {
                    Err(OracleError::Transient(failure(Cause::ServerError)))
                }
                _ => Err(OracleError::Failed(failure(Cause::Refused))),
            };
        }
        let mut files: Vec<_> = match &body["query"]["pages"] {
            Value::Array(files) => files.iter().collect(),
            Value::Object(by_id) => by_id.values().collect(),
            _ if body["batchcomplete"].is_null() => return Err(reply.unreadable()),
            _ => Vec::new(),
        };
        files.sort_by_key(|file| file.number("index"));
        // When the categories overflow, the reply offers the rest of them and no offset. That would cost a call for
        // the same files, so we go on to the next ones.
        let overflowed = body["batchcomplete"].is_null() && files.len() as u64 == ask.page_size;
        let next =
            body["continue"].number("gsroffset").or(overflowed.then(|| ask.position.unwrap_or(0) + ask.page_size));
        let next = next.filter(|offset| offset.saturating_add(ask.page_size) <= MAX_DEPTH);
        // Categories come in the order of the files' ids, up to the place that `clcontinue` names.
        let first_cut = body["continue"].text("clcontinue").and_then(|place| place.split('|').next()?.parse().ok());
        let is_whole = |file: &Value| first_cut.is_none_or(|cut: u64| file.number("pageid") < Some(cut));
        Ok(Listing { entries: files.into_iter().map(|file| item(file, is_whole(file), ask)).collect(), next })
    }
}

/// `is_whole` says whether the reply had room for all the file's categories.
fn item(file: &Value, is_whole: bool, ask: &PageRequest) -> Result<Item, Cause> {
    let info = &file["imageinfo"][0];
    let about = |field: &str| info["extmetadata"][field].text("value");
    if info.text("mime").is_some_and(|mime| !mime.starts_with("image/")) {
        return Err(Cause::UnsupportedFormat);
    }
    if about("DeletionReason").is_some() {
        return Err(Cause::License);
    }
    let pictures = thumbnails::pictures(info, ask.min_size)?;
    let titles = |hidden: bool| -> Vec<_> {
        // The first form of the API writes a flag that is set as an empty string.
        let is_hidden = |category: &Value| category["hidden"] == true || category["hidden"] == "";
        let listed = file.list("categories").iter().filter(|category| is_hidden(category) == hidden);
        listed.filter_map(|category| category.text("title")).collect()
    };
    // The metadata's list is never cut short, but it mixes in the hidden categories and lacks most licences.
    let metadata = about("Categories").unwrap_or_default();
    let from_metadata: Vec<_> = metadata.split('|').map(|name| format!("{CATEGORY}{name}")).collect();
    let visible = titles(false);
    let hidden = titles(true);
    let all = visible.iter().chain(&hidden).chain(&from_metadata).filter_map(|title| title.strip_prefix(CATEGORY));
    let reported = about("License").or(about("LicenseShortName")).unwrap_or_default();
    let license = license::strictest(&reported, all, is_whole, &ask.licenses).ok_or(Cause::License)?;
    let categories = if is_whole && !file["categories"].is_null() { visible } else { from_metadata };
    let name = file.text("title").unwrap_or_default();
    let name = name.strip_prefix("File:").and_then(|name| name.rsplit_once('.'));
    Ok(Item {
        id: file.id("pageid")?,
        tags: categories
            .iter()
            .filter_map(|title| Commons.tag(title))
            .filter(|tag| !is_housekeeping(tag.text()))
            .collect(),
        page_url: info.text("descriptionurl"),
        title: name.map(|(stem, _)| stem.into()),
        creator: ["Attribution", "Artist"]
            .into_iter()
            .filter_map(about)
            .map(|html| without_markup(&html))
            .find(|name| !name.is_empty()),
        license: Some(license.to_string()),
        ..pictures
    })
}

fn is_housekeeping(category: &str) -> bool {
    const STARTS: &str = "cc-|pd-|pd |gfdl|self-published|license |files |media |pages |images |photographs by |\
        photographs taken |photos by |taken with |flickr |uploaded |uploads |artworks with|author died|template |\
        uncategorized|all media|items with|works copyrighted";
    let category = category.to_lowercase();
    STARTS.split('|').any(|start| category.starts_with(start))
        || ["uploaded by", "wiki loves", "missing sdc", "wikidata"].iter().any(|part| category.contains(part))
}

//! Wikimedia Commons. Its categories are the tags, and plain words are searched for in the files' text.

use serde_json::Value;
use tiara_core::LicenseFamily::{By, BySa, Cc0, NoRestrictions, Pdm};
use tiara_core::{Cause, Failure, Item, OracleError, SourceSettings, Tag};

use super::photo_tags::STARTING_TAGS;
use crate::site::{Ask, DAY, Fields, Listing, Profile, Reply, Site};
use crate::text::{fold, spaced, without_markup};

const CATEGORY: &str = "Category:";
/// A search's offset and limit may add up to no more than this.
const MAX_DEPTH: u64 = 10_000;
/// Thumbnails are served at a few fixed widths only, of which these are two.
const THUMBNAIL_WIDTH: u32 = 500;
const LARGE_WIDTH: u32 = 1280;
const NO_CONTACT: &str = "Wikimedia allows 10 calls a minute to a client that does not say who runs it, and 200 to one \
    that does: set TIARA_SOURCES__COMMONS__CONTACT to your e-mail address or URL.";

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
            // Keeps thumbnails under the 25 Mbit/s that the robot policy allows.
            image_quota: "30/1s",
            image_concurrency: 2,
            // One request yields no more thumbnails than this.
            page_size: 50,
            max_page_size: 50,
            keep_for: 7 * DAY,
            licenses: vec![Cc0, Pdm, By, BySa, NoRestrictions],
            starting_tags: STARTING_TAGS,
            open_vocabulary: true,
            ..Profile::default()
        }
    }

    fn tag(&self, words: &str) -> Option<Tag> {
        match words.split_at_checked(CATEGORY.len()).filter(|(prefix, _)| prefix.eq_ignore_ascii_case(CATEGORY)) {
            // A category's name is case-sensitive.
            Some((_, name)) => Some(spaced(name))
                .filter(|name| !name.is_empty() && !name.contains(['|', '\\']))
                .map(|name| Tag::with_text(&format!("{CATEGORY}{name}"), &name)),
            None => Some(fold(words))
                .filter(|words| words.contains(char::is_alphanumeric) && !words.contains(['"', '\\', '*', '?']))
                .map(|words| Tag::new(&words)),
        }
    }

    fn query(&self, ask: &Ask) -> Vec<(&'static str, String)> {
        let terms = match ask.tag.query().strip_prefix(CATEGORY) {
            Some(name) => format!("incategory:\"{}\"", name.replace('"', "\\\"")),
            None => format!("\"{}\"", ask.tag.query()),
        };
        vec![
            ("action", "query".into()),
            ("format", "json".into()),
            ("formatversion", "2".into()),
            ("maxlag", "5".into()),
            ("generator", "search".into()),
            ("gsrsearch", format!("{terms} filetype:bitmap")),
            ("gsrnamespace", "6".into()),
            ("gsrlimit", ask.page_size.to_string()),
            ("gsroffset", ask.position.unwrap_or(0).to_string()),
            ("prop", "imageinfo|categories".into()),
            ("iiprop", "url|size|mime|extmetadata".into()),
            ("iiextmetadatafilter", "License|LicenseShortName|Artist|Categories".into()),
            ("iiurlwidth", THUMBNAIL_WIDTH.to_string()),
            ("clshow", "!hidden".into()),
            ("cllimit", "max".into()),
        ]
    }

    fn read(&self, ask: &Ask, reply: &Reply) -> Result<Listing, OracleError> {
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
        Ok(Listing { entries: files.into_iter().map(item).collect(), next })
    }
}

fn item(file: &Value) -> Result<Item, Cause> {
    let info = &file["imageinfo"][0];
    let about = |field: &str| info["extmetadata"][field].text("value");
    let mime = info.text("mime");
    if mime.as_ref().is_some_and(|mime| !mime.starts_with("image/")) {
        return Err(Cause::UnsupportedFormat);
    }
    let url = info.text("thumburl").or(info.text("url")).ok_or(Cause::Unreadable)?;
    let size = info.size("width", "height");
    // An original can be a TIFF of hundreds of megabytes.
    let large_url = match size {
        Some((width, _)) if width > LARGE_WIDTH => {
            Some(url.replace(&format!("{THUMBNAIL_WIDTH}px-"), &format!("{LARGE_WIDTH}px-")))
        }
        _ => info.text("url").filter(|_| matches!(mime.as_deref(), Some("image/jpeg" | "image/png"))),
    };
    // The metadata's list is always whole, but has the hidden categories in it too.
    let mut categories: Vec<_> = file.list("categories").iter().filter_map(|category| category.text("title")).collect();
    if categories.is_empty() {
        categories.extend(about("Categories").unwrap_or_default().split('|').map(|name| format!("{CATEGORY}{name}")));
    }
    let name = file.text("title").unwrap_or_default();
    let name = name.strip_prefix("File:").and_then(|name| name.rsplit_once('.'));
    Ok(Item {
        id: file.id("pageid")?,
        tags: categories
            .iter()
            .filter_map(|title| Commons.tag(title))
            .filter(|tag| !is_housekeeping(tag.text()))
            .collect(),
        url,
        large_url,
        page_url: info.text("descriptionurl"),
        title: name.map(|(stem, _)| stem.into()),
        creator: about("Artist").map(|html| without_markup(&html)),
        license: about("License").or(about("LicenseShortName")),
        size,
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

//! From a site's listing to a page that can be trusted: every item checked by us, whatever the query asked for.

use std::collections::HashSet;
use std::sync::Arc;

use tiara_core::{Cause, Cursor, Item, License, OracleError, Page, digest};

use super::{Listing, PageRequest};
use crate::text::{MAX_TAG_CHARS, excerpt, fold, web_link};

const MAX_ITEMS: usize = 1000;
const MAX_TAGS_PER_ITEM: usize = 100;
const MAX_URL_BYTES: usize = 4096;

/// A cursor holds the site's position and a mark of the page before, by which a repeat of that page is known.
pub fn read_cursor(cursor: &Cursor) -> Result<(u64, &str), OracleError> {
    let parts = cursor.split_once(':').and_then(|(position, mark)| Some((position.parse().ok()?, mark)));
    parts.ok_or_else(|| OracleError::Invalid(format!("{:?} is not a place in this source's results", excerpt(cursor))))
}

pub fn checked_page(mut listing: Listing, ask: &PageRequest, previous_mark: Option<&str>) -> Page {
    listing.entries.truncate(MAX_ITEMS);
    page_of(listing, ask.position, previous_mark, |item| checked_item(item, ask))
}

/// The items that pass `check`, once each, with the cursor that follows `position`.
pub fn page_of(
    listing: Listing,
    position: Option<u64>,
    previous_mark: Option<&str>,
    check: impl Fn(Item) -> Result<Item, Cause>,
) -> Page {
    let mut ids: Vec<_> = listing.entries.iter().flatten().map(|item| item.id.as_bytes()).collect();
    ids.sort_unstable();
    let mark = digest(&ids)[..8].to_owned();
    if listing.entries.is_empty() || (!ids.is_empty() && previous_mark == Some(&mark)) {
        return Page::default();
    }
    let next = listing.next.filter(|&next| Some(next) != position);
    let mut page = Page { next: next.map(|position| format!("{position}:{mark}")), ..Page::default() };
    let mut seen = HashSet::new();
    for entry in listing.entries {
        match entry.and_then(&check) {
            Ok(item) if seen.insert(item.id.clone()) => page.items.push(Arc::new(item)),
            Ok(_) => {}
            Err(cause) => *page.skipped.entry(cause).or_default() += 1,
        }
    }
    page
}

fn checked_item(item: Item, ask: &PageRequest) -> Result<Item, Cause> {
    let site_has_licenses = !ask.licenses.is_empty();
    let license = item.license.as_deref().filter(|code| ask.accepts(code)).and_then(License::parse);
    if site_has_licenses && license.is_none() {
        return Err(Cause::License);
    }
    let item = tidied(item)?;
    let url = link(&item.url).ok_or(Cause::BlockedAddress)?;
    Ok(Item {
        large_url: item.large_url.as_deref().and_then(link).filter(|large| *large != url),
        fallback_url: item.fallback_url.as_deref().and_then(link).filter(|fallback| *fallback != url),
        url,
        license: license.map(|license| license.to_string()),
        ..item
    })
}

/// The item with its tags distinct and bounded, and its text fit to show.
pub fn tidied(mut item: Item) -> Result<Item, Cause> {
    let id = excerpt(&item.id);
    if id.is_empty() || item.url.len() > MAX_URL_BYTES {
        return Err(Cause::Unreadable);
    }
    let short = |text: Option<String>| text.as_deref().map(excerpt).filter(|text| !text.is_empty());
    let mut readings = HashSet::new();
    item.tags.retain(|tag| tag.query().chars().count() <= MAX_TAG_CHARS && readings.insert(fold(tag.text())));
    item.tags.truncate(MAX_TAGS_PER_ITEM);
    Ok(Item {
        id: id.into(),
        page_url: item.page_url.as_deref().and_then(link),
        title: short(item.title),
        creator: short(item.creator),
        license: short(item.license),
        ..item
    })
}

fn link(url: &str) -> Option<String> {
    web_link(url).filter(|url| url.len() <= MAX_URL_BYTES)
}

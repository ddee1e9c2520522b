use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::Cause;

/// An arm of the bandit. Its identity is the form that the source is queried with.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Tag {
    query: Arc<str>,
    text: Option<Arc<str>>,
}

/// Parts the query from the text in the stored form. Control characters never stay in a tag.
const SEPARATOR: char = '\u{1f}';
/// Joins the queries of tags that must all match.
const AND: &str = "\u{1e}";

impl Tag {
    /// A tag that reads as it is queried.
    pub fn new(query: &str) -> Self {
        Self { query: without_controls(query), text: None }
    }

    /// A tag that is queried in one form (`black_swan`, a taxon's number) and reads in another.
    pub fn with_text(query: &str, text: &str) -> Self {
        let query = without_controls(query);
        let text = without_controls(text);
        Self { text: (text != query).then_some(text), query }
    }

    /// Asks for the items that have every one of these tags, in whatever order they are given.
    pub fn all_of(tags: &[Tag]) -> Self {
        let mut tags: Vec<&Tag> = tags.iter().collect();
        tags.sort_by_key(|tag| tag.query());
        tags.dedup_by_key(|tag| tag.query());
        let joined =
            |part: fn(&Tag) -> &str, between| tags.iter().map(|tag| part(tag)).collect::<Vec<_>>().join(between);
        Self::restore(&joined(Tag::query, AND), Some(&joined(Tag::text, " + ")))
    }

    /// The tags that an item must have, as they are queried. A plain tag is its only part.
    pub fn parts(&self) -> impl Iterator<Item = &str> + Clone {
        self.query.split(AND)
    }

    /// Makes a tag again from its own `query` and `text`. A stranger's words go through `new`.
    pub fn restore(query: &str, text: Option<&str>) -> Self {
        Self { query: query.into(), text: text.filter(|text| *text != query).map(Into::into) }
    }

    pub fn query(&self) -> &str {
        &self.query
    }

    /// The words to embed and to show.
    pub fn text(&self) -> &str {
        self.text.as_deref().unwrap_or(&self.query)
    }

    /// The `tag_name`s by which a person may block it or look it up.
    pub fn names(&self) -> [String; 2] {
        [self.text(), self.query()].map(tag_name)
    }
}

/// The same for `Black Swan`, `black_swan` and Flickr's `blackswan`.
pub fn tag_name(words: &str) -> String {
    words.to_lowercase().replace([' ', '_'], "")
}

fn without_controls(text: &str) -> Arc<str> {
    if text.contains(char::is_control) { text.replace(char::is_control, " ").into() } else { text.into() }
}

impl From<String> for Tag {
    fn from(stored: String) -> Self {
        match stored.split_once(SEPARATOR) {
            Some((query, text)) => Self::restore(query, Some(text)),
            None => Self::restore(&stored, None),
        }
    }
}

impl From<Tag> for String {
    fn from(tag: Tag) -> Self {
        match tag.text {
            Some(text) => format!("{}{SEPARATOR}{text}", tag.query),
            None => tag.query.to_string(),
        }
    }
}

/// The source's own id for an item.
pub type ItemId = Arc<str>;

/// One picture as a source lists it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub id: ItemId,
    /// Distinct, and all fit to be queried.
    pub tags: Vec<Tag>,
    /// The smallest picture that a model can use: an http(s) URL, or a file's path inside a collection.
    pub url: String,
    /// A larger size, fetched for the winners.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub large_url: Option<String>,
    /// The same picture from another host, for when `url` fails or its host's quota is spent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallback_url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page_url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub creator: Option<String>,
    /// A short code, such as `cc0` or `by-sa-4.0`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub license: Option<String>,
    /// Width and height of `large_url`, or else of `url`, where the source says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<(u32, u32)>,
}

impl Item {
    /// Whether its picture is downloaded, and is not a file of a collection.
    pub fn is_remote(&self) -> bool {
        remote_url(&self.url).is_some()
    }
}

/// `None` for anything but an http(s) URL.
pub fn remote_url(url: &str) -> Option<Url> {
    Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// A place in a tag's listing, which only its source can read.
pub type Cursor = String;

/// The answer to one call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Page {
    pub items: Vec<Arc<Item>>,
    /// `None` once the tag is exhausted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<Cursor>,
    /// Items that were listed and left out.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub skipped: BTreeMap<Cause, u32>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn several_tags_are_one_in_any_order_and_a_stranger_cannot_join_any() {
        let dog = Tag::new("dog");
        let board = Tag::with_text("surf_board", "surf board");
        let both = Tag::all_of(&[board.clone(), dog.clone(), dog.clone()]);
        assert_eq!(both, Tag::all_of(&[dog.clone(), board]));
        assert_eq!((both.parts().collect::<Vec<_>>(), both.text()), (vec!["dog", "surf_board"], "dog + surf board"));
        assert_eq!(Tag::from(String::from(both.clone())), both);
        assert_eq!(Tag::all_of(std::slice::from_ref(&dog)), dog);
        assert_eq!(Tag::new(both.query()).parts().count(), 1);
    }
}

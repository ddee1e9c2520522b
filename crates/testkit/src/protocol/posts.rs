//! A collection as a site would hold it: numbered posts, indexed by the site's form of their tags.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use axum::body::Bytes;
use tiara_core::{Item, License};
use tiara_oracle::Collection;

use crate::Protocol;

pub struct Post {
    pub id: usize,
    pub item: Item,
    /// In the site's form.
    pub tags: Vec<String>,
    /// `None` for all rights reserved.
    pub license: Option<License>,
    pub safe: bool,
    /// Deleted, hidden or up for deletion, on the sites that still list such posts.
    pub withdrawn: bool,
}

impl Post {
    pub fn title(&self) -> &str {
        self.item.title.as_deref().unwrap_or(&self.item.id)
    }

    pub fn creator(&self) -> &str {
        self.item.creator.as_deref().unwrap_or("Anonymous")
    }

    pub fn has(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own == tag)
    }

    pub fn mentions(&self, phrase: &str) -> bool {
        self.tags.iter().any(|tag| mentions(tag, phrase))
    }

    /// Such as `by-sa`, or empty.
    pub fn license_family(&self) -> String {
        self.license.as_ref().map(|license| license.family.to_string()).unwrap_or_default()
    }
}

pub struct Posts {
    pub protocol: Protocol,
    collection: Collection,
    posts: Vec<Post>,
    /// Tags are numbered by their place here.
    tags: Vec<(String, Vec<usize>)>,
}

impl Posts {
    pub fn new(protocol: Protocol, collection: Collection) -> Self {
        let post = |(id, item): (usize, Item)| Post {
            id,
            tags: item.tags.iter().map(|tag| protocol.stored_form(tag.text())).collect(),
            license: License::parse(item.license.as_deref().unwrap_or("by-4.0")),
            safe: item.tags.iter().all(|tag| tag.text() != "nsfw"),
            withdrawn: item.tags.iter().any(|tag| tag.text() == "withdrawn"),
            item,
        };
        let posts: Vec<_> = (1..).zip(collection.items()).map(post).collect();
        let mut tags = BTreeMap::<_, Vec<_>>::new();
        for post in &posts {
            post.tags.iter().for_each(|tag| tags.entry(tag.clone()).or_default().push(post.id));
        }
        Self { protocol, collection, posts, tags: tags.into_iter().collect() }
    }

    pub fn post(&self, id: usize) -> Option<&Post> {
        self.posts.get(id.checked_sub(1)?)
    }

    pub fn picture(&self, id: usize) -> Option<Bytes> {
        self.collection.read(&self.post(id)?.item.url).ok()
    }

    /// Every tag, with its number and how many posts have it.
    pub fn tags(&self) -> impl Iterator<Item = (usize, &str, usize)> {
        self.tags.iter().enumerate().map(|(number, (tag, ids))| (number, tag.as_str(), ids.len()))
    }

    pub fn tag_number(&self, tag: &str) -> Option<usize> {
        self.tags.binary_search_by(|(known, _)| known.as_str().cmp(tag)).ok()
    }

    /// The posts that have any tag that `matches` by number and name, newest first.
    pub fn matching(&self, matches: impl Fn(usize, &str) -> bool) -> Vec<&Post> {
        let tags = self.tags.iter().enumerate().filter(|(number, (tag, _))| matches(*number, tag));
        let mut ids: Vec<_> = tags.flat_map(|(_, (_, ids))| ids).collect();
        ids.sort_unstable_by_key(|&id| Reverse(id));
        ids.dedup();
        ids.into_iter().filter_map(|&id| self.post(id)).collect()
    }

    pub fn tagged(&self, wanted: &str) -> Vec<&Post> {
        self.matching(|_, tag| tag == wanted)
    }

    pub fn mentioning(&self, phrases: &[&str]) -> Vec<&Post> {
        self.matching(|_, tag| phrases.iter().any(|phrase| mentions(tag, phrase)))
    }
}

/// Text search finds a phrase anywhere in a tag.
fn mentions(tag: &str, phrase: &str) -> bool {
    tag.contains(phrase) && format!(" {tag} ").contains(&format!(" {phrase} "))
}

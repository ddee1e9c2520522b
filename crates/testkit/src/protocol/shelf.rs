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
}

impl Post {
    pub fn title(&self) -> &str {
        self.item.title.as_deref().unwrap_or(&self.item.id)
    }

    pub fn creator(&self) -> &str {
        self.item.creator.as_deref().unwrap_or("Anonymous")
    }

    /// Such as `by-sa`, or empty.
    pub fn license_family(&self) -> String {
        self.license.as_ref().map(|license| license.family.to_string()).unwrap_or_default()
    }
}

pub struct Shelf {
    pub protocol: Protocol,
    collection: Collection,
    posts: Vec<Post>,
    /// Tags are numbered by their place here.
    tags: Vec<(String, Vec<usize>)>,
}

impl Shelf {
    pub fn new(protocol: Protocol, collection: Collection) -> Self {
        let post = |(id, item): (usize, Item)| Post {
            id,
            tags: item.tags.iter().map(|tag| protocol.stored_form(tag.text())).collect(),
            license: License::parse(item.license.as_deref().unwrap_or("by-4.0")),
            safe: item.tags.iter().all(|tag| tag.text() != "nsfw"),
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

    /// Text search finds a phrase anywhere in a tag.
    pub fn mentioning(&self, phrases: &[&str]) -> Vec<&Post> {
        let mentions =
            |tag: &str, phrase: &str| tag.contains(phrase) && format!(" {tag} ").contains(&format!(" {phrase} "));
        self.matching(|_, tag| phrases.iter().any(|phrase| mentions(tag, phrase)))
    }
}

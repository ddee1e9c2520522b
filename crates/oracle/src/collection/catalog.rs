//! A collection's items and the index of their tags, in a fraction of the memory that `Item`s take.

mod builder;

use std::collections::{HashMap, HashSet};

use tiara_core::{Item, Tag};

pub use self::builder::CatalogBuilder;
use crate::text::tag_key;

/// Parts the fields of a record. No field holds a control character.
const SEPARATOR: &str = "\n";
/// Asks for the items that no starting tag lists. No real tag is spelled so, because those are in lower case.
const UNTAGGED: &str = "UNTAGGED";

struct Record {
    /// Id, location, page, title, creator and licence.
    fields: Box<str>,
    tags: Box<[u32]>,
}

/// A collection's items, and which of them each tag lists.
#[derive(Default)]
pub struct Catalog {
    records: Vec<Record>,
    tags: Vec<Tag>,
    listings: Vec<Vec<u32>>,
    tag_by_key: HashMap<String, u32>,
    /// The commonest tags, commonest first.
    starting: Vec<u32>,
    /// The items that have none of those.
    untagged: Vec<u32>,
    files: HashSet<u128>,
    content: [u8; 32],
    pub licensed_items: usize,
    /// The first line with neither a file nor a URL.
    pub pictureless_line: Option<u64>,
    /// Files that look like pictures, and are in a format that is not read.
    pub unsupported_files: u32,
    pub notices: Vec<String>,
}

fn hash(text: &str) -> u128 {
    u128::from_le_bytes(*blake3::hash(text.as_bytes()).as_bytes().first_chunk().expect("a hash has 32 bytes"))
}

impl Catalog {
    pub fn len(&self) -> usize {
        self.records.len()
    }

    pub fn id(&self, index: usize) -> &str {
        self.records[index].fields.split(SEPARATOR).next().unwrap_or_default()
    }

    pub fn item(&self, index: usize) -> Item {
        let record = &self.records[index];
        let mut fields = record.fields.split(SEPARATOR);
        let mut next = || fields.next().filter(|field| !field.is_empty()).map(str::to_owned);
        Item {
            id: next().unwrap_or_default().into(),
            url: next().unwrap_or_default(),
            page_url: next(),
            title: next(),
            creator: next(),
            license: next(),
            tags: record.tags.iter().map(|&tag| self.tags[tag as usize].clone()).collect(),
            ..Item::default()
        }
    }

    /// The items that have all of `tag`'s parts from position `start` on, each with its position.
    pub fn matches(&self, tag: &Tag, start: usize) -> impl Iterator<Item = (usize, usize)> {
        let known = |part| self.tag_by_key.get(&tag_key(part)).copied();
        let wanted = tag.parts().map(known).collect::<Option<Vec<u32>>>();
        let (listing, wanted) = match wanted {
            _ if tag.query() == UNTAGGED => (Some(&self.untagged), Vec::new()),
            Some(tags) => (tags.iter().map(|&tag| &self.listings[tag as usize]).min_by_key(|items| items.len()), tags),
            None => (None, Vec::new()),
        };
        let items = listing.map_or(&[][..], Vec::as_slice).iter().map(|&index| index as usize).enumerate().skip(start);
        items.filter(move |&(_, index)| wanted.iter().all(|tag| self.records[index].tags.contains(tag)))
    }

    /// Commonest first. Between them they list every item.
    pub fn starting_tags(&self) -> Vec<Tag> {
        let mut tags: Vec<_> = self.starting.iter().map(|&tag| self.tags[tag as usize].clone()).collect();
        if !self.untagged.is_empty() {
            let place = self.starting.partition_point(|&tag| self.listings[tag as usize].len() >= self.untagged.len());
            tags.insert(place, Tag::with_text(UNTAGGED, "untagged"));
        }
        tags
    }

    pub fn lists(&self, file: &str) -> bool {
        self.files.contains(&hash(file))
    }

    pub fn content_hash(&self) -> &[u8] {
        &self.content
    }
}

//! A collection's items and the index of their tags, in a fraction of the memory that `Item`s take.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use tiara_core::{Item, Tag};

use super::Problem;
use super::location::{PathRule, is_remote};
use super::row::Row;
use crate::text::{MAX_TAG_CHARS, excerpt, one_line, tag_key, web_link};

const MAX_ITEMS: usize = 10_000_000;
const MAX_TAGS_PER_ITEM: usize = 1000;
/// Parts the fields of a record. No field holds a control character.
const SEPARATOR: &str = "\n";

struct Record {
    /// Id, location, page, title, creator and licence.
    fields: Box<str>,
    tags: Box<[u32]>,
}

/// What a manifest says, and which items each tag lists.
#[derive(Default)]
pub struct Catalog {
    records: Vec<Record>,
    tags: Vec<Tag>,
    listings: Vec<Vec<u32>>,
    tag_by_key: HashMap<String, u32>,
    files: HashSet<u128>,
    content: [u8; 32],
    pub remote_items: usize,
    pub licensed_items: usize,
    /// The first line with neither a file nor a URL.
    pub pictureless_line: Option<u64>,
}

fn hash(text: &str) -> u128 {
    u128::from_le_bytes(*blake3::hash(text.as_bytes()).as_bytes().first_chunk().expect("a hash has 32 bytes"))
}

impl Catalog {
    pub fn len(&self) -> usize {
        self.records.len()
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

    pub fn listing(&self, tag: &str) -> &[u32] {
        self.tag_by_key.get(&tag_key(tag)).map_or(&[], |&tag| &self.listings[tag as usize])
    }

    pub fn commonest_tags(&self, count: usize) -> Vec<Tag> {
        let mut ranked: Vec<_> = self.listings.iter().map(|listing| Reverse(listing.len())).zip(&self.tags).collect();
        ranked.sort_unstable();
        ranked.into_iter().take(count).map(|(_, tag)| tag.clone()).collect()
    }

    pub fn lists(&self, file: &str) -> bool {
        self.files.contains(&hash(file))
    }

    pub fn content_hash(&self) -> &[u8] {
        &self.content
    }
}

pub struct CatalogBuilder {
    catalog: Catalog,
    path_rule: PathRule,
    /// Saves folding a spelling each time that it occurs. `None` for one that makes no tag.
    tag_by_spelling: HashMap<String, Option<u32>>,
    line_by_id: HashMap<u128, u64>,
    id_hashes: Vec<u64>,
    content: blake3::Hasher,
}

impl CatalogBuilder {
    pub(super) fn new(path_rule: PathRule) -> Self {
        Self {
            catalog: Catalog::default(),
            path_rule,
            tag_by_spelling: HashMap::new(),
            line_by_id: HashMap::new(),
            id_hashes: Vec::new(),
            content: blake3::Hasher::new(),
        }
    }

    pub fn has(&self, id: &str) -> bool {
        self.line_by_id.contains_key(&hash(id))
    }

    pub(super) fn add(&mut self, line: u64, row: &Row) -> Result<(), Problem> {
        let bad = |cause: String| Problem::Line(line, cause);
        if self.catalog.len() == MAX_ITEMS {
            return Err(bad(format!("a collection holds at most {MAX_ITEMS} items: split it")));
        }
        if row.tags.len() > MAX_TAGS_PER_ITEM {
            return Err(bad(format!("{} tags, and an item may have {MAX_TAGS_PER_ITEM}: keep fewer", row.tags.len())));
        }
        let written = if row.file.trim().is_empty() { &row.url } else { &row.file };
        let location = self.path_rule.locate(written.trim()).map_err(bad)?;
        // A data frame writes whole numbers as 7.0 once their column has had a gap.
        let id = row.id.strip_suffix(".0").filter(|whole| whole.parse::<u64>().is_ok()).unwrap_or(&row.id);
        let id = one_line(if id.trim().is_empty() { &location } else { id });
        if id.is_empty() {
            return Err(bad("the item has no id, file or url".into()));
        }
        let id_hash = hash(&id);
        match self.line_by_id.entry(id_hash) {
            Entry::Vacant(entry) => entry.insert(line),
            Entry::Occupied(first) => {
                let (id, first) = (excerpt(&id), first.get());
                return Err(bad(format!("the id \"{id}\" is already on line {first}: give each item its own")));
            }
        };

        let mut tags = Vec::with_capacity(row.tags.len());
        let index = self.catalog.len() as u32;
        for spelling in &row.tags {
            let Some(tag) = self.tag(spelling) else { continue };
            let listing = &mut self.catalog.listings[tag as usize];
            if listing.last() != Some(&index) {
                listing.push(index);
                tags.push(tag);
                self.content.update(self.catalog.tags[tag as usize].query().as_bytes()).update(b"\t");
            }
        }
        if location.is_empty() {
            self.catalog.pictureless_line.get_or_insert(line);
        } else if is_remote(&location) {
            self.catalog.remote_items += 1;
        } else {
            self.catalog.files.insert(hash(&location));
        }
        let [title, creator, license] = [&row.title, &row.creator, &row.license].map(|text| one_line(text));
        self.catalog.licensed_items += usize::from(!license.is_empty());
        let page = web_link(&row.page_url).unwrap_or_default();
        let fields = [id, location, page, title, creator, license].join(SEPARATOR);
        self.content.update(fields.as_bytes()).update(b"\0");
        self.id_hashes.push(id_hash as u64);
        self.catalog.records.push(Record { fields: fields.into(), tags: tags.into() });
        Ok(())
    }

    fn tag(&mut self, spelling: &str) -> Option<u32> {
        if let Some(&known) = self.tag_by_spelling.get(spelling) {
            return known;
        }
        let Catalog { tags, listings, tag_by_key, .. } = &mut self.catalog;
        let key = tag_key(spelling);
        let tag = (1..=MAX_TAG_CHARS).contains(&key.chars().count()).then(|| {
            *tag_by_key.entry(key).or_insert_with_key(|key| {
                tags.push(Tag::new(key));
                listings.push(Vec::new());
                tags.len() as u32 - 1
            })
        });
        self.tag_by_spelling.insert(spelling.to_owned(), tag);
        tag
    }

    pub(super) fn finish(mut self) -> Result<Catalog, Problem> {
        if self.catalog.records.is_empty() {
            return Err(Problem::Whole("the manifest lists no items".into()));
        }
        if self.catalog.tags.is_empty() {
            return Err(Problem::Whole("no item has a tag, and items are found by their tags".into()));
        }
        // Manifests are often sorted by subject, and a page should be a fair sample of its tag. Multiplying by an odd
        // number gives each tag an order of its own, which does not depend on the order of the lines.
        for (key, &tag) in &self.catalog.tag_by_key {
            let multiplier = hash(key) as u64 | 1;
            let place = |&index: &u32| self.id_hashes[index as usize].wrapping_mul(multiplier);
            self.catalog.listings[tag as usize].sort_by_cached_key(place);
        }
        self.catalog.content = self.content.finalize().into();
        Ok(self.catalog)
    }
}

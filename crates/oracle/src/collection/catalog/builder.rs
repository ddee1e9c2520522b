//! Checks a collection's rows, and makes its catalog from them.

use std::cmp::Reverse;
use std::collections::HashMap;

use tiara_core::Tag;

use super::{Catalog, Record, SEPARATOR, UNTAGGED, hash};
use crate::collection::Problem;
use crate::collection::location::{PathRule, is_remote};
use crate::collection::row::Row;
use crate::text::{MAX_TAG_CHARS, excerpt, one_line, tag_key, web_link};

const MAX_ITEMS: usize = 10_000_000;
const MAX_TAGS_PER_ITEM: usize = 1000;
const STARTING_TAGS: usize = 2000;

pub struct CatalogBuilder {
    catalog: Catalog,
    path_rule: PathRule,
    /// Saves folding a spelling each time that it occurs. `None` for one that makes no tag.
    tag_by_spelling: HashMap<String, Option<u32>>,
    /// Each item's index and first line.
    by_id: HashMap<u128, (u32, u64)>,
    id_hashes: Vec<u64>,
    content: blake3::Hasher,
}

impl CatalogBuilder {
    pub fn new(path_rule: PathRule) -> Self {
        Self {
            catalog: Catalog::default(),
            path_rule,
            tag_by_spelling: HashMap::new(),
            by_id: HashMap::new(),
            id_hashes: Vec::new(),
            content: blake3::Hasher::new(),
        }
    }

    pub fn has(&self, id: &str) -> bool {
        self.by_id.contains_key(&hash(id))
    }

    pub fn notice(&mut self, sentence: String) {
        self.catalog.notices.push(sentence);
    }

    /// Adds a manifest's row. One that repeats an earlier row's id and picture adds its tags to that item.
    pub(in crate::collection) fn add(&mut self, line: u64, row: &Row) -> Result<(), Problem> {
        let bad = |cause: String| Problem::Line(line, cause);
        let written = if row.file.trim().is_empty() { &row.url } else { &row.file };
        let location = self.path_rule.locate(written.trim()).map_err(bad)?;
        // A data frame writes whole numbers as 7.0 once their column has had a gap.
        let id = row.id.strip_suffix(".0").filter(|whole| whole.parse::<u64>().is_ok()).unwrap_or(&row.id);
        let id = one_line(if id.trim().is_empty() { &location } else { id });
        if id.is_empty() {
            return Err(bad("the item has no id, file or url".into()));
        }
        if location.is_empty() {
            self.catalog.pictureless_line.get_or_insert(line);
        } else if !is_remote(&location) {
            self.catalog.files.insert(hash(&location));
        }
        self.insert(line, id, location, row).map_err(bad)
    }

    /// Adds a file that was found in the folder. `name` holds no control character.
    pub(in crate::collection) fn add_file(&mut self, name: &str, mut row: Row) -> Result<(), Problem> {
        row.tags.truncate(MAX_TAGS_PER_ITEM);
        self.catalog.files.insert(hash(name));
        self.insert(0, name.into(), name.into(), &row).map_err(Problem::Whole)
    }

    fn insert(&mut self, line: u64, id: String, location: String, row: &Row) -> Result<(), String> {
        let id_hash = hash(&id);
        let next = self.catalog.len() as u32;
        let &mut (index, first_line) = self.by_id.entry(id_hash).or_insert((next, line));
        let earlier = self.catalog.records.get(index as usize);
        if earlier.is_some_and(|record| record.fields.split(SEPARATOR).nth(1) != Some(&location)) {
            return Err(format!("the id \"{}\" is already on line {first_line}: give each item its own", excerpt(&id)));
        }
        if index as usize == MAX_ITEMS {
            return Err(format!("a collection holds at most {MAX_ITEMS} items: split it"));
        }
        let mut tags = earlier.map_or_else(Vec::new, |record| record.tags.to_vec());
        let count = tags.len() + row.tags.len();
        if count > MAX_TAGS_PER_ITEM {
            return Err(format!("{count} tags, and an item may have {MAX_TAGS_PER_ITEM}: keep fewer"));
        }
        for spelling in &row.tags {
            let Some(tag) = self.tag(spelling).filter(|tag| !tags.contains(tag)) else { continue };
            self.catalog.listings[tag as usize].push(index);
            tags.push(tag);
            self.content.update(self.catalog.tags[tag as usize].query().as_bytes()).update(b"\t");
        }
        let [title, creator, license] = [&row.title, &row.creator, &row.license].map(|text| one_line(text));
        let is_licensed = !license.is_empty();
        let page = web_link(&row.page_url).unwrap_or_default();
        let fields = [id, location, page, title, creator, license].join(SEPARATOR);
        self.content.update(fields.as_bytes()).update(b"\0");
        if let Some(record) = self.catalog.records.get_mut(index as usize) {
            record.tags = tags.into();
        } else {
            self.catalog.licensed_items += usize::from(is_licensed);
            self.id_hashes.push(id_hash as u64);
            self.catalog.records.push(Record { fields: fields.into(), tags: tags.into() });
        }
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

    pub fn has_tags(&self) -> bool {
        !self.catalog.tags.is_empty()
    }

    pub fn finish(self) -> Catalog {
        let Self { mut catalog, id_hashes, content, .. } = self;
        let mut ranked: Vec<u32> = (0..catalog.tags.len() as u32).collect();
        ranked
            .sort_unstable_by_key(|&tag| (Reverse(catalog.listings[tag as usize].len()), &catalog.tags[tag as usize]));
        ranked.truncate(STARTING_TAGS);
        let mut is_listed = vec![false; catalog.len()];
        ranked
            .iter()
            .flat_map(|&tag| &catalog.listings[tag as usize])
            .for_each(|&item| is_listed[item as usize] = true);
        catalog.untagged = (0..catalog.len() as u32).filter(|&item| !is_listed[item as usize]).collect();
        catalog.starting = ranked;

        // Manifests are often sorted by subject, and a page should be a fair sample of its tag. Multiplying by an odd
        // number gives each tag an order of its own, which does not depend on the order of the lines.
        let shuffle = |key: &str, listing: &mut [u32]| {
            let multiplier = hash(key) as u64 | 1;
            listing.sort_by_cached_key(|&index| id_hashes[index as usize].wrapping_mul(multiplier));
        };
        for (key, &tag) in &catalog.tag_by_key {
            shuffle(key, &mut catalog.listings[tag as usize]);
        }
        shuffle(UNTAGGED, &mut catalog.untagged);
        catalog.content = content.finalize().into();
        catalog
    }
}

//! The files that describe the picture beside them: XMP, a caption, or what a downloader saved.

use std::collections::HashMap;
use std::io;

use serde_json::{Map, Value};

use super::keywords;
use crate::collection::container::{Container, has_extension};
use crate::collection::json::Columns;
use crate::collection::lines::text_of;
use crate::collection::row::Row;
use crate::collection::tags::{caption_tags, survey};
use crate::text::fold;

const EXTENSIONS: [&str; 5] = ["xmp", "txt", "caption", "tags", "json"];
const MAX_BYTES: u64 = 16 << 20;

/// A folder's sidecars, by their folded names without the extension.
pub struct Sidecars<'a>(HashMap<String, Vec<&'a (String, u64)>>);

fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

impl<'a> Sidecars<'a> {
    pub fn among(files: &'a [(String, u64)]) -> Self {
        let mut by_stem = HashMap::<_, Vec<_>>::new();
        for file in files.iter().filter(|(name, _)| has_extension(name, &EXTENSIONS)) {
            by_stem.entry(fold(stem(&file.0))).or_default().push(file);
        }
        Self(by_stem)
    }

    /// Those named like `a.jpg.xmp`, and like `a.xmp`.
    pub fn of(&self, picture: &str) -> Vec<&'a (String, u64)> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let picture = fold(picture);
        [&picture, stem(&picture)].into_iter().filter_map(|name| self.0.get(name)).flatten().copied().collect()
    }
}

pub fn read(container: &Container, name: &str) -> io::Result<Row> {
    let text = text_of(&container.bytes(name, MAX_BYTES)?)?;
    if has_extension(name, &["xmp"]) {
        return Ok(keywords::of_xmp(&text));
    }
    if has_extension(name, &["json"]) {
        return Ok(serde_json::from_str(&text).map(of_json).unwrap_or_default());
    }
    // gallery-dl writes `a.jpg.txt` with a tag on each line, however long.
    let is_list = tiara_pictures::is_picture_name(stem(name)) && text.trim().contains('\n');
    let tags = if is_list { text.lines().map(Into::into).collect() } else { caption_tags(&text) };
    Ok(Row { tags, ..Row::default() })
}

fn of_json(mut object: Map<String, Value>) -> Row {
    // gallery-dl's `category` is the site. The others say where the picture came from, in forms of each site's own.
    let is_downloaded = object.contains_key("extension");
    object.retain(|key, _| !(["id", "file", "url"].contains(&key.as_str()) || is_downloaded && key == "category"));
    let mut row = Columns::default().row(object).unwrap_or_default();
    survey([&row].into_iter()).0.split_cells(&mut row);
    row
}

/// Adds `other`'s tags to `row`, and its credits where `row` has none.
pub fn merge(row: &mut Row, other: Row) {
    row.tags.extend(other.tags);
    let own = [&mut row.page_url, &mut row.title, &mut row.creator, &mut row.license];
    for (own, other) in own.into_iter().zip([other.page_url, other.title, other.creator, other.license]) {
        if own.is_empty() {
            *own = other;
        }
    }
}

//! Items as a manifest has them, for a source that lists them in some other way.

use std::path::Path;

use bytes::Bytes;
use serde_json::Value;
use tiara_core::{Item, OracleError, Tag};

use super::container::{Container, Directory};
use super::json::Columns;
use super::location::PathRule;
use super::tags::survey;
use crate::text::{excerpt, tag_key, with_scheme};

/// Its tags are queried as they are written. Its text is not yet fit to show.
pub fn listed_item(value: &Value) -> Result<Item, String> {
    let object = value.as_object().ok_or_else(|| {
        format!(r#"{} is no item, such as {{"id": "1", "url": "...", "tags": ["cat"]}}"#, excerpt(&value.to_string()))
    })?;
    let mut row = Columns::default().row(object.clone())?;
    survey([&row].into_iter()).0.split_cells(&mut row);
    let location = [&row.file, &row.url, &row.other_file]
        .into_iter()
        .map(|written| written.trim())
        .find(|written| !written.is_empty());
    let location = with_scheme(location.ok_or(r#"the item has no "url" or "file""#)?);
    if location.contains(char::is_control) {
        return Err("the item's url or file has a control character in it".to_owned());
    }
    let tags = row.tags.iter().map(|tag| Tag::with_text(tag.trim(), &tag_key(tag)));
    Ok(Item {
        id: if row.id.trim().is_empty() { location.as_str() } else { &row.id }.into(),
        tags: tags.filter(|tag| !tag.text().is_empty()).collect(),
        url: location,
        page_url: Some(row.page_url),
        title: Some(row.title),
        creator: Some(row.creator),
        license: Some(row.license),
        ..Item::default()
    })
}

/// A picture by a path that is absolute or starts in `folder`. It blocks.
pub fn listed_file(folder: &Path, file: &str) -> Result<Bytes, OracleError> {
    Container::Folder(Directory::new(folder), PathRule::AbsoluteAllowed).picture(file)
}

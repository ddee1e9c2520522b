//! The CSV of Safebooru's posts that the paper used, as it is downloaded.

use super::Problem;
use super::catalog::CatalogBuilder;
use super::row::Row;
use super::table::{Table, cell};
use crate::sites::safebooru::{is_safe, page_url};

pub fn has_its_columns(table: &Table) -> bool {
    ["id", "rating", "sampleurl", "previewurl"].iter().all(|key| table.column(key).is_some())
}

/// Keeps the posts that are rated safe and have a picture, each once.
pub(super) fn read(mut table: Table, catalog: &mut CatalogBuilder) -> Result<(), Problem> {
    let columns = ["id", "rating", "sampleurl", "previewurl", "tags"].map(|key| table.column(key));
    for row in table.rows() {
        let (line, cells) = row?;
        let [id, rating, sample, preview, tags] = columns.map(|column| cell(&cells, column));
        // A preview is 150 pixels at most, which is less than a model takes.
        let url = if sample.is_empty() { preview } else { sample };
        if is_safe(rating) && !url.is_empty() && !catalog.has(id) {
            let row = Row {
                id: id.into(),
                url: url.into(),
                page_url: page_url(id),
                tags: tags.split_whitespace().map(Into::into).collect(),
                ..Row::default()
            };
            catalog.add(line, &row)?;
        }
    }
    Ok(())
}

//! Tells an earlier export's files, which may be replaced, from the user's own.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Deserialize;
use serde::de::IgnoredAny;
use tiara_core::ItemId;

use super::FolderError;
use crate::export::{CREDITS_TITLE, DOCUMENTS};
use crate::tables::COLUMNS;

/// What the results of the export that a folder holds say. It is empty if there is none.
pub struct EarlierExport(Vec<Line>);

#[derive(Deserialize)]
struct Line {
    search: String,
    id: ItemId,
    file_name: Option<String>,
    #[serde(flatten)]
    other_fields: HashMap<String, IgnoredAny>,
}

/// A field that the user has added, such as a label, makes the file theirs.
fn is_our_field(name: &str) -> bool {
    COLUMNS.contains(&name) || name == "liked"
}

fn has_our_header(table: &str) -> bool {
    let mut table = csv::Reader::from_reader(table.as_bytes());
    table.headers().is_ok_and(|header| header.get(0) == Some(COLUMNS[0]) && header.iter().all(is_our_field))
}

fn lines(text: &str) -> Option<Vec<Line>> {
    let is_ours = |line: &Line| line.other_fields.keys().all(|name| is_our_field(name));
    serde_json::Deserializer::from_str(text).into_iter().map(|line| line.ok().filter(is_ours)).collect()
}

impl EarlierExport {
    /// Fails if a file that an export writes is there, and is not from an export.
    pub(super) fn read(folder: &Path) -> Result<Self, FolderError> {
        let [results, table, metadata, credits, report] = DOCUMENTS.map(|name| Document::read(folder.join(name)));
        let results = results?;
        let report = report?;
        results.require(|text| lines(text).is_some())?;
        let earlier = Self(lines(&results.text).unwrap_or_default());
        report.require(|text| text.contains("<title>Tiara: "))?;
        // An export with no results has only its report to show whose it is.
        let is_export = !earlier.0.is_empty() || !report.text.is_empty();
        table?.require(|text| is_export && has_our_header(text))?;
        metadata?.require(|text| is_export && lines(text).is_some())?;
        let credits_first =
            |text: &str| earlier.0.iter().find_map(Line::plain_name).is_none_or(|name| text.contains(name));
        credits?.require(|text| is_export && text.starts_with(CREDITS_TITLE) && credits_first(text))?;
        Ok(earlier)
    }

    /// The search that it came from, if it has any pictures.
    pub fn search_with_pictures(&self) -> Option<&str> {
        self.0.iter().find(|line| line.file_name.is_some()).map(|line| line.search.as_str())
    }

    pub(super) fn file_names(&self) -> HashSet<String> {
        self.0.iter().filter_map(Line::plain_name).map(str::to_owned).collect()
    }

    pub(super) fn pictures_of(&self, search: &str, folder: &Path) -> HashMap<ItemId, PathBuf> {
        let lines = self.0.iter().filter(|line| line.search == search);
        lines.filter_map(|line| Some((line.id.clone(), folder.join(line.plain_name()?)))).collect()
    }
}

impl Line {
    fn plain_name(&self) -> Option<&str> {
        self.file_name.as_deref().filter(|name| is_plain(name))
    }
}

/// A file that was edited must not lead to anything outside the folder.
pub fn is_plain(name: &str) -> bool {
    Path::new(name).file_name().is_some_and(|plain| plain == name)
}

/// A missing file reads as empty: neither holds anything to lose.
struct Document {
    path: PathBuf,
    text: String,
}

impl Document {
    fn read(path: PathBuf) -> Result<Self, FolderError> {
        match fs::read(&path) {
            Ok(bytes) => Ok(Self { path, text: String::from_utf8_lossy(&bytes).into_owned() }),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self { path, text: String::new() }),
            Err(error) => Err(FolderError::Io(path, error)),
        }
    }

    fn require(&self, is_ours: impl FnOnce(&str) -> bool) -> Result<(), FolderError> {
        if self.text.is_empty() || is_ours(&self.text) { Ok(()) } else { Err(FolderError::Foreign(self.path.clone())) }
    }
}

//! Finds a folder's manifest, and reads one in whichever format it has.

mod rows;

use std::collections::HashSet;
use std::path::Path;

use tiara_core::some_of;
use tiara_pictures::file_version;

pub use self::rows::Rows;
use super::catalog::Catalog;
use super::container::{Container, has_extension};
use super::row::{has_own_names, lists_pictures, lists_tagged_pictures};
use super::{CollectionError, Origin, Problem, folder, open_images};

/// How many of a folder's tables and JSON files are tried as its manifest.
const MAX_CANDIDATES: usize = 50;
const TABLES: [&str; 4] = ["jsonl", "ndjson", "csv", "tsv"];
/// Hugging Face's names for a manifest. Tiara's exports use the first.
pub const METADATA: [&str; 2] = ["metadata.jsonl", "metadata.csv"];

pub fn is_table(name: &str) -> bool {
    has_extension(name, &["csv", "tsv", "txt"])
}

/// Why a file is read as a manifest.
#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    /// The user gave it, or it has a manifest's name.
    Named,
    /// It is the folder's only table, and is its manifest if its columns have our own names.
    Alone,
    /// It lies in the folder, and is read only if it has columns for pictures and for their tags.
    Found,
}

impl Claim {
    /// The tests of a header's `column_key`s, the best first.
    pub(super) fn headers(self) -> &'static [fn(&[String]) -> bool] {
        match self {
            Self::Named => &[lists_tagged_pictures, lists_pictures],
            Self::Alone => &[has_own_names],
            Self::Found => &[lists_tagged_pictures],
        }
    }
}

pub struct Reader<'a> {
    pub container: &'a Container,
    /// The setting `tag_separator`.
    pub separator: Option<&'a str>,
}

impl Reader<'_> {
    pub(super) fn read_named(&self, name: &str) -> Result<(Catalog, Origin), CollectionError> {
        self.read(name, Claim::Named)
    }

    /// `items.jsonl`, `items.csv`, Open Images, Hugging Face's metadata, a table that lists every picture, or else the files.
    pub(super) fn read_folder(&self, indexes: Option<&Path>) -> Result<(Catalog, Origin), CollectionError> {
        let root = self.container.root();
        let mut names = self.container.top_names().map_err(|error| Problem::from(error).at(root))?;
        names.sort();
        let named = |wanted: &str| names.iter().find(|name| name.eq_ignore_ascii_case(wanted));
        let labels = names.iter().find(|name| open_images::is_labels_file(name));
        if let Some(name) = named("items.jsonl").or(named("items.csv")).or(labels) {
            return self.read_named(name);
        }
        if folder::exported_files(self.container, "").is_some() {
            // An export that was written among the user's own pictures does not stand for them.
            let own = folder::read(self, self.container.files(), Vec::new(), indexes);
            return own.or_else(|_| self.read_named(METADATA[0]));
        }

        let mut passed_over = Vec::new();
        for name in METADATA.into_iter().filter_map(named) {
            match self.read_named(name) {
                Err(CollectionError { problem: Problem::NoManifest(why), .. }) => passed_over.push((name, why)),
                read => return read,
            }
        }
        let files = self.container.files();
        let candidates = candidates(&names);
        if let [name] = candidates.iter().filter(|name| has_extension(name, &TABLES)).collect::<Vec<_>>()[..] {
            match self.read(name, Claim::Alone) {
                Err(CollectionError { problem: Problem::NoManifest(_), .. }) => {}
                read => {
                    let (mut catalog, origin) = read?;
                    let unlisted = folder::unlisted(self.container, &files, &catalog);
                    if !unlisted.is_empty() {
                        let pictures = some_of(&unlisted);
                        let remedy = "To search every picture, move it out of the folder";
                        catalog
                            .notices
                            .push(format!("{name} is the manifest, and does not list {pictures}. {remedy}."));
                    }
                    return Ok((catalog, origin));
                }
            }
        }
        let mut tables = Vec::new();
        for name in candidates {
            match self.read(name, Claim::Found) {
                Err(CollectionError { problem: Problem::NoManifest(why), .. }) => passed_over.push((name, why)),
                read => tables.push((name.as_str(), read)),
            }
        }
        let has_pictures = folder::pictures(self.container, &files.found).next().is_some();
        match &tables[..] {
            [(_, Ok((listed, _)))] if has_pictures && !folder::is_listed_whole(self.container, &files, listed) => {}
            [(_, read)] if read.is_ok() || !has_pictures => return tables.remove(0).1,
            [(first, _), (second, _), ..] if !has_pictures => {
                let remedy = "name one items.jsonl or items.csv, or give it as the source";
                let cause = format!("either of {first} and {second} could be the manifest: {remedy}");
                return Err(Problem::Whole(cause).at(root));
            }
            _ => {}
        }
        let tables = tables.into_iter().map(|(name, read)| (name, read.map(|(listed, _)| listed))).collect();
        let table = passed_over.into_iter().find(|(name, _)| !has_extension(name, &["json"]));
        match (folder::read(self, files, tables, indexes), table) {
            (Ok((mut catalog, origin)), Some((name, why))) => {
                catalog.notices.push(format!("{name} was not taken as a manifest ({why})."));
                Ok((catalog, origin))
            }
            (Err(_), Some((name, why))) => Err(Problem::NoManifest(why).at(&root.join(name))),
            (read, None) => read,
        }
    }

    pub(super) fn read(&self, name: &str, claim: Claim) -> Result<(Catalog, Origin), CollectionError> {
        let container = self.container;
        let shown = container.root().join(name);
        let version = file_version(&container.file_holding(name));
        let mut rows = Rows::new(container, name, self.separator);
        if open_images::is_labels_file(name) {
            open_images::read(container, name, &mut rows.catalog)?;
        } else {
            rows.read(claim).map_err(|problem| problem.at(&shown))?;
        }
        if !rows.catalog.has_tags() {
            rows.catalog.notice(format!("{name} gives no tags. If it has some, name their column \"tags\"."));
        }
        let catalog = rows.catalog.finish();
        if catalog.len() == 0 {
            return Err(Problem::NoManifest("the manifest lists no items").at(&shown));
        }
        Ok((catalog, Origin::Manifest { name: name.into(), version }))
    }
}

/// The files that could be a manifest, without those that describe one picture or video.
fn candidates(names: &[String]) -> Vec<&String> {
    let stem = |name: &'_ str| name.split('.').next().unwrap_or_default().to_owned();
    let pictures: HashSet<_> =
        names.iter().filter(|name| tiara_pictures::is_picture_name(name)).map(|name| stem(name)).collect();
    let visible = || names.iter().filter(|name| !name.starts_with('.'));
    let tables = visible().filter(|name| has_extension(name, &TABLES));
    let documents = visible().filter(|name| has_extension(name, &["json"]) && !pictures.contains(&stem(name)));
    tables.chain(documents).take(MAX_CANDIDATES).collect()
}

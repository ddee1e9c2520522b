//! Finds a folder's manifest, and reads one in whichever format it has.

use std::collections::HashSet;
use std::path::Path;

use tiara_pictures::file_version;

use super::catalog::{Catalog, CatalogBuilder};
use super::container::{Container, has_extension};
use super::row::Row;
use super::tags::{Separator, survey};
use super::{CollectionError, Origin, Problem, folder, json, lines, open_images, table};

/// How many rows are looked at to tell what parts the tags.
const SAMPLE_ROWS: usize = 1000;
/// How many of a folder's tables and JSON files are tried as its manifest.
const MAX_CANDIDATES: usize = 50;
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
    /// It lies in the folder, and is a manifest only if it has columns for pictures and for their tags.
    Found,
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

    /// `items.jsonl`, `items.csv`, Open Images, Hugging Face's metadata, the only other manifest, or else the files.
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
            return folder::read(self, indexes).or_else(|_| self.read_named(METADATA[0]));
        }

        let metadata = METADATA.into_iter().filter_map(named).map(|name| (name, Claim::Named));
        let others = candidates(&names).into_iter().map(|name| (name, Claim::Found));
        let mut manifests = Vec::new();
        let mut passed_over = Vec::new();
        for (name, claim) in metadata.chain(others) {
            match self.read(name, claim) {
                Err(CollectionError { problem: Problem::NoManifest(why), .. }) => passed_over.push((name, why)),
                read if claim == Claim::Named => return read,
                read => manifests.push((name, read)),
            }
            if let [(first, _), (second, _)] = manifests[..] {
                let remedy = "name one items.jsonl or items.csv, or give it as the source";
                return Err(
                    Problem::Whole(format!("either of {first} and {second} could be the manifest: {remedy}")).at(root)
                );
            }
        }
        if let Some((_, read)) = manifests.pop() {
            return read;
        }
        let table = passed_over.into_iter().find(|(name, _)| !has_extension(name, &["json"]));
        match (folder::read(self, indexes), table) {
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
        let mut rows = Rows {
            container,
            catalog: CatalogBuilder::new(container.path_rule()),
            separator: self.separator.map(Separator::chosen),
            sample: Vec::new(),
        };
        if open_images::is_labels_file(name) {
            open_images::read(container, name, &mut rows.catalog)?;
        } else {
            rows.read(name, claim).map_err(|problem| problem.at(&shown))?;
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
    let tables = visible().filter(|name| has_extension(name, &["jsonl", "ndjson", "csv", "tsv"]));
    let documents = visible().filter(|name| has_extension(name, &["json"]) && !pictures.contains(&stem(name)));
    tables.chain(documents).take(MAX_CANDIDATES).collect()
}

/// Takes a manifest's rows, and holds the first ones back until it is known what parts their tags.
pub struct Rows<'a> {
    pub container: &'a Container,
    pub catalog: CatalogBuilder,
    separator: Option<Separator>,
    sample: Vec<(u64, Row)>,
}

impl Rows<'_> {
    fn read(&mut self, name: &str, claim: Claim) -> Result<(), Problem> {
        let container = self.container;
        let encoding = container.with_manifest(name, |bytes| Ok(lines::guess_encoding(bytes)?))?;
        let read = container.with_manifest(name, |bytes| {
            let text = &mut lines::decoded(bytes, encoding);
            if is_table(name) { table::read(text, claim, self) } else { json::read(text, name, claim, self) }
        });
        // A bad row in the sample comes before whatever stopped the reading.
        self.flush().and(read)?;
        if let Some(encoding) = encoding {
            let remedy = "If its accents look wrong, save it as UTF-8";
            self.catalog.notice(format!("{name} is not UTF-8, and was read as {}. {remedy}.", encoding.name()));
        }
        Ok(())
    }

    pub(super) fn add(&mut self, line: u64, mut row: Row) -> Result<(), Problem> {
        let Some(separator) = &self.separator else {
            self.sample.push((line, row));
            return if self.sample.len() == SAMPLE_ROWS { self.flush() } else { Ok(()) };
        };
        separator.split_cells(&mut row);
        let other = row.other_file.trim();
        if row.file.trim().is_empty() && (row.url.trim().is_empty() || self.container.has(other)) {
            row.file = row.other_file.clone();
        }
        self.catalog.add(line, &row)
    }

    fn flush(&mut self) -> Result<(), Problem> {
        if self.separator.is_none() {
            let (separator, doubt) = survey(self.sample.iter().map(|(_, row)| row));
            doubt.into_iter().for_each(|doubt| self.catalog.notice(doubt));
            self.separator = Some(separator);
        }
        std::mem::take(&mut self.sample).into_iter().try_for_each(|(line, row)| self.add(line, row))
    }
}

//! A folder or zip without a manifest. Every picture in it is an item, tagged by what it and its neighbours say.

mod index;
mod keywords;
mod sidecars;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::BufReader;
use std::path::Path;

use rayon::prelude::*;
use serde::Deserialize;
use tiara_core::{counted, some_of};
use tiara_pictures::{is_picture_name, unsupported_by_name};

use self::index::Index;
use self::sidecars::Sidecars;
use super::catalog::{Catalog, CatalogBuilder};
use super::container::{Container, Files};
use super::manifest::{Claim, METADATA, Reader};
use super::row::Row;
use super::{CollectionError, Origin, Problem};
use crate::text::fold;

/// The file in which an export lists its pictures.
const EXPORT_LIST: &str = "results.jsonl";
/// Roboflow's name for the annotations in each of its folders.
const ANNOTATIONS: &str = "_annotations.coco.json";

/// How a folder looked when it was read.
pub struct Snapshot(u64);

fn stamp(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Snapshot {
    pub fn is_stale(&self, container: &Container) -> bool {
        match container {
            Container::Zip(archive) => tiara_pictures::file_version(&archive.path) != archive.version,
            Container::Folder(..) => stamp(&container.files().found) != self.0,
        }
    }
}

/// The files that look like pictures, without those that Tiara exported.
pub fn pictures<'a>(
    container: &Container,
    found: &'a [(String, u64)],
) -> impl Iterator<Item = &'a (String, u64)> + use<'a> {
    let exports = folders_with(found, EXPORT_LIST).filter_map(|folder| exported_files(container, folder));
    let exported: HashSet<String> = exports.flatten().collect();
    found.iter().filter(move |(name, _)| is_picture_name(name) && !exported.contains(name))
}

/// The pictures that can be read, and that a table leaves out.
pub fn unlisted<'a>(container: &Container, files: &'a Files, table: &Catalog) -> Vec<&'a str> {
    let names = pictures(container, &files.found).map(|(name, _)| name.as_str());
    let mut names: Vec<_> = names.filter(|name| unsupported_by_name(name).is_none() && !table.lists(name)).collect();
    if !names.is_empty() {
        let respelled: HashSet<_> = (0..table.len()).map(|index| fold(&table.item(index).url)).collect();
        names.retain(|name| !respelled.contains(&fold(name)));
    }
    names
}

pub fn is_listed_whole(container: &Container, files: &Files, table: &Catalog) -> bool {
    pictures(container, &files.found).any(|(name, _)| unsupported_by_name(name).is_none())
        && unlisted(container, files, table).is_empty()
}

/// `tables` are those at the top of the folder that may give some of its pictures tags, by their names.
pub(super) fn read(
    reader: &Reader,
    files: Files,
    tables: Vec<(&str, Result<Catalog, CollectionError>)>,
    indexes: Option<&Path>,
) -> Result<(Catalog, Origin), CollectionError> {
    let container = reader.container;
    let whole = |problem: Problem| problem.at(container.root());
    let Files { found, unreadable } = files;

    let mut catalog = CatalogBuilder::new(container.path_rule());
    let mut left_out = BTreeMap::<&str, Vec<&str>>::new();
    let mut pictures = Vec::new();
    for file @ (name, _) in self::pictures(container, &found) {
        match unsupported_by_name(name) {
            Some(why) => left_out.entry(why).or_default().push(name),
            None => pictures.push(file),
        }
    }
    let unsupported = left_out.values().map(Vec::len).sum::<usize>();
    left_out.entry("cannot be opened").or_default().extend(unreadable.iter().map(String::as_str));
    let left_out = left_out.iter().filter(|(_, names)| !names.is_empty());
    let notices: Vec<_> =
        left_out.map(|(why, names)| format!("Left out {} ({why}): {}.", names.len(), some_of(names))).collect();
    if pictures.is_empty() {
        let cause =
            format!("it holds no pictures that can be read, and no manifest such as items.csv. {}", notices.join(" "));
        return Err(whole(Problem::Whole(cause.trim_end().into())));
    }
    notices.into_iter().for_each(|notice| catalog.notice(notice));

    let mut listed = metadata_rows(reader, &found, &mut catalog);
    for (name, table) in tables {
        match table {
            Ok(table) => add_table(name, table, &pictures, &mut listed, &mut catalog),
            Err(error) => catalog.notice(format!("No tags were taken from {error}.")),
        }
    }
    let rows = describe(container, &pictures, &Sidecars::among(&found), indexes);
    for ((name, _), own) in pictures.into_iter().zip(rows) {
        let mut row = listed.remove(&fold(name)).unwrap_or_default();
        sidecars::merge(&mut row, own);
        row.tags.extend(name.rsplit('/').skip(1).map(String::from));
        catalog.add_file(name, row).map_err(whole)?;
    }
    let snapshot = Snapshot(stamp(&found));
    let mut catalog = catalog.finish();
    catalog.unsupported_files = unsupported as u32;
    Ok((catalog, Origin::Files(snapshot)))
}

/// Adds what a table says of the folder's own pictures to `listed`, and tells the user that it is no manifest.
fn add_table(
    name: &str,
    table: Catalog,
    pictures: &[&(String, u64)],
    listed: &mut HashMap<String, Row>,
    catalog: &mut CatalogBuilder,
) {
    let mut is_in_table: HashMap<_, _> = pictures.iter().map(|(name, _)| (fold(name), false)).collect();
    for item in (0..table.len()).map(|index| table.item(index)) {
        let path = fold(&item.url);
        if let Some(is_in_table) = is_in_table.get_mut(&path) {
            *is_in_table = true;
            sidecars::merge(listed.entry(path).or_default(), item.into());
        }
    }
    let count = is_in_table.into_values().filter(|&is_in_table| is_in_table).count();
    catalog.notice(format!(
        "The whole folder was read, and {name} gave tags to {count} of its {}. To search only what {name} lists, give \
         it as the source.",
        counted(pictures.len(), "picture")
    ));
    if count > 0 {
        table.notices.into_iter().for_each(|notice| catalog.notice(notice));
    }
}

/// What each picture and its sidecars say, from the index unless one of them has changed.
fn describe(
    container: &Container,
    pictures: &[&(String, u64)],
    sidecars: &Sidecars,
    indexes: Option<&Path>,
) -> Vec<Row> {
    let index = Index::open(indexes, container.root());
    let read = |&picture: &&(String, u64)| {
        let beside = sidecars.of(&picture.0);
        let key = stamp((picture, &beside));
        if let Some(row) = index.get(key) {
            return (Some(key), row);
        }
        let mut row = Row::default();
        let mut is_complete = true;
        let embedded = container.embedded(&picture.0).map(|embedded| keywords::of_picture(&embedded));
        for part in beside.iter().map(|(name, _)| sidecars::read(container, name)).chain([embedded]) {
            match part {
                Ok(part) => sidecars::merge(&mut row, part),
                Err(_) => is_complete = false,
            }
        }
        (is_complete.then_some(key), row)
    };
    let rows: Vec<_> = pictures.par_iter().map(read).collect();
    index.replace(rows.iter().filter_map(|(key, row)| Some(((*key)?, row))).collect());
    rows.into_iter().map(|(_, row)| row).collect()
}

/// The folders that hold a file with this name, each with its closing slash.
fn folders_with<'a>(files: &'a [(String, u64)], name: &'a str) -> impl Iterator<Item = &'a str> {
    let folders = files.iter().filter_map(move |(path, _)| path.strip_suffix(name));
    folders.filter(|folder| folder.is_empty() || folder.ends_with('/'))
}

/// The pictures that Tiara wrote into this folder. `None` if it holds no export.
pub fn exported_files(container: &Container, folder: &str) -> Option<Vec<String>> {
    #[derive(Deserialize)]
    struct Line {
        #[serde(rename = "search")]
        _search: String,
        file_name: Option<String>,
    }
    let lines = container.with_file(&format!("{folder}{EXPORT_LIST}"), |bytes, _| {
        serde_json::Deserializer::from_reader(BufReader::new(bytes)).into_iter().collect::<Result<Vec<Line>, _>>()
    });
    Some(lines.ok()?.ok()?.into_iter().filter_map(|line| Some(format!("{folder}{}", line.file_name?))).collect())
}

/// The rows of the manifests in folders such as `train`, by their pictures' folded paths.
fn metadata_rows(reader: &Reader, files: &[(String, u64)], catalog: &mut CatalogBuilder) -> HashMap<String, Row> {
    let mut rows = HashMap::new();
    if let Some(folder) = folders_with(files, "metadata.parquet").next() {
        catalog.notice(format!("No tags were taken from {folder}metadata.parquet: save it as metadata.jsonl."));
    }
    for name in METADATA.into_iter().chain([ANNOTATIONS]) {
        for folder in folders_with(files, name).filter(|folder| exported_files(reader.container, folder).is_none()) {
            match reader.read(&format!("{folder}{name}"), Claim::Found) {
                Ok((listed, _)) => {
                    let items = (0..listed.len()).map(|index| listed.item(index));
                    rows.extend(items.map(|item| (fold(&format!("{folder}{}", item.url)), Row::from(item))));
                    listed.notices.into_iter().for_each(|notice| catalog.notice(notice));
                }
                Err(CollectionError { problem: Problem::NoManifest(_), .. }) => {}
                Err(error) => catalog.notice(format!("No tags were taken from {error}.")),
            }
        }
    }
    rows
}

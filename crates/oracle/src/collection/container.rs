//! The folder or zip that holds a collection's manifest and pictures.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use parking_lot::Mutex;
use tiara_core::{Cause, Failure};
use zip::ZipArchive;

use super::location::PathRule;
use super::{Problem, open_images};

const MAX_MANIFEST_BYTES: u64 = 4 << 30;
/// Real manifests shrink 5 to 30 times. One that shrinks far more lets a small zip cost gigabytes and minutes.
const MAX_EXPANSION: u64 = 100;
const EXPANSION_IGNORED_UP_TO: u64 = 16 << 20;
const MAX_PICTURE_BYTES: u64 = 64 << 20;

pub enum Container {
    Folder {
        root: PathBuf,
        rule: PathRule,
    },
    /// `prefix` is the manifest's folder inside the archive.
    Zip {
        path: PathBuf,
        archive: Mutex<ZipArchive<BufReader<File>>>,
        prefix: String,
    },
}

fn has_extension(name: &str, extensions: &[&str]) -> bool {
    name.rsplit_once('.').is_some_and(|(_, found)| extensions.contains(&found.to_lowercase().as_str()))
}

pub fn is_table(name: &str) -> bool {
    has_extension(name, &["csv", "tsv", "txt"])
}

/// `items.jsonl`, else `items.csv`, else Open Images' labels, else the only file that could be a manifest.
fn choose_manifest(mut names: Vec<String>) -> Result<String, Problem> {
    names.retain(|name| has_extension(name, &["jsonl", "ndjson", "csv", "tsv"]) && !name.starts_with('.'));
    names.sort();
    let named = |wanted: &str| names.iter().find(|name| name.eq_ignore_ascii_case(wanted));
    let known =
        named("items.jsonl").or(named("items.csv")).or(names.iter().find(|name| open_images::is_labels_file(name)));
    match (known, names.as_slice()) {
        (Some(name), _) | (None, [name]) => Ok(name.clone()),
        (None, []) => Err(Problem::Whole(
            "it holds no items.jsonl or items.csv: a collection needs a manifest that gives each picture's id, file and tags"
                .into(),
        )),
        (None, several) => Err(Problem::Whole(format!(
            "any of {} could be the manifest: name one items.jsonl or items.csv, or give it as the source",
            several[..several.len().min(5)].join(", ")
        ))),
    }
}

pub fn file_names(folder: &Path) -> io::Result<Vec<String>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

/// Refuses a manifest by its stated size, before any of it is read.
pub fn within_limit<R: Read>(bytes: R, size: u64) -> Result<io::Take<R>, Problem> {
    if size > MAX_MANIFEST_BYTES {
        return Err(Problem::Whole(format!("a manifest may be at most {} GiB: split it", MAX_MANIFEST_BYTES >> 30)));
    }
    Ok(bytes.take(size))
}

impl Container {
    /// Also gives the manifest's name.
    pub(super) fn open(path: &Path) -> Result<(Self, String), Problem> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let metadata = fs::metadata(path)?;
        if metadata.is_dir() {
            Ok((Self::Folder { root: path.into(), rule: PathRule::InsideOnly }, choose_manifest(file_names(path)?)?))
        } else if metadata.is_file() && has_extension(&name, &["zip"]) {
            Self::open_zip(path)
        } else if metadata.is_file() && (is_table(&name) || has_extension(&name, &["jsonl", "ndjson", "json"])) {
            let root = path.parent().unwrap_or(path).into();
            Ok((Self::Folder { root, rule: PathRule::AbsoluteAllowed }, name.into_owned()))
        } else {
            Err(Problem::Whole("not a collection: give a folder, a .zip, or a manifest saved as .jsonl or .csv".into()))
        }
    }

    fn open_zip(path: &Path) -> Result<(Self, String), Problem> {
        let archive = ZipArchive::new(BufReader::new(File::open(path)?))?;
        // The Finder adds a __MACOSX folder beside the one that it was asked to compress.
        let names = archive.file_names().flatten().map(|name| name.replace('\\', "/"));
        let names: Vec<_> = names.filter(|name| !name.starts_with("__MACOSX/")).collect();
        let top = names.iter().find_map(|name| name.split_once('/')).map(|(top, _)| format!("{top}/"));
        let wraps_all = |top: &String| names.iter().all(|name| name.starts_with(top) || name.starts_with('.'));
        let prefix = top.filter(wraps_all).unwrap_or_default();
        let beside = names.iter().filter_map(|name| name.strip_prefix(&prefix)).filter(|name| !name.contains('/'));
        let manifest = choose_manifest(beside.map(str::to_owned).collect())?;
        if open_images::is_labels_file(&manifest) {
            return Err(Problem::Whole("Open Images is read from a folder: unpack the zip".into()));
        }
        Ok((Self::Zip { path: path.into(), archive: Mutex::new(archive), prefix }, manifest))
    }

    pub fn root(&self) -> &Path {
        match self {
            Self::Folder { root, .. } => root,
            Self::Zip { path, .. } => path,
        }
    }

    /// The file on disk that changes when `name` does.
    pub fn file_holding(&self, name: &str) -> PathBuf {
        match self {
            Self::Folder { root, .. } => root.join(name),
            Self::Zip { path, .. } => path.clone(),
        }
    }

    pub fn path_rule(&self) -> PathRule {
        match self {
            Self::Folder { rule, .. } => *rule,
            Self::Zip { .. } => PathRule::InsideOnly,
        }
    }

    /// Lends a file's bytes and their stated size to `read`.
    fn with_file<T>(&self, name: &str, read: impl FnOnce(&mut dyn Read, u64) -> T) -> io::Result<T> {
        match self {
            Self::Folder { root, .. } => {
                let path = root.join(name);
                let metadata = fs::metadata(&path)?;
                // Opening a pipe or a device could wait for ever.
                if !metadata.is_file() {
                    return Err(io::Error::new(io::ErrorKind::NotFound, "not a regular file"));
                }
                Ok(read(&mut File::open(path)?, metadata.len()))
            }
            Self::Zip { archive, prefix, .. } => {
                let mut archive = archive.lock();
                let name = format!("{prefix}{name}");
                // Windows PowerShell writes its entries' names with backslashes.
                let index = archive.index_for_name(&name).or_else(|| archive.index_for_name(&name.replace('/', "\\")));
                let index = index.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "not in the zip"))?;
                let mut entry = archive.by_index(index)?;
                let size = entry.size();
                Ok(read(&mut entry, size))
            }
        }
    }

    pub(super) fn with_manifest(
        &self,
        name: &str,
        read: impl FnOnce(&mut dyn Read) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let on_disk = fs::metadata(self.file_holding(name))?.len();
        self.with_file(name, |bytes, size| {
            if size > on_disk.saturating_mul(MAX_EXPANSION).max(EXPANSION_IGNORED_UP_TO) {
                let cause =
                    format!("{name} is over {MAX_EXPANSION} times the size of the zip: unpack it, if you trust it");
                return Err(Problem::Whole(cause));
            }
            read(&mut within_limit(bytes, size)?)
        })?
    }

    pub fn picture(&self, name: &str) -> Result<Bytes, Failure> {
        let failure = |cause, why: &dyn std::fmt::Display| Failure::new(cause, format!("{name}: {why}"));
        let unread = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => failure(Cause::NotFound, &error),
            io::ErrorKind::PermissionDenied => failure(Cause::Refused, &error),
            _ => failure(Cause::Corrupt, &error),
        };
        let read = |bytes: &mut dyn Read, size: u64| {
            if size > MAX_PICTURE_BYTES {
                return Err(failure(Cause::TooLarge, &format!("larger than {} MiB", MAX_PICTURE_BYTES >> 20)));
            }
            let mut picture = Vec::with_capacity(size as usize);
            // Reading past the stated size is what makes a zip check its checksum.
            bytes.take(size + 1).read_to_end(&mut picture).map_err(unread)?;
            Ok(picture.into())
        };
        self.with_file(name, read).map_err(unread)?
    }
}

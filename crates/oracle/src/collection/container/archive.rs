//! Files in a zip, found whatever their names' letter case, Unicode form and kind of slash.

use std::collections::HashMap;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use parking_lot::Mutex;
use tiara_pictures::{file_version, is_hidden_name};
use zip::ZipArchive;
use zip::result::ZipResult;

use super::Files;
use crate::text::fold;

pub struct Archive {
    pub path: PathBuf,
    /// Of the zip as it was opened.
    pub version: Option<String>,
    zip: Mutex<ZipArchive<BufReader<File>>>,
    /// The one folder that wraps everything, if there is one.
    prefix: String,
    by_folded_name: OnceLock<HashMap<String, usize>>,
}

/// The entries' names with their indices. Windows PowerShell writes them with backslashes.
fn names(zip: &ZipArchive<BufReader<File>>) -> impl Iterator<Item = (String, usize)> {
    zip.file_names().zip(0..).filter_map(|(name, index)| Some((name.ok()?.replace('\\', "/"), index)))
}

impl Archive {
    pub fn open(path: &Path) -> ZipResult<Self> {
        let version = file_version(path);
        let zip = ZipArchive::new(BufReader::new(File::open(path)?))?;
        let visible = || names(&zip).map(|(name, _)| name).filter(|name| !name.split('/').any(is_hidden_name));
        let top = visible().find_map(|name| name.split_once('/').map(|(top, _)| format!("{top}/")));
        let prefix = top.filter(|top| visible().all(|name| name.starts_with(top))).unwrap_or_default();
        Ok(Self { path: path.into(), version, zip: Mutex::new(zip), prefix, by_folded_name: OnceLock::new() })
    }

    pub fn files(&self) -> Files {
        let mut stamp = DefaultHasher::new();
        self.version.hash(&mut stamp);
        let is_file = |name: &&str| !name.is_empty() && !name.ends_with('/') && !name.split('/').any(is_hidden_name);
        let file = |(name, _): (String, usize)| {
            Some((name.strip_prefix(&self.prefix).filter(is_file)?.replace(char::is_control, " "), stamp.finish()))
        };
        Files { found: names(&self.zip.lock()).filter_map(file).collect(), unreadable: Vec::new() }
    }

    pub fn with_file<T>(&self, name: &str, read: impl FnOnce(&mut dyn Read, u64) -> T) -> io::Result<T> {
        let mut zip = self.zip.lock();
        let name = format!("{}{name}", self.prefix);
        let respelled = || {
            let all =
                self.by_folded_name.get_or_init(|| names(&zip).map(|(name, index)| (fold(&name), index)).collect());
            all.get(&fold(&name)).copied()
        };
        let index = zip.index_for_name(&name).or_else(respelled);
        let mut entry =
            zip.by_index(index.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "not in the zip"))?)?;
        let size = entry.size();
        Ok(read(&mut entry, size))
    }
}

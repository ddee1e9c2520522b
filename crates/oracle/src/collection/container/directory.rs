//! Files in a folder, found as Windows and macOS find them: whatever their names' letter case and Unicode form.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use parking_lot::Mutex;
use tiara_pictures::is_hidden_name;
use walkdir::{DirEntry, WalkDir};

use super::Files;
use crate::text::fold;

pub struct Directory {
    pub root: PathBuf,
    /// The folders in which a name was not found as it was written.
    listings: Mutex<HashMap<PathBuf, Listing>>,
}

struct Listing {
    modified: Option<SystemTime>,
    by_folded_name: HashMap<String, OsString>,
}

impl Directory {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), listings: Mutex::default() }
    }

    pub fn top_names(&self) -> io::Result<Vec<String>> {
        fs::read_dir(&self.root)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    pub fn files(&self) -> Files {
        let is_visible = |entry: &DirEntry| entry.depth() == 0 || !is_hidden_name(&entry.file_name().to_string_lossy());
        let name = |path: &Path| {
            let name = path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy();
            name.replace(std::path::MAIN_SEPARATOR, "/").replace(char::is_control, " ")
        };
        let mut files = Files::default();
        for entry in WalkDir::new(&self.root).follow_links(true).into_iter().filter_entry(is_visible) {
            match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
                Ok((metadata, entry)) if metadata.is_file() => {
                    let mut stamp = DefaultHasher::new();
                    (metadata.len(), metadata.modified().ok()).hash(&mut stamp);
                    files.found.push((name(entry.path()), stamp.finish()));
                }
                Err(error) if error.loop_ancestor().is_none() => files.unreadable.extend(error.path().map(name)),
                _ => {}
            }
        }
        files
    }

    /// The path as it is written if that exists, and else one that differs only in its spelling.
    pub fn find(&self, name: &str) -> PathBuf {
        let written = self.root.join(name);
        if written.exists() {
            return written;
        }
        let step = |folder: PathBuf, part: std::path::Component| {
            let path = folder.join(part);
            if path.exists() { Some(path) } else { self.respelled(&folder, &part.as_os_str().to_string_lossy()) }
        };
        Path::new(name).components().try_fold(self.root.clone(), step).unwrap_or(written)
    }

    fn respelled(&self, folder: &Path, name: &str) -> Option<PathBuf> {
        let modified = fs::metadata(folder).ok()?.modified().ok();
        let mut listings = self.listings.lock();
        if listings.get(folder).is_none_or(|listing| listing.modified != modified) {
            let mut names: Vec<_> = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.file_name()).collect();
            names.sort_unstable();
            let by_folded_name = names.into_iter().map(|name| (fold(&name.to_string_lossy()), name)).collect();
            listings.insert(folder.into(), Listing { modified, by_folded_name });
        }
        Some(folder.join(listings[folder].by_folded_name.get(&fold(name))?))
    }

    /// A file and its size.
    pub fn open(&self, name: &str) -> io::Result<(File, u64)> {
        let path = self.find(name);
        let metadata = fs::metadata(&path)?;
        // Opening a pipe or a device could wait for ever.
        if !metadata.is_file() {
            return Err(io::Error::new(io::ErrorKind::NotFound, "not a regular file"));
        }
        Ok((File::open(path)?, metadata.len()))
    }
}

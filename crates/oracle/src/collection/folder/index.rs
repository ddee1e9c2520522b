//! Remembers what a folder's pictures and sidecars said, so that unchanged ones are not read again.
//! It is a cache: one that is missing, broken or cannot be written only costs time.

use std::collections::HashMap;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tiara_core::digest;

use crate::collection::row::Row;

/// Raise this when the same files would give other rows.
const REVISION: &[u8] = b"1";

pub struct Index {
    path: Option<PathBuf>,
    /// By a hash of the names, sizes and times of the picture and its sidecars.
    rows: HashMap<u64, Row>,
}

impl Index {
    pub fn open(indexes: Option<&Path>, root: &Path) -> Self {
        let path = indexes.map(|folder| folder.join(digest([root.as_os_str().as_encoded_bytes(), REVISION])));
        let rows = path.as_ref().and_then(|path| serde_json::from_slice(&fs::read(path).ok()?).ok());
        Self { path, rows: rows.unwrap_or_default() }
    }

    pub fn get(&self, key: u64) -> Option<Row> {
        self.rows.get(&key).cloned()
    }

    pub fn replace(self, rows: HashMap<u64, &Row>) {
        let is_unchanged = rows.len() == self.rows.len() && rows.keys().all(|key| self.rows.contains_key(key));
        if let Some(path) = self.path.filter(|_| !is_unchanged)
            && let Err(error) = write(&path, &rows)
        {
            tracing::debug!(%error, "the folder's index was not saved");
        }
    }
}

fn write(path: &Path, rows: &HashMap<u64, &Row>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = BufWriter::new(tempfile::NamedTempFile::new_in(folder)?);
    serde_json::to_writer(&mut file, rows)?;
    file.flush()?;
    file.into_parts().0.persist(path)?;
    Ok(())
}

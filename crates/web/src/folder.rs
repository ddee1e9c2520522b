//! Writes an export into a folder. No file has its final name until it is whole.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use futures::StreamExt;
use serde::Deserialize;

use crate::Export;
use crate::export::{DOCUMENTS, RESULTS};

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("cannot write to {path}: {1}", path = .0.display())]
    Io(PathBuf, io::Error),
    #[error("{} is not from Tiara and would be overwritten: choose another folder", .0.display())]
    Foreign(PathBuf),
}

/// A folder that is known to take an export, so that no search is spent on one that cannot.
pub struct OutFolder {
    path: PathBuf,
    /// The pictures of an earlier export, which the new one replaces.
    earlier: HashSet<String>,
}

#[derive(Deserialize)]
struct EarlierLine {
    #[serde(rename = "search")]
    _search: String,
    file_name: Option<String>,
}

impl OutFolder {
    pub fn open(path: &Path) -> Result<Self, FolderError> {
        let failed = |error| FolderError::Io(path.to_owned(), error);
        fs::create_dir_all(path).and_then(|()| tempfile::tempfile_in(path)).map_err(failed)?;
        let results = path.join(RESULTS);
        let lines = match fs::read(&results) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(failed(error)),
            Err(_) => match DOCUMENTS.iter().map(|name| path.join(name)).find(|document| document.exists()) {
                Some(document) => return Err(FolderError::Foreign(document)),
                None => Vec::new(),
            },
            Ok(lines) => lines,
        };
        let lines = serde_json::Deserializer::from_slice(&lines).into_iter().collect::<Result<Vec<EarlierLine>, _>>();
        let earlier = lines.map_err(|_| FolderError::Foreign(results))?.into_iter().filter_map(|line| line.file_name);
        Ok(Self { path: path.to_owned(), earlier: earlier.collect() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub async fn write(&self, export: &mut Export<'_>) -> Result<(), FolderError> {
        let mut stale = self.earlier.clone();
        {
            let mut pictures = std::pin::pin!(export.pictures());
            while let Some((name, picture)) = pictures.next().await {
                self.put(&name, &picture)?;
                stale.remove(&name);
            }
        }
        for (name, text) in export.documents().await {
            self.put(name, text.as_bytes())?;
        }
        let failed = |error| FolderError::Io(self.path.clone(), error);
        for entry in fs::read_dir(&self.path).map_err(failed)?.flatten() {
            if entry.file_name().to_str().is_some_and(|name| stale.contains(name)) {
                fs::remove_file(entry.path()).map_err(failed)?;
            }
        }
        Ok(())
    }

    fn put(&self, name: &str, content: &[u8]) -> Result<(), FolderError> {
        let (partial, whole) = (self.path.join(".tiara-partial"), self.path.join(name));
        fs::write(&partial, content)
            .and_then(|()| fs::rename(&partial, &whole))
            .map_err(|error| FolderError::Io(whole, error))
    }
}

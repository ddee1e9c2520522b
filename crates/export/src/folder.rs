//! Writes an export into a folder. An earlier one there is not touched until the new one is whole.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use futures::StreamExt;
use serde::Deserialize;
use tiara_core::ItemId;

use crate::Export;
use crate::export::{DOCUMENTS, RESULTS};

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("cannot write to {path}: {1}", path = .0.display())]
    Io(PathBuf, io::Error),
    #[error("{} is not from Tiara and would be overwritten: choose another folder", .0.display())]
    Foreign(PathBuf),
    #[error("{cause}. No other came either, so the export in {} is left as it was", .path.display())]
    NoPictures { path: PathBuf, cause: String },
}

/// A folder that is known to take an export, so that no search is spent on one that cannot.
pub struct OutFolder {
    path: PathBuf,
    /// The results of an earlier export, which the new one replaces.
    earlier: Vec<EarlierLine>,
}

#[derive(Deserialize)]
struct EarlierLine {
    search: String,
    id: ItemId,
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
        let earlier = lines.map_err(|_| FolderError::Foreign(results))?;
        Ok(Self { path: path.to_owned(), earlier })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether an earlier export left pictures here.
    pub fn has_pictures(&self) -> bool {
        self.earlier.iter().any(|line| line.file_name.is_some())
    }

    pub async fn write(&self, export: &mut Export<'_>) -> Result<(), FolderError> {
        let failed = |error| FolderError::Io(self.path.clone(), error);
        let staging = tempfile::Builder::new().prefix(".tiara-partial-").tempdir_in(&self.path).map_err(failed)?;
        let mut written = Vec::new();
        {
            let spares = self.pictures_of(&export.report.summary.id);
            let mut pictures = std::pin::pin!(export.pictures(&spares));
            while let Some((name, picture)) = pictures.next().await {
                fs::write(staging.path().join(&name), picture).map_err(failed)?;
                written.push(name);
            }
        }
        if export.has_failed() && self.has_pictures() {
            return Err(FolderError::NoPictures { path: self.path.clone(), cause: export.problems.swap_remove(0) });
        }
        for (name, text) in export.documents().await {
            fs::write(staging.path().join(name), text).map_err(failed)?;
            written.push(name.to_owned());
        }
        let mut stale: HashSet<&str> = self.earlier.iter().filter_map(|line| line.file_name.as_deref()).collect();
        for name in written {
            fs::rename(staging.path().join(&name), self.path.join(&name)).map_err(failed)?;
            stale.remove(name.as_str());
        }
        for entry in fs::read_dir(&self.path).map_err(failed)?.flatten() {
            if entry.file_name().to_str().is_some_and(|name| stale.contains(name)) {
                fs::remove_file(entry.path()).map_err(failed)?;
            }
        }
        Ok(())
    }

    fn pictures_of(&self, search: &str) -> HashMap<ItemId, PathBuf> {
        let file = |line: &EarlierLine| Some(self.path.join(Path::new(line.file_name.as_ref()?).file_name()?));
        let lines = self.earlier.iter().filter(|line| line.search == search);
        lines.filter_map(|line| Some((line.id.clone(), file(line)?))).collect()
    }
}

//! Writes an export into a folder. An earlier one there is not touched until the new one is whole.

mod earlier;
mod staging;

use std::path::{Path, PathBuf};
use std::{fs, io};

use futures::StreamExt;

pub use self::earlier::EarlierExport;
use self::staging::Staging;
use crate::Export;

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("cannot write to {path}: {1}", path = .0.display())]
    Io(PathBuf, io::Error),
    #[error("{} is not from Tiara, or has been edited, and would be overwritten: choose another folder", .0.display())]
    Foreign(PathBuf),
    #[error(
        "{cause}. With {came} of the pictures it would have fewer than the export in {}, so that is left as it was: \
         export again later, or to another folder",
        .path.display()
    )]
    TooFewPictures { path: PathBuf, came: usize, cause: String },
}

/// A folder that is known to take an export, so that no search is spent on one that cannot.
pub struct OutFolder {
    path: PathBuf,
}

/// The folder while no other export can write to it.
pub struct LockedFolder<'a> {
    path: &'a Path,
    staging: Staging,
    pub earlier: EarlierExport,
}

impl OutFolder {
    pub fn open(path: &Path) -> Result<Self, FolderError> {
        let folder = Self { path: path.to_owned() };
        // If another export holds it, that one has made the same checks.
        folder.try_lock()?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Waits for any other export to this folder to end.
    pub async fn lock(&self) -> Result<LockedFolder<'_>, FolderError> {
        loop {
            match self.try_lock()? {
                Some(locked) => return Ok(locked),
                None => tokio::time::sleep(staging::LOCK_POLL).await,
            }
        }
    }

    fn try_lock(&self) -> Result<Option<LockedFolder<'_>>, FolderError> {
        let path = &self.path;
        let Some(staging) = Staging::try_lock(path).map_err(|error| FolderError::Io(path.clone(), error))? else {
            return Ok(None);
        };
        Ok(Some(LockedFolder { path, staging, earlier: EarlierExport::read(path)? }))
    }
}

impl LockedFolder<'_> {
    /// Dropping this future leaves the folder as it was.
    pub async fn write(self, export: &mut Export<'_>) -> Result<(), FolderError> {
        let failed = |error| FolderError::Io(self.path.to_owned(), error);
        let replaceable = self.earlier.file_names();
        let mut written = Vec::new();
        {
            let spares = self.earlier.pictures_of(&export.report.summary.id, self.path);
            let mut pictures = std::pin::pin!(export.pictures(&spares));
            while let Some((name, picture)) = pictures.next().await {
                let target = self.path.join(&name);
                if !replaceable.contains(&name) && fs::read(&target).is_ok_and(|other| other != picture) {
                    return Err(FolderError::Foreign(target));
                }
                fs::write(self.staging.file(&name), picture).map_err(failed)?;
                written.push(name);
            }
        }
        if !export.problems.is_empty() && written.len() < replaceable.len() {
            let cause = export.problems.swap_remove(0);
            return Err(FolderError::TooFewPictures { path: self.path.to_owned(), came: written.len(), cause });
        }
        for (name, text) in export.documents().await {
            fs::write(self.staging.file(name), text).map_err(failed)?;
            written.push(name.to_owned());
        }
        self.staging.commit(written, replaceable).map_err(failed)
    }
}

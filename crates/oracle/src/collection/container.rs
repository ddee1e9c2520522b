//! The folder or zip that holds a collection's files.

mod archive;
mod directory;

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use tiara_core::{Cause, Failure, OracleError, digest};
use tiara_pictures::{Embedded, MAX_FILE_BYTES, file_version};

use self::archive::Archive;
pub use self::directory::Directory;
use super::Problem;
use super::location::PathRule;
use super::manifest::is_table;

const MAX_MANIFEST_BYTES: u64 = 4 << 30;
/// Real manifests shrink 5 to 30 times. One that shrinks far more lets a small zip cost gigabytes and minutes.
const MAX_EXPANSION: u64 = 100;
const EXPANSION_IGNORED_UP_TO: u64 = 16 << 20;

pub enum Container {
    Folder(Directory, PathRule),
    Zip(Archive),
}

/// Every file at any depth, but for hidden ones.
#[derive(Default)]
pub struct Files {
    /// Each one's path with `/` between its parts, and a number that changes with its size or time.
    pub found: Vec<(String, u64)>,
    /// Folders that could not be listed, and links that lead nowhere.
    pub unreadable: Vec<String>,
}

pub fn has_extension(name: &str, extensions: &[&str]) -> bool {
    name.rsplit_once('.').is_some_and(|(_, found)| extensions.iter().any(|known| known.eq_ignore_ascii_case(found)))
}

/// Refuses a manifest by its stated size, before any of it is read.
pub(super) fn within_limit<R: Read>(bytes: R, size: u64) -> Result<io::Take<R>, Problem> {
    if size > MAX_MANIFEST_BYTES {
        return Err(Problem::Whole(format!("a manifest may be at most {} GiB: split it", MAX_MANIFEST_BYTES >> 30)));
    }
    Ok(bytes.take(size))
}

impl Container {
    /// Also gives the manifest's name, if that is what `path` is.
    pub(super) fn open(path: &Path) -> Result<(Self, Option<String>), Problem> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let metadata = fs::metadata(path)?;
        if metadata.is_dir() {
            Ok((Self::Folder(Directory::new(path), PathRule::InsideOnly), None))
        } else if metadata.is_file() && has_extension(&name, &["zip"]) {
            Ok((Self::Zip(Archive::open(path)?), None))
        } else if metadata.is_file() && (is_table(&name) || has_extension(&name, &["jsonl", "ndjson", "json"])) {
            let root = Directory::new(path.parent().unwrap_or(path));
            Ok((Self::Folder(root, PathRule::AbsoluteAllowed), Some(name.into_owned())))
        } else {
            Err(Problem::Whole("not a collection: give a folder, a .zip, or a manifest saved as .jsonl or .csv".into()))
        }
    }

    pub fn root(&self) -> &Path {
        match self {
            Self::Folder(directory, _) => &directory.root,
            Self::Zip(archive) => &archive.path,
        }
    }

    pub fn is_zip(&self) -> bool {
        matches!(self, Self::Zip(_))
    }

    /// The file on disk that changes when `name` does.
    pub fn file_holding(&self, name: &str) -> PathBuf {
        match self {
            Self::Folder(directory, _) => directory.find(name),
            Self::Zip(archive) => archive.path.clone(),
        }
    }

    pub fn path_rule(&self) -> PathRule {
        match self {
            Self::Folder(_, rule) => *rule,
            Self::Zip(_) => PathRule::InsideOnly,
        }
    }

    pub fn top_names(&self) -> io::Result<Vec<String>> {
        match self {
            Self::Folder(directory, _) => directory.top_names(),
            Self::Zip(archive) => {
                Ok(archive.files().found.into_iter().map(|(name, _)| name).filter(|name| !name.contains('/')).collect())
            }
        }
    }

    /// In order of their names.
    pub fn files(&self) -> Files {
        let mut files = match self {
            Self::Folder(directory, _) => directory.files(),
            Self::Zip(archive) => archive.files(),
        };
        files.found.sort_unstable();
        files
    }

    /// Whether there is a file at a path that a manifest gives.
    pub fn has(&self, written: &str) -> bool {
        self.path_rule().locate(written).is_ok_and(|name| self.with_file(&name, |_, _| ()).is_ok())
    }

    /// Fails if the whole folder or zip has gone.
    pub fn check_present(&self) -> io::Result<()> {
        match self {
            // A disk that is not mounted leaves an empty folder.
            Self::Folder(directory, _) => {
                fs::read_dir(&directory.root)?.next().ok_or_else(|| io::Error::other("it is empty"))?.map(drop)
            }
            Self::Zip(archive) => fs::metadata(&archive.path).map(drop),
        }
    }

    pub fn version(&self, name: &str) -> Option<String> {
        match self {
            Self::Folder(directory, _) => file_version(&directory.find(name)),
            Self::Zip(archive) => Some(digest([archive.version.as_ref()?, name])),
        }
    }

    /// Lends a file's bytes and their stated size to `read`.
    pub fn with_file<T>(&self, name: &str, read: impl FnOnce(&mut dyn Read, u64) -> T) -> io::Result<T> {
        match self {
            Self::Folder(directory, _) => directory.open(name).map(|(mut file, size)| read(&mut file, size)),
            Self::Zip(archive) => archive.with_file(name, read),
        }
    }

    pub(super) fn with_manifest<T>(
        &self,
        name: &str,
        read: impl FnOnce(&mut dyn Read) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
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

    /// A whole file of at most `limit` bytes.
    pub fn bytes(&self, name: &str, limit: u64) -> io::Result<Vec<u8>> {
        self.with_file(name, |bytes, size| {
            if size > limit {
                return Err(io::Error::new(ErrorKind::FileTooLarge, format!("larger than {} MiB", limit >> 20)));
            }
            let mut content = Vec::with_capacity(size as usize);
            // Reading past the stated size is what makes a zip check its checksum.
            bytes.take(size + 1).read_to_end(&mut content)?;
            Ok(content)
        })?
    }

    pub fn picture(&self, name: &str) -> Result<Bytes, OracleError> {
        self.bytes(name, MAX_FILE_BYTES).map(Bytes::from).map_err(|error| {
            let failure = |cause| Failure::new(cause, format!("{name}: {error}"));
            match error.kind() {
                ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename => {
                    OracleError::Failed(failure(Cause::NotFound))
                }
                ErrorKind::FileTooLarge => OracleError::Failed(failure(Cause::TooLarge)),
                ErrorKind::PermissionDenied => OracleError::Transient(failure(Cause::Refused)),
                // The system reported nothing, so the fault is in the zip's own bytes.
                _ if self.is_zip() && error.raw_os_error().is_none() => OracleError::Failed(failure(Cause::Corrupt)),
                _ => OracleError::Transient(failure(Cause::Unreadable)),
            }
        })
    }

    /// The XMP and IPTC records in a picture.
    pub fn embedded(&self, name: &str) -> io::Result<Embedded> {
        Ok(match self {
            Self::Folder(directory, _) => Embedded::read(io::BufReader::new(directory.open(name)?.0)),
            Self::Zip(_) => Embedded::read(io::Cursor::new(self.bytes(name, MAX_FILE_BYTES)?)),
        })
    }
}

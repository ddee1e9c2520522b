//! A folder, zip or manifest of pictures, searched as if it were a site.

mod catalog;
mod coco;
mod container;
mod folder;
mod json;
mod lines;
mod listed;
mod location;
mod manifest;
mod open_images;
mod row;
mod safebooru_dump;
mod source;
mod table;
mod tags;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use bytes::Bytes;
use tiara_core::{Cause, Failure, Item, LicenseFamily, OracleError, Page, Tag, digest};
use tiara_pictures::file_version;

use self::catalog::Catalog;
use self::container::Container;
pub(crate) use self::listed::{listed_file, listed_item};
pub(crate) use self::location::is_remote;
use self::manifest::Reader;
pub(crate) use self::source::Collections;

/// Names the file, the line where there is one, and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct CollectionError {
    path: PathBuf,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("line {0}: {1}")]
    Line(u64, String),
    #[error("{0}")]
    Whole(String),
    /// A table or JSON file about something else, which a folder of pictures may well hold.
    #[error("{0}")]
    NoManifest(&'static str),
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("cannot read the zip: {0}")]
    Zip(#[from] zip::result::ZipError),
}

impl Problem {
    fn at(self, path: &Path) -> CollectionError {
        CollectionError { path: path.to_owned(), problem: self }
    }
}

/// Where the items came from, and how it looked then.
enum Origin {
    Manifest { name: String, version: Option<String> },
    Files(folder::Snapshot),
}

/// A manifest, a folder or zip with or without one, or a download of Open Images.
pub struct Collection {
    container: Container,
    catalog: Catalog,
    origin: Origin,
    identity: String,
    listing: String,
}

impl Collection {
    /// Reads and checks the whole manifest or folder, which blocks for a few seconds for a million items.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, CollectionError> {
        Self::open_with(path.as_ref(), None, None)
    }

    /// `separator` is the setting `tag_separator`.
    /// `indexes` is a folder in which to keep the tags that were read from pictures and their sidecars.
    pub fn open_with(given: &Path, separator: Option<&str>, indexes: Option<&Path>) -> Result<Self, CollectionError> {
        let path = std::path::absolute(given).map_err(|error| Problem::from(error).at(given))?;
        let (container, named) = Container::open(&path).map_err(|problem| problem.at(given))?;
        let reader = Reader { container: &container, separator };
        let (catalog, origin) = match named {
            Some(name) => reader.read_named(&name)?,
            None => reader.read_folder(indexes)?,
        };
        let root = container.root();
        let place = fs::canonicalize(root).unwrap_or_else(|_| root.to_owned());
        // Two manifests in one folder may give one id to different pictures.
        let manifest = if let Origin::Manifest { name, .. } = &origin { name.as_str() } else { "" };
        let identity = digest([place.as_os_str().as_encoded_bytes(), manifest.as_bytes()]);
        let listing = digest([root.as_os_str().as_encoded_bytes(), catalog.content_hash()]);
        Ok(Self { container, catalog, origin, identity, listing })
    }

    /// Every item, in the manifest's order. The `url` is empty for one that has no picture, as in a bed.
    pub fn items(&self) -> impl ExactSizeIterator<Item = Item> + '_ {
        (0..self.catalog.len()).map(|index| self.catalog.item(index))
    }

    /// Names the collection's place, whatever its items.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// Changes when the collection's place or any of its items does.
    pub fn listing(&self) -> &str {
        &self.listing
    }

    /// What the user should know of how it was read: guesses that were made, and files that were left out.
    pub fn notices(&self) -> &[String] {
        &self.catalog.notices
    }

    fn has_manifest(&self) -> bool {
        matches!(self.origin, Origin::Manifest { .. })
    }

    /// The bytes of one of its items' files. It blocks.
    pub fn read(&self, file: &str) -> Result<Bytes, OracleError> {
        if !self.catalog.lists(file) {
            let failure = Failure::new(Cause::Removed, format!("the collection lists no file {file:?}"));
            return Err(OracleError::Failed(failure));
        }
        // Checked afterwards, so that a folder that goes in mid-read is not taken for a missing file.
        let picture = self.container.picture(file);
        if picture.is_err() || self.container.is_zip() {
            self.check_present()?;
        }
        picture
    }

    /// Changes when one of its items' files does, as far as its size and time tell. It blocks.
    fn version(&self, file: &str) -> Option<String> {
        self.catalog.lists(file).then(|| self.container.version(file))?
    }

    fn check_present(&self) -> Result<(), OracleError> {
        self.container.check_present().map_err(|error| {
            let root = self.container.root().display();
            OracleError::Invalid(format!(
                "cannot read the collection {root} ({error}): put it back or mount its disk, and then resume"
            ))
        })
    }

    /// It blocks.
    fn is_stale(&self) -> bool {
        match &self.origin {
            Origin::Manifest { name, version } => file_version(&self.container.file_holding(name)) != *version,
            Origin::Files(snapshot) => snapshot.is_stale(&self.container),
        }
    }

    /// Up to `size` of the items that have all of `tag`'s parts, from `start` on. With no `families`, any licence or
    /// none will do.
    fn page(&self, tag: &Tag, start: usize, size: usize, families: &[LicenseFamily]) -> Result<Page, OracleError> {
        self.check_present()?;
        let mut page = Page::default();
        for (position, index) in self.catalog.matches(tag, start) {
            if page.items.len() == size {
                page.next = Some(position.to_string());
                break;
            }
            let item = self.catalog.item(index);
            if item.is_licensed_under(families) {
                page.items.push(Arc::new(item));
            } else {
                *page.skipped.entry(Cause::License).or_default() += 1;
            }
        }
        Ok(page)
    }
}

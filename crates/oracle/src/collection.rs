//! A set of tagged pictures that a manifest lists, searched as if it were a site.

mod catalog;
mod container;
mod jsonl;
mod lines;
mod location;
mod open_images;
mod row;
mod safebooru_dump;
mod table;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;
use std::{fs, io};

use bytes::Bytes;
use tiara_core::{Cause, Failure, Item, License, LicenseFamily, Page, Tag, digest};

use self::catalog::{Catalog, CatalogBuilder};
use self::container::Container;
pub(crate) use self::location::is_remote;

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

/// A manifest, a folder or zip that holds one, or a download of Open Images.
pub struct Collection {
    container: Container,
    catalog: Catalog,
    identity: String,
    /// The file that was read, and how it looked then.
    stamp: (PathBuf, Option<(u64, SystemTime)>),
}

fn stamp(path: &Path) -> Option<(u64, SystemTime)> {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

impl Collection {
    /// Reads and checks the whole manifest, which blocks for a few seconds for a million items.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, CollectionError> {
        let given = path.as_ref();
        let path = std::path::absolute(given).map_err(|error| Problem::from(error).at(given))?;
        let (container, manifest) = Container::open(&path).map_err(|problem| problem.at(given))?;
        let watched = container.file_holding(&manifest);
        let stamp = (watched.clone(), stamp(&watched));

        let shown = container.root().join(&manifest);
        let mut builder = CatalogBuilder::new(container.path_rule());
        if open_images::is_labels_file(&manifest) {
            open_images::read(container.root(), watched == path, &manifest, &mut builder)?;
        } else {
            let read = if container::is_table(&manifest) { table::read } else { jsonl::read };
            container
                .with_manifest(&manifest, |bytes| read(bytes, &mut builder))
                .map_err(|problem| problem.at(&shown))?;
        }
        let catalog = builder.finish().map_err(|problem| problem.at(&shown))?;
        // Two folders can have equal manifests and different pictures.
        let identity = digest([container.root().as_os_str().as_encoded_bytes(), catalog.content_hash()]);
        Ok(Self { container, catalog, identity, stamp })
    }

    /// Every item, in the manifest's order. The `url` is empty for one that has no picture, as in a bed.
    pub fn items(&self) -> impl ExactSizeIterator<Item = Item> + '_ {
        (0..self.catalog.len()).map(|index| self.catalog.item(index))
    }

    /// Changes when the collection's place or any of its items does.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// The bytes of a file that the manifest lists. It blocks.
    pub fn read(&self, file: &str) -> Result<Bytes, Failure> {
        if is_remote(file) || !self.catalog.lists(file) {
            return Err(Failure::new(Cause::NotFound, format!("the manifest lists no file {file:?}")));
        }
        self.container.picture(file)
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub(crate) fn is_stale(&self) -> bool {
        stamp(&self.stamp.0) != self.stamp.1
    }

    /// Up to `size` of a tag's items from `start` on. With no `families`, any licence or none will do.
    pub(crate) fn page(&self, tag: &Tag, start: usize, size: usize, families: &[LicenseFamily]) -> Page {
        let listing = self.catalog.listing(tag.query());
        let mut page = Page::default();
        for (position, &index) in listing.iter().enumerate().skip(start) {
            if page.items.len() == size {
                page.next = Some(position.to_string());
                break;
            }
            let item = self.catalog.item(index as usize);
            let license = item.license.as_deref().and_then(License::parse);
            if families.is_empty() || license.is_some_and(|license| families.contains(&license.family)) {
                page.items.push(Arc::new(item));
            } else {
                *page.skipped.entry(Cause::License).or_default() += 1;
            }
        }
        page
    }
}

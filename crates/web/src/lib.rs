//! Tiara's web page, report and exported files.

mod export;
mod folder;

pub use export::Export;
pub use folder::{FolderError, OutFolder};

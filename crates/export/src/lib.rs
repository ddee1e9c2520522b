//! A search's results as files: a folder or a zip of pictures, with tables, credits and a report.

pub mod archive;
pub mod assets;
mod export;
mod folder;
mod report;
mod tables;
pub mod thumbnail;
mod view;

pub use export::Export;
pub use folder::{EarlierExport, FolderError, LockedFolder, OutFolder};
pub use view::View;

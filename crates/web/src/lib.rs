//! Tiara's web page, report and exported files.

mod archive;
mod assets;
mod export;
mod folder;
mod report;
mod site;
mod tables;
mod thumbnail;
mod view;

pub use export::Export;
pub use folder::{FolderError, OutFolder};
pub use site::{Audience, Hosts, WebSettings, router};

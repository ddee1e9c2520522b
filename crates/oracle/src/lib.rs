//! Tiara's sources: collections and image sites.

mod collection;
mod command;
mod http;
mod local;
mod resolve;
mod site;
mod sites;
mod text;

pub use collection::{Collection, CollectionError};
pub use local::LocalOracle;
pub use resolve::{ConfiguredSources, resolve};
pub use sites::{site_names, takes_key, typed_tag};

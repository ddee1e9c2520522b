//! Tiara's web page.

mod assets;
mod site;

pub use site::{Audience, Hosts, WebSettings, router};

//! The files of the page, embedded in the binary.

use tiara_export::assets::Asset;
pub use tiara_export::assets::SHARED;
use tiara_export::embed;

pub const PAGE: &[Asset] = embed![
    "icon.svg",
    "page.css",
    "main.js",
    "api.js",
    "sign-in.js",
    "home.js",
    "start.js",
    "examples.js",
    "cost.js",
    "search.js",
    "live.js",
    "steering.js",
    "actions.js",
    "operate.js"
];
pub const INDEX: &str = include_str!("../assets/index.html");

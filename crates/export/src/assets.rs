//! The report's scripts and styles, embedded in the binary.

pub struct Asset {
    pub name: &'static str,
    pub text: &'static str,
}

/// The `Asset`s with these names, from the `assets` folder of the crate that uses it.
#[macro_export]
macro_rules! embed {
    ($($name:literal),*) => {
        &[$($crate::assets::Asset { name: $name, text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/", $name)) }),*]
    };
}

/// What the page and the report share. Each module comes after those that it imports.
pub const SHARED: &[Asset] = embed![
    "base.css",
    "results.css",
    "dom.js",
    "format.js",
    "curve.js",
    "details.js",
    "figures.js",
    "grid.js",
    "status.js",
    "results.js"
];
pub(crate) const REPORT: &[Asset] = embed!["report.js"];

impl Asset {
    pub fn media_type(&self) -> &'static str {
        match self.name.rsplit('.').next() {
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        }
    }
}

//! The files of the page, embedded in the binary.

pub struct Asset {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! embed {
    ($($name:literal),*) => {
        &[$(Asset { name: $name, text: include_str!(concat!("../assets/", $name)) }),*]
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
pub const REPORT: &[Asset] = embed!["report.js"];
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

impl Asset {
    pub fn media_type(&self) -> &'static str {
        match self.name.rsplit('.').next() {
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        }
    }
}

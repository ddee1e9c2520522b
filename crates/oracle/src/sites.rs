//! One file for each site. To add one, implement `Site` and list it here.

mod booru;
mod commons;
mod danbooru;
mod flickr;
mod inaturalist;
mod openverse;
mod photo_tags;
mod safebooru;

use crate::site::Site;

const SITES: &[(&str, &dyn Site)] = &[
    ("openverse", &openverse::Openverse),
    ("commons", &commons::Commons),
    ("flickr", &flickr::Flickr),
    ("safebooru", &safebooru::Safebooru),
    ("danbooru", &danbooru::Danbooru),
    ("inaturalist", &inaturalist::INaturalist),
];

/// The built-in sites.
pub fn site_names() -> Vec<&'static str> {
    SITES.iter().map(|(name, _)| *name).collect()
}

pub(crate) fn find(name: &str) -> Option<&'static dyn Site> {
    SITES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, site)| *site)
}

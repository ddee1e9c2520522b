//! One file for each site. To add one, implement `Site` and list it here.

mod booru;
mod commons;
mod danbooru;
mod flickr;
mod inaturalist;
mod openverse;
mod photo_tags;
mod safebooru;

use tiara_core::Source;

use crate::site::{SignIn, Site};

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

/// Whether a key makes the caller someone else to this source, with a quota of their own.
pub fn takes_key(source: &Source) -> bool {
    let site = find(source.settings.site.as_ref().unwrap_or(&source.name)).filter(|_| source.settings.path.is_none());
    site.is_some_and(|site| !matches!(site.profile(&source.settings).sign_in, SignIn::Never))
}

pub(crate) fn find(name: &str) -> Option<&'static dyn Site> {
    SITES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, site)| *site)
}

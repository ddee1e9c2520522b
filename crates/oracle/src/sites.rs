//! One file for each site. To add one, implement `Site` and list it here.

mod booru;
mod commons;
mod danbooru;
mod flickr;
mod inaturalist;
mod openverse;
pub(crate) mod photo_tags;
pub(crate) mod safebooru;

use std::collections::BTreeMap;

use tiara_core::{Limits, Source, SourceSettings, Tag};

use crate::local::limits;
use crate::site::{SignIn, Site};
use crate::text::tag_key;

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

fn site_of(source: &Source) -> Option<&'static dyn Site> {
    let SourceSettings { site, path, command, .. } = &source.settings;
    find(site.as_ref().unwrap_or(&source.name)).filter(|_| path.is_none() && command.is_none())
}

/// A person's words as the source's own pages would have them. As two tags, their pages would be paid for twice.
pub fn typed_tag(source: &Source, words: &str) -> Tag {
    // Only a command knows how it spells its tags.
    if source.settings.command.is_some() {
        return Tag::with_text(words.trim(), &tag_key(words));
    }
    site_of(source).and_then(|site| site.tag(words)).unwrap_or_else(|| Tag::new(&tag_key(words)))
}

/// Whether a key makes the caller someone else to this source, with a quota of their own.
pub fn takes_key(source: &Source) -> bool {
    site_of(source).is_some_and(|site| !matches!(site.profile(&source.settings).sign_in, SignIn::Never))
}

/// The limits of the sites' own image hosts, which also hold when another source links there. The source's
/// `image_quota` setting replaces them.
pub(crate) fn domain_limits(settings: &SourceSettings) -> BTreeMap<String, Limits> {
    let of_site = |(_, site): &(&str, &dyn Site)| {
        let profile = site.profile(settings);
        let quota = profile.image_quota.parse().expect("a site's default quota is valid");
        let concurrency = settings.image_concurrency.unwrap_or(profile.image_concurrency);
        Some((profile.image_domain?.to_owned(), limits(quota, concurrency)))
    };
    SITES.iter().filter(|_| settings.image_quota.is_none()).filter_map(of_site).collect()
}

pub(crate) fn find(name: &str) -> Option<&'static dyn Site> {
    SITES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, site)| *site)
}

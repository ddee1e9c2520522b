//! A file's licence. Where its page has several licence templates, the site reports the freest, although a photo of an
//! old statue is no freer for the statue being in the public domain.

use tiara_core::License;
use tiara_core::LicenseFamily::{self, By, ByNc, ByNcNd, ByNcSa, ByNd, BySa, Cc0, NoRestrictions, Pdm, UsGov};

pub const OFFERED: [LicenseFamily; 5] = [Cc0, Pdm, By, BySa, NoRestrictions];

/// The search keyword for these licences. It matches only files with structured data, so it is left out where every
/// licence will do.
pub fn keyword(wanted: &[LicenseFamily]) -> String {
    if wanted.len() == OFFERED.len() {
        return String::new();
    }
    let group = |family: &LicenseFamily| match family {
        By => "attribution",
        BySa => "attribution-same-license",
        _ => "unrestricted",
    };
    let mut groups: Vec<_> = wanted.iter().map(group).collect();
    groups.sort_unstable();
    groups.dedup();
    format!(" haslicense:{}", groups.join("|"))
}

/// The strictest of the reported licence and those that the categories name. `None` if that is not an open licence
/// that we know, or if it cannot be told because the categories were cut short.
pub fn strictest<'a>(
    reported: &str,
    categories: impl Iterator<Item = &'a str>,
    is_whole: bool,
    wanted: &[LicenseFamily],
) -> Option<License> {
    let mut license = License::parse(reported)?;
    let reported = license.family;
    let mut has_unknown_terms = false;
    for category in categories.map(str::to_lowercase) {
        has_unknown_terms |= is_other_license(&category);
        if let Some(named) = named_by(&category).filter(|named| strictness(named.family) > strictness(license.family)) {
            license = named;
        }
    }
    // Beside a Creative Commons licence, the GFDL and its kin are only another choice.
    let is_hiding_terms = has_unknown_terms && matches!(license.family, Pdm | NoRestrictions);
    // The site ranks the public domain above all licences, and BY above BY-SA. It ranks CC0 last.
    let may_hide_more = !is_whole && (reported == Pdm || (reported == By && !wanted.contains(&BySa)));
    (!is_hiding_terms && !may_hide_more).then_some(license)
}

/// Such as `cc-by-sa-4.0`, `cc-by-sa-3.0-migrated`, `cc-by-sa-3.0,2.5,2.0,1.0` or `cc-zero`.
fn named_by(category: &str) -> Option<License> {
    let name = category.strip_prefix("cc-")?.split([',', '+']).next()?;
    License::parse(name.split("-migrated").next()?)
}

fn is_other_license(category: &str) -> bool {
    ["gfdl", "gpl", "lgpl"].iter().any(|name| category.starts_with(name))
        || matches!(category, "fal" | "attribution" | "attribution only license")
}

fn strictness(family: LicenseFamily) -> u8 {
    match family {
        Pdm | NoRestrictions | UsGov => 0,
        Cc0 => 1,
        By => 2,
        BySa => 3,
        ByNd | ByNc | ByNcSa | ByNcNd => 4,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(reported: &str, categories: &[&str], is_whole: bool, wanted: &[LicenseFamily]) -> Option<String> {
        strictest(reported, categories.iter().copied(), is_whole, wanted).map(|license| license.to_string())
    }

    #[test]
    fn the_strictest_licence_is_taken() {
        for (reported, categories, expected) in [
            ("pd", &["PD-old-100", "CC-PD-Mark", "Falcons"][..], Some("pdm")),
            ("pd", &["PD-old-100", "CC-BY-SA-4.0"], Some("by-sa-4.0")),
            ("pd", &["CC-BY-SA-3.0-migrated", "GFDL", "CC-BY-2.5"], Some("by-sa-3.0")),
            ("pd", &["CC-BY-SA-3.0,2.5,2.0,1.0"], Some("by-sa-3.0")),
            ("pd", &["CC-Zero"], Some("cc0")),
            ("pd", &["GFDL-1.2"], None),
            ("cc-by-3.0", &["CC-BY-3.0", "CC-BY-SA-3.0-DE"], Some("by-sa-3.0-de")),
            ("cc-by-sa-4.0", &["CC-BY-SA-2.0", "CC-BY-SA-4.0"], Some("by-sa-4.0")),
            ("GFDL", &["GFDL"], None),
        ] {
            assert_eq!(code(reported, categories, true, &OFFERED).as_deref(), expected, "{categories:?}");
        }
    }

    #[test]
    fn a_licence_that_may_hide_an_unwanted_one_needs_all_the_categories() {
        assert_eq!(code("pd", &[], false, &OFFERED), None);
        assert_eq!(code("cc-by-4.0", &[], false, &[By]), None);
        assert_eq!(code("cc-by-4.0", &[], false, &OFFERED).as_deref(), Some("by-4.0"));
        assert_eq!(code("cc0", &[], false, &[Cc0]).as_deref(), Some("cc0"));
    }
}

//! Which licences a search accepts.

use strum::VariantArray;

use super::License;
use super::LicenseFamily::{self, By, BySa, Cc0, NoRestrictions, Pdm, UsGov};
use crate::{Filter, Item, SourceInfo};

/// The families that allow both commercial use and changes.
const COMMERCIAL: [LicenseFamily; 6] = [Cc0, Pdm, By, BySa, NoRestrictions, UsGov];

#[derive(Debug, thiserror::Error)]
#[error("\"{0}\" is not a licence that --license knows: give commercial, any, or some of {all}", all = known_families())]
pub struct UnknownLicense(String);

fn known_families() -> String {
    LicenseFamily::VARIANTS.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

impl Item {
    /// Whether its licence is of one of the families, where no families means any licence or none.
    pub fn is_licensed_under(&self, families: &[LicenseFamily]) -> bool {
        let license = self.license.as_deref().and_then(License::parse);
        families.is_empty() || license.is_some_and(|license| families.contains(&license.family))
    }
}

impl Filter {
    /// The families that were asked for, or none if any will do.
    pub fn families(&self) -> Result<Vec<LicenseFamily>, UnknownLicense> {
        let mut wanted = Vec::new();
        let mut takes_any = false;
        for name in &self.licenses {
            match (name.trim().to_lowercase().as_str(), License::parse(name)) {
                ("", _) => {}
                ("any", _) => takes_any = true,
                ("commercial", _) => wanted.extend(COMMERCIAL),
                (_, Some(License { family, version: None })) => wanted.push(family),
                _ => return Err(UnknownLicense(name.clone())),
            }
        }
        Ok(LicenseFamily::VARIANTS.iter().copied().filter(|family| !takes_any && wanted.contains(family)).collect())
    }

    /// Tells whether an item has one of the licences that were asked for.
    pub fn license_test(&self) -> impl Fn(&Item) -> bool + use<> {
        let families = self.families().unwrap_or_default();
        move |item| item.is_licensed_under(&families)
    }

    /// Turns what a new search asked for into the families that it stores, where none means any.
    pub fn settle_licenses(&mut self, source: &SourceInfo) -> Result<(), UnknownLicense> {
        let takes_default = source.has_licenses && self.licenses.iter().all(|name| name.trim().is_empty());
        let families = if takes_default { COMMERCIAL.into() } else { self.families()? };
        self.licenses = families.iter().map(ToString::to_string).collect();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settled(names: &[&str], has_licenses: bool) -> Result<String, UnknownLicense> {
        let mut filter = Filter { licenses: names.iter().map(ToString::to_string).collect(), ..Filter::default() };
        filter.settle_licenses(&SourceInfo { has_licenses, ..SourceInfo::default() })?;
        Ok(filter.licenses.join(","))
    }

    #[test]
    fn only_a_site_with_licences_has_a_default_and_any_is_stored_as_none() {
        assert_eq!(settled(&[], true).unwrap(), "cc0,pdm,by,by-sa,no-restrictions,us-gov");
        assert_eq!(settled(&[], false).unwrap(), "");
        assert_eq!(settled(&["Any"], true).unwrap(), "");
        assert_eq!(settled(&["by-nd", "commercial"], false).unwrap(), "cc0,pdm,by,by-sa,by-nd,no-restrictions,us-gov");
        assert_eq!(settled(&["public domain", "CC0"], true).unwrap(), "cc0,pdm");
    }

    #[test]
    fn an_unknown_family_is_refused_with_the_choices() {
        let error = settled(&["any", "gpl"], true).unwrap_err().to_string();
        assert!(error.contains("\"gpl\"") && error.contains("by-nc-sa") && error.contains("commercial"), "{error}");
    }
}

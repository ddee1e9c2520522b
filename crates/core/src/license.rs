use std::fmt;

use crate::{Filter, Item};

/// The open licences that Tiara knows, regardless of version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum LicenseFamily {
    #[strum(to_string = "cc0", serialize = "zero")]
    Cc0,
    #[strum(to_string = "pdm", serialize = "pd", serialize = "public-domain", serialize = "public-domain-mark")]
    Pdm,
    By,
    BySa,
    ByNd,
    ByNc,
    ByNcSa,
    ByNcNd,
    /// An archive's statement that it knows of no copyright.
    NoRestrictions,
    /// A work of the United States government.
    UsGov,
}

/// An open licence. It prints as its short code, such as `by-sa-4.0`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct License {
    pub family: LicenseFamily,
    /// The number, with the country of a ported licence: `3.0-de`.
    pub version: Option<String>,
}

impl License {
    /// Reads a licence as sites and people write it: `by-sa`, `cc-by-sa-4.0`, `CC BY-SA 3.0 de`.
    /// One that is closed or unknown gives `None`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let words: Vec<_> = text.split([' ', '-', '_']).filter(|word| !word.is_empty()).collect();
        let words = words.strip_prefix(&["cc"]).unwrap_or(&words);
        let (name, version) = words.split_at(words.iter().position(|word| word.contains('.')).unwrap_or(words.len()));
        let version = version.join("-");
        // Passing over a restriction that follows the number would make the licence look freer than it is.
        let restrictions = ["nc", "nd", "sa", "non", "noncommercial", "noderivs", "noderivatives"];
        if version.split(|c: char| !c.is_alphabetic()).any(|word| restrictions.contains(&word)) {
            return None;
        }
        let plain = version.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
        let version = (plain && version.starts_with(|c: char| c.is_ascii_digit())).then_some(version);
        Some(Self { family: name.join("-").parse().ok()?, version })
    }

    /// The name that a credit line should use, with a link to the terms where the version is known.
    fn in_full(&self) -> String {
        match (self.family, &self.version) {
            (LicenseFamily::Cc0, _) => "CC0".into(),
            (LicenseFamily::Pdm, _) => "public domain".into(),
            (LicenseFamily::NoRestrictions, _) => "no known copyright restrictions".into(),
            (LicenseFamily::UsGov, _) => "US government work".into(),
            (family, None) => format!("CC {}", family.to_string().to_uppercase()),
            (family, Some(version)) => format!(
                "CC {}, https://creativecommons.org/licenses/{family}/{}/",
                format!("{family} {}", version.replace('-', " ")).to_uppercase(),
                version.replace('-', "/")
            ),
        }
    }
}

impl fmt::Display for License {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.version {
            Some(version) => write!(f, "{}-{version}", self.family),
            None => self.family.fmt(f),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("\"{0}\" is not a licence that --license knows: choose from {families}", families = known_families())]
pub struct UnknownLicense(String);

fn known_families() -> String {
    <LicenseFamily as strum::VariantArray>::VARIANTS.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

impl Filter {
    /// The families that were asked for, or none if any will do.
    pub fn families(&self) -> Result<Vec<LicenseFamily>, UnknownLicense> {
        let family = |name: &String| match License::parse(name) {
            Some(License { family, version: None }) => Ok(family),
            _ => Err(UnknownLicense(name.clone())),
        };
        self.licenses.iter().filter(|name| !name.trim().is_empty()).map(family).collect()
    }
}

impl Item {
    /// One line of plain text that credits the picture's maker.
    pub fn credit(&self) -> String {
        let work = format!("\"{}\"", self.title.as_deref().unwrap_or(&self.id));
        let creator = self.creator.as_ref().map(|creator| format!("by {creator}"));
        let license = match &self.license {
            Some(code) => License::parse(code).map_or_else(|| code.clone(), |license| license.in_full()),
            None => "licence not stated".into(),
        };
        [Some(work), creator, Some(format!("({license})")), self.page_url.clone()]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_a_licence_give_one_code() {
        let code = |text| License::parse(text).map(|license| license.to_string());
        for (text, expected) in [
            ("CC BY-SA 3.0 de", "by-sa-3.0-de"),
            ("cc-by-sa-3.0-de", "by-sa-3.0-de"),
            ("cc-by-nc", "by-nc"),
            ("CC0 1.0", "cc0-1.0"),
            ("Public domain", "pdm"),
            ("No restrictions", "no-restrictions"),
        ] {
            assert_eq!(code(text).as_deref(), Some(expected));
        }
        for closed in [
            "",
            "0",
            "cc",
            "all rights reserved",
            "by-xx-4.0",
            "sampling+",
            "4.0",
            "CC BY 4.0 NC",
            "by 4.0, non-commercial",
        ] {
            assert_eq!(code(closed), None, "{closed}");
        }
    }

    #[test]
    fn a_credit_names_the_work_its_maker_and_the_terms() {
        let item = Item {
            id: "7".into(),
            creator: Some("Ada".into()),
            license: Some("by-sa-3.0-de".into()),
            page_url: Some("https://example.org/7".into()),
            ..Item::default()
        };
        let terms = "CC BY-SA 3.0 DE, https://creativecommons.org/licenses/by-sa/3.0/de/";
        assert_eq!(item.credit(), format!("\"7\" by Ada ({terms}) https://example.org/7"));
    }

    #[test]
    fn an_unknown_family_is_refused_with_the_choices() {
        let error = Filter { licenses: vec!["cc0".into(), "gpl".into()] }.families().unwrap_err().to_string();
        assert!(error.contains("\"gpl\"") && error.contains("by-nc-sa"), "{error}");
    }
}

mod filter;

use std::fmt;

pub use self::filter::UnknownLicense;
use crate::Item;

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

    fn name(&self) -> String {
        match self.family {
            LicenseFamily::Cc0 => "CC0".into(),
            LicenseFamily::Pdm => "public domain".into(),
            LicenseFamily::NoRestrictions => "no known copyright restrictions".into(),
            LicenseFamily::UsGov => "US government work".into(),
            family => {
                let version = self.version.as_ref().map(|version| format!(" {}", version.replace('-', " ")));
                format!("CC {family}{}", version.unwrap_or_default()).to_uppercase()
            }
        }
    }

    /// Its name, and what it asks of whoever uses the picture.
    pub fn in_words(&self) -> String {
        let terms = match self.family {
            LicenseFamily::Cc0 => "public domain",
            LicenseFamily::By => "credit",
            LicenseFamily::BySa => "credit, share alike",
            LicenseFamily::ByNd => "credit, no derivatives",
            LicenseFamily::ByNc => "credit, non-commercial",
            LicenseFamily::ByNcSa => "credit, non-commercial, share alike",
            LicenseFamily::ByNcNd => "credit, non-commercial, no derivatives",
            LicenseFamily::Pdm | LicenseFamily::NoRestrictions | LicenseFamily::UsGov => return self.name(),
        };
        format!("{} ({terms})", self.name())
    }

    /// The name that a credit line should use, with a link to the terms where the version is known.
    fn with_link(&self) -> String {
        let family = self.family.to_string();
        match self.version.as_ref().filter(|_| family.starts_with("by")) {
            Some(version) => {
                format!("{}, https://creativecommons.org/licenses/{family}/{}/", self.name(), version.replace('-', "/"))
            }
            None => self.name(),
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

impl Item {
    /// A licence that we do not know stays as the source wrote it.
    pub fn license_in_words(&self) -> Option<String> {
        let code = self.license.as_ref()?;
        Some(License::parse(code).map_or_else(|| code.clone(), |license| license.in_words()))
    }

    /// One line of plain text that credits the picture's maker.
    pub fn credit(&self) -> String {
        let work = format!("\"{}\"", self.title.as_deref().unwrap_or(&self.id));
        let creator = self.creator.as_ref().map(|creator| format!("by {creator}"));
        let license = match &self.license {
            Some(code) => License::parse(code).map_or_else(|| code.clone(), |license| license.with_link()),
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
    fn a_licence_in_words_says_what_it_asks() {
        let words = |code| License::parse(code).unwrap().in_words();
        assert_eq!(words("by-nc-sa-2.0"), "CC BY-NC-SA 2.0 (credit, non-commercial, share alike)");
        assert_eq!(words("cc0-1.0"), "CC0 (public domain)");
        assert_eq!(words("no-restrictions"), "no known copyright restrictions");
    }
}

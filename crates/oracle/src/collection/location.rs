//! Where a manifest may say that a picture is.

use std::path::Path;

use crate::text::{excerpt, with_scheme};

/// Whether this is a URL, of any scheme, and not a file's path.
pub fn is_remote(location: &str) -> bool {
    location.contains("://") || location.starts_with("data:")
}

#[derive(Clone, Copy, PartialEq)]
pub enum PathRule {
    /// A folder or a zip may have come from a stranger, so it reaches nothing beyond itself.
    InsideOnly,
    /// A manifest that the user named is their own list of files.
    AbsoluteAllowed,
}

impl PathRule {
    /// A URL, or a path in one spelling.
    pub fn locate(self, written: &str) -> Result<String, String> {
        let refuse = |why: &str| Err(format!("the file \"{}\" {why}", excerpt(written)));
        if written.contains(char::is_control) {
            return refuse("has a line break or another control character in its name");
        }
        let url = with_scheme(written);
        if is_remote(&url) {
            return Ok(url);
        }
        let path = written.replace('\\', "/");
        let has_drive = matches!(path.as_bytes(), [letter, b':', b'/', ..] if letter.is_ascii_alphabetic());
        if has_drive || path.starts_with('/') || Path::new(&path).is_absolute() {
            return match self {
                Self::AbsoluteAllowed => Ok(path),
                Self::InsideOnly => refuse(
                    "is an absolute path, which a folder or zip may not hold: make it relative to the manifest, \
                     or give the manifest itself as the source",
                ),
            };
        }
        let mut parts = Vec::new();
        for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
            if part != ".." {
                parts.push(part);
            } else if parts.pop().is_none() {
                return refuse("is outside the collection: put the manifest in a folder that holds all its pictures");
            }
        }
        Ok(parts.join("/"))
    }
}

#[cfg(test)]
mod tests {
    use std::path::Component;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn an_accepted_path_stays_inside(written in r"(\.\.|\.|a|b c|/|\\|C:){1,8}") {
            if let Ok(path) = PathRule::InsideOnly.locate(&written) && !is_remote(&path) {
                prop_assert!(Path::new(&path).components().all(|part| matches!(part, Component::Normal(_))), "{path}");
            }
        }
    }
}

//! The headers by which a host asks that a picture be left out of indexes and data sets.

use reqwest::header::HeaderMap;

const REFUSALS: [&str; 4] = ["noai", "noimageai", "noindex", "noimageindex"];
/// Rules that take a value after a colon. Any other word before a colon names the robot that the rules are for.
const RULES_WITH_VALUES: [&str; 4] = ["max-image-preview", "max-snippet", "max-video-preview", "unavailable_after"];

pub fn opts_out(headers: &HeaderMap) -> bool {
    let values = |name| headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
    values("tdm-reservation").any(|value| value.trim() == "1")
        || values("x-robots-tag").any(|rules| refuses_us(&rules.to_lowercase()))
}

fn refuses_us(rules: &str) -> bool {
    let mut is_for_us = true;
    rules.split(',').any(|mut rule| {
        if let Some((name, rest)) = rule.split_once(':')
            // The time in a date has colons too.
            && !name.trim().contains(' ')
            && !RULES_WITH_VALUES.contains(&name.trim())
        {
            is_for_us = matches!(name.trim(), "tiara" | "*");
            rule = rest;
        }
        is_for_us && rule.split_whitespace().any(|word| REFUSALS.contains(&word))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_refusals_for_all_robots_or_for_us_count() {
        for rules in [
            "noai",
            "nofollow, noimageai",
            "tiara: noindex",
            "max-snippet: 5, noimageindex",
            "unavailable_after: wed, 25 jun 2031 15:00:00 gmt, noai",
            "googlebot: nofollow, tiara: noai",
        ] {
            assert!(refuses_us(rules), "{rules}");
        }
        for rules in ["", "all", "nofollow, noarchive", "googlebot: noindex, noai", "noaimless"] {
            assert!(!refuses_us(rules), "{rules}");
        }
    }
}

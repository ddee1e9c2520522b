//! Tags whose escapes lost their backslash when Openverse took them in.

/// `arapu00e7a` is `arapça`.
pub fn unmangled(tag: &str) -> String {
    // Only letters of widely used scripts, so that `eu2016` and `bufface` stay as they are.
    let letter = |hex: &str| {
        let code = u32::from_str_radix(hex, 16).ok().filter(|_| hex.starts_with(|c: char| c.is_ascii_hexdigit()))?;
        let used = matches!(code, 0xc0..0x700 | 0x900..0xe80 | 0x3040..0x3100 | 0x4e00..0xa000 | 0xac00..0xd7a4);
        char::from_u32(code).filter(|_| used && hex.contains(|c: char| c.is_ascii_digit()))
    };
    let mut parts = tag.split('u');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |repaired, part| match part.get(..4).and_then(letter) {
        Some(letter) => format!("{repaired}{letter}{}", &part[4..]),
        None => format!("{repaired}u{part}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lost_escapes_are_repaired_and_words_are_left_alone() {
        assert_eq!(unmangled("arapu00e7a"), "arapça");
        assert_eq!(unmangled("u65e5u672c"), "日本");
        for word in ["eu2016", "subface", "museum", "u", "uñu"] {
            assert_eq!(unmangled(word), word);
        }
    }
}

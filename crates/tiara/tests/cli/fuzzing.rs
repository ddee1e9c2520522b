//! Damaged samples for each parser that we wrote. `PROPTEST_CASES` makes the runs longer.

mod files;
mod replies;
mod words;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

/// What parsers trip over.
const SNIPPETS: &[&str] = &[
    "",
    "\0",
    "\n",
    "\r",
    "\t",
    " ",
    "\"",
    "'",
    "\\",
    ",",
    ";",
    "|",
    ".",
    "/",
    "../",
    "[",
    "]",
    "{",
    "}",
    "<",
    ">",
    "&#",
    "=",
    "-",
    "0",
    "-1",
    "1e38",
    "1e999",
    "NaN",
    "null",
    "[]",
    "{}",
    "4294967295",
    "99999999999",
    "[99999999999]",
    "18446744073709551615",
    "500000000000",
    "é",
    "İ",
    "😀",
    "\u{feff}",
    "\u{202e}",
    "\u{1b}[2J",
    "\\u001b",
    "\\ud800",
];

#[derive(Clone, Debug)]
enum Damage {
    Byte(u8),
    Insert(&'static str),
    /// Replaces the next run of digits, which keeps the syntax whole and so reaches further.
    Number(&'static str),
    Cut(usize),
    Repeat(usize),
    Truncate,
}

impl Damage {
    fn apply(&self, bytes: &mut Vec<u8>, place: Index) {
        let at = place.index(bytes.len() + 1);
        let next = |length: usize| at..(at + length).min(bytes.len());
        let (range, new) = match *self {
            Self::Byte(byte) => (next(1), vec![byte]),
            Self::Insert(text) => (next(0), text.into()),
            Self::Number(text) => {
                let start = at + bytes[at..].iter().take_while(|byte| !byte.is_ascii_digit()).count();
                (start..start + bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count(), text.into())
            }
            Self::Cut(length) => (next(length), Vec::new()),
            Self::Repeat(length) => (next(0), bytes[next(length)].to_vec()),
            Self::Truncate => (at..bytes.len(), Vec::new()),
        };
        bytes.splice(range, new);
    }
}

/// Gives `check` copies of the sample with a few faults each. It says whether the parser took them, which the
/// sample itself must be. A parser that needs a process gets one case for each `cost`.
#[track_caller]
fn fuzz(sample: impl AsRef<[u8]>, cost: u32, check: impl Fn(&[u8]) -> bool) {
    assert!(check(sample.as_ref()), "the sample is not valid");
    let damage = prop_oneof![
        2 => any::<u8>().prop_map(Damage::Byte),
        4 => select(SNIPPETS).prop_map(Damage::Insert),
        4 => select(SNIPPETS).prop_map(Damage::Number),
        2 => (1..20_usize).prop_map(Damage::Cut),
        2 => (1..60_usize).prop_map(Damage::Repeat),
        1 => Just(Damage::Truncate),
    ];
    let usual = ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() };
    let mut runner =
        TestRunner::new(ProptestConfig { cases: usual.cases.div_ceil(cost), max_shrink_iters: 8, ..usual });
    let damaged = prop::collection::vec((damage, any::<Index>()), 1..4).prop_map(|faults| {
        let mut bytes = sample.as_ref().to_vec();
        faults.iter().for_each(|(damage, place)| damage.apply(&mut bytes, *place));
        Shown(bytes)
    });
    let outcome = runner.run(&damaged, |Shown(bytes)| {
        check(&bytes);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

struct Shown(Vec<u8>);

impl std::fmt::Debug for Shown {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.0.escape_ascii())
    }
}

/// An accepted item can be shown and fetched safely.
fn assert_sound(item: &tiara_core::Item) {
    let tags = item.tags.iter().map(|tag| tag.text());
    let texts = tags.chain([&item.title, &item.creator, &item.page_url].into_iter().flatten().map(String::as_str));
    assert!(!item.id.is_empty() && !texts.chain([&*item.id]).any(|text| text.contains(char::is_control)), "{item:?}");
    assert!(item.page_url.iter().all(|url| url.starts_with("http")), "{item:?}");
}

//! From a cell of text to the tags in it.

mod captions;
mod lists;
mod survey;

pub use self::captions::caption_tags;
pub use self::lists::json_tags;
use self::lists::list_tags;
pub use self::survey::{ids_number_rows, survey};
use super::row::{Field, Row};

/// How one manifest parts its tags.
#[derive(Clone, Debug, PartialEq)]
pub enum Separator {
    Spaces,
    /// A cell that lacks this mark is parted by whichever other it has.
    Mark(Mark),
    /// The user's own choice.
    Exactly(String),
    None,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Bar,
    Line,
    Semicolon,
    Comma,
}

impl Mark {
    /// The rarer a mark is inside a tag, the earlier it comes.
    const ALL: [Self; 4] = [Self::Bar, Self::Line, Self::Semicolon, Self::Comma];

    /// Whether the character at byte `at` is this mark in some script, and no part of a face such as `;d` or `:|`.
    fn is_at(self, cell: &str, at: usize, character: char) -> bool {
        let around = || (&cell[..at], &cell[at + 1..]);
        match (self, character) {
            (Self::Bar, '|') => {
                let (before, after) = around();
                !before.ends_with([':', '_', '<']) && !after.starts_with(['_', '>'])
            }
            (Self::Semicolon, ';') => {
                let (before, after) = around();
                let word = after.split([' ', ',', '|', ';']).next().unwrap_or_default();
                let winks = word.len() == 1 && (before.is_empty() || before.ends_with([' ', ',', '|', '>']));
                !winks && !before.ends_with('_') && !after.starts_with('_')
            }
            (Self::Bar, '｜') | (Self::Line, '\n' | '\t') | (Self::Semicolon, '；' | '؛') => true,
            (Self::Comma, ',' | '，' | '、' | '､' | '،' | '﹐') => true,
            _ => false,
        }
    }

    fn parts(self, cell: &str) -> Vec<&str> {
        split(cell, |at, character| self.is_at(cell, at, character))
    }

    fn is_in(self, cell: &str) -> bool {
        cell.char_indices().any(|(at, character)| self.is_at(cell, at, character))
    }
}

impl Separator {
    /// From the setting `tag_separator`.
    pub fn chosen(setting: &str) -> Self {
        match setting.to_lowercase().as_str() {
            " " | "space" | "spaces" => Self::Spaces,
            "" | "none" => Self::None,
            "comma" => Self::Exactly(",".into()),
            "semicolon" => Self::Exactly(";".into()),
            "tab" => Self::Exactly("\t".into()),
            _ => Self::Exactly(setting.into()),
        }
    }

    /// Moves a row's cells of text into its tags.
    pub fn split_cells(&self, row: &mut Row) {
        let has_tags = row.tag_cells.iter().any(|(field, _)| *field == Field::Tags);
        for (field, cell) in std::mem::take(&mut row.tag_cells) {
            row.tags.extend(match (field, self) {
                (Field::Caption, Self::Spaces | Self::Mark(_)) => caption_tags(&cell),
                (Field::Labels, Self::Spaces) if has_tags => Self::Mark(Mark::Comma).split(&cell),
                _ => self.split(&cell),
            });
        }
    }

    fn split(&self, cell: &str) -> Vec<String> {
        let cell = cell.trim();
        if let Some(tags) = list_tags(cell) {
            return tags;
        }
        match self {
            Self::Spaces => split(cell, |_, character| character.is_whitespace()).into_iter().map(Into::into).collect(),
            Self::Mark(usual) => {
                let mark = [*usual].into_iter().chain(Mark::ALL).find(|mark| mark.is_in(cell)).unwrap_or(*usual);
                mark.parts(cell).into_iter().flat_map(path_levels).flat_map(levels).collect()
            }
            Self::Exactly(separator) if separator.contains('|') => cell.split(separator).map(Into::into).collect(),
            Self::Exactly(separator) => cell.split(separator).flat_map(levels).collect(),
            Self::None => vec![cell.into()],
        }
    }
}

/// A keyword such as `Animals|Birds|Swan` or `Animals > Birds > Swan` gives a tag for each level.
pub fn levels(keyword: &str) -> Vec<String> {
    if !keyword.contains(['|', '>', '<']) {
        return vec![keyword.into()];
    }
    let parts = Mark::Bar.parts(keyword).into_iter();
    parts.flat_map(|part| part.split(" > ")).flat_map(|part| part.split(" < ")).map(Into::into).collect()
}

/// The same for `Animals/Birds/Swan` and `Animals>Birds`. Only their capitals tell those from `b/w` and `>_<`.
fn path_levels(keyword: &str) -> Vec<&str> {
    let parts: Vec<_> = keyword.split(['/', '>']).collect();
    let is_name = |part: &&str| part.starts_with(char::is_uppercase) && part.contains(char::is_lowercase);
    if parts.iter().all(is_name) { parts } else { vec![keyword] }
}

const QUOTES: [(char, char); 6] = [('"', '"'), ('“', '”'), ('\'', '\''), ('‘', '’'), ('«', '»'), ('„', '“')];

/// The text between separators. A part that is wholly in quotes loses them, and may hold separators.
fn split(cell: &str, separates: impl Fn(usize, char) -> bool) -> Vec<&str> {
    let next_separator = |from: usize| {
        let mut characters = cell[from..].char_indices().map(|(at, character)| (from + at, character));
        let found = characters.find(|&(at, character)| separates(at, character));
        found.map_or((cell.len(), cell.len()), |(at, character)| (at, at + character.len_utf8()))
    };
    let mut parts = Vec::new();
    let mut start = 0;
    while start < cell.len() {
        let quoted =
            QUOTES.iter().find_map(|&(open, close)| cell[start..].trim_start().strip_prefix(open)?.split_once(close));
        let phrase = quoted.and_then(|(phrase, after)| {
            let closed = cell.len() - after.len();
            let (end, next) = next_separator(closed);
            cell[closed..end].trim().is_empty().then_some((phrase, next))
        });
        let (part, next) = phrase.unwrap_or_else(|| {
            let (end, next) = next_separator(start);
            (cell[start..end].trim(), next)
        });
        parts.extend(Some(part).filter(|part| !part.is_empty()));
        start = next;
    }
    parts
}

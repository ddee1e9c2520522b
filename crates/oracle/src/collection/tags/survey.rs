//! Tells from a manifest's first rows how it parts its tags.

use std::collections::{HashMap, HashSet};

use super::lists::list_tags;
use super::{Mark, Separator, split};
use crate::collection::row::{Field, Row};
use crate::text::excerpt;

/// A mark that fewer than one cell of several words in this many has may be a slip.
const RARE: usize = 20;

/// The separator, and what to tell the user if the cells could as well be read another way.
pub fn survey<'a>(rows: impl Iterator<Item = &'a Row> + Clone) -> (Separator, Option<String>) {
    let mut seen = HashSet::new();
    let has_row_for_each_tag =
        ids_number_rows(rows.clone()) || rows.clone().any(|row| !seen.insert((&row.id, picture(row))));
    let cells = rows.flat_map(|row| &row.tag_cells).filter(|(field, _)| *field != Field::Caption);
    let (lists, cells): (Vec<_>, Vec<_>) =
        cells.map(|(field, cell)| (*field, cell.trim())).partition(|(_, cell)| list_tags(cell).is_some());
    let may_be_spaced = cells.iter().any(|(field, _)| *field == Field::Tags);
    let cells: Vec<&str> = cells.into_iter().map(|(_, cell)| cell).collect();

    let (spaced, others): (Vec<&str>, Vec<&str>) = cells.iter().partition(|cell| is_parted_by_spaces(cell));
    let (marked, plain): (Vec<&str>, Vec<&str>) =
        others.iter().partition(|cell| Mark::ALL.iter().any(|mark| mark.is_in(cell)));
    let phrases: Vec<&str> = plain.into_iter().filter(|cell| cell.contains(char::is_whitespace)).collect();
    if spaced.len() > marked.len() + if may_be_spaced { 0 } else { phrases.len() } {
        let several = spaced.len() + marked.len() + phrases.len();
        let holders = |mark: Mark| cells.iter().filter(move |cell| is_unquoted(mark, cell));
        let usual = Mark::ALL.into_iter().find(|&mark| holders(mark).count() * 2 > several);
        let doubt = usual.and_then(|mark| {
            let cell = holders(mark).next()?;
            let (_, sign) = cell.char_indices().find(|&(at, character)| mark.is_at(cell, at, character))?;
            let sign = if sign == '\t' { "tab".into() } else { sign.to_string() };
            Some(doubt("Spaces were taken to part the tags", "split", cell, &format!("at {sign}"), &sign))
        });
        return (Separator::Spaces, doubt);
    }
    // `steins;gate solo smile` among rows of several words, or else `black swan;lake` among longer labels.
    let may_be_words =
        may_be_spaced && marked.len() < phrases.len() && marked.iter().all(|cell| may_be_spaced_words(cell));
    let long_phrases = phrases.iter().filter(|cell| cell.split_whitespace().count() > 2).count();
    let has_no_marks = marked.is_empty() || may_be_words && long_phrases * 2 >= phrases.len();
    if may_be_spaced && has_no_marks && lists.is_empty() && !has_row_for_each_tag {
        let doubt = phrases.last().map(|cell| doubt("Spaces were taken to part the tags", "keep", cell, "whole", ","));
        return (Separator::Spaces, doubt);
    }
    let (mark, unsure) = commonest_mark(&cells);
    let is_rare = may_be_spaced && !marked.is_empty() && (may_be_words || marked.len() * RARE < phrases.len());
    let rare = || doubt("Spaces were not taken to part the tags", "split", phrases[0], "at them", "space");
    (Separator::Mark(mark), unsure.or_else(|| is_rare.then(rare)))
}

fn picture(row: &Row) -> [&str; 3] {
    [&row.file, &row.other_file, &row.url]
}

/// Whether this is a table with a row for each tag, whose ids number the rows and not the pictures.
pub fn ids_number_rows<'a>(rows: impl Iterator<Item = &'a Row> + Clone) -> bool {
    let with_one = |wanted: Field| {
        let rows = rows.clone().filter(|row| picture(row) != [""; 3]);
        rows.filter(move |row| matches!(row.tag_cells[..], [(field, _)] if field == wanted))
    };
    let repeats = |field: Field| {
        let mut firsts = HashMap::new();
        let repeats = with_one(field).map(move |row| (*firsts.entry(picture(row)).or_insert(row), row));
        repeats.filter(|(first, row)| first.id != row.id)
    };
    // A column named `tags` usually holds several in a cell, beside a picture that may be listed twice by chance.
    let cells: Vec<_> = with_one(Field::Tags).map(|row| row.tag_cells[0].1.trim()).collect();
    let holds_several = |cell: &&&str| {
        let is_long = cell.split_whitespace().count() > 2;
        is_long
            || list_tags(cell).is_some()
            || is_parted_by_spaces(cell)
            || Mark::ALL.iter().any(|mark| mark.is_in(cell))
    };
    let further_tags = repeats(Field::Tags).filter(|(first, row)| first.tag_cells != row.tag_cells).count();
    repeats(Field::Labels).next().is_some()
        || further_tags * RARE > cells.len() && cells.iter().filter(holds_several).count() * 4 < cells.len()
}

fn doubt(taken: &str, verb: &str, cell: &str, how: &str, setting: &str) -> String {
    format!(
        "{taken}. To {verb} \"{}\" {how}, give the collection a name in the settings, with its `path` and \
         `tag_separator = \"{setting}\"` under [sources.NAME].",
        excerpt(cell)
    )
}

/// Whether this is a booru's `black_swan lake` or Flickr's `"black swan" lake`, and not `black_swan,salt marsh`.
fn is_parted_by_spaces(cell: &str) -> bool {
    let words = split(cell, |_, character| character.is_whitespace());
    let fits_better = |mark: Mark| {
        let parts = mark.parts(cell);
        is_unquoted(mark, cell) && (parts.len() > words.len() || !parts.into_iter().any(has_joined_words))
    };
    has_joined_words(cell) && may_be_spaced_words(cell) && !Mark::ALL.into_iter().any(fits_better)
}

fn is_unquoted(mark: Mark, cell: &str) -> bool {
    split(cell, |_, character| character.is_whitespace()).iter().any(|word| !word.contains(' ') && mark.is_in(word))
}

/// Whether a text has several words, of which one is itself several, joined by `_` or by quotes.
fn has_joined_words(text: &str) -> bool {
    let words = split(text, |_, character| character.is_whitespace());
    words.len() > 1 && words.iter().any(|word| word.trim_matches('_').contains(['_', ' ']))
}

/// Whether a cell has several words, and no mark at the end of any.
fn may_be_spaced_words(cell: &str) -> bool {
    let words = split(cell, |_, character| character.is_whitespace());
    let ends_a_tag = |word: &&str| {
        let last = word.char_indices().next_back();
        last.is_some_and(|(at, character)| Mark::ALL.iter().any(|mark| mark.is_at(word, at, character)))
    };
    words.len() > 1 && !words.iter().any(ends_a_tag) && !cell.contains('\n')
}

fn commonest_mark(cells: &[&str]) -> (Mark, Option<String>) {
    let count = |mark: &Mark| cells.iter().filter(|cell| mark.is_in(cell)).count();
    let commonest = Mark::ALL.into_iter().rev().max_by_key(count).unwrap_or(Mark::Comma);
    if commonest != Mark::Bar {
        return (commonest, None);
    }
    // In `Animals|Swan, Places|Lake` the bars part levels, but in `tower|Paris, France|night` they part the tags.
    for (mark, written) in [(Mark::Semicolon, "; "), (Mark::Comma, ", "), (Mark::Semicolon, ";")] {
        let mixed: Vec<_> =
            cells.iter().filter(|cell| Mark::Bar.is_in(cell) && mark.is_in(cell) && cell.contains(written)).collect();
        let Some(cell) = mixed.first() else { continue };
        let roots: HashSet<_> = cells.iter().filter_map(|cell| Some(cell.split_once('|')?.0)).collect();
        let repeats_a_root = |cell: &&&str| {
            cell.split(written)
                .skip(1)
                .any(|keyword| keyword.split_once('|').is_some_and(|(root, _)| roots.contains(root)))
        };
        let sign = written.trim();
        // Without a space, a semicolon may well be inside a tag.
        let is_spaced = sign != written;
        return if is_spaced && mixed.iter().any(repeats_a_root) {
            (mark, None)
        } else if is_spaced && (mark == Mark::Semicolon || mixed.len() * 2 >= count(&Mark::Bar)) {
            (
                mark,
                Some(doubt(&format!("Both {sign} and | were taken to part the tags"), "split", cell, "only at |", "|")),
            )
        } else {
            (Mark::Bar, Some(doubt("Only | was taken to part the tags", "split", cell, &format!("at {sign}"), sign)))
        };
    }
    (Mark::Bar, None)
}

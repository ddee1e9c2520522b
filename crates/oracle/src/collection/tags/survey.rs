//! Tells from a manifest's first rows how it parts its tags.

use std::collections::HashSet;

use super::lists::list_tags;
use super::{Mark, Separator, split};
use crate::collection::row::{Field, Row};
use crate::text::excerpt;

/// A mark that fewer than one cell of several words in this many has may be a slip.
const RARE: usize = 20;

/// The separator, and what to tell the user if the cells could as well be read another way.
pub fn survey<'a>(rows: impl Iterator<Item = &'a Row> + Clone) -> (Separator, Option<String>) {
    let mut seen = HashSet::new();
    let has_row_for_each_tag = rows.clone().any(|row| !seen.insert((&row.id, &row.file, &row.other_file, &row.url)));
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
        return (Separator::Spaces, None);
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

fn doubt(taken: &str, verb: &str, cell: &str, how: &str, setting: &str) -> String {
    format!(
        "{taken}. To {verb} \"{}\" {how}, give the collection a name in the settings, with its `path` and \
         `tag_separator = \"{setting}\"` under [sources.NAME].",
        excerpt(cell)
    )
}

/// Whether this is a booru's `black_swan lake` or Flickr's `"black swan" lake`.
fn is_parted_by_spaces(cell: &str) -> bool {
    let words = split(cell, |_, character| character.is_whitespace());
    let joins_words = |word: &&str| word.trim_matches('_').contains(['_', ' ']);
    words.iter().any(joins_words) && may_be_spaced_words(cell)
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
    for (mark, written) in [(Mark::Semicolon, "; "), (Mark::Comma, ", ")] {
        let mixed: Vec<_> = cells.iter().filter(|cell| Mark::Bar.is_in(cell) && cell.contains(written)).collect();
        let Some(cell) = mixed.first() else { continue };
        let roots: HashSet<_> = cells.iter().filter_map(|cell| Some(cell.split_once('|')?.0)).collect();
        let repeats_a_root = |cell: &&&str| {
            cell.split(written)
                .skip(1)
                .any(|keyword| keyword.split_once('|').is_some_and(|(root, _)| roots.contains(root)))
        };
        let sign = written.trim();
        return if mixed.iter().any(repeats_a_root) {
            (mark, None)
        } else if mixed.len() * 2 >= count(&Mark::Bar) {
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

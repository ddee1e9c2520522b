//! Quotes that a table's writer meant as plain text.

use std::io::{self, BufRead, Cursor, Read, Split};
use std::iter::Peekable;

/// Whether a cell of several lines holds another picture's row, as it does between two stray quotes.
pub fn swallows_a_row(cell: &[u8], separator: u8) -> bool {
    let cell = String::from_utf8_lossy(cell);
    let mut later_rows = cell.lines().skip(1).filter_map(|line| line.rsplit_once(char::from(separator)));
    later_rows.any(|(cells, _)| cells.split(char::from(separator)).any(tiara_pictures::is_picture_name))
}

/// Tab-separated text in which quotes that are plain text have been escaped for a CSV parser.
///
/// Spreadsheets quote cells there as in a CSV, but most programs write them as they are.
pub struct PlainQuotes<R: BufRead> {
    lines: Peekable<Split<R>>,
    columns: usize,
    is_inside_quotes: bool,
    pending: Cursor<Vec<u8>>,
}

fn cells(line: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    line.split(|&byte| byte == b'\t')
}

fn has_odd_quotes(text: &[u8]) -> bool {
    text.iter().filter(|&&byte| byte == b'"').count() % 2 == 1
}

fn escaped(cell: &[u8]) -> Vec<u8> {
    let Some(text) = str::from_utf8(cell).ok().filter(|text| text.starts_with('"')) else { return cell.into() };
    let is_quoted = text[1..].strip_suffix('"').is_some_and(|inner| !inner.replace("\"\"", "").contains('"'));
    if is_quoted { cell.into() } else { format!("\"{}\"", text.replace('"', "\"\"")).into() }
}

impl<R: BufRead> PlainQuotes<R> {
    pub fn new(text: R, columns: usize) -> Self {
        Self { lines: text.split(b'\n').peekable(), columns, is_inside_quotes: false, pending: Cursor::default() }
    }

    fn mend(&mut self, line: Vec<u8>) -> Vec<u8> {
        let columns = self.columns;
        let is_whole = |line: &[u8]| cells(line).count() == columns;
        let opens = |cell: &[u8]| cell.starts_with(b"\"") && has_odd_quotes(cell);
        let next_is_a_row = self.lines.peek().is_none_or(|next| next.as_deref().is_ok_and(is_whole));
        let goes_on = cells(&line).next_back().is_some_and(opens) && !next_is_a_row;
        if !self.is_inside_quotes && is_whole(&line) && !goes_on {
            return cells(&line).map(escaped).collect::<Vec<_>>().join(&b'\t');
        }
        for cell in cells(&line) {
            self.is_inside_quotes = if self.is_inside_quotes { !has_odd_quotes(cell) } else { opens(cell) };
        }
        line
    }
}

impl<R: BufRead> Read for PlainQuotes<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.pending.fill_buf()?.is_empty()
            && let Some(line) = self.lines.next()
        {
            let mut line = self.mend(line?);
            line.push(b'\n');
            self.pending = Cursor::new(line);
        }
        self.pending.read(buffer)
    }
}

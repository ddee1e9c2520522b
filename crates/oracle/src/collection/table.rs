//! A manifest as a spreadsheet saves it.

mod quotes;

use std::io::{self, BufRead, Cursor, Read};

use csv::{ByteRecord, ReaderBuilder, StringRecord};

use self::quotes::{PlainQuotes, swallows_a_row};
use super::lines::{NOT_UTF8, lines};
use super::manifest::{Claim, Rows};
use super::row::{Field, Row, column_key};
use super::{Problem, safebooru_dump};

/// How far down the header may be, under titles and empty rows.
const MAX_LINES_ABOVE_HEADER: usize = 50;
/// A last row of our own. A quote that is never closed swallows it, and so is noticed.
const END: &str = "\u{4}";

/// The rows under a header, each with its line number. Empty rows and repeats of the header are left out.
pub struct Table<'a> {
    /// The header's cells as `column_key`s.
    pub columns: Vec<String>,
    header: StringRecord,
    header_line: u64,
    separator: u8,
    reader: csv::Reader<Box<dyn Read + 'a>>,
}

impl<'a> Table<'a> {
    /// Finds the first line that one of `tests` accepts as a header with some separator, trying the tests in order.
    pub(super) fn open(text: &'a mut dyn Read, tests: &[fn(&[String]) -> bool]) -> Result<Option<Self>, Problem> {
        let mut text = lines(text);
        let mut top = vec![Vec::new(); MAX_LINES_ABOVE_HEADER];
        top.iter_mut().try_for_each(|line| text.read_until(b'\n', line).map(drop))?;
        for (is_header, (at, line)) in
            tests.iter().flat_map(|test| top.iter().enumerate().map(move |line| (test, line)))
        {
            for &separator in b",;\t|" {
                let mut format = ReaderBuilder::new();
                format.delimiter(separator).has_headers(false).flexible(true);
                let cells = format.from_reader(line.as_slice()).into_byte_records().flatten().next();
                let header = StringRecord::from_byte_record_lossy(cells.unwrap_or_default());
                let columns: Vec<_> = header.iter().map(column_key).collect();
                if is_header(&columns) {
                    let rest = Cursor::new(top[at + 1..].concat()).chain(text);
                    let rest: Box<dyn Read> = if separator == b'\t' {
                        Box::new(PlainQuotes::new(rest, columns.len()))
                    } else {
                        Box::new(rest)
                    };
                    let reader = format.from_reader(Box::new(rest.chain(Cursor::new(format!("\n{END}\n")))) as _);
                    return Ok(Some(Self { columns, header, header_line: at as u64 + 1, separator, reader }));
                }
            }
        }
        Ok(None)
    }

    pub fn column(&self, key: &str) -> Option<usize> {
        self.columns.iter().position(|column| column == key)
    }

    fn next_row(&mut self) -> Result<Option<(u64, StringRecord)>, Problem> {
        let mut cells = ByteRecord::with_capacity(256, self.columns.len());
        while self.reader.read_byte_record(&mut cells).map_err(io::Error::from)? {
            let breaks = cells.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64;
            let last_line = self.header_line + self.reader.position().line() - 1;
            if cells.as_slice().ends_with(format!("\n{END}\n").as_bytes()) {
                return Err(Problem::Line(last_line + 1 - breaks, "a quote is opened and never closed".into()));
            }
            if [b"", END.as_bytes()].contains(&cells.as_slice().trim_ascii()) || cells == *self.header.as_byte_record()
            {
                continue;
            }
            let line = last_line - breaks;
            if breaks > 0 && cells.iter().any(|cell| swallows_a_row(cell, self.separator)) {
                return Err(Problem::Line(line, "a quote is opened, and closed only in a later row: close it".into()));
            }
            if cells.iter().skip(self.columns.len()).any(|cell| !cell.trim_ascii().is_empty()) {
                let found = cells.len();
                let expected = self.columns.len();
                let remedy = "put quotes around a cell that holds the separator";
                return Err(Problem::Line(line, format!("{found} cells under a header of {expected}: {remedy}")));
            }
            let cells = StringRecord::from_byte_record(cells).map_err(|_| Problem::Line(line, NOT_UTF8.into()))?;
            return Ok(Some((line, cells)));
        }
        Ok(None)
    }

    pub(super) fn rows(&mut self) -> impl Iterator<Item = Result<(u64, StringRecord), Problem>> {
        std::iter::from_fn(|| self.next_row().transpose())
    }
}

/// A cell's text. Spreadsheets leave off a row's empty last cells.
pub fn cell(cells: &StringRecord, column: Option<usize>) -> &str {
    column.and_then(|column| cells.get(column)).unwrap_or_default().trim()
}

pub(super) fn read(text: &mut dyn Read, claim: Claim, rows: &mut Rows) -> Result<(), Problem> {
    let no_header = "found no header: one of the first lines must name the columns tags, and file or url";
    let mut table = Table::open(text, claim.headers())?.ok_or(Problem::NoManifest(no_header))?;
    if safebooru_dump::has_its_columns(&table) {
        return safebooru_dump::read(table, &mut rows.catalog);
    }
    let fields = Field::of_columns(&table.columns);
    let is_repeated = |key: &String| table.columns.iter().filter(|other| *other == key).count() > 1;
    if let Some((key, _)) = table.columns.iter().zip(&fields).find(|(key, field)| field.is_some() && is_repeated(key)) {
        return Err(Problem::Line(table.header_line, format!("two columns are named {key}: keep one")));
    }
    for row in table.rows() {
        let (line, cells) = row?;
        let mut row = Row::default();
        for (field, text) in fields.iter().zip(&cells) {
            field.iter().for_each(|&field| row.set(field, text.into()));
        }
        rows.add(line, row)?;
    }
    Ok(())
}

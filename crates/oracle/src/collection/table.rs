//! A manifest as a spreadsheet saves it.

use std::io::{self, BufRead, Read};

use csv::{ByteRecord, ReaderBuilder, StringRecord};

use super::catalog::CatalogBuilder;
use super::lines::{NOT_UTF8, lines};
use super::row::{Row, column_key, marks_its_tags, split_tags};
use super::{Problem, safebooru_dump};

/// How far down the header may be, under titles and empty rows.
const MAX_LINES_ABOVE_HEADER: u64 = 50;
/// How many rows are looked at to tell whether spaces part the tags.
const SAMPLE_ROWS: usize = 1000;
/// A last row of our own. A quote that is never closed swallows it, and so is noticed.
const END: &str = "\u{4}";

/// The rows under a header, each with its line number. Empty rows and repeats of the header are left out.
pub struct Table<'a> {
    /// The header's cells as `column_key`s.
    pub columns: Vec<String>,
    header: StringRecord,
    header_line: u64,
    reader: csv::Reader<Box<dyn Read + 'a>>,
}

impl<'a> Table<'a> {
    /// Finds the first line that `is_header` accepts with some separator.
    pub(super) fn open(bytes: &'a mut dyn Read, is_header: fn(&[String]) -> bool) -> Result<Option<Self>, Problem> {
        let mut text = lines(bytes);
        for header_line in 1..=MAX_LINES_ABOVE_HEADER {
            let mut line = Vec::new();
            text.read_until(b'\n', &mut line)?;
            for &separator in b",;\t|" {
                let mut format = ReaderBuilder::new();
                format.delimiter(separator).has_headers(false).flexible(true);
                let cells = format.from_reader(line.as_slice()).into_byte_records().flatten().next();
                let header = StringRecord::from_byte_record_lossy(cells.unwrap_or_default());
                let columns: Vec<_> = header.iter().map(column_key).collect();
                if is_header(&columns) {
                    let rest: Box<dyn Read> = Box::new(text.chain(io::Cursor::new(format!("\n{END}\n"))));
                    return Ok(Some(Self { columns, header, header_line, reader: format.from_reader(rest) }));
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
            if cells.iter().skip(self.columns.len()).any(|cell| !cell.trim_ascii().is_empty()) {
                let (found, expected) = (cells.len(), self.columns.len());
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

pub(super) fn read(bytes: &mut dyn Read, catalog: &mut CatalogBuilder) -> Result<(), Problem> {
    let is_header = |columns: &[String]| {
        let has = |key: &str| columns.iter().any(|column| column == key);
        has("tags") && (has("id") || has("file") || has("url"))
    };
    let no_header = "found no header: one of the first lines must name the columns id, tags, and file or url";
    let mut table = Table::open(bytes, is_header)?.ok_or(Problem::Whole(no_header.into()))?;
    if safebooru_dump::has_its_columns(&table) {
        return safebooru_dump::read(table, catalog);
    }
    let (columns, tags_column) = (table.columns.clone(), table.column("tags"));
    let is_read = |key: &str| key == "tags" || Row::default().field(key).is_some();
    if let Some((_, key)) = columns.iter().enumerate().find(|(at, key)| is_read(key) && columns[..*at].contains(key)) {
        return Err(Problem::Line(table.header_line, format!("two columns are named {key}: keep one")));
    }

    let sample: Vec<_> = table.rows().take(SAMPLE_ROWS).collect();
    let parted_by_spaces = !sample.iter().flatten().any(|(_, cells)| marks_its_tags(cell(cells, tags_column)));
    for row in sample.into_iter().chain(table.rows()) {
        let (line, cells) = row?;
        let mut row = Row::default();
        for (key, text) in columns.iter().zip(&cells) {
            if let Some(field) = row.field(key) {
                *field = text.into();
            }
        }
        row.tags = match cell(&cells, tags_column) {
            tags if parted_by_spaces && !marks_its_tags(tags) => tags.split_whitespace().map(Into::into).collect(),
            tags => split_tags(tags),
        };
        catalog.add(line, &row)?;
    }
    Ok(())
}

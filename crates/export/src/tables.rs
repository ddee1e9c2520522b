//! The results as JSON lines and as CSV.

use serde::Serialize;
use tiara_core::Hit;

pub const COLUMNS: [&str; 15] = [
    "search",
    "rank",
    "file_name",
    "id",
    "score",
    "tags",
    "url",
    "page_url",
    "title",
    "creator",
    "license",
    "credit",
    "width",
    "height",
    "license_in_words",
];

#[derive(Serialize)]
pub struct Row<'a> {
    pub search: &'a str,
    pub rank: usize,
    pub file_name: Option<&'a str>,
    #[serde(flatten)]
    pub hit: &'a Hit,
}

pub fn json_lines<'a>(rows: impl Iterator<Item = Row<'a>>) -> String {
    rows.map(|row| serde_json::to_string(&row).expect("a result has only plain fields") + "\n").collect()
}

pub fn csv<'a>(rows: impl Iterator<Item = Row<'a>>) -> String {
    // Text is always quoted, so that a spreadsheet that parts cells at semicolons finds no formula after one.
    let mut table = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    let optional = |text: &Option<String>| inert(text.as_deref().unwrap_or_default());
    let written = table.write_record(COLUMNS).and_then(|()| {
        rows.into_iter().try_for_each(|Row { search, rank, file_name, hit }| {
            let id = inert(&hit.id);
            let tags = inert(&hit.tags.join(", "));
            let url = inert(&hit.url);
            let credits = [&hit.page_url, &hit.title, &hit.creator, &hit.license].map(optional);
            let rest = (inert(&hit.credit), hit.width, hit.height, optional(&hit.license_in_words));
            table.serialize((search, rank, file_name, id, hit.score, tags, url, credits, rest))
        })
    });
    let bytes = written.ok().and_then(|()| table.into_inner().ok()).expect("writing to memory cannot fail");
    String::from_utf8(bytes).expect("all of it was text")
}

/// One line that a spreadsheet shows and does not evaluate.
fn inert(text: &str) -> String {
    let line = text.replace(char::is_control, " ");
    if line.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{line}") } else { line }
}

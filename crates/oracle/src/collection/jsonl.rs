//! A manifest with one JSON object on each line.

use std::borrow::Cow;
use std::io::{BufRead, Read};

use serde_json::{Map, Value};

use super::Problem;
use super::catalog::CatalogBuilder;
use super::lines::{NOT_UTF8, lines};
use super::row::{Row, column_key, split_tags};
use crate::text::excerpt;

pub(super) fn read(bytes: &mut dyn Read, catalog: &mut CatalogBuilder) -> Result<(), Problem> {
    for (number, line) in (1..).zip(lines(bytes).split(b'\n')) {
        let bad = |cause: String| Problem::Line(number, cause);
        let line = String::from_utf8(line?).map_err(|_| bad(NOT_UTF8.into()))?;
        // Joining files leaves byte-order marks in the middle.
        let line = line.trim_start_matches('\u{feff}').trim();
        if !line.is_empty() {
            catalog.add(number, &row(&object(line).map_err(bad)?).map_err(bad)?)?;
        }
    }
    Ok(())
}

fn object(line: &str) -> Result<Map<String, Value>, String> {
    const FORM: &str = r#"each line must be one whole object, such as {"id": "1", "file": "1.jpg", "tags": ["cat"]}"#;
    if !line.starts_with('{') {
        return Err(format!("not a JSON object: {FORM}"));
    }
    serde_json::from_str(line).map_err(|error| {
        let cause = error.to_string().replace(" at line 1 column", " at column");
        format!("invalid JSON ({cause}): {FORM}")
    })
}

fn row(object: &Map<String, Value>) -> Result<Row<'_>, String> {
    let mut row = Row::default();
    let mut tags = None;
    for (name, value) in object {
        match (column_key(name).as_str(), value) {
            ("tags", Value::Array(list)) => tags = Some(list.iter().map(|tag| text("a tag", tag)).collect()),
            ("tags", Value::String(cell)) => tags = Some(Ok(split_tags(cell))),
            ("tags", other) => tags = Some(text("tags", other).map(|tag| vec![tag])),
            (key, _) => {
                if let Some(field) = row.field(key) {
                    *field = text(key, value)?;
                }
            }
        }
    }
    row.tags = tags.ok_or(r#"the item has no "tags": add a list such as "tags": ["cat"], or [] for none"#)??;
    Ok(row)
}

fn text<'a>(what: &str, value: &'a Value) -> Result<Cow<'a, str>, String> {
    match value {
        Value::String(text) => Ok(text.into()),
        Value::Number(number) => Ok(number.to_string().into()),
        Value::Null => Ok("".into()),
        other => Err(format!("{what} must be text or a number, not {}", excerpt(&other.to_string()))),
    }
}

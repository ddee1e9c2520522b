//! A manifest in JSON: an object on each line, or one document.

use std::collections::BTreeMap;
use std::io::{BufRead, Cursor, Read};

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::container::has_extension;
use super::lines::{MAX_LINE_BYTES, NOT_UTF8, lines};
use super::manifest::{Claim, Rows};
use super::row::{Field, Row, column_key, lists_tagged_pictures};
use super::tags::{caption_tags, json_tags};
use super::{Problem, coco};
use crate::text::excerpt;

/// A document is held in memory while it is read.
const MAX_DOCUMENT_BYTES: u64 = 1 << 30;
const NO_ITEMS: &str = r#"it holds no list of items such as {"file": "1.jpg", "tags": ["cat"]}"#;

type Object = Map<String, Value>;

pub(super) fn read(text: &mut dyn Read, name: &str, claim: Claim, rows: &mut Rows) -> Result<(), Problem> {
    let mut start = Vec::new();
    text.take(MAX_LINE_BYTES as u64).read_to_end(&mut start)?;
    let first_line = start.trim_ascii_start().split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    let first_keys = serde_json::from_slice(first_line).map(|object| keys(&object)).unwrap_or_default();
    let is_item = Field::of_columns(&first_keys).iter().any(Option::is_some);
    let is_document = match claim {
        _ if has_extension(name, &["json"]) => {
            claim == Claim::Found || !is_item || first_keys.contains(&"images".into())
        }
        Claim::Alone | Claim::Found if !claim.headers().iter().any(|accepts| accepts(&first_keys)) => {
            return Err(Problem::NoManifest(NO_ITEMS));
        }
        _ => first_line.starts_with(b"["),
    };
    let text = Cursor::new(start).chain(text);
    if is_document { read_document(text, name, claim, rows) } else { read_lines(text, rows) }
}

fn read_lines(text: impl Read, rows: &mut Rows) -> Result<(), Problem> {
    const FORM: &str = r#"each line must be one whole object, such as {"id": "1", "file": "1.jpg", "tags": ["cat"]}"#;
    let mut columns = Columns::default();
    for (number, line) in (1..).zip(lines(text).split(b'\n')) {
        let bad = |cause: String| Problem::Line(number, cause);
        let line = String::from_utf8(line?).map_err(|_| bad(NOT_UTF8.into()))?;
        // Joining files leaves byte-order marks in the middle.
        let line = line.trim_start_matches('\u{feff}').trim();
        if line.is_empty() {
            continue;
        }
        if !line.starts_with('{') {
            return Err(bad(format!("not a JSON object: {FORM}")));
        }
        let object = serde_json::from_str(line).map_err(|error| {
            let cause = error.to_string().replace(" at line 1 column", " at column");
            bad(format!("invalid JSON ({cause}): {FORM}"))
        })?;
        rows.add(number, columns.row(object).map_err(bad)?)?;
    }
    Ok(())
}

/// An array of items, an object that holds one, an object of files and their tags, or COCO's annotations.
fn read_document(text: impl Read, name: &str, claim: Claim, rows: &mut Rows) -> Result<(), Problem> {
    let mut bytes = Vec::new();
    if text.take(MAX_DOCUMENT_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_DOCUMENT_BYTES {
        return Err(Problem::Whole("a JSON document may be at most 1 GiB: write one item on each line".into()));
    }
    let invalid = |error: serde_json::Error| match claim {
        Claim::Named => Problem::Whole(format!("invalid JSON ({error})")),
        Claim::Alone | Claim::Found => Problem::NoManifest("it is not valid JSON"),
    };
    let mut array = bytes.trim_ascii_start();
    if !array.starts_with(b"[") {
        let members: BTreeMap<String, &RawValue> = serde_json::from_slice(&bytes).map_err(invalid)?;
        if members.contains_key("images") && members.contains_key("annotations") {
            return coco::read(&bytes, name, rows);
        }
        if members.keys().all(|key| tiara_pictures::is_picture_name(key)) && claim == Claim::Named {
            return members.into_iter().try_for_each(|(file, value)| read_member(file, value, rows));
        }
        let mut arrays =
            ["items", "images", "data", "results", "photos"].into_iter().filter_map(|key| members.get(key));
        array =
            arrays.find(|value| value.get().starts_with('[')).ok_or(Problem::NoManifest(NO_ITEMS))?.get().as_bytes();
    }
    let entries: Vec<&RawValue> = serde_json::from_slice(array).map_err(invalid)?;
    let first = entries.first().and_then(|entry| serde_json::from_str(entry.get()).ok());
    if claim == Claim::Found && !first.is_some_and(|first| lists_tagged_pictures(&keys(&first))) {
        return Err(Problem::NoManifest(NO_ITEMS));
    }
    let mut columns = Columns::default();
    let mut line = 1;
    let mut counted = 0;
    for entry in entries {
        let offset = entry.get().as_ptr().addr() - bytes.as_ptr().addr();
        line += bytes[counted..offset].iter().filter(|&&byte| byte == b'\n').count() as u64;
        counted = offset;
        let object = serde_json::from_str(entry.get()).map_err(|_| Problem::Line(line, NO_ITEMS.into()))?;
        rows.add(line, columns.row(object).map_err(|cause| Problem::Line(line, cause))?)?;
    }
    Ok(())
}

/// A file's name with its tags, or with an object that describes it.
fn read_member(file: String, value: &RawValue, rows: &mut Rows) -> Result<(), Problem> {
    let object = match serde_json::from_str(value.get()).unwrap_or_default() {
        Value::Object(object) => object,
        tags => Object::from_iter([("tags".to_owned(), tags)]),
    };
    let row = Columns::default().row(object).map_err(|cause| Problem::Whole(format!("{}: {cause}", excerpt(&file))))?;
    rows.add(1, Row { file, ..row })
}

fn keys(object: &Object) -> Vec<String> {
    object.keys().map(|name| column_key(name)).collect()
}

/// The fields of the latest object's members, which the next one most likely shares.
#[derive(Default)]
pub struct Columns {
    names: Vec<String>,
    fields: Vec<Option<Field>>,
}

impl Columns {
    pub fn row(&mut self, object: Object) -> Result<Row, String> {
        if !object.keys().eq(&self.names) {
            self.names = object.keys().cloned().collect();
            self.fields = Field::of_columns(&keys(&object));
        }
        let mut row = Row::default();
        for ((name, value), field) in object.into_iter().zip(&self.fields) {
            match (*field, value) {
                (None, _) | (_, Value::Null) => {}
                (Some(field), Value::String(text)) => row.set(field, text),
                (Some(field), Value::Number(number)) => row.set(field, number.to_string()),
                (Some(Field::Caption), list) => {
                    row.tags.extend(json_tags(&list).iter().flat_map(|text| caption_tags(text)))
                }
                (Some(Field::Tags | Field::Labels), list) => row.tags.extend(json_tags(&list)),
                // A data frame of Hugging Face's writes a picture as its bytes and its path.
                (Some(Field::OtherFile), other) => row.other_file = other["path"].as_str().unwrap_or_default().into(),
                (Some(Field::Id | Field::File | Field::Url), other) => {
                    return Err(format!("{name} must be text or a number, not {}", excerpt(&other.to_string())));
                }
                (Some(field), other) => row.set(field, json_tags(&other).join(", ")),
            }
        }
        Ok(row)
    }
}

//! Tags that are written as a list: in JSON, or as Python, NumPy, R or PostgreSQL print one.

use serde_json::Value;

use super::levels;

/// Where an object that describes one tag holds its words.
const NAME_KEYS: [&str; 11] =
    ["name", "tag", "label", "raw", "_content", "text", "title", "keyword", "tag_name", "description", "value"];

/// The tags in a list of texts or objects, in lists by category, or in an object of tags and their weights.
pub fn json_tags(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => levels(text),
        Value::Number(number) => vec![number.to_string()],
        Value::Null | Value::Bool(_) => Vec::new(),
        Value::Array(list) => match list.as_slice() {
            [tag @ Value::String(_), Value::Number(weight)] if weight.is_f64() => json_tags(tag),
            list => list.iter().flat_map(json_tags).collect(),
        },
        Value::Object(object) => {
            let text_of = |name| object.iter().find(|(key, value)| key.eq_ignore_ascii_case(name) && value.is_string());
            if let Some((_, name)) = NAME_KEYS.into_iter().find_map(text_of) {
                return json_tags(name);
            }
            let entry = |(key, value): (&String, &Value)| match value {
                Value::Number(weight) if weight.as_f64() != Some(0.0) => vec![key.clone()],
                Value::Bool(true) => vec![key.clone()],
                Value::Number(_) => Vec::new(),
                other => json_tags(other),
            };
            object.iter().flat_map(entry).collect()
        }
    }
}

/// `None` unless the whole cell is a list.
pub fn list_tags(cell: &str) -> Option<Vec<String>> {
    let inside = |open: &str, close: char| cell.strip_prefix(open)?.strip_suffix(close);
    if let Some(tuple) = ["(", "c(", "set(", "frozenset(", "array("].into_iter().find_map(|open| inside(open, ')')) {
        if tuple.starts_with(['[', '{']) {
            return list_tags(tuple.split(", dtype=").next()?);
        }
        // A tag may itself be in round brackets.
        let is_quoted = tuple.is_empty() || tuple.trim_start().starts_with(['\'', '"']);
        return (is_quoted || tuple.contains(',') && !tuple.contains(')')).then(|| entries(tuple));
    }
    let list = inside("[", ']').or_else(|| inside("{", '}'))?;
    // Python prints a list of dictionaries as JSON with other quotes.
    let as_json = |text: &str| serde_json::from_str(text).ok().as_ref().map(json_tags);
    let printed = || cell.contains("':").then(|| as_json(&cell.replace('\'', "\"")))?;
    Some(as_json(cell).or_else(printed).unwrap_or_else(|| entries(list)))
}

/// Entries with or without quotes. Python puts commas between them, and NumPy only spaces.
fn entries(mut list: &str) -> Vec<String> {
    let mut entries = Vec::new();
    loop {
        list = list.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
        let Some(first) = list.chars().next() else { return entries };
        let quoted = list.strip_prefix(['\'', '"']).and_then(|rest| rest.split_once(first));
        let (entry, rest) = quoted.or_else(|| list.split_once(',')).unwrap_or((list, ""));
        entries.extend(levels(entry.trim()));
        list = rest;
    }
}

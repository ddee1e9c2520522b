//! Tags that are written as a list: in JSON, or as Python, NumPy, R or PostgreSQL print one.

use serde_json::Value;

use super::levels;
use crate::collection::row::column_key;

/// The `column_key`s under which an object that describes one tag holds its words, the best first.
const NAME_KEYS: &str =
    "name tag label raw content text title keyword tagname description value term word class concept slug";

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
            let texts = object.iter().filter(|(_, value)| value.is_string());
            let texts: Vec<_> = texts.map(|(key, text)| (column_key(key), text)).collect();
            let exact = NAME_KEYS.split(' ').find_map(|name| texts.iter().find(|(key, _)| key == name));
            // Such as `displayName` or `tag_text`.
            let compound = || NAME_KEYS.split(' ').find_map(|name| texts.iter().find(|(key, _)| key.ends_with(name)));
            if let Some((_, name)) = exact.or_else(compound) {
                return json_tags(name);
            }
            let entry = |(key, value): (&String, &Value)| match value {
                // Beside text, a number or a flag says something about the tag, and is no weight.
                Value::Number(_) | Value::Bool(_) if !texts.is_empty() => Vec::new(),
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
    let printed = || cell.contains("':").then(|| as_json(&python_as_json(cell)))?;
    Some(as_json(cell).or_else(printed).unwrap_or_else(|| entries(list)))
}

/// Entries with or without quotes. Python puts commas between them, and NumPy only spaces.
fn entries(mut list: &str) -> Vec<String> {
    let mut entries = Vec::new();
    loop {
        list = list.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
        if list.is_empty() {
            return entries;
        }
        let (entry, rest) = quoted(list).unwrap_or_else(|| {
            let (entry, rest) = list.split_once(',').unwrap_or((list, ""));
            (entry.into(), rest)
        });
        entries.extend(levels(entry.trim()));
        list = rest;
    }
}

/// The quoted text at the start, without its escapes, and what follows it.
fn quoted(text: &str) -> Option<(String, &str)> {
    let mut characters = text.chars();
    let quote = characters.next().filter(|first| ['\'', '"'].contains(first))?;
    let mut inside = String::new();
    loop {
        match characters.next()? {
            '\\' => match characters.next()? {
                escaped @ ('\'' | '"' | '\\') => inside.push(escaped),
                'n' | 'r' | 't' => inside.push(' '),
                other => inside.extend(['\\', other]),
            },
            character if character == quote => return Some((inside, characters.as_str())),
            character => inside.push(character),
        }
    }
}

fn python_as_json(mut printed: &str) -> String {
    let mut json = String::new();
    loop {
        let (bare, rest) = printed.split_at(printed.find(['\'', '"']).unwrap_or(printed.len()));
        json += &bare.replace("True", "true").replace("False", "false").replace("None", "null");
        let Some((text, rest)) = quoted(rest) else { return json + rest };
        json += &Value::String(text).to_string();
        printed = rest;
    }
}

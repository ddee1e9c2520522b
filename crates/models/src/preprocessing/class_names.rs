//! The names of a user's model's classes, from its metadata or from the files that come with it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::{TAGGER_TAGS, config};
use crate::OnnxModel;
use crate::onnx::Signature;

const KEYS: [&str; 6] = ["names", "id2label", "label_names", "class_names", "labels", "classes"];

pub fn class_names(model: &OnnxModel, signature: &Signature) -> Option<Vec<String>> {
    let own = KEYS.iter().find_map(|key| signature.metadata.get(*key)).map(|text| in_text(text));
    let in_config = |path: &Path| {
        let config = config::json(path).ok()?;
        KEYS.iter().find_map(|key| in_json(config.get(key)?))
    };
    let given = model.preprocessing.config.clone().filter(|_| !model.preprocessing.is_imagenet());
    let mut configs = given.into_iter().chain(config::beside(&model.path, "config.json"));
    let names = own.or_else(|| configs.find_map(|path| in_config(&path)));
    let names = names.or_else(|| in_table(&config::beside(&model.path, TAGGER_TAGS)?))?;
    // Hugging Face's placeholders and WordNet's numbers are no words, and would hide ImageNet's names.
    let is_code = |name: &String| name.trim_start_matches("LABEL_").trim_start_matches('n').parse::<u64>().is_ok();
    (!names.iter().all(is_code)).then_some(names)
}

/// A list, or an object whose keys are the indexes.
fn in_json(value: &Value) -> Option<Vec<String>> {
    Vec::deserialize(value).ok().or_else(|| {
        let by_index = BTreeMap::<usize, String>::deserialize(value).ok()?;
        by_index.keys().copied().eq(0..by_index.len()).then(|| by_index.into_values().collect())
    })
}

/// JSON, a list or a dictionary as Python prints it, or names on lines or between commas.
fn in_text(mut text: &str) -> Vec<String> {
    if let Some(names) = serde_json::from_str(text).ok().as_ref().and_then(in_json) {
        return names;
    }
    if !text.starts_with(['{', '[', '(']) {
        return text.trim().split(if text.trim().contains('\n') { '\n' } else { ',' }).map(Into::into).collect();
    }
    let mut names = Vec::new();
    while let Some(start) = text.find(['\'', '"'])
        && let Some((name, rest)) = text[start + 1..].split_once(&text[start..=start])
    {
        if !rest.starts_with(':') {
            names.push(name.into());
        }
        text = rest;
    }
    names
}

fn in_table(path: &Path) -> Option<Vec<String>> {
    #[derive(Deserialize)]
    struct Row {
        name: String,
    }
    csv::Reader::from_path(path).ok()?.into_deserialize().map(|row| row.ok().map(|Row { name }| name)).collect()
}

//! Merges the file and the variables, and reports every mistake at once, each under the name that was typed.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use config::{Config, Environment, File, FileFormat, Source, Value, ValueKind};
use encoding_rs_io::DecodeReaderBytes;
use serde::de::DeserializeOwned;
use tiara_core::Preprocessing;

use super::values::{Mistake, Written};

const LARGEST_FILE: u64 = 1 << 20;
/// Settings that hold a path. In a file, a relative one starts from the file's folder.
const PATHS: [&str; 7] = ["home", "path", "folder", "config", "cert", "key", "ca"];

struct Setting {
    key: String,
    value: Value,
    /// As the user wrote it.
    name: String,
}

/// The settings without the mistaken ones, and a line for each of those.
pub fn load<T: DeserializeOwned + Default>(file: Option<&Path>) -> Result<(T, Vec<String>)> {
    let mut settings = file.map(read_file).transpose()?.unwrap_or_default();
    settings.extend(read_variables::<T>()?);
    if let Ok(sound) = build(&settings) {
        return Ok((sound, Vec::new()));
    }
    let mut mistakes = Vec::new();
    settings.retain(|setting| {
        // A table's required field is missing from each of its settings taken alone.
        let error = build::<T>([setting]).err().filter(|error| !matches!(error, Mistake::Missing(_)));
        mistakes.extend(error.iter().map(|error| describe(setting, error)));
        error.is_none()
    });
    let rest = build(&settings).map_err(|error| mistakes.push(error.to_string())).unwrap_or_default();
    Ok((rest, mistakes))
}

fn build<'a, T: DeserializeOwned>(settings: impl IntoIterator<Item = &'a Setting>) -> Result<T, Mistake> {
    let bad_name = || Mistake::Explained("a name may hold only letters, digits, _ and -".to_owned());
    let mut settings = settings.into_iter();
    let builder = settings.try_fold(Config::builder(), |all, one| {
        // The library would read `name[9999999999]` as a place in a list, and make the list that long.
        if one.key.contains('[') {
            return Err(bad_name());
        }
        all.set_override(&one.key, one.value.clone()).map_err(|_| bad_name())
    })?;
    T::deserialize(Written(builder.build().map_err(|_| bad_name())?.cache))
}

fn describe(setting: &Setting, error: &Mistake) -> String {
    if setting.key.ends_with(".base_url") && matches!(error, Mistake::Explained(_)) {
        return format!("{}: give a whole address, such as https://example.org/api", setting.name);
    }
    let mut text = error.to_string();
    // A misplaced value may be a key or hold a password.
    if let ValueKind::String(value) = &setting.value.kind
        && (value.len() > 12 || setting.key.contains("key") || setting.key.contains("token"))
    {
        text = text.replace(&format!("{value:?}"), "this value");
    }
    format!("{}: {text}", setting.name)
}

fn read_variables<T: DeserializeOwned>() -> Result<Vec<Setting>> {
    let variables = Environment::with_prefix("TIARA").prefix_separator("_").separator("__").ignore_empty(true);
    let mut settings: Vec<Setting> = (variables.collect()?.into_iter())
        .map(|(key, value)| Setting { name: format!("TIARA_{}", key.replace('.', "__").to_uppercase()), key, value })
        .collect();
    // Kubernetes sets TIARA_PORT and the like for any Service named tiara.
    let is_foreign = |setting: &Setting| matches!(build::<T>([setting]), Err(Mistake::UnknownName(_)));
    settings.retain(|setting| setting.key.contains('.') || !is_foreign(setting));
    settings.sort_by(|a, b| a.key.cmp(&b.key));
    Ok(settings)
}

fn read_file(path: &Path) -> Result<Vec<Setting>> {
    let mut text = String::new();
    std::fs::File::open(path)
        .and_then(|file| DecodeReaderBytes::new(file.take(LARGEST_FILE + 1)).read_to_string(&mut text))
        .with_context(|| format!("cannot read the settings in {}", path.display()))?;
    anyhow::ensure!(text.len() as u64 <= LARGEST_FILE, "{} is over 1 MiB, too large for settings", path.display());
    let table = File::from_str(text.trim_start_matches('\u{feff}'), FileFormat::Toml).collect().map_err(|error| {
        // Only the place is kept: the parser quotes the line, which may hold a key, and speaks of its own grammar.
        let told = error.to_string();
        let place = told.lines().next().and_then(|first| Some(&first[first.rfind(" at line ")?..])).unwrap_or_default();
        anyhow!(
            "{} is not TOML{place}: give each setting once, on a line such as name = \"text\" or name = 4, under a \
             heading such as [cache]. Put a path with backslashes in single quotes",
            path.display()
        )
    })?;
    let mut settings = Vec::new();
    flatten("", table.into(), path, &mut settings);
    settings.sort_by(|a, b| a.key.cmp(&b.key));
    Ok(settings)
}

fn flatten(key: &str, mut value: Value, file: &Path, settings: &mut Vec<Setting>) {
    match value.kind {
        ValueKind::Table(table) => {
            for (name, value) in table {
                flatten(format!("{key}.{}", name.to_lowercase()).trim_start_matches('.'), value, file, settings);
            }
            return;
        }
        ValueKind::String(ref name)
            if key.ends_with(".config") && name.eq_ignore_ascii_case(Preprocessing::IMAGENET) => {}
        ValueKind::String(ref mut path)
            if key.starts_with("embeddings.") || PATHS.contains(&key.rsplit('.').next().unwrap_or(key)) =>
        {
            *path = file.with_file_name("").join(&path).display().to_string();
        }
        _ => {}
    }
    settings.push(Setting { key: key.to_owned(), value, name: format!("{key} in {}", file.display()) });
}

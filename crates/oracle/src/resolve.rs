//! From what the user typed after `--source` to a source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tiara_core::{OracleError, Source, SourceCommand, SourceSettings, Sources, Tag};

use crate::{site_names, takes_key, typed_tag};

/// The built-in sites, and the sources in the settings.
pub struct ConfiguredSources(pub BTreeMap<String, SourceSettings>);

impl Sources for ConfiguredSources {
    fn names(&self) -> Vec<String> {
        // The settings of `--source-exec` are no source by themselves.
        let configured = self.0.keys().map(String::as_str).filter(|name| *name != SourceCommand::SOURCE);
        let names: BTreeSet<&str> = site_names().into_iter().chain(configured).collect();
        names.into_iter().map(str::to_owned).collect()
    }

    fn resolve(&self, name_or_path: &str) -> Result<Source, OracleError> {
        resolve(name_or_path, &self.0)
    }

    fn of_command(&self, command: &SourceCommand) -> Source {
        command.source(&self.0)
    }

    fn takes_key(&self, source: &Source) -> bool {
        takes_key(source)
    }

    fn typed_tag(&self, source: &Source, words: &str) -> Tag {
        typed_tag(source, words)
    }
}

/// A configured name, a site's name, or else the path of a collection. Paths are made absolute, so that a search can
/// be resumed from another folder, and such a source is named by its path.
pub fn resolve(name_or_path: &str, configured: &BTreeMap<String, SourceSettings>) -> Result<Source, OracleError> {
    let absolute = |path: &Path| {
        std::path::absolute(path).map_err(|error| OracleError::Invalid(format!("{}: {error}", path.display())))
    };
    let mut names = site_names();
    names.extend(configured.keys().map(String::as_str).filter(|name| !site_names().contains(name)));

    if let Some(&name) = names.iter().find(|name| name.eq_ignore_ascii_case(name_or_path)) {
        let mut settings = configured.get(name).cloned().unwrap_or_default();
        settings.path = settings.path.as_deref().map(absolute).transpose()?;
        return Ok(Source { name: name.into(), settings });
    }
    if Path::new(name_or_path).exists() {
        let path = absolute(Path::new(name_or_path))?;
        let name = path.to_string_lossy().into_owned();
        return Ok(Source { name, settings: SourceSettings { path: Some(path), ..SourceSettings::default() } });
    }

    let likeness = |name: &&str| strsim::jaro_winkler(name, &name_or_path.to_lowercase());
    let nearest = names.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|name| likeness(name) > 0.85);
    let advice = match nearest {
        Some(name) => format!("did you mean {name}?"),
        None => format!("give a collection's path, or one of {}", names.join(", ")),
    };
    Err(OracleError::Invalid(format!("there is no source, file or folder named {name_or_path:?}: {advice}")))
}

//! Settings: defaults, then a TOML file, then `TIARA_*` variables.

mod layers;
mod values;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use directories::ProjectDirs;
use serde::Deserialize;
use tiara_coordinator::CoordinatorSettings;
use tiara_core::{Secret, SourceSettings};
use tiara_models::ModelSettings;
use tiara_rpc::Transport;
use tiara_store::{CacheSettings, StoreSettings};
use tiara_web::WebSettings;
use tracing_subscriber::filter::Targets;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The file that these came from.
    #[serde(skip)]
    pub file: Option<PathBuf>,
    pub home: Option<PathBuf>,
    /// How a site's staff can reach whoever runs this.
    pub contact: Option<String>,
    pub store: StoreSettings,
    pub cache: CacheSettings,
    pub sources: BTreeMap<String, SourceSettings>,
    pub models: ModelSettings,
    pub embeddings: BTreeMap<String, PathBuf>,
    pub coordinator: CoordinatorSettings,
    /// The server that commands use without `--server`.
    pub server: Option<String>,
    pub token: Option<Secret>,
    pub admin_token: Option<Secret>,
    pub worker_token: Option<Secret>,
    pub metrics_token: Option<Secret>,
    pub tls: Transport,
    pub web: WebSettings,
    pub workers: Workers,
    pub sealing_key: Option<Secret>,
    /// Which log lines to write, such as `info` or `tiara_store=debug`.
    pub log: Option<String>,
}

/// Addresses, parted by commas.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Workers {
    pub oracles: Option<String>,
    pub scorers: Option<String>,
}

impl Settings {
    /// Also gives a line for each mistake, so that a command can add its own before it reports them.
    pub fn load(file: Option<&Path>) -> Result<(Self, Vec<String>)> {
        let (settings, mut mistakes) = layers::load(file)?;
        let mut settings = Self { file: file.map(Path::to_owned), ..settings };
        mistakes.extend(tiara_store::mistakes(&settings.store, &settings.cache));
        if settings.log.as_ref().is_some_and(|log| log.parse::<Targets>().is_err()) {
            mistakes.push("TIARA_LOG is written like info, or warn,tiara_store=debug".to_owned());
        }
        if let Some(contact) = &settings.contact {
            for site in tiara_oracle::site_names() {
                settings.sources.entry(site.to_string()).or_default();
            }
            for source in settings.sources.values_mut() {
                source.contact.get_or_insert_with(|| contact.clone());
            }
        }
        Ok((settings, mistakes))
    }

    pub fn data_folder(&self) -> Result<PathBuf> {
        self.folder(ProjectDirs::data_local_dir)
    }

    pub fn cache_folder(&self) -> Result<PathBuf> {
        self.folder(ProjectDirs::cache_dir)
    }

    fn folder(&self, usual: fn(&ProjectDirs) -> &Path) -> Result<PathBuf> {
        let platform = || ProjectDirs::from("", "", "tiara").map(|folders| usual(&folders).to_owned());
        self.home.clone().or_else(platform).context("this user has no home folder: set TIARA_HOME")
    }
}

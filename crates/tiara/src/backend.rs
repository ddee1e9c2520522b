//! Where searches run: in this process, or at a server.

use std::sync::Arc;

use anyhow::{Context, Result};
use tiara_coordinator::{Coordinator, Parts, Role, Session};
use tiara_core::{Oracle, Scorer, Searches, Secret, Selection};
use tiara_oracle::{ConfiguredSources, LocalOracle};
use tiara_rpc::Client;
use tiara_scorer::LocalScorer;
use tiara_store::{Cache, open_cache, open_store};

use crate::embedders::CachedEmbedders;
use crate::settings::Settings;

#[derive(clap::Args, Default)]
pub struct Place {
    /// A Tiara server, with your token in TIARA_TOKEN [default: this machine]
    #[arg(long, env = "TIARA_SERVER", hide_env_values = true, value_name = "URL", global = true)]
    pub server: Option<String>,
}

impl Place {
    fn address<'a>(&'a self, settings: &'a Settings) -> Option<&'a str> {
        self.server.as_ref().or(settings.server.as_ref()).map(String::as_str).filter(|address| !address.is_empty())
    }

    pub fn as_tenant(&self, settings: &Settings) -> Result<Client> {
        self.client(
            settings,
            settings.token.as_ref().context("set TIARA_TOKEN to the token that the server's operator gave you")?,
        )
    }

    pub fn as_admin(&self, settings: &Settings) -> Result<Client> {
        self.client(
            settings,
            settings.admin_token.as_ref().context("set TIARA_ADMIN_TOKEN to the server's admin token")?,
        )
    }

    fn client(&self, settings: &Settings, token: &Secret) -> Result<Client> {
        let address = self.address(settings).context("name the server, with --server URL or TIARA_SERVER")?;
        Ok(Client::new(address, &settings.tls, token)?)
    }
}

pub enum Backend {
    Local(Arc<Coordinator>, Session),
    Server(Client),
}

impl Backend {
    pub async fn open(place: &Place, settings: &Settings) -> Result<Self> {
        if place.address(settings).is_some() {
            return place.as_tenant(settings).map(Self::Server);
        }
        let coordinator = local_coordinator(settings).await?;
        Ok(Self::Local(coordinator.clone(), coordinator.local_session()))
    }

    pub fn searches(&self) -> &dyn Searches {
        match self {
            Self::Local(_, session) => session,
            Self::Server(client) => client,
        }
    }

    pub async fn source_of(&self, id: &str) -> Result<String> {
        Ok(self.searches().get(id, Selection { top: Some(1), tag: None }).await?.summary.source)
    }

    /// Pauses what runs in this process.
    pub async fn close(&self) {
        if let Self::Local(coordinator, _) = self {
            coordinator.shutdown().await;
        }
    }

    /// The command that would do `action` to this search.
    pub fn command(&self, action: &str, id: &str) -> String {
        match self {
            Self::Local(..) => format!("tiara {action} {id}"),
            Self::Server(client) => {
                format!("tiara {action} {id} --server {}", client.address.origin().ascii_serialization())
            }
        }
    }
}

pub async fn cache(settings: &Settings) -> Result<Arc<dyn Cache>> {
    Ok(open_cache(&settings.cache, &settings.cache_folder()?).await?)
}

/// A coordinator with its oracle and scorer in this process.
pub async fn local_coordinator(settings: &Settings) -> Result<Arc<Coordinator>> {
    let scorer = Arc::new(LocalScorer::new(settings.models.clone()));
    let oracle = LocalOracle::with_indexes(folder_indexes(settings).ok());
    coordinator(settings, Arc::new(oracle), scorer, Role::Local).await
}

/// Where the tags that were read from folders' files are kept.
pub fn folder_indexes(settings: &Settings) -> Result<std::path::PathBuf> {
    Ok(settings.cache_folder()?.join("folder-indexes"))
}

pub async fn coordinator(
    settings: &Settings,
    oracle: Arc<dyn Oracle>,
    scorer: Arc<dyn Scorer>,
    role: Role,
) -> Result<Arc<Coordinator>> {
    let cache = cache(settings).await?;
    let parts = Parts {
        store: open_store(&settings.store, &settings.data_folder()?).await?,
        cache: cache.clone(),
        oracle,
        scorer,
        settings: settings.coordinator.clone(),
        sources: Arc::new(ConfiguredSources(settings.sources.clone())),
        embedders: Arc::new(CachedEmbedders::new(settings, cache)),
        sealing_key: settings.sealing_key.clone(),
    };
    Ok(Coordinator::start(parts, role).await?)
}

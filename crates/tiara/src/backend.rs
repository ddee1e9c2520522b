//! Where searches run: in this process, or at a server.

use std::sync::Arc;

use anyhow::Result;
use tiara_coordinator::{Coordinator, Parts, Role};
use tiara_core::{Oracle, Scorer, Searches};
use tiara_oracle::LocalOracle;
use tiara_scorer::LocalScorer;
use tiara_store::{Cache, open_cache, open_store};

use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Place {}

pub struct Backend {
    pub searches: Arc<dyn Searches>,
    coordinator: Option<Arc<Coordinator>>,
}

impl Backend {
    pub async fn open(_place: &Place, settings: &Settings) -> Result<Self> {
        let coordinator = local_coordinator(settings).await?;
        Ok(Self { searches: Arc::new(coordinator.local_session()), coordinator: Some(coordinator) })
    }

    /// Pauses what runs in this process.
    pub async fn close(&self) {
        if let Some(coordinator) = &self.coordinator {
            coordinator.shutdown().await;
        }
    }

    /// The command that would do `action` to this search.
    pub fn command(&self, action: &str, id: &str) -> String {
        format!("tiara {action} {id}")
    }
}

pub async fn cache(settings: &Settings) -> Result<Arc<dyn Cache>> {
    Ok(open_cache(&settings.cache, &settings.cache_folder()?).await?)
}

/// A coordinator with its oracle and scorer in this process.
pub async fn local_coordinator(settings: &Settings) -> Result<Arc<Coordinator>> {
    let scorer = Arc::new(LocalScorer::new(settings.models.clone()));
    coordinator(settings, Arc::new(LocalOracle::new()), scorer, Role::Local).await
}

pub async fn coordinator(
    settings: &Settings,
    oracle: Arc<dyn Oracle>,
    scorer: Arc<dyn Scorer>,
    role: Role,
) -> Result<Arc<Coordinator>> {
    let parts = Parts {
        store: open_store(&settings.store, &settings.data_folder()?).await?,
        cache: cache(settings).await?,
        oracle,
        scorer,
        settings: settings.coordinator.clone(),
        sources: settings.sources.clone(),
        models: settings.models.clone(),
        embeddings: settings.embeddings.clone(),
        sealing_key: settings.sealing_key.clone(),
    };
    Ok(Coordinator::start(parts, role).await?)
}

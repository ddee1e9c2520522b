//! What all the searches of a process share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tiara_core::{ApiError, ApiResult, Embedder, LOCAL_TENANT, Oracle, Scorer, Secret, Source, SourceSettings};
use tiara_models::ModelSettings;
use tiara_store::{Cache, CachedEmbedder, Store};

use crate::fair::FairSemaphore;
use crate::gateway::Gates;
use crate::readers::Readers;
use crate::tenants::Tenants;
use crate::threads::{cores, off_thread};

/// The `coordinator` table of the settings.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CoordinatorSettings {
    /// Images at the scorers at once. More keep many workers or a GPU busy; the rest queue here, fairly.
    pub scoring_slots: usize,
    /// Mebibytes of images between download and score.
    pub image_memory: usize,
    /// How long a server keeps a search after it has stopped.
    #[serde(with = "humantime_serde")]
    pub keep_searches: Duration,
}

impl Default for CoordinatorSettings {
    fn default() -> Self {
        Self { scoring_slots: 32.max(4 * cores()), image_memory: 256, keep_searches: Duration::from_secs(30 * 86_400) }
    }
}

/// What a coordinator is made of.
pub struct Parts {
    pub store: Arc<dyn Store>,
    pub cache: Arc<dyn Cache>,
    pub oracle: Arc<dyn Oracle>,
    pub scorer: Arc<dyn Scorer>,
    pub settings: CoordinatorSettings,
    pub sources: BTreeMap<String, SourceSettings>,
    pub models: ModelSettings,
    /// GloVe files that tenants may name.
    pub embeddings: BTreeMap<String, PathBuf>,
    /// Seals the site keys that are kept in the store.
    pub sealing_key: Option<Secret>,
}

pub struct Services {
    pub parts: Parts,
    pub tenants: Tenants,
    pub gates: Gates,
    pub memory: FairSemaphore,
    pub scoring: FairSemaphore,
    pub readers: Readers,
    embedders: moka::future::Cache<Option<String>, Arc<dyn Embedder>>,
}

impl Services {
    pub fn new(parts: Parts) -> Self {
        Self {
            tenants: Tenants::new(parts.store.clone(), parts.sealing_key.clone()),
            gates: Gates::default(),
            memory: FairSemaphore::sparing(parts.settings.image_memory.max(1) << 20),
            scoring: FairSemaphore::new(parts.settings.scoring_slots.max(1)),
            readers: Readers::default(),
            embedders: moka::future::Cache::builder().build(),
            parts,
        }
    }

    pub fn store(&self) -> &dyn Store {
        &*self.parts.store
    }

    pub fn source_names(&self) -> Vec<String> {
        let sites = tiara_oracle::site_names().into_iter().map(|name| name.to_string());
        let mut names: Vec<String> = sites.filter(|name| !self.parts.sources.contains_key(name)).collect();
        names.extend(self.parts.sources.keys().cloned());
        names.sort();
        names
    }

    /// A site or a configured source, and never a path.
    pub fn named_source(&self, name: &str) -> ApiResult<Source> {
        let names = self.source_names();
        let unknown =
            || ApiError::Invalid(format!("this server has no source named {name:?}; it has {}", names.join(", ")));
        let known = names.iter().find(|known| known.eq_ignore_ascii_case(name)).ok_or_else(unknown)?;
        Ok(tiara_oracle::resolve(known, &self.parts.sources)?)
    }

    /// The source with the key that this tenant uses. Only the machine's own user may name a path.
    pub async fn source(&self, tenant: &str, name: &str) -> ApiResult<Source> {
        let mut source = match tenant {
            LOCAL_TENANT => tiara_oracle::resolve(name, &self.parts.sources)?,
            _ => self.named_source(name)?,
        };
        if let Some(credential) = self.tenants.credential(tenant, &source.name).await? {
            source.settings.api_key = Some(credential.key);
            source.settings.quota = credential.quota.or(source.settings.quota);
        }
        Ok(source)
    }

    pub async fn embedder(&self, name: Option<&str>) -> ApiResult<Arc<dyn Embedder>> {
        let opening = open_embedder(name, &self.parts.embeddings, self.parts.models.clone(), self.parts.cache.clone());
        self.embedders.try_get_with(name.map(str::to_owned), opening).await.map_err(|error| (*error).clone())
    }
}

/// The default model, or a GloVe file by its path or its `registered` name, behind the cache.
pub async fn open_embedder(
    name: Option<&str>,
    registered: &BTreeMap<String, PathBuf>,
    models: ModelSettings,
    cache: Arc<dyn Cache>,
) -> ApiResult<Arc<dyn Embedder>> {
    let name = name.map(|name| registered.get(name).map_or(name.to_owned(), |path| path.display().to_string()));
    let opened = off_thread(move || tiara_models::open_embedder(name.as_deref(), &models)).await;
    Ok(Arc::new(CachedEmbedder::new(opened.map_err(|error| ApiError::Invalid(error.to_string()))?, cache)))
}

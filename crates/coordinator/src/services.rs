//! What all the searches of a process share.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use parking_lot::Mutex;
use serde::Deserialize;
use tiara_core::{ApiError, ApiResult, Embedder, LOCAL_TENANT, ModelSpec, Oracle, OracleError, Scorer, ScorerError};
use tiara_core::{Secret, Source, SourceSettings};
use tiara_models::ModelSettings;
use tiara_store::{Cache, CachedEmbedder, Store, StoreError};
use tokio::sync::Semaphore;

use crate::batcher::Batcher;
use crate::fair::FairSemaphore;
use crate::gateway::Gates;
use crate::metrics::{METRICS, label};
use crate::readers::Readers;
use crate::tenants::Tenants;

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
    batchers: Mutex<HashMap<String, Arc<Batcher>>>,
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
            batchers: Mutex::default(),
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
        let registered = name.and_then(|name| self.parts.embeddings.get(name));
        let name = registered.map(|path| path.display().to_string()).or(name.map(str::to_owned));
        let opening = open_embedder(name.clone(), self.parts.models.clone(), self.parts.cache.clone());
        self.embedders.try_get_with(name, opening).await.map_err(|error| (*error).clone())
    }

    /// Searches that use one of the operator's models share its batches.
    pub fn batcher(&self, model: &ModelSpec) -> Arc<Batcher> {
        let new = || Batcher::new(self.parts.scorer.clone(), model.clone());
        match model {
            ModelSpec::Named(name) => self.batchers.lock().entry(name.clone()).or_insert_with(new).clone(),
            _ => new(),
        }
    }
}

/// The default model, or a GloVe file, behind the cache.
pub async fn open_embedder(
    name: Option<String>,
    models: ModelSettings,
    cache: Arc<dyn Cache>,
) -> ApiResult<Arc<dyn Embedder>> {
    let opened = off_thread(move || tiara_models::open_embedder(name.as_deref(), &models)).await;
    Ok(Arc::new(CachedEmbedder::new(opened.map_err(|error| ApiError::Invalid(error.to_string()))?, cache)))
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Runs heavy work off the async threads, a few pieces at a time.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    static THREADS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(2 * cores()));
    let turn = THREADS.acquire().await;
    let running = tokio::task::spawn_blocking(move || (work(), turn).0);
    match running.await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this task.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// An error that may mean only that a part of the fleet is away.
pub trait Outage {
    fn absent_part(&self) -> Option<&'static str>;
}

impl Outage for StoreError {
    fn absent_part(&self) -> Option<&'static str> {
        matches!(self, Self::Unavailable(_)).then_some("the store")
    }
}

impl Outage for ApiError {
    fn absent_part(&self) -> Option<&'static str> {
        matches!(self, Self::Unavailable(_)).then_some("the store")
    }
}

impl Outage for OracleError {
    fn absent_part(&self) -> Option<&'static str> {
        matches!(self, Self::Unavailable(_)).then_some("an oracle worker")
    }
}

impl Outage for ScorerError {
    fn absent_part(&self) -> Option<&'static str> {
        matches!(self, Self::Unavailable(_)).then_some("a scoring worker")
    }
}

/// Waits out an outage, however long, telling `waiting` what is away.
pub async fn patiently<T, E: Outage, F: Future<Output = Result<T, E>>>(
    attempt: impl FnMut() -> F,
    waiting: impl Fn(&'static str),
) -> Result<T, E> {
    let backoff = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(50))
        .with_max_delay(Duration::from_secs(1))
        .with_jitter()
        .without_max_times();
    let note = |error: &E, _| {
        if let Some(part) = error.absent_part() {
            METRICS.outages.add(1, &[label("part", part)]);
            waiting(part);
        }
    };
    attempt.retry(backoff).when(|error| error.absent_part().is_some()).notify(note).await
}

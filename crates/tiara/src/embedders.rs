//! The built-in embedder and GloVe files, each opened once and put behind the cache.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use tiara_core::{EmbedError, Embedder, Embedders};
use tiara_models::ModelSettings;
use tiara_store::{Cache, CachedEmbedder};

use crate::settings::Settings;

pub struct CachedEmbedders {
    /// GloVe files, by the names that tenants may use.
    registered: BTreeMap<String, PathBuf>,
    models: ModelSettings,
    cache: Arc<dyn Cache>,
    opened: moka::future::Cache<Option<String>, Arc<dyn Embedder>>,
}

impl CachedEmbedders {
    pub fn new(settings: &Settings, cache: Arc<dyn Cache>) -> Self {
        let opened = moka::future::Cache::builder().build();
        Self { registered: settings.embeddings.clone(), models: settings.models.clone(), cache, opened }
    }

    async fn load(&self, name: Option<&str>) -> Result<Arc<dyn Embedder>, EmbedError> {
        let name =
            name.map(|name| self.registered.get(name).map_or(name.to_owned(), |path| path.display().to_string()));
        let models = self.models.clone();
        let opening = tokio::task::spawn_blocking(move || tiara_models::open_embedder(name.as_deref(), &models));
        let embedder = opening.await.map_err(|error| EmbedError(error.to_string()))??;
        Ok(Arc::new(CachedEmbedder::new(embedder, self.cache.clone())))
    }
}

#[async_trait]
impl Embedders for CachedEmbedders {
    fn names(&self) -> Vec<String> {
        ["minilm".to_owned()].into_iter().chain(self.registered.keys().cloned()).collect()
    }

    fn stored_name(&self, name: &str) -> Option<String> {
        let path = Path::new(name).canonicalize().ok().filter(|_| !self.registered.contains_key(name));
        (!tiara_models::names_minilm(name)).then(|| path.map_or(name.to_owned(), |path| path.display().to_string()))
    }

    async fn open(&self, name: Option<&str>) -> Result<Arc<dyn Embedder>, EmbedError> {
        self.opened.try_get_with(name.map(str::to_owned), self.load(name)).await.map_err(Arc::unwrap_or_clone)
    }
}

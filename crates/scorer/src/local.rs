use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::{BoxFuture, FutureExt, Shared};
use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tiara_core::{Analysis, Failure, ModelInfo, ModelSpec, Scorer, ScorerError};
use tiara_models::{BuiltIn, ModelSettings};
use tokio::sync::oneshot;

use crate::loaded::Loaded;

type Loading = Shared<BoxFuture<'static, Result<Arc<Loaded>, ScorerError>>>;

/// Scores in this process. All callers share one queue for decoding, and one for each model.
///
/// Dropping it waits for the forward passes under way, and ends the commands that it started.
pub struct LocalScorer {
    settings: Arc<ModelSettings>,
    decoders: ThreadPool,
    models: Mutex<Vec<(ModelSpec, Loading)>>,
}

impl LocalScorer {
    /// Models load at their first use.
    pub fn new(settings: ModelSettings) -> Self {
        let decoders = ThreadPoolBuilder::new().num_threads(settings.threads()).thread_name(|_| "decoder".into());
        let decoders = decoders.build().expect("the system starts a thread for each core");
        Self { settings: settings.into(), decoders, models: Mutex::default() }
    }

    /// Loads the default and the registered models and runs each once, as a worker must before it reports ready.
    pub async fn warm_up(&self) -> Result<(), ScorerError> {
        let defaults = [BuiltIn::Resnet18, BuiltIn::Dinov2].map(|model| model.to_string());
        for name in defaults.into_iter().chain(self.settings.onnx.keys().cloned()) {
            self.loaded(&ModelSpec::Named(name)).await?;
        }
        Ok(())
    }

    fn loaded(&self, spec: &ModelSpec) -> Loading {
        let is_registered = |name| self.settings.onnx.keys().any(|known| known.eq_ignore_ascii_case(name));
        let spec = match spec {
            ModelSpec::Named(name) if is_registered(name) => ModelSpec::Named(name.to_lowercase()),
            // One copy of a model, however its name is spelled.
            ModelSpec::Named(name) => ModelSpec::Named(
                name.parse::<BuiltIn>().map_or_else(|_| name.to_lowercase(), |model| model.to_string()),
            ),
            other => other.clone(),
        };
        let mut models = self.models.lock();
        // A failure is not remembered: the hub may be back, or the file mended.
        models.retain(|(_, loading)| !matches!(loading.peek(), Some(Err(_))));
        if let Some((_, loading)) = models.iter().find(|(known, _)| *known == spec) {
            return loading.clone();
        }
        let (send, receive) = oneshot::channel();
        let (wanted, settings) = (spec.clone(), self.settings.clone());
        // Not one of tokio's blocking threads: it waits for those at exit, and Ctrl-C must not wait for a download.
        std::thread::spawn(move || send.send(Loaded::load(&wanted, &settings).map(Arc::new)).ok());
        let loading = receive.map(|loaded| loaded.map_err(lost)?).boxed().shared();
        models.push((spec, loading.clone()));
        loading
    }
}

#[async_trait]
impl Scorer for LocalScorer {
    async fn describe(&self, model: &ModelSpec) -> Result<Arc<ModelInfo>, ScorerError> {
        Ok(self.loaded(model).await?.info.clone())
    }

    async fn analyse(&self, model: &ModelSpec, picture: Bytes) -> Result<Result<Analysis, Failure>, ScorerError> {
        let loaded = self.loaded(model).await?;
        let (reply, answer) = oneshot::channel();
        self.decoders.spawn_fifo(move || loaded.submit(picture, reply));
        answer.await.map_err(lost)?
    }
}

fn lost(_: oneshot::error::RecvError) -> ScorerError {
    ScorerError::Broken("a scoring thread stopped unexpectedly".into())
}

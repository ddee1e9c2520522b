use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::{BoxFuture, FutureExt, Shared};
use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tiara_core::{Analysis, Failure, ModelInfo, ModelSpec, Scorer, ScorerError, TextAnalysis};
use tiara_models::{BuiltIn, Device, ModelSettings, folder_has_siglip};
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
        // Its download is too large to make before anyone has asked for it.
        let siglip = folder_has_siglip(&self.settings).then(|| ModelSpec::FASTEST_SIGLIP.to_owned());
        for name in defaults.into_iter().chain(siglip).chain(self.settings.onnx.keys().cloned()) {
            self.loaded(&ModelSpec::Named(name)).await?;
        }
        Ok(())
    }

    /// A model that the operator has registered hides a built-in one of its name.
    fn built_in(&self, spec: &ModelSpec) -> Option<BuiltIn> {
        let ModelSpec::Named(name) = spec else { return None };
        let is_registered = self.settings.onnx.keys().any(|known| known.eq_ignore_ascii_case(name));
        match self.settings.device {
            _ if is_registered => None,
            Device::Cpu if name == ModelSpec::FASTEST_SIGLIP => Some(BuiltIn::SiglipInt8),
            Device::Cuda if name == ModelSpec::FASTEST_SIGLIP => Some(BuiltIn::Siglip),
            _ => name.parse().ok(),
        }
    }

    fn loaded(&self, spec: &ModelSpec) -> Loading {
        // One copy of a model, however its name is spelled.
        let spec = match (self.built_in(spec), spec) {
            (Some(model), _) => ModelSpec::Named(model.to_string()),
            (None, ModelSpec::Named(name)) => ModelSpec::Named(name.to_lowercase()),
            (None, other) => other.clone(),
        };
        let mut models = self.models.lock();
        // A failure is not remembered: the hub may be back, or the file mended.
        models.retain(|(_, loading)| !matches!(loading.peek(), Some(Err(_))));
        if let Some((_, loading)) = models.iter().find(|(known, _)| *known == spec) {
            return loading.clone();
        }
        let wanted = spec.clone();
        let settings = self.settings.clone();
        let loading = on_own_thread(move || Loaded::load(&wanted, &settings).map(Arc::new)).shared();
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

    async fn analyse_text(&self, model: &ModelSpec, text: &str) -> Result<TextAnalysis, ScorerError> {
        let Some(built_in) = self.built_in(model).filter(|model| model.reads_text()) else {
            return Err(ScorerError::Invalid(
                "a prompt needs the model siglip or siglip-int8: leave --model out".into(),
            ));
        };
        let text = text.to_owned();
        let settings = self.settings.clone();
        let reading = on_own_thread(move || Ok(built_in.text_features(&text, &settings)?));
        let (features, loaded) = futures::try_join!(reading, self.loaded(model))?;
        Ok(TextAnalysis { features: features.into(), model: loaded.info.identity.clone() })
    }
}

/// Not one of tokio's blocking threads: it waits for those at exit, and Ctrl-C must not wait for a download.
fn on_own_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ScorerError> + Send + 'static,
) -> BoxFuture<'static, Result<T, ScorerError>> {
    let (send, receive) = oneshot::channel();
    std::thread::spawn(move || send.send(work()).ok());
    receive.map(|done| done.map_err(lost)?).boxed()
}

fn lost(_: oneshot::error::RecvError) -> ScorerError {
    ScorerError::Broken("a scoring thread stopped unexpectedly".into())
}

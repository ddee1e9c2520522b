use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use tiara_core::{Classifier, digest};

use crate::built_in::{self, BuiltIn};
use crate::input::{Framing, InputFormat};
use crate::onnx::Signature;
use crate::preprocessing::{class_names, input_format};
use crate::runtime::{Engine, Network, Runner, Source};
use crate::{Device, ModelError, ModelSettings, OnnxModel};

/// Features are cached, and sent between machines, for every picture.
const MAX_FEATURES: usize = 65_536;
/// Protocol Buffers hold no more.
const MAX_FILE_BYTES: u64 = 2 << 30;
const MAX_BATCH: usize = 1024;
const GPU_BATCH: usize = 64;

/// A model that turns pictures into features, ready to be run from several threads.
pub struct ImageModel {
    /// Names the weights and the preprocessing.
    pub identity: String,
    pub classifier: Option<Classifier>,
    /// Where it runs.
    pub device: Device,
    format: InputFormat,
    /// The sizes that batches are filled up to, rising.
    batch_sizes: Vec<usize>,
    network: Box<dyn Network>,
    /// Set for a user's model, which is the likely cause of its own failures.
    blame: Option<Blame>,
}

struct Blame {
    path: PathBuf,
    remedy: &'static str,
}

impl Blame {
    fn explain(&self, error: ModelError) -> ModelError {
        match error {
            ModelError::Failed(cause) => refuse(&self.path, format!("{cause}: {}", self.remedy)),
            explained => explained,
        }
    }
}

impl ImageModel {
    /// A model that the operator registered, or a built-in one.
    pub fn named(name: &str, settings: &ModelSettings) -> Result<Self, ModelError> {
        if let Some((_, registered)) = settings.onnx.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            return Self::from_file(registered, settings);
        }
        let model: BuiltIn = name.parse().map_err(|_| {
            ModelError::Invalid(format!("there is no model {name:?}: choose among {}", settings.names().join(", ")))
        })?;
        // An 8-bit model has its own features and no graph for a GPU, so a GPU worker runs it on its cores.
        let on_cpu = ModelSettings { device: Device::Cpu, ..settings.clone() };
        let settings = if model.is_int8() { &on_cpu } else { settings };
        let engine = Engine::choose(settings)?;
        let (graph, classifier) = model.build(settings, &engine)?;
        Ok(Self {
            identity: format!("{model}-{}", &model.file().sha256[..16]),
            classifier,
            device: settings.device,
            format: model.input_format(),
            // In a batch, int8 would make a picture's features depend on the others.
            batch_sizes: if model.is_int8() { vec![1] } else { batch_sizes(settings) },
            network: engine.load(Source::Memory(graph), built_in::OUTPUT)?,
            blame: None,
        })
    }

    pub fn from_file(model: &OnnxModel, settings: &ModelSettings) -> Result<Self, ModelError> {
        let path = &model.path;
        let engine = Engine::choose(settings)?;
        if path.metadata().is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
            return Err(refuse(path, "no ONNX file is over 2 GiB: save it with its weights as external data".into()));
        }
        let file = Bytes::from(std::fs::read(path).map_err(|cause| ModelError::unreadable(path, cause))?);
        let signature = Signature::read(file.clone(), model.output.as_deref()).map_err(|cause| refuse(path, cause))?;
        let format = input_format(model, &signature).map_err(|cause| refuse(path, cause))?;
        if signature.batch.is_some_and(|batch| batch > MAX_BATCH) {
            return Err(refuse(path, format!("its batch is fixed at over {MAX_BATCH}: export it with a batch of 1")));
        }
        let mut parts = vec![digest([file]), format!("{format:?}"), signature.output.clone()];
        for name in &signature.external_files {
            let path = path.with_file_name(name);
            // A pipe or a device could be read for ever.
            if path.exists() && !path.is_file() {
                return Err(ModelError::unreadable(&path, "the model's weights are not in a regular file"));
            }
            let mut hasher = blake3::Hasher::new();
            let hashed = std::fs::File::open(&path).and_then(|file| hasher.update_reader(file));
            parts.push(hashed.map_err(|cause| ModelError::unreadable(&path, cause))?.finalize().to_string());
        }
        let blame = Blame { path: path.clone(), remedy: engine.remedy() };
        let named = |labels| Classifier { labels, weights: Vec::new().into(), bias: Vec::new().into() };
        let classifier = class_names(model, &signature).map(named);
        let (source, output) = match signature.extract {
            Some((model, output)) => {
                (Source::Extract { model, folder: path.with_file_name(""), files: signature.external_files }, output)
            }
            None => (Source::File(path.clone()), signature.output.as_str()),
        };
        Ok(Self {
            identity: format!("onnx-{}", digest(parts)),
            classifier,
            device: settings.device,
            format,
            batch_sizes: signature.batch.map_or_else(|| batch_sizes(settings), |fixed| vec![fixed]),
            network: engine.load(source, output).map_err(|error| blame.explain(error))?,
            blame: Some(blame),
        })
    }

    /// Describes how a picture becomes this model's input.
    pub fn preprocessing(&self) -> String {
        format!("{:?}", self.format)
    }

    pub fn framing(&self) -> Framing {
        self.format.framing
    }

    /// The most pictures that one run takes.
    pub fn batch(&self) -> usize {
        self.batch_sizes.last().copied().unwrap_or(1)
    }

    /// A session for the calling thread. It has run once at each batch size, so it is warm and known to work.
    pub fn session(&self) -> Result<Session<'_>, ModelError> {
        self.try_out().map_err(|error| match &self.blame {
            Some(blame) => blame.explain(error),
            None => error,
        })
    }

    fn try_out(&self) -> Result<Session<'_>, ModelError> {
        let mut runner = self.network.runner()?;
        let mut features = None;
        for &size in self.batch_sizes.iter().rev() {
            let values = runner.run(self.format.batch(&[], size))?.len();
            if values != *features.get_or_insert(values / size) * size || values == 0 {
                return Err(ModelError::failed("its output does not have one row for each picture"));
            }
        }
        match features.unwrap_or_default() {
            features @ ..=MAX_FEATURES => Ok(Session { model: self, runner, features }),
            features => Err(ModelError::Invalid(format!(
                "the model gives {features} values for a picture, and the limit is {MAX_FEATURES}: name a pooled \
                 output with --onnx-output"
            ))),
        }
    }
}

fn refuse(path: &Path, cause: String) -> ModelError {
    ModelError::Invalid(format!("cannot use the model {}: {cause}", path.display()))
}

/// A GPU plans its kernels anew for each shape, so batches come in a few sizes only.
fn batch_sizes(settings: &ModelSettings) -> Vec<usize> {
    let usual = if settings.device == Device::Cuda { GPU_BATCH } else { 1 };
    let largest = settings.batch.map_or(usual, NonZeroUsize::get).min(MAX_BATCH);
    let mut sizes: Vec<_> =
        std::iter::successors(Some(largest), |size| (*size > 1).then(|| size / 2)).take(4).collect();
    sizes.reverse();
    sizes
}

/// Runs a model on one core, or on the GPU.
pub struct Session<'a> {
    model: &'a ImageModel,
    runner: Box<dyn Runner>,
    features: usize,
}

impl Session<'_> {
    /// How many features a picture has.
    pub fn features(&self) -> usize {
        self.features
    }

    /// The features of up to `ImageModel::batch` framed RGB pictures.
    pub fn run(&mut self, pictures: &[&[u8]]) -> Result<Vec<Arc<[f32]>>, ModelError> {
        let size = self.model.batch_sizes.iter().copied().find(|size| *size >= pictures.len());
        let size = size.ok_or_else(|| ModelError::failed("too many pictures for one run of the model"))?;
        let values = self.runner.run(self.model.format.batch(pictures, size))?;
        if values.len() != size * self.features {
            return Err(ModelError::failed("the model's output changes its length from picture to picture"));
        }
        Ok(values.chunks(self.features).take(pictures.len()).map(Arc::from).collect())
    }
}

//! A model or a command that is ready for pictures.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tiara_core::{ModelInfo, ModelSpec, Output, ScorerError, digest};
use tiara_models::{Device, Framing, ImageModel, ModelSettings, OnnxModel, Session};
use tiara_pictures::{REVISION, fingerprint, portable_copy, with_pixels};

use crate::command::Command;
use crate::frame::frame;
use crate::lanes::{AnswerSender, Backend, Job, Lanes, Plan, Worker};

/// While one lane's batch is on the GPU, the other gathers and copies the next.
const GPU_LANES: usize = 2;
const GPU_LINGER: Duration = Duration::from_millis(4);

pub(crate) struct Loaded {
    pub info: Arc<ModelInfo>,
    /// `None` for a command, which takes whole files.
    framing: Option<Framing>,
    lanes: Lanes,
}

impl Loaded {
    /// Blocks while the model is downloaded, loaded and warmed up.
    pub fn load(spec: &ModelSpec, settings: &ModelSettings) -> Result<Self, ScorerError> {
        match spec.clone() {
            ModelSpec::Named(name) => Self::model(ImageModel::named(&name, settings)?, settings),
            ModelSpec::Onnx { path, output, preprocessing } => {
                Self::model(ImageModel::from_file(&OnnxModel { path, output, preprocessing }, settings)?, settings)
            }
            ModelSpec::Exec { command, folder, timeout } => {
                let weights = format!("exec-{}", digest([command.as_bytes(), folder.as_os_str().as_encoded_bytes()]));
                let lanes = Lanes::start(Arc::new(Command { line: command, folder, timeout }), Command::PLAN)?;
                let identity = weights.as_str().into();
                let info =
                    ModelInfo { weights, identity, cacheable: false, features: lanes.features, classifier: None };
                Ok(Self { info: info.into(), framing: None, lanes })
            }
            ModelSpec::Attached(_) => Err(ScorerError::Invalid("this objective runs on its owner's machine".into())),
        }
    }

    fn model(mut model: ImageModel, settings: &ModelSettings) -> Result<Self, ScorerError> {
        let (lanes, warm_lanes, linger) = match model.device {
            Device::Cpu => (settings.threads(), 1, Duration::ZERO),
            Device::Cuda => (GPU_LANES, GPU_LANES, GPU_LINGER),
        };
        let plan = Plan { lanes, warm_lanes, batch: model.batch(), linger, backlog: Some(2 * lanes * model.batch()) };
        let weights = model.identity.clone();
        let identity = format!("{weights}/{}", &digest([model.preprocessing(), REVISION.to_string()])[..16]).into();
        let classifier = model.classifier.take();
        let framing = model.framing();
        let lanes = Lanes::start(Arc::new(model), plan)?;
        // The names of a model's classes may not be those of the output that was chosen.
        let classifier = classifier.filter(|layer| !layer.weights.is_empty() || layer.labels.len() == lanes.features);
        let info = ModelInfo { weights, identity, cacheable: true, features: lanes.features, classifier };
        Ok(Self { info: info.into(), framing: Some(framing), lanes })
    }

    /// Decodes a picture and queues it for the model. It blocks while that queue is full.
    pub fn submit(&self, file: Bytes, reply: AnswerSender) {
        if reply.is_closed() {
            return;
        }
        let decoded = with_pixels(&file, |image| {
            let input = match &self.framing {
                Some(framing) => frame(image, framing)?.into(),
                None => portable_copy(&file, image)?.map_or_else(|| file.clone(), Bytes::from),
            };
            Ok((input, image.dimensions(), fingerprint(image)?))
        });
        let model = self.info.identity.clone();
        match decoded {
            Ok((input, size, fingerprint)) => {
                drop(self.lanes.queue.send(Job { input, model, size, fingerprint, reply }))
            }
            Err(failure) => drop(reply.send(Ok(Err(failure)))),
        }
    }
}

impl Backend for ImageModel {
    fn worker(&self) -> Result<Box<dyn Worker + '_>, ScorerError> {
        Ok(Box::new(self.session()?))
    }
}

impl Worker for Session<'_> {
    fn features(&self) -> usize {
        Session::features(self)
    }

    fn run(&mut self, jobs: &[Job]) -> Result<Vec<Output>, ScorerError> {
        let features = Session::run(self, &jobs.iter().map(|job| &*job.input).collect::<Vec<_>>())?;
        Ok(features.into_iter().map(Output::Features).collect())
    }
}

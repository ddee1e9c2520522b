//! The libraries that run ONNX models, behind two small traits.

mod onnxruntime;
mod rten;

use std::path::PathBuf;

pub(crate) use self::rten::run_once;
use crate::input::Batch;
use crate::onnx::Graph;
use crate::{Device, ModelError, ModelSettings, Runtime};

pub(crate) enum Source {
    Memory(Graph),
    /// Read by the runtime itself, which also finds the weights in files beside it.
    File(PathBuf),
    /// A part of a user's model, whose weights may be in these files of its folder.
    Extract {
        model: Vec<u8>,
        folder: PathBuf,
        files: std::collections::BTreeSet<String>,
    },
}

/// A model that a runtime has accepted.
pub(crate) trait Network: Send + Sync {
    /// A runner for the calling thread, which uses one core or the GPU.
    fn runner(&self) -> Result<Box<dyn Runner>, ModelError>;
}

pub(crate) trait Runner {
    /// The values of the output, picture after picture.
    fn run(&mut self, batch: Batch) -> Result<Vec<f32>, ModelError>;
}

/// A runtime on a device.
pub(crate) enum Engine {
    Rten,
    OnnxRuntime(onnxruntime::Library, Device),
}

impl Engine {
    pub fn choose(settings: &ModelSettings) -> Result<Self, ModelError> {
        let library = std::env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty());
        match (settings.runtime, library, settings.device) {
            (Some(Runtime::OnnxRuntime) | None, Some(path), device) => {
                Ok(Self::OnnxRuntime(onnxruntime::Library::load(path.as_ref())?, device))
            }
            (Some(Runtime::OnnxRuntime), None, _) => Err(ModelError::Invalid(
                "models.runtime is onnxruntime, but ORT_DYLIB_PATH does not name its library".into(),
            )),
            (_, _, Device::Cpu) => Ok(Self::Rten),
            (_, _, Device::Cuda) => Err(ModelError::Invalid(
                "--device cuda needs ONNX Runtime for the GPU: set ORT_DYLIB_PATH to the library of onnxruntime-gpu, \
                 and leave models.runtime unset"
                    .into(),
            )),
        }
    }

    pub fn load(&self, source: Source, output: &str) -> Result<Box<dyn Network>, ModelError> {
        match self {
            Self::Rten => rten::load(source, output),
            Self::OnnxRuntime(library, device) => library.network(source, output, *device),
        }
    }

    /// Whether its own convolutions are faster on this CPU than Winograd's method written as matrix products.
    pub fn has_fast_convolutions(&self) -> bool {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::OnnxRuntime(..) => is_x86_feature_detected!("avx512f"),
            _ => false,
        }
    }

    /// What to try when this runtime cannot run a user's model.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::OnnxRuntime(..) => "check its input size and its output, or run it with --exec",
            Self::Rten => {
                "check its input size, set ORT_DYLIB_PATH to use ONNX Runtime, which runs more models, or use --exec"
            }
        }
    }
}

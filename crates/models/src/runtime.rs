//! The libraries that run ONNX models, behind two small traits.

mod onnxruntime;
mod rten;
#[cfg(feature = "cuda")]
mod tract;

use std::path::PathBuf;

use crate::input::Batch;
use crate::{Device, ModelError, ModelSettings, Runtime};

pub(crate) enum Source {
    Memory(Vec<u8>),
    /// Read by the runtime itself, which also finds the weights in files beside it.
    File(PathBuf),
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
    #[cfg(feature = "cuda")]
    Tract(tract::Gpu),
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
            #[cfg(feature = "cuda")]
            (_, _, Device::Cuda) => Ok(Self::Tract(tract::Gpu::find()?)),
            #[cfg(not(feature = "cuda"))]
            (_, _, Device::Cuda) => Err(ModelError::Invalid(
                "--device cuda needs a GPU runtime: set ORT_DYLIB_PATH to the library of onnxruntime-gpu, or build \
                 tiara with `--features cuda`"
                    .into(),
            )),
        }
    }

    pub fn load(&self, source: Source, output: &str) -> Result<Box<dyn Network>, ModelError> {
        match self {
            Self::Rten => rten::load(source, output),
            Self::OnnxRuntime(library, device) => Ok(library.network(source, output, *device)),
            #[cfg(feature = "cuda")]
            Self::Tract(gpu) => gpu.load(source, output),
        }
    }

    /// What to try when this runtime cannot run a user's model.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::OnnxRuntime(..) => "check its input size and its output, or run it with --exec",
            _ => "check its input size, set ORT_DYLIB_PATH to use ONNX Runtime, which runs more models, or use --exec",
        }
    }
}

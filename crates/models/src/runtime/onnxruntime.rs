//! Microsoft's ONNX Runtime, from a library that the user already has.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ort::environment::Environment;
use ort::ep::CUDA;
use ort::ep::cuda::ConvAlgorithmSearch;
use ort::logging::LogLevel;
use ort::session::Session;
use ort::session::builder::PrepackedWeights;
use ort::value::{DynValue, Tensor};
use parking_lot::Mutex;
use tiara_core::bytes_to_floats;

use super::{Network, Runner, Source};
use crate::input::{Batch, Elements};
use crate::onnx::{Element, Matrix};
use crate::{Device, ModelError};

#[derive(Clone, Copy)]
pub(crate) struct Library(&'static Environment);

impl Library {
    pub fn load(path: &Path) -> Result<Self, ModelError> {
        // A process can load the library only once.
        static ENVIRONMENT: OnceLock<Result<Environment, String>> = OnceLock::new();
        let environment = ENVIRONMENT.get_or_init(|| {
            let builder = ort::init_from(path).map_err(|cause| cause.to_string())?;
            let environment = builder.with_telemetry(false).build().map_err(|cause| cause.to_string())?;
            environment.set_log_level(LogLevel::Fatal);
            Ok(environment)
        });
        environment.as_ref().map(Self).map_err(|cause| {
            ModelError::Invalid(format!(
                "cannot load ONNX Runtime from {}: {cause}. Set ORT_DYLIB_PATH to the libonnxruntime file of version \
                 1.22 or later, or unset it",
                path.display()
            ))
        })
    }

    pub(super) fn network(self, source: Source, output: &str, device: Device) -> Result<Box<dyn Network>, ModelError> {
        let (model, matrices) = match (source, device) {
            (Source::Extract { model, folder, .. }, _) => (Model::Extract(model, folder), Vec::new()),
            (Source::File(path), _) => (Model::File(path), Vec::new()),
            (Source::Memory(graph), Device::Cuda) => (Model::Memory(graph.into_bytes()), Vec::new()),
            (Source::Memory(graph), Device::Cpu) => {
                let (bytes, matrices) = graph.into_parts();
                (Model::Memory(bytes), matrices)
            }
        };
        let matrices = matrices.into_iter().map(named_value).collect::<Result<_, _>>()?;
        let packed = PrepackedWeights::new();
        Ok(Box::new(Plan {
            library: self,
            model,
            matrices,
            packed,
            starting: Mutex::default(),
            output: output.into(),
            device,
        }))
    }
}

fn named_value(Matrix { name, element, shape, bytes }: Matrix) -> Result<(String, Arc<DynValue>), ModelError> {
    let value = if element == Element::SignedByte {
        Tensor::from_array((shape, bytes.into_iter().map(u8::cast_signed).collect::<Vec<_>>())).map(Tensor::into_dyn)
    } else {
        Tensor::from_array((shape, bytes_to_floats::<Vec<_>>(&bytes))).map(Tensor::into_dyn)
    };
    Ok((name, value.map_err(ModelError::failed)?.into()))
}

enum Model {
    Memory(Vec<u8>),
    File(PathBuf),
    /// With the folder of its weights.
    Extract(Vec<u8>, PathBuf),
}

struct Plan {
    library: Library,
    model: Model,
    /// A session serves one thread, so each core has its own. They share these weights, and their packed form.
    matrices: Vec<(String, Arc<DynValue>)>,
    packed: PrepackedWeights,
    starting: Mutex<()>,
    output: String,
    device: Device,
}

impl Network for Plan {
    fn runner(&self) -> Result<Box<dyn Runner>, ModelError> {
        let builder = Session::builder(self.library.0).map_err(ModelError::failed)?;
        let mut builder = builder.with_intra_threads(1).map_err(ModelError::failed)?;
        if self.device == Device::Cuda {
            // Unless told to fail, ONNX Runtime would go on with the CPU.
            let cuda = CUDA::default().with_conv_algorithm_search(ConvAlgorithmSearch::Heuristic).build();
            builder = builder.with_execution_providers([cuda.error_on_failure()]).map_err(no_gpu)?;
        }
        if !self.matrices.is_empty() {
            builder = builder.with_prepacked_weights(&self.packed).map_err(ModelError::failed)?;
        }
        for (name, value) in &self.matrices {
            // The first call stands in for the file that the graph names, and the second marks the value as shared.
            builder = builder.with_external_initializer(name, value.clone()).map_err(ModelError::failed)?;
            builder = builder.with_initializer(name, value.clone()).map_err(ModelError::failed)?;
        }
        // A session copies the weights while it starts, so sessions start in turn.
        let _turn = self.starting.lock();
        let session = match &self.model {
            Model::Memory(bytes) => builder.commit_from_memory(bytes),
            Model::Extract(bytes, folder) => builder
                .with_config_entry("session.model_external_initializers_file_folder_path", folder.to_string_lossy())
                .map_err(ModelError::failed)?
                .commit_from_memory(bytes),
            Model::File(path) => builder.commit_from_file(path),
        };
        let session = session.map_err(|cause| session_error(&cause.to_string()))?;
        release_freed_memory();
        Ok(Box::new(Running { session, output: self.output.clone() }))
    }
}

/// glibc would keep the copy that a session has freed, once for each core.
fn release_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        #[expect(unsafe_code, reason = "a glibc function that takes no pointer, and may be called at any time")]
        unsafe extern "C" {
            safe fn malloc_trim(pad: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
}

fn no_gpu(cause: impl Display) -> ModelError {
    ModelError::Invalid(format!(
        "ONNX Runtime cannot use a GPU: {cause}. It needs the library of onnxruntime-gpu, CUDA, cuDNN and an NVIDIA \
         card; or leave --device cuda out"
    ))
}

/// A missing card shows only when a session starts, and CUDA's reason comes after lines of C++ signatures.
fn session_error(message: &str) -> ModelError {
    let reason = message.split_once("CUDA failure ").and_then(|(_, rest)| rest.split_once(" ; "));
    match reason {
        Some((reason, call)) if call.contains("cudaSetDevice") => no_gpu(format!("CUDA error {reason}")),
        _ => ModelError::failed(message),
    }
}

struct Running {
    session: Session,
    output: String,
}

impl Runner for Running {
    fn run(&mut self, batch: Batch) -> Result<Vec<f32>, ModelError> {
        let input = match batch.elements {
            Elements::Bytes(values) => Tensor::from_array((batch.shape, values)).map(Tensor::into_dyn),
            Elements::Floats(values) => Tensor::from_array((batch.shape, values)).map(Tensor::into_dyn),
        };
        let outputs = self.session.run(ort::inputs![input.map_err(ModelError::failed)?]).map_err(ModelError::failed)?;
        let values = outputs[self.output.as_str()].try_extract_tensor::<f32>();
        Ok(values.map_err(|cause| ModelError::failed(format!("its output is not float32 ({cause})")))?.1.to_vec())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_card_is_told_from_other_failures() {
        let recorded = "std::conditional_t<THRW, void, common::Status> = void] CUDA failure 100: no CUDA-capable device \
                        is detected ; GPU=-1 ; hostname=vm ; line=390 ; expr=cudaSetDevice(";
        let message = session_error(recorded).to_string();
        assert!(
            message.starts_with("ONNX Runtime cannot use a GPU: CUDA error 100: no CUDA-capable device is detected.")
        );
        assert!(matches!(session_error(&recorded.replace("cudaSetDevice", "cudaMalloc")), ModelError::Failed(_)));
    }
}

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde::Deserialize;
use strum::VariantArray;
use tiara_core::Preprocessing;

use crate::BuiltIn;

/// The settings under `models`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    /// Holds the built-in models as `OWNER/NAME/FILE`, so that the hub is never asked.
    pub folder: Option<PathBuf>,
    pub device: Device,
    /// Unset means ONNX Runtime where `ORT_DYLIB_PATH` is set, else the built-in runtime.
    pub runtime: Option<Runtime>,
    /// Cores to decode and score on. Unset means all.
    pub threads: Option<NonZeroUsize>,
    /// The most images in one forward pass. Unset suits the device.
    pub batch: Option<NonZeroUsize>,
    /// The operator's own models, by the name that `--model` takes.
    pub onnx: BTreeMap<String, OnnxModel>,
}

impl ModelSettings {
    /// The names that `--model` takes.
    pub fn names(&self) -> Vec<String> {
        BuiltIn::VARIANTS.iter().map(BuiltIn::to_string).chain(self.onnx.keys().cloned()).collect()
    }

    pub fn threads(&self) -> usize {
        self.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Device {
    #[default]
    Cpu,
    Cuda,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Runtime {
    /// rten, which runs on the CPU only.
    BuiltIn,
    OnnxRuntime,
}

/// The settings under `models.onnx.NAME`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OnnxModel {
    pub path: PathBuf,
    /// The output to read. Unset means the first.
    pub output: Option<String>,
    #[serde(default)]
    pub preprocessing: Preprocessing,
}

//! Tiara's models: downloads from the hub, ONNX graphs, the runtimes, and the tag embedders.

mod catalogue;
mod embedder;
mod error;
mod glove;
mod hub;
mod minilm;
mod settings;

pub use catalogue::prefetch;
pub use embedder::{names_minilm, open_embedder};
pub use error::ModelError;
pub use settings::{Device, ModelSettings, OnnxModel, Runtime};

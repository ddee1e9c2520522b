//! Tiara's models: downloads from the hub, ONNX graphs, the runtimes, and the tag embedders.

mod built_in;
mod catalogue;
mod embedder;
mod error;
mod glove;
mod hub;
mod image_model;
mod input;
mod minilm;
pub mod onnx;
mod preprocessing;
mod runtime;
mod settings;
mod thread;

pub use built_in::BuiltIn;
pub use catalogue::{folder_has_siglip, prefetch};
pub use embedder::{names_minilm, open_embedder};
pub use error::ModelError;
pub use image_model::{ImageModel, Session};
pub use input::{Filter, Framing};
pub use settings::{Device, ModelSettings, OnnxModel, Runtime};

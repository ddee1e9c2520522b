//! The ONNX file format: its messages, a builder for graphs, and the reading of a model's input.

mod graph;
mod proto;
mod signature;

pub use graph::{Element, Graph, Tensor, Value};
pub use proto::Attribute;
pub(crate) use signature::Signature;

//! The ONNX file format: its messages, a builder for graphs, and the reading of a model's input.

mod extract;
mod graph;
mod proto;
mod quantise;
mod signature;
mod tensor;

pub(crate) use graph::Matrix;
pub use graph::{Element, Graph, Value};
pub use proto::Attribute;
pub(crate) use signature::Signature;
pub use tensor::Tensor;

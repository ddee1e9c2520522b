mod batching;
mod commands;
mod objectives;
mod onnx;
mod python;
mod reference;
mod support;

mod batching;
mod commands;
mod objectives;
mod onnx;
mod preprocessing;
mod python;
mod reference;
mod support;

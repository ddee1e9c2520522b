mod batching;
mod commands;
mod fingerprints;
mod objectives;
mod onnx;
mod python;
mod reference;
mod support;

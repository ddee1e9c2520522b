//! Tiara's model downloads, ONNX graphs, runtimes and tag embedders.

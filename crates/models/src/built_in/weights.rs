use std::fmt::Display;
use std::path::Path;

use safetensors::SafeTensors;

use crate::ModelError;
use crate::onnx::Tensor;

/// The float32 tensors of a safetensors file.
pub(super) struct Weights<'a> {
    tensors: SafeTensors<'a>,
    path: &'a Path,
}

impl<'a> Weights<'a> {
    pub fn parse(file: &'a [u8], path: &'a Path) -> Result<Self, ModelError> {
        Ok(Self { tensors: SafeTensors::deserialize(file).map_err(|cause| damaged(path, cause))?, path })
    }

    pub fn get(&self, module: &str, name: &str) -> Result<Tensor, ModelError> {
        let view = self.tensors.tensor(&format!("{module}.{name}")).map_err(|cause| damaged(self.path, cause))?;
        Ok(Tensor::new(view.shape(), view.data().as_chunks().0.iter().copied().map(f32::from_le_bytes)))
    }

    pub fn weight_and_bias(&self, module: &str) -> Result<(Tensor, Tensor), ModelError> {
        Ok((self.get(module, "weight")?, self.get(module, "bias")?))
    }
}

fn damaged(path: &Path, cause: impl Display) -> ModelError {
    ModelError::unreadable(path, format!("{cause}: delete it, and it will be downloaded again"))
}

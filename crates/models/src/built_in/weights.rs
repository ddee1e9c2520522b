use std::fmt::Display;
use std::path::Path;

use safetensors::SafeTensors;
use tiara_core::bytes_to_floats;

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
        Ok(Tensor::new(view.shape(), bytes_to_floats::<Vec<_>>(view.data())))
    }

    pub fn weight_and_bias(&self, module: &str) -> Result<(Tensor, Tensor), ModelError> {
        Ok((self.get(module, "weight")?, self.get(module, "bias")?))
    }
}

fn damaged(path: &Path, cause: impl Display) -> ModelError {
    // In the hub's cache the path is a link, and deleting that would mend nothing.
    let file = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    ModelError::unreadable(&file, format!("{cause}: delete it, and run `tiara models`"))
}

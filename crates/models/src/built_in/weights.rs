use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use safetensors::tensor::{Metadata, TensorInfo};
use tiara_core::bytes_to_floats;

use crate::ModelError;
use crate::onnx::Tensor;

/// The float32 tensors of a safetensors file. Each is read when it is asked for, since a model may need only some.
pub(super) struct Weights {
    file: File,
    path: PathBuf,
    header: Metadata,
    /// Where the data begins in the file.
    start: u64,
}

impl Weights {
    pub fn open(path: PathBuf) -> Result<Self, ModelError> {
        let file = File::open(&path).map_err(|cause| ModelError::unreadable(&path, cause))?;
        // In the hub's cache the path is a link, and deleting that would mend nothing.
        let path = path.canonicalize().unwrap_or(path);
        match read_header(&file) {
            Ok((header, start)) => Ok(Self { file, path, header, start }),
            Err(cause) => Err(damaged(&path, cause)),
        }
    }

    pub fn has(&self, module: &str) -> bool {
        self.info(module, "weight").is_ok()
    }

    pub fn get(&self, module: &str, name: &str) -> Result<Tensor, ModelError> {
        let TensorInfo { shape, data_offsets: (start, end), .. } = self.info(module, name)?;
        Ok(Tensor { shape: shape.clone(), values: self.read(*start, end - start)? })
    }

    pub fn weight_and_bias(&self, module: &str) -> Result<(Tensor, Tensor), ModelError> {
        Ok((self.get(module, "weight")?, self.get(module, "bias")?))
    }

    /// One row of a table of embeddings.
    pub fn row(&self, module: &str, row: usize) -> Result<Vec<f32>, ModelError> {
        let TensorInfo { shape, data_offsets: (start, _), .. } = self.info(module, "weight")?;
        match shape[..] {
            [rows, width] if row < rows => self.read(start + row * width * size_of::<f32>(), width * size_of::<f32>()),
            _ => Err(damaged(&self.path, format!("{module} has no row {row}"))),
        }
    }

    fn info(&self, module: &str, name: &str) -> Result<&TensorInfo, ModelError> {
        let name = format!("{module}.{name}");
        self.header.info(&name).ok_or_else(|| damaged(&self.path, format!("it has no tensor {name}")))
    }

    fn read(&self, offset: usize, length: usize) -> Result<Vec<f32>, ModelError> {
        let mut bytes = vec![0; length];
        let mut file = &self.file;
        let read = file.seek(SeekFrom::Start(self.start + offset as u64)).and_then(|_| file.read_exact(&mut bytes));
        read.map(|()| bytes_to_floats(&bytes)).map_err(|cause| damaged(&self.path, cause))
    }
}

/// The file begins with the length of its header, which is JSON.
fn read_header(mut file: &File) -> io::Result<(Metadata, u64)> {
    let mut length = [0; size_of::<u64>()];
    file.read_exact(&mut length)?;
    let header = serde_json::from_reader(io::BufReader::new(file.take(u64::from_le_bytes(length))))?;
    Ok((header, file.stream_position()?))
}

fn damaged(path: &std::path::Path, cause: impl Display) -> ModelError {
    ModelError::unreadable(path, format!("{cause}: delete it, and run `tiara models --all`"))
}

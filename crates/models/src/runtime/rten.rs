//! The default runtime: pure Rust, with nothing to install.

use std::sync::Arc;

use rten::{Model, ModelOptions, NodeId, RunOptions, ThreadPool, Value};

use super::{Network, Runner, Source};
use crate::ModelError;
use crate::input::{Batch, Elements};
use crate::onnx::Graph;

#[derive(Clone)]
struct Loaded {
    model: Arc<Model>,
    output: NodeId,
}

pub(super) fn load(source: Source, output: &str) -> Result<Box<dyn Network>, ModelError> {
    load_with(source, output, true)
}

/// For a graph that is run only once, which does not repay packing its weights in advance.
pub(crate) fn run_once(graph: Graph, output: &str, batch: Batch) -> Result<Vec<f32>, ModelError> {
    load_with(Source::Memory(graph), output, false)?.runner()?.run(batch)
}

fn load_with(source: Source, output: &str, packs_weights: bool) -> Result<Box<dyn Network>, ModelError> {
    let mut options = ModelOptions::with_all_ops();
    options.prepack_weights(packs_weights);
    let model = match source {
        Source::Memory(graph) => {
            let (model, matrices) = graph.into_parts();
            for matrix in matrices {
                options.external_data(&matrix.location(), matrix.bytes);
            }
            options.load(model)
        }
        Source::Extract { model, folder, files } => {
            for name in files {
                let path = folder.join(&name);
                options
                    .external_data(&name, std::fs::read(&path).map_err(|cause| ModelError::unreadable(&path, cause))?);
            }
            options.load(model)
        }
        Source::File(path) => options.load_file(path),
    };
    let model = model.map_err(ModelError::failed)?;
    let output = model.node_id(output).map_err(ModelError::failed)?;
    Ok(Box::new(Loaded { model: Arc::new(model), output }))
}

impl Network for Loaded {
    fn runner(&self) -> Result<Box<dyn Runner>, ModelError> {
        // A picture to each core is faster than all cores on one picture.
        let options = RunOptions::default().with_thread_pool(Some(Arc::new(ThreadPool::with_num_threads(1))));
        Ok(Box::new(OneCore { loaded: self.clone(), options }))
    }
}

struct OneCore {
    loaded: Loaded,
    options: RunOptions,
}

impl Runner for OneCore {
    fn run(&mut self, batch: Batch) -> Result<Vec<f32>, ModelError> {
        let input = match batch.elements {
            Elements::Bytes(values) => Value::from_shape(batch.shape, values).map_err(ModelError::failed)?,
            Elements::Floats(values) => Value::from_shape(batch.shape, values).map_err(ModelError::failed)?,
        };
        let Loaded { model, output } = &self.loaded;
        let inputs = vec![(model.input_ids()[0], input.into())];
        let [output] = model.run_n(inputs, [*output], Some(self.options.clone())).map_err(ModelError::failed)?;
        let output = output.into_tensor().ok_or_else(|| ModelError::failed("its output is not float32"))?;
        Ok(output.into_data())
    }
}

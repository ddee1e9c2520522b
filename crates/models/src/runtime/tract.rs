//! tract's CUDA back end, which needs only the driver, CUDA and cuDNN.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use parking_lot::Mutex;
// Linking it registers the runtime.
use tract_cuda as _;
use tract_onnx::prelude::*;
use tract_onnx::tract_core::runtime::{Runnable, Runtime, State, runtime_for_name};

use super::{Network, Runner, Source};
use crate::ModelError;
use crate::input::{Batch, Elements};

#[derive(Clone, Copy)]
pub(crate) struct Gpu(&'static dyn Runtime);

impl Gpu {
    pub fn find() -> Result<Self, ModelError> {
        let runtime = runtime_for_name("cuda").and_then(|runtime| {
            let runtime = runtime.expect("tract-cuda is linked");
            runtime.check().map(|()| Self(runtime))
        });
        runtime.map_err(|cause| {
            ModelError::Invalid(format!(
                "tract cannot use a GPU: {cause:#}. It needs an NVIDIA card, CUDA 13 and cuDNN; or leave --device cuda out"
            ))
        })
    }

    pub(super) fn load(self, source: Source, output: &str) -> Result<Box<dyn Network>, ModelError> {
        Ok(Box::new(Arc::new(self.plans(source, output).map_err(ModelError::failed)?)))
    }

    fn plans(self, source: Source, output: &str) -> TractResult<Plans> {
        let reader = tract_onnx::onnx().with_ignore_output_shapes(true).with_ignore_value_info(true);
        let model = match source {
            Source::Memory(bytes) => reader.model_for_read(&mut bytes.as_slice()),
            Source::File(path) => reader.model_for_path(path),
        };
        Ok(Plans { gpu: self, model: model?.with_outputs_by_name([output])?, by_shape: Mutex::default() })
    }
}

/// A plan for each shape of input: only with fixed shapes does tract lay out the GPU's memory in advance.
struct Plans {
    gpu: Gpu,
    model: InferenceModel,
    by_shape: Mutex<HashMap<[usize; 4], Box<dyn Runnable>>>,
}

impl Plans {
    fn state(&self, element: DatumType, shape: [usize; 4]) -> TractResult<Box<dyn State>> {
        match self.by_shape.lock().entry(shape) {
            Entry::Occupied(plan) => plan.get().spawn(),
            Entry::Vacant(slot) => {
                let model = self.model.clone().with_input_fact(0, InferenceFact::dt_shape(element, shape))?;
                slot.insert(self.gpu.0.prepare(model.into_typed()?.into_decluttered()?)?).spawn()
            }
        }
    }
}

impl Network for Arc<Plans> {
    fn runner(&self) -> Result<Box<dyn Runner>, ModelError> {
        Ok(Box::new(Stream { plans: self.clone(), states: HashMap::new() }))
    }
}

/// tract gives each thread a CUDA stream of its own.
struct Stream {
    plans: Arc<Plans>,
    states: HashMap<[usize; 4], Box<dyn State>>,
}

impl Stream {
    fn evaluate(&mut self, batch: Batch) -> TractResult<Vec<f32>> {
        let input = match &batch.elements {
            Elements::Bytes(values) => Tensor::from_shape(&batch.shape, values)?,
            Elements::Floats(values) => Tensor::from_shape(&batch.shape, values)?,
        };
        let state = match self.states.entry(batch.shape) {
            Entry::Occupied(state) => state.into_mut(),
            Entry::Vacant(slot) => slot.insert(self.plans.state(input.datum_type(), batch.shape)?),
        };
        let outputs = state.run(tvec![input.into()])?;
        Ok(outputs[0].cast_to::<f32>()?.to_plain_array_view::<f32>()?.iter().copied().collect())
    }
}

impl Runner for Stream {
    fn run(&mut self, batch: Batch) -> Result<Vec<f32>, ModelError> {
        self.evaluate(batch).map_err(ModelError::failed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::built_in::OUTPUT;
    use crate::{BuiltIn, Device, ModelSettings};

    #[test]
    fn tract_can_plan_the_graphs_for_a_gpu() {
        let stand_in = Gpu(runtime_for_name("cpu").unwrap().unwrap());
        for model in [BuiltIn::Resnet18, BuiltIn::Dinov2] {
            let (graph, _) = model.build(&ModelSettings { device: Device::Cuda, ..ModelSettings::default() }).unwrap();
            stand_in.plans(Source::Memory(graph), OUTPUT).unwrap().state(DatumType::U8, [8, 224, 224, 3]).unwrap();
        }
    }
}

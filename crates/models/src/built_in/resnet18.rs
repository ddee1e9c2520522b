//! torchvision's ResNet18 (He and others, 2016), up to its pooled features.

use tiara_core::Classifier;

use super::imagenet_classes;
use super::weights::Weights;
use crate::ModelError;
use crate::onnx::{Graph, Tensor, Value};

pub(super) const FEATURES: usize = 512;
const BATCH_NORM_EPSILON: f32 = 1e-5;

pub(super) fn classifier(weights: &Weights) -> Result<Classifier, ModelError> {
    let (rows, bias) = weights.weight_and_bias("fc")?;
    let labels = imagenet_classes().map(String::from).collect();
    Ok(Classifier { labels, weights: rows.values.into(), bias: bias.values.into() })
}

pub(super) fn features(graph: &mut Graph, weights: &Weights, pictures: Value) -> Result<Value, ModelError> {
    let mut x = Convolution::read(weights, "conv1", "bn1")?.apply(graph, pictures, 2);
    // Pooling first gives the same result, with a quarter of the values to rectify.
    x = graph.apply_with("MaxPool", &[x], Graph::window(3, 2, 1));
    x = graph.apply("Relu", &[x]);
    for (layer, block) in (1..=4).flat_map(|layer| [(layer, 0), (layer, 1)]) {
        let read = |convolution, norm| {
            let module = format!("layer{layer}.{block}");
            Convolution::read(weights, &format!("{module}.{convolution}"), &format!("{module}.{norm}"))
        };
        let halves = layer > 1 && block == 0;
        let shortcut = if halves { read("downsample.0", "downsample.1")?.apply(graph, x, 2) } else { x };
        x = read("conv1", "bn1")?.apply(graph, x, if halves { 2 } else { 1 });
        x = graph.apply("Relu", &[x]);
        x = read("conv2", "bn2")?.apply(graph, x, 1);
        x = graph.apply("Add", &[x, shortcut]);
        x = graph.apply("Relu", &[x]);
    }
    x = graph.apply("GlobalAveragePool", &[x]);
    Ok(graph.apply("Flatten", &[x]))
}

/// A convolution with the batch norm after it folded in.
struct Convolution {
    kernel: Tensor,
    bias: Tensor,
}

impl Convolution {
    fn read(weights: &Weights, convolution: &str, norm: &str) -> Result<Self, ModelError> {
        let mut kernel = weights.get(convolution, "weight")?;
        let (mut scale, mut bias) = weights.weight_and_bias(norm)?;
        let (mean, variance) = (weights.get(norm, "running_mean")?, weights.get(norm, "running_var")?);
        for channel in 0..bias.values.len() {
            scale.values[channel] /= (variance.values[channel] + BATCH_NORM_EPSILON).sqrt();
            bias.values[channel] -= mean.values[channel] * scale.values[channel];
        }
        kernel.scale_rows(&scale.values);
        Ok(Self { kernel, bias })
    }

    fn apply(&self, graph: &mut Graph, input: Value, stride: usize) -> Value {
        graph.convolve(input, &self.kernel, &self.bias, stride, self.kernel.shape[2] / 2)
    }
}

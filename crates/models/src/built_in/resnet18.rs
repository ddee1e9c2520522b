//! torchvision's ResNet18 (He and others, 2016), up to its pooled features.

use tiara_core::{Classifier, imagenet_classes};

use super::weights::Weights;
use crate::ModelError;
use crate::onnx::{Graph, Tensor, Value};

const SIDE_AFTER_STEM: usize = 56;
const BATCH_NORM_EPSILON: f32 = 1e-5;

pub(super) fn classifier(weights: &Weights) -> Result<Classifier, ModelError> {
    let (rows, bias) = weights.weight_and_bias("fc")?;
    let labels = imagenet_classes().map(String::from).collect();
    Ok(Classifier { labels, weights: rows.values.into(), bias: bias.values.into() })
}

pub(super) fn features<Map: FeatureMap>(
    graph: &mut Graph,
    weights: &Weights,
    pictures: Value,
) -> Result<Value, ModelError> {
    let stem = Planes(pictures).convolve(graph, &Convolution::read(weights, "conv1", "bn1")?, 2);
    // Pooling first gives the same result, with a quarter of the values to rectify.
    let pooled = graph.apply_with("MaxPool", &[stem.0], Graph::window(3, 2, 1));
    let mut x = Map::from_planes(graph, pooled, SIDE_AFTER_STEM).rectify(graph);
    for (layer, block) in (1..=4).flat_map(|layer| [(layer, 0), (layer, 1)]) {
        let read = |convolution, norm| {
            let module = format!("layer{layer}.{block}");
            Convolution::read(weights, &format!("{module}.{convolution}"), &format!("{module}.{norm}"))
        };
        let stride = if layer > 1 && block == 0 { 2 } else { 1 };
        let first = x.convolve(graph, &read("conv1", "bn1")?, stride).rectify(graph);
        let second = first.convolve(graph, &read("conv2", "bn2")?, 1);
        let shortcut = if stride == 1 { x } else { x.convolve(graph, &read("downsample.0", "downsample.1")?, stride) };
        x = second.add(graph, &shortcut).rectify(graph);
    }
    Ok(x.average(graph))
}

/// A way to hold activations in the graph, and to compute with them.
pub(super) trait FeatureMap {
    /// From `[batch, channels, side, side]`.
    fn from_planes(graph: &mut Graph, planes: Value, side: usize) -> Self;
    fn convolve(&self, graph: &mut Graph, convolution: &Convolution, stride: usize) -> Self;
    fn add(self, graph: &mut Graph, other: &Self) -> Self;
    fn rectify(self, graph: &mut Graph) -> Self;
    /// Each channel's mean, as `[batch, channels]`.
    fn average(self, graph: &mut Graph) -> Value;
}

/// ONNX's own layout and convolutions, which a GPU's libraries are tuned for.
pub(super) struct Planes(Value);

impl FeatureMap for Planes {
    fn from_planes(_: &mut Graph, planes: Value, _: usize) -> Self {
        Self(planes)
    }

    fn convolve(&self, graph: &mut Graph, Convolution { kernel, bias }: &Convolution, stride: usize) -> Self {
        Self(graph.convolve(self.0, kernel, bias, stride, kernel.shape[2] / 2))
    }

    fn add(self, graph: &mut Graph, other: &Self) -> Self {
        Self(graph.apply("Add", &[self.0, other.0]))
    }

    fn rectify(self, graph: &mut Graph) -> Self {
        Self(graph.apply("Relu", &[self.0]))
    }

    fn average(self, graph: &mut Graph) -> Value {
        let pooled = graph.apply("GlobalAveragePool", &[self.0]);
        graph.apply("Flatten", &[pooled])
    }
}

/// A convolution with the batch norm after it folded in.
pub(super) struct Convolution {
    pub kernel: Tensor,
    pub bias: Tensor,
}

impl Convolution {
    fn read(weights: &Weights, convolution: &str, norm: &str) -> Result<Self, ModelError> {
        let mut kernel = weights.get(convolution, "weight")?;
        let (mut scale, mut bias) = weights.weight_and_bias(norm)?;
        let mean = weights.get(norm, "running_mean")?;
        let variance = weights.get(norm, "running_var")?;
        for channel in 0..bias.values.len() {
            scale.values[channel] /= (variance.values[channel] + BATCH_NORM_EPSILON).sqrt();
            bias.values[channel] -= mean.values[channel] * scale.values[channel];
        }
        kernel.scale_rows(&scale.values);
        Ok(Self { kernel, bias })
    }
}

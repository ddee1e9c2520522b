//! DINOv2-small (Oquab and others, 2023), a vision transformer, up to its class token.

use super::transformer::{Architecture, Transformer};
use super::weights::Weights;
use crate::ModelError;
use crate::onnx::{Graph, Tensor, Value};

const WIDTH: usize = 384;
/// Patches along a side at 224 pixels, and at the 518 that it was trained on.
const GRID: usize = 16;
const TRAINED_GRID: usize = 37;
const TOKENS: usize = 1 + GRID * GRID;

const ARCHITECTURE: Architecture = Architecture {
    norms: ["norm1", "norm2"],
    query_key_value: ["attention.attention.query", "attention.attention.key", "attention.attention.value"],
    attention_output: "attention.output.dense",
    layer_scales: Some(["layer_scale1.lambda1", "layer_scale2.lambda1"]),
    tanh_gelu: false,
    outlier_tokens: false,
};

pub(super) fn features(graph: &mut Graph, weights: &Weights, pictures: Value, int8: bool) -> Result<Value, ModelError> {
    let mut transformer = Transformer::new(graph, weights, &ARCHITECTURE);
    let mut x = transformer.embed_patches(pictures, "embeddings.patch_embeddings.projection")?;
    // A row of zeros in front becomes the class token, which comes with the positions.
    let one_row_in_front = transformer.graph.integers(&[0, 1, 0, 0, 0, 0]);
    x = transformer.graph.apply("Pad", &[x, one_row_in_front]);
    x = transformer.graph.combine("Add", x, &class_token_and_positions(weights)?);
    x = transformer.encode(x, "encoder.layer", Some(0), int8)?;
    x = transformer.normalise(x, "layernorm")?;
    Ok(graph.apply("Flatten", &[x]))
}

fn class_token_and_positions(weights: &Weights) -> Result<Tensor, ModelError> {
    let positions = weights.get("embeddings", "position_embeddings")?;
    let class_token = weights.get("embeddings", "cls_token")?;
    let (class_position, trained) = positions.values.split_at(WIDTH);
    let first = class_token.values.iter().zip(class_position).map(|(token, position)| token + position);
    Ok(Tensor::new(&[1, TOKENS, WIDTH], first.chain(resample(trained))))
}

/// The trained position embeddings on our smaller grid, by PyTorch's bicubic interpolation.
fn resample(trained: &[f32]) -> Vec<f32> {
    let mut positions = vec![0.0; GRID * GRID * WIDTH];
    for (patch, position) in positions.chunks_mut(WIDTH).enumerate() {
        for (row, row_weight) in bicubic_taps(patch / GRID) {
            for (column, column_weight) in bicubic_taps(patch % GRID) {
                let source = &trained[(row * TRAINED_GRID + column) * WIDTH..];
                position.iter_mut().zip(source).for_each(|(sum, value)| *sum += row_weight * column_weight * value);
            }
        }
    }
    positions
}

/// The four trained positions around one of ours, with their weights under Keys's cubic kernel.
fn bicubic_taps(position: usize) -> [(usize, f32); 4] {
    const A: f32 = -0.75;
    let centre = (position as f32 + 0.5) * TRAINED_GRID as f32 / GRID as f32 - 0.5;
    [-1.0, 0.0, 1.0, 2.0].map(|offset| {
        let tap = centre.floor() + offset;
        let distance = (centre - tap).abs();
        let weight = if distance <= 1.0 {
            (A + 2.0) * distance.powi(3) - (A + 3.0) * distance.powi(2) + 1.0
        } else {
            A * (distance.powi(3) - 5.0 * distance.powi(2) + 8.0 * distance - 4.0)
        };
        (tap.clamp(0.0, (TRAINED_GRID - 1) as f32) as usize, weight)
    })
}

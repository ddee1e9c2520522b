//! DINOv2-small (Oquab and others, 2023), a vision transformer, up to its class token.

use std::f32::consts::SQRT_2;

use super::weights::Weights;
use crate::ModelError;
use crate::onnx::{Attribute, Graph, Tensor, Value};

pub(super) const WIDTH: usize = 384;
const BLOCKS: usize = 12;
const HEADS: usize = 6;
const PATCH: usize = 14;
/// Patches along a side at 224 pixels, and at the 518 that it was trained on.
const GRID: usize = 16;
const TRAINED_GRID: usize = 37;
const TOKENS: usize = 1 + GRID * GRID;

/// With `int8`, the linear layers, which are three quarters of the work, multiply 8-bit integers.
pub(super) fn features(graph: &mut Graph, weights: &Weights, pictures: Value, int8: bool) -> Result<Value, ModelError> {
    let mut transformer = Transformer { graph, weights, int8: false };
    let mut tokens = transformer.embed(pictures)?;
    for block in 0..BLOCKS {
        // Rounding in the first block would cause most of the error, above all on drawings.
        transformer.int8 = int8 && block > 0;
        tokens = transformer.block(tokens, &format!("encoder.layer.{block}"), block == BLOCKS - 1)?;
    }
    let class_token = transformer.normalise(tokens, "layernorm")?;
    Ok(graph.apply("Flatten", &[class_token]))
}

struct Transformer<'a> {
    graph: &'a mut Graph,
    weights: &'a Weights<'a>,
    int8: bool,
}

impl Transformer<'_> {
    fn embed(&mut self, pictures: Value) -> Result<Value, ModelError> {
        let (kernel, bias) = self.weights.weight_and_bias("embeddings.patch_embeddings.projection")?;
        let mut x = self.graph.convolve(pictures, &kernel, &bias, PATCH, 0);
        x = self.graph.reshape(x, &[0, WIDTH as i64, (GRID * GRID) as i64]);
        x = self.graph.transpose(x, &[0, 2, 1]);
        // A row of zeros in front becomes the class token, which comes with the positions.
        let one_row_in_front = self.graph.integers(&[0, 1, 0, 0, 0, 0]);
        x = self.graph.apply("Pad", &[x, one_row_in_front]);
        let positions = self.weights.get("embeddings", "position_embeddings")?;
        let class_token = self.weights.get("embeddings", "cls_token")?;
        let (class_position, trained) = positions.values.split_at(WIDTH);
        let first = class_token.values.iter().zip(class_position).map(|(token, position)| token + position);
        Ok(self.graph.combine("Add", x, &Tensor::new(&[1, TOKENS, WIDTH], first.chain(resample(trained)))))
    }

    /// With `class_only` it computes just the class token, which is all that is read of the last block.
    fn block(&mut self, tokens: Value, module: &str, class_only: bool) -> Result<Value, ModelError> {
        let context = self.normalise(tokens, &format!("{module}.norm1"))?;
        let [tokens, queries] = [tokens, context].map(|x| if class_only { self.first_token(x) } else { x });
        let attended = self.attend(queries, context, &format!("{module}.attention.attention"))?;
        let scale = self.weights.get(module, "layer_scale1.lambda1")?.values;
        let update = self.linear(attended, &format!("{module}.attention.output.dense"), &scale)?;
        let tokens = self.graph.apply("Add", &[tokens, update]);

        let mut x = self.normalise(tokens, &format!("{module}.norm2"))?;
        x = self.linear(x, &format!("{module}.mlp.fc1"), &[1.0])?;
        x = self.gelu(x);
        let scale = self.weights.get(module, "layer_scale2.lambda1")?.values;
        let update = self.linear(x, &format!("{module}.mlp.fc2"), &scale)?;
        Ok(self.graph.apply("Add", &[tokens, update]))
    }

    fn attend(&mut self, queries: Value, context: Value, module: &str) -> Result<Value, ModelError> {
        let mut heads = |input, name, scale: f32, order: [usize; 4]| {
            let projected = self.linear(input, &format!("{module}.{name}"), &[scale])?;
            let split = self.graph.reshape(projected, &[0, 0, HEADS as i64, (WIDTH / HEADS) as i64]);
            Ok::<_, ModelError>(self.graph.transpose(split, &order))
        };
        let query = heads(queries, "query", ((WIDTH / HEADS) as f32).sqrt().recip(), [0, 2, 1, 3])?;
        let key = heads(context, "key", 1.0, [0, 2, 3, 1])?;
        let value = heads(context, "value", 1.0, [0, 2, 1, 3])?;
        let mut x = self.graph.apply("MatMul", &[query, key]);
        x = self.graph.apply_with("Softmax", &[x], [Attribute::of_int("axis", -1)]);
        x = self.graph.apply("MatMul", &[x, value]);
        x = self.graph.transpose(x, &[0, 2, 1, 3]);
        Ok(self.graph.reshape(x, &[0, 0, WIDTH as i64]))
    }

    /// `scale`, one factor or one for each output, is folded into the weights.
    fn linear(&mut self, input: Value, module: &str, scale: &[f32]) -> Result<Value, ModelError> {
        let (mut weight, mut bias) = self.weights.weight_and_bias(module)?;
        weight.scale_rows(scale);
        bias.scale_rows(scale);
        let product = match (weight.transposed(), self.int8) {
            (matrix, true) => self.graph.quantised_product(input, &matrix),
            (matrix, false) => self.graph.combine("MatMul", input, &matrix),
        };
        Ok(self.graph.combine("Add", product, &bias))
    }

    /// Spelled as PyTorch exports it, which is the pattern that the runtimes fuse.
    fn gelu(&mut self, input: Value) -> Value {
        let scalar = |value| Tensor::new(&[], [value]);
        let mut x = self.graph.combine("Div", input, &scalar(SQRT_2));
        x = self.graph.apply("Erf", &[x]);
        x = self.graph.combine("Add", x, &scalar(1.0));
        x = self.graph.apply("Mul", &[input, x]);
        self.graph.combine("Mul", x, &scalar(0.5))
    }

    fn normalise(&mut self, input: Value, module: &str) -> Result<Value, ModelError> {
        let (scale, bias) = self.weights.weight_and_bias(module)?;
        let inputs = [input, self.graph.weights(&scale), self.graph.weights(&bias)];
        let attributes = [Attribute::of_int("axis", -1), Attribute::of_float("epsilon", 1e-6)];
        Ok(self.graph.apply_with("LayerNormalization", &inputs, attributes))
    }

    fn first_token(&mut self, tokens: Value) -> Value {
        let [start, end, axis] = [0, 1, 1].map(|value| self.graph.integers(&[value]));
        self.graph.apply("Slice", &[tokens, start, end, axis])
    }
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

//! The transformer encoder that DINOv2 and both of SigLIP's towers are made of.

use std::f32::consts::SQRT_2;

use super::weights::Weights;
use crate::ModelError;
use crate::onnx::{Attribute, Graph, Tensor, Value};

const HEAD_WIDTH: usize = 64;
/// GELU gives nothing below the negative of this.
const GELU_FLOOR: f32 = 0.17;

/// What a family of models calls the parts of a block, and how its blocks differ from others'.
pub(super) struct Architecture {
    pub norms: [&'static str; 2],
    pub query_key_value: [&'static str; 3],
    pub attention_output: &'static str,
    /// The tensors that scale the results of the attention and of the MLP.
    pub layer_scales: Option<[&'static str; 2]>,
    pub tanh_gelu: bool,
    /// Whether a few tokens have activations so large in the MLP that, in 8 bits, each token needs its own range.
    pub outlier_tokens: bool,
}

/// A linear layer, with a row of `weight` for each output.
pub(super) struct Linear {
    pub weight: Tensor,
    pub bias: Tensor,
}

impl Linear {
    /// `scale` is one factor, or one for each output.
    fn scaled(mut self, scale: &[f32]) -> Self {
        self.weight.scale_rows(scale);
        self.bias.scale_rows(scale);
        self
    }
}

pub(super) struct Transformer<'a> {
    pub graph: &'a mut Graph,
    weights: &'a Weights,
    architecture: &'a Architecture,
    int8: bool,
}

impl<'a> Transformer<'a> {
    pub fn new(graph: &'a mut Graph, weights: &'a Weights, architecture: &'a Architecture) -> Self {
        Self { graph, weights, architecture, int8: false }
    }

    /// From planes to a token for each patch.
    pub fn embed_patches(&mut self, pictures: Value, module: &str) -> Result<Value, ModelError> {
        let (kernel, bias) = self.weights.weight_and_bias(module)?;
        let planes = self.graph.convolve(pictures, &kernel, &bias, kernel.shape[2], 0);
        let flat = self.graph.reshape(planes, &[0, kernel.shape[0] as i64, -1]);
        Ok(self.graph.transpose(flat, &[0, 2, 1]))
    }

    /// All the blocks under `module`. With `only`, the last block computes just the token at that position.
    /// With `int8`, the linear layers, which are most of the work, multiply 8-bit integers.
    pub fn encode(
        &mut self,
        mut tokens: Value,
        module: &str,
        only: Option<usize>,
        int8: bool,
    ) -> Result<Value, ModelError> {
        let blocks = (1..).find(|block| !self.weights.has(&format!("{module}.{block}.mlp.fc1"))).unwrap_or(1);
        for block in 0..blocks {
            // Rounding in the first block would cause most of the error, above all on drawings.
            self.int8 = int8 && block > 0;
            tokens = self.block(tokens, &format!("{module}.{block}"), only.filter(|_| block == blocks - 1))?;
        }
        self.int8 = false;
        Ok(tokens)
    }

    fn block(&mut self, tokens: Value, module: &str, only: Option<usize>) -> Result<Value, ModelError> {
        let Architecture { norms, query_key_value, attention_output, layer_scales, .. } = self.architecture;
        let part = |name: &str| format!("{module}.{name}");
        let weights = self.weights;
        let scale = |half: usize| layer_scales.map(|names| weights.get(module, names[half])).transpose();

        let context = self.normalise(tokens, &part(norms[0]))?;
        let [tokens, queries] = [tokens, context].map(|x| only.map_or(x, |position| self.token_at(x, position)));
        let [query, key, value] = query_key_value.map(|name| self.read(&part(name), None));
        let attended = self.attend(queries, context, [query?, key?, value?]);
        let update = self.linear(attended, &self.read(&part(attention_output), scale(0)?)?);
        let tokens = self.graph.apply("Add", &[tokens, update]);
        self.add_mlp(tokens, &part(norms[1]), &part("mlp"), scale(1)?)
    }

    pub fn attend(&mut self, queries: Value, context: Value, [query, key, value]: [Linear; 3]) -> Value {
        let width = query.bias.values.len();
        let mut heads = |input, layer: Linear, order: [usize; 4]| {
            let projected = self.linear(input, &layer);
            let split = self.graph.reshape(projected, &[0, 0, (width / HEAD_WIDTH) as i64, HEAD_WIDTH as i64]);
            self.graph.transpose(split, &order)
        };
        let query = heads(queries, query.scaled(&[(HEAD_WIDTH as f32).sqrt().recip()]), [0, 2, 1, 3]);
        let key = heads(context, key, [0, 2, 3, 1]);
        let value = heads(context, value, [0, 2, 1, 3]);
        let mut x = self.graph.apply("MatMul", &[query, key]);
        x = self.graph.apply_with("Softmax", &[x], [Attribute::of_int("axis", -1)]);
        x = self.graph.apply("MatMul", &[x, value]);
        x = self.graph.transpose(x, &[0, 2, 1, 3]);
        self.graph.reshape(x, &[0, 0, width as i64])
    }

    /// The tokens, plus what an MLP makes of them after a norm.
    pub fn add_mlp(
        &mut self,
        tokens: Value,
        norm: &str,
        mlp: &str,
        scale: Option<Tensor>,
    ) -> Result<Value, ModelError> {
        let mut x = self.normalise(tokens, norm)?;
        x = self.linear(x, &self.read(&format!("{mlp}.fc1"), None)?);
        x = self.gelu(x);
        let narrowing = self.read(&format!("{mlp}.fc2"), scale)?;
        let update = if self.int8 && self.architecture.outlier_tokens {
            let product = self.graph.quantised_product_by_row(x, &narrowing.weight, GELU_FLOOR);
            self.graph.combine("Add", product, &narrowing.bias)
        } else {
            self.linear(x, &narrowing)
        };
        Ok(self.graph.apply("Add", &[tokens, update]))
    }

    /// `scale` is folded into the weights.
    pub fn read(&self, module: &str, scale: Option<Tensor>) -> Result<Linear, ModelError> {
        let (weight, bias) = self.weights.weight_and_bias(module)?;
        let layer = Linear { weight, bias };
        Ok(match scale {
            Some(scale) => layer.scaled(&scale.values),
            None => layer,
        })
    }

    pub fn linear(&mut self, input: Value, Linear { weight, bias }: &Linear) -> Value {
        let product = if self.int8 {
            self.graph.quantised_product(input, weight)
        } else {
            self.graph.combine("MatMul", input, &weight.transposed())
        };
        self.graph.combine("Add", product, bias)
    }

    fn gelu(&mut self, input: Value) -> Value {
        if self.architecture.tanh_gelu {
            return self.graph.apply("com.microsoft:FastGelu", &[input]);
        }
        // Spelled as PyTorch exports it, which is the pattern that the runtimes fuse.
        let scalar = |value| Tensor::new(&[], [value]);
        let mut x = self.graph.combine("Div", input, &scalar(SQRT_2));
        x = self.graph.apply("Erf", &[x]);
        x = self.graph.combine("Add", x, &scalar(1.0));
        x = self.graph.apply("Mul", &[input, x]);
        self.graph.combine("Mul", x, &scalar(0.5))
    }

    pub fn normalise(&mut self, input: Value, module: &str) -> Result<Value, ModelError> {
        let (scale, bias) = self.weights.weight_and_bias(module)?;
        let inputs = [input, self.graph.weights(&scale), self.graph.weights(&bias)];
        let attributes = [Attribute::of_int("axis", -1), Attribute::of_float("epsilon", 1e-6)];
        Ok(self.graph.apply_with("LayerNormalization", &inputs, attributes))
    }

    fn token_at(&mut self, tokens: Value, position: usize) -> Value {
        let [start, end, axis] = [position, position + 1, 1].map(|value| self.graph.integers(&[value as i64]));
        self.graph.apply("Slice", &[tokens, start, end, axis])
    }
}

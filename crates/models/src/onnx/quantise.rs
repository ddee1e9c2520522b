//! Matrix products in 8-bit integers.

use multiversion::multiversion;

use super::tensor::transpose;
use super::{Attribute, Element, Graph, Tensor, Value};

/// With 7 bits for a weight, the 16-bit sums of x86 processors without VNNI cannot overflow.
const LARGEST_LEVEL: f32 = 63.0;

impl Graph {
    /// The product of the input and `weight`, which has a row for each output. The input's range is taken anew at
    /// each run, over the whole batch.
    pub(crate) fn quantised_product(&mut self, input: Value, weight: &Tensor) -> Value {
        let outputs = weight.shape[0];
        let inputs = weight.shape[1];
        let mut levels = vec![0; weight.values.len()];
        let rows = weight.values.chunks(inputs).zip(levels.chunks_mut(inputs));
        let steps = Tensor::new(&[outputs], rows.map(|(row, levels)| quantise(row, levels)));
        let levels = self.constant(Element::SignedByte, &[inputs, outputs], transpose(&levels, outputs));
        // Only with this zero does rten fuse the product and its scaling.
        let weight_zero = self.constant(Element::SignedByte, &[], vec![0]);
        let [quantised, step, zero] = self.apply_many("DynamicQuantizeLinear", &[input]);
        let product = self.apply("MatMulInteger", &[quantised, levels, zero, weight_zero]);
        let product = self.cast(product, Element::Float);
        let scale = self.combine("Mul", step, &steps);
        self.apply("Mul", &[product, scale])
    }

    /// The same, with a range for each row of the input. None of its values may be far below `-floor`.
    pub(crate) fn quantised_product_by_row(&mut self, input: Value, weight: &Tensor, floor: f32) -> Value {
        let peaks = self.apply_with("ReduceMax", &[input], [Attribute::of_ints("axes", &[2])]);
        let ranges = self.combine("Max", peaks, &Tensor::new(&[], [floor]));
        let shrink = self.apply("Reciprocal", &[ranges]);
        let levelled = self.apply("Mul", &[input, shrink]);
        let product = self.quantised_product(levelled, weight);
        self.apply("Mul", &[product, ranges])
    }
}

/// Writes the weights as signed multiples of the step that it returns.
#[multiversion(targets("x86_64+avx2"))]
fn quantise(weights: &[f32], levels: &mut [u8]) -> f32 {
    // The bits of positive floats order as the floats do, and integers compare in vector instructions.
    let largest = f32::from_bits(weights.iter().map(|weight| weight.abs().to_bits()).fold(0, u32::max));
    let step = (largest / LARGEST_LEVEL).max(f32::MIN_POSITIVE);
    // A whole number that is added to this lies in the last bits of the sum.
    const SHIFT: f32 = 12_582_912.0;
    for (level, weight) in levels.iter_mut().zip(weights) {
        *level = ((weight / step).round() + SHIFT).to_bits() as u8;
    }
    step
}

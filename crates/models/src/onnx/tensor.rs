/// Weights, in row-major order.
#[derive(Clone, Debug)]
pub struct Tensor {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

impl Tensor {
    pub fn new(shape: &[usize], values: impl IntoIterator<Item = f32>) -> Self {
        Self { shape: shape.into(), values: values.into_iter().collect() }
    }

    /// Multiplies each slice along the first axis by its own factor.
    pub(crate) fn scale_rows(&mut self, factors: &[f32]) {
        let length = self.values.len() / factors.len();
        for (row, factor) in self.values.chunks_mut(length).zip(factors) {
            row.iter_mut().for_each(|value| *value *= factor);
        }
    }

    /// A matrix of all the other axes by the first.
    pub(crate) fn transposed(&self) -> Self {
        let rows = self.shape[0];
        Self { shape: vec![self.values.len() / rows, rows], values: transpose(&self.values, rows) }
    }
}

/// Goes through a few rows at a time, so that what is read and what is written both stay in the CPU's cache.
pub(super) fn transpose<T: Copy + Default>(values: &[T], rows: usize) -> Vec<T> {
    const BAND: usize = 16;
    let columns = values.len() / rows;
    let mut transposed = vec![T::default(); values.len()];
    for (band, source) in values.chunks(BAND * columns).enumerate() {
        for (column, target) in transposed.chunks_exact_mut(rows).enumerate() {
            for (slot, row) in target[band * BAND..].iter_mut().zip(source.chunks_exact(columns)) {
                *slot = row[column];
            }
        }
    }
    transposed
}

use nalgebra::{DMatrix, DVector};

use crate::simd::{add_four, dot_four};

/// Ridge regression with A = λI + Σvvᵀ and b = Σ reward·v, kept as A⁻¹ and A⁻¹b by Sherman–Morrison updates.
///
/// Passes over A⁻¹ are nearly all of the cost. So only its lower half is kept, in panels of four columns, and the
/// updates for one image's tags share their passes.
pub struct Ridge {
    panels: Vec<DMatrix<f64>>,
    weights: DVector<f64>,
}

impl Ridge {
    pub fn new(dimensions: usize, lambda: f64) -> Self {
        let size = dimensions.max(1).next_multiple_of(4);
        let panel = |top| DMatrix::from_diagonal_element(size - top, 4, 1.0 / lambda);
        Self { panels: (0..size).step_by(4).map(panel).collect(), weights: DVector::zeros(size) }
    }

    /// One rank-one update for each vector.
    pub fn observe(&mut self, vectors: &[&[f32]], reward: f64) {
        let vectors: Vec<_> = vectors.iter().map(|vector| self.widened(vector)).collect();
        let mut updates: Vec<(f64, DVector<f64>)> = Vec::new();
        for (vector, mut gain) in vectors.iter().zip(self.multiply(&vectors)) {
            updates.iter().for_each(|(scale, earlier)| gain.axpy(-scale * earlier.dot(vector), earlier, 1.0));
            let scale = 1.0 / (1.0 + vector.dot(&gain));
            self.weights.axpy(scale * (reward - vector.dot(&self.weights)), &gain, 1.0);
            updates.push((scale, gain));
        }
        let size = self.weights.len();
        updates.resize(updates.len().next_multiple_of(4), (0.0, DVector::zeros(size)));
        for (panel, top) in self.panels.iter_mut().zip((0..).step_by(4)) {
            for four in updates.as_chunks::<4>().0 {
                let gains = four.each_ref().map(|(_, gain)| &gain.as_slice()[top..]);
                for (index, column) in panel.as_mut_slice().chunks_mut(size - top).enumerate() {
                    add_four(column, std::array::from_fn(|which| -four[which].0 * gains[which][index]), gains);
                }
            }
        }
    }

    /// A⁻¹b.
    pub fn weights(&self) -> &[f64] {
        self.weights.as_slice()
    }

    /// vᵀA⁻¹v.
    pub fn variance(&self, vector: &[f32]) -> f64 {
        let vector = [self.widened(vector)];
        vector[0].dot(&self.multiply(&vector)[0]).max(0.0)
    }

    /// A⁻¹v for each vector.
    fn multiply(&self, vectors: &[DVector<f64>]) -> Vec<DVector<f64>> {
        let size = self.weights.len();
        let mut products = vec![DVector::zeros(size); vectors.len()];
        for (panel, top) in self.panels.iter().zip((0..).step_by(4)) {
            let columns: [_; 4] =
                std::array::from_fn(|column| &panel.as_slice()[column * (size - top)..][..size - top]);
            for (product, vector) in products.iter_mut().zip(vectors) {
                let (beside, below) = product.as_mut_slice()[top..].split_at_mut(4);
                let vector = &vector.as_slice()[top..];
                beside.iter_mut().zip(dot_four(columns, vector)).for_each(|(sum, part)| *sum += part);
                add_four(below, std::array::from_fn(|row| vector[row]), columns.map(|column| &column[4..]));
            }
        }
        products
    }

    fn widened(&self, vector: &[f32]) -> DVector<f64> {
        DVector::from_fn(self.weights.len(), |row, _| vector.get(row).map_or(0.0, |&value| f64::from(value)))
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64Mcg;

    use super::*;

    #[test]
    fn updates_agree_with_a_direct_solve_after_ten_thousand_steps() {
        let size = 22;
        let lambda = 0.5;
        let mut chance = Pcg64Mcg::seed_from_u64(1);
        // Like real tags, these share a large common part, and a few of them come up again and again.
        let tags: Vec<Vec<f32>> =
            (0..300).map(|_| (0..size).map(|_| chance.random_range(0.5..1.5)).collect()).collect();
        let column = |tag: &[f32]| DVector::from_fn(size, |row, _| f64::from(tag[row]));
        let mut ridge = Ridge::new(size, lambda);
        let mut a = DMatrix::identity(size, size) * lambda;
        let mut b = DVector::zeros(size);
        for step in 0..10_000 {
            let chosen: Vec<_> = (0..step % 9).map(|rank| &tags[chance.random_range(0..3 + 37 * rank)][..]).collect();
            let reward = chance.random_range(-5.0..20.0);
            ridge.observe(&chosen, reward);
            for vector in chosen.into_iter().map(column) {
                a.ger(1.0, &vector, &vector, 1.0);
                b.axpy(reward, &vector, 1.0);
            }
        }
        let direct = a.cholesky().unwrap();
        let weights = direct.solve(&b);
        assert!((DVector::from_column_slice(&ridge.weights()[..size]) - &weights).norm() < 1e-8 * weights.norm());
        for tag in &tags {
            let variance = column(tag).dot(&direct.solve(&column(tag)));
            assert!((ridge.variance(tag) / variance - 1.0).abs() < 1e-8);
        }
    }
}

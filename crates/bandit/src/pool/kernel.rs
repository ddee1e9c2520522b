//! Bayesian linear regression in kernel form, kept as a Cholesky factor that grows by a row for each observation.
//! The factor does not depend on the targets, so they can all be ranked afresh at each fit.

use tiara_core::dot;

use crate::simd::add_scaled;

pub struct Factor {
    /// The rows of L, where LLᵀ = K + noise·I, one after another. Row `i` has `i + 1` entries.
    rows: Vec<f32>,
}

fn entries_before(row: usize) -> usize {
    row * (row + 1) / 2
}

impl Factor {
    pub fn with_room_for(observations: usize) -> Self {
        Self { rows: Vec::with_capacity(entries_before(observations)) }
    }

    pub fn clear(&mut self) {
        self.rows.clear();
    }

    fn row(&self, index: usize) -> &[f32] {
        &self.rows[entries_before(index)..entries_before(index + 1)]
    }

    /// Adds an observation, given its covariance with each earlier one and its own variance, noise included.
    pub fn push(&mut self, mut covariances: Vec<f32>, variance: f32) {
        self.substitute_forwards(&mut covariances);
        let unexplained = variance - dot(&covariances, &covariances);
        covariances.push(unexplained.max(variance * 1e-3).sqrt());
        self.rows.extend(covariances);
    }

    /// Turns targets y into (K + noise·I)⁻¹y.
    pub fn solve(&self, targets: &mut [f32]) {
        self.substitute_forwards(targets);
        for index in (0..targets.len()).rev() {
            let row = self.row(index);
            targets[index] /= row[index];
            let (earlier, rest) = targets.split_at_mut(index);
            add_scaled(earlier, -rest[0], row);
        }
    }

    fn substitute_forwards(&self, values: &mut [f32]) {
        for index in 0..values.len() {
            let row = self.row(index);
            values[index] = (values[index] - dot(&row[..index], &values[..index])) / row[index];
        }
    }
}

//! Bayesian linear regression in kernel form, kept as a Cholesky factor that grows by a row for each observation.
//! The factor does not depend on the targets, so they can all be ranked afresh at each fit.

use tiara_core::dot;

use crate::simd::add_scaled;

#[derive(Default)]
pub struct Factor {
    /// Row `i` of L, where LLᵀ = K + noise·I, has `i + 1` entries.
    rows: Vec<Box<[f32]>>,
}

impl Factor {
    /// Adds an observation, given its covariance with each earlier one and its own variance, noise included.
    pub fn push(&mut self, mut covariances: Vec<f32>, variance: f32) {
        self.substitute_forwards(&mut covariances);
        let unexplained = variance - dot(&covariances, &covariances);
        covariances.push(unexplained.max(variance * 1e-3).sqrt());
        self.rows.push(covariances.into());
    }

    /// Turns targets y into (K + noise·I)⁻¹y.
    pub fn solve(&self, targets: &mut [f32]) {
        self.substitute_forwards(targets);
        for (index, row) in self.rows.iter().enumerate().rev() {
            targets[index] /= row[index];
            let (earlier, rest) = targets.split_at_mut(index);
            add_scaled(earlier, -rest[0], row);
        }
    }

    fn substitute_forwards(&self, values: &mut [f32]) {
        for (index, row) in self.rows.iter().enumerate() {
            values[index] = (values[index] - dot(&row[..index], &values[..index])) / row[index];
        }
    }
}

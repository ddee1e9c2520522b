//! Bayesian linear regression in kernel form, kept as a Cholesky factor that grows by a row for each observation.
//! The factor does not depend on the targets, so they can all be ranked afresh at each fit.

use crate::vectors::{add_scaled, dot};

#[derive(Default)]
pub struct Factor {
    /// Row `i` of L, where LLᵀ = K + noise·I, has `i + 1` entries.
    rows: Vec<Box<[f32]>>,
}

impl Factor {
    /// Adds an observation, given its covariance with each earlier one and its own variance, noise included.
    pub fn push(&mut self, mut covariances: Vec<f32>, variance: f32) {
        let left = variance - self.explained(&mut covariances);
        covariances.push(left.max(variance * 1e-6).sqrt());
        self.rows.push(covariances.into());
    }

    /// How much of a point's variance the observations explain. Leaves L⁻¹k in place of the covariances k.
    pub fn explained(&self, covariances: &mut [f32]) -> f32 {
        for (index, row) in self.rows.iter().enumerate() {
            covariances[index] = (covariances[index] - dot(&row[..index], &covariances[..index])) / row[index];
        }
        dot(covariances, covariances)
    }

    /// Turns targets y into (K + noise·I)⁻¹y.
    pub fn solve(&self, targets: &mut [f32]) {
        self.explained(targets);
        for (index, row) in self.rows.iter().enumerate().rev() {
            targets[index] /= row[index];
            let (earlier, rest) = targets.split_at_mut(index);
            add_scaled(earlier, -rest[0], row);
        }
    }
}

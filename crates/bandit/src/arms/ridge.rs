use nalgebra::{DMatrix, DVector};

/// Ridge regression with A = λI + Σvvᵀ and b = Σ reward·v, kept as A⁻¹ and A⁻¹b by Sherman–Morrison updates.
pub struct Ridge {
    /// Only the lower triangle is kept.
    inverse: DMatrix<f64>,
    weights: DVector<f64>,
}

impl Ridge {
    pub fn new(dimensions: usize, lambda: f64) -> Self {
        Self {
            inverse: DMatrix::from_diagonal_element(dimensions, dimensions, 1.0 / lambda),
            weights: DVector::zeros(dimensions),
        }
    }

    pub fn observe(&mut self, vectors: &[&[f32]], reward: f64) {
        for vector in vectors {
            let (vector, gain) = self.solve(vector);
            let scale = 1.0 / (1.0 + vector.dot(&gain));
            self.weights.axpy(scale * (reward - vector.dot(&self.weights)), &gain, 1.0);
            self.inverse.syger(-scale, &gain, &gain, 1.0);
        }
    }

    /// A⁻¹b.
    pub fn weights(&self) -> &[f64] {
        self.weights.as_slice()
    }

    /// vᵀA⁻¹v.
    pub fn variance(&self, vector: &[f32]) -> f64 {
        let (vector, gain) = self.solve(vector);
        vector.dot(&gain).max(0.0)
    }

    fn solve(&self, vector: &[f32]) -> (DVector<f64>, DVector<f64>) {
        let vector = DVector::from_iterator(vector.len(), vector.iter().copied().map(f64::from));
        let mut gain = DVector::zeros(vector.len());
        gain.sygemv(1.0, &self.inverse, &vector, 0.0);
        (vector, gain)
    }
}

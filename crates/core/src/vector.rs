//! Arithmetic on feature vectors, and their compact stored form.

use std::ops::Deref;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    // Separate sums let the compiler use SIMD, which it may not do by reordering a single one.
    const LANES: usize = 8;
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<LANES>(), b[..length].as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// The vector's length, but never quite zero, so that it can divide.
pub fn norm(vector: &[f32]) -> f32 {
    dot(vector, vector).sqrt().clamp(f32::MIN_POSITIVE, f32::INFINITY)
}

/// The same direction at length 1. Zeros stay zeros.
pub fn unit(vector: &[f32]) -> Vec<f32> {
    let norm = norm(vector);
    vector.iter().map(|value| value / norm).collect()
}

/// Floats that are stored as base64 of their little-endian bytes: exact, and half the size of decimals.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Floats(pub Vec<f32>);

impl Deref for Floats {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.0
    }
}

impl From<Vec<f32>> for Floats {
    fn from(values: Vec<f32>) -> Self {
        Self(values)
    }
}

impl From<Floats> for String {
    fn from(floats: Floats) -> Self {
        STANDARD.encode(floats.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())
    }
}

impl TryFrom<String> for Floats {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match STANDARD.decode(text)?.as_chunks() {
            (whole, []) => Ok(Self(whole.iter().copied().map(f32::from_le_bytes).collect())),
            (_, rest) => Err(base64::DecodeError::InvalidLength(rest.len())),
        }
    }
}

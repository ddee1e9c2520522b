//! Arithmetic on feature vectors, and their compact stored form.

use std::ops::Deref;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use multiversion::multiversion;
use serde::{Deserialize, Serialize};

/// It sums in fixed lanes, which lets the compiler use vector instructions and gives the same bits on every machine.
#[multiversion(targets("x86_64+avx2"))]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    const LANES: usize = 32;
    let length = a.len().min(b.len());
    let (a, a_rest) = a[..length].as_chunks::<LANES>();
    let (b, b_rest) = b[..length].as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let mut eighths: [f32; 8] = std::array::from_fn(|at| (sums[at] + sums[at + 8]) + (sums[at + 16] + sums[at + 24]));
    let (a, a_rest) = a_rest.as_chunks::<8>();
    let (b, b_rest) = b_rest.as_chunks::<8>();
    for (a, b) in a.iter().zip(b) {
        for lane in 0..8 {
            eighths[lane] += a[lane] * b[lane];
        }
    }
    eighths.into_iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(&a, &b)| a * b).sum::<f32>()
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

/// Little-endian, as vectors and features are stored.
pub fn floats_to_bytes(floats: &[f32]) -> Vec<u8> {
    floats.iter().flat_map(|float| float.to_le_bytes()).collect()
}

pub fn bytes_to_floats<T: FromIterator<f32>>(bytes: &[u8]) -> T {
    bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
}

/// Floats that are stored as base64 of their bytes: exact, and half the size of decimals.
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
        STANDARD.encode(floats_to_bytes(&floats))
    }
}

impl TryFrom<String> for Floats {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match STANDARD.decode(text)? {
            bytes if bytes.len().is_multiple_of(size_of::<f32>()) => Ok(Self(bytes_to_floats(&bytes))),
            bytes => Err(base64::DecodeError::InvalidLength(bytes.len())),
        }
    }
}

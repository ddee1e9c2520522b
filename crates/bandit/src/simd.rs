//! The inner loops. They sum in fixed lanes, which lets the compiler use the widest vector instructions that the
//! machine has while giving the same bits on every machine.

use multiversion::multiversion;
use tiara_core::dot;

#[multiversion(targets("x86_64+avx2"))]
pub fn add_scaled(sum: &mut [f32], scale: f32, vector: &[f32]) {
    for (sum, &value) in sum.iter_mut().zip(vector) {
        *sum += scale * value;
    }
}

#[multiversion(targets("x86_64+avx2"))]
pub fn dot_integers(a: &[i16], b: &[i16]) -> i32 {
    let mut sum = 0_i32;
    for (&a, &b) in a.iter().zip(b) {
        sum = sum.wrapping_add(i32::from(a) * i32::from(b));
    }
    sum
}

#[multiversion(targets("x86_64+avx2"))]
pub fn add_scaled_integers(sum: &mut [f32], scale: f32, vector: &[i16]) {
    for (sum, &value) in sum.iter_mut().zip(vector) {
        *sum += scale * f32::from(value);
    }
}

/// The products of four vectors with one, all of one length that is a multiple of four.
#[multiversion(targets("x86_64+avx2"))]
pub fn dot_four(four: [&[f64]; 4], vector: &[f64]) -> [f64; 4] {
    let vector = vector.as_chunks::<4>().0;
    let four = four.map(|other| &other.as_chunks::<4>().0[..vector.len()]);
    let mut sums = [[0.0; 4]; 4];
    for (at, values) in vector.iter().enumerate() {
        for which in 0..4 {
            for lane in 0..4 {
                sums[which][lane] += four[which][at][lane] * values[lane];
            }
        }
    }
    // Without this barrier the compiler vectorises across the four vectors, which costs a shuffle for each load.
    std::hint::black_box(sums).map(|lanes| (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]))
}

#[multiversion(targets("x86_64+avx2"))]
pub fn add_four(sum: &mut [f64], scales: [f64; 4], four: [&[f64]; 4]) {
    let [a, b, c, d] = four;
    for ((((sum, a), b), c), d) in sum.iter_mut().zip(a).zip(b).zip(c).zip(d) {
        *sum += (scales[0] * a + scales[1] * b) + (scales[2] * c + scales[3] * d);
    }
}

/// 0 if either is all zeros.
pub fn cosine(a: &[f32], b: &[f32]) -> f32 {
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(f32::MIN_POSITIVE)
}

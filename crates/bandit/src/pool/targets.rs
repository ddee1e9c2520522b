//! What the model is fitted to. Only the order of rewards is used, so their scale, offset and skew change nothing.

use tiara_core::moments;

use crate::catalog::KnownItem;

/// How far the targets of the worst and the best ranks stand out.
const LOWER_TAIL: f32 = 0.1;
const UPPER_TAIL: f32 = 0.23;

/// Targets of mean 0 and variance 1 that stress the top. Items of other themes count as poor ones of this theme.
pub fn ranked(items: &[&KnownItem], theme: u16) -> Vec<f32> {
    let mut sorted: Vec<_> = items.iter().filter(|item| item.theme == theme).map(|item| item.reward).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let target = |item: &&KnownItem| {
        let below = sorted.partition_point(|&other| other < item.reward);
        let ties = sorted[below..].partition_point(|&other| other == item.reward);
        let quantile = if item.theme == theme { (2 * below + ties) as f32 / (2 * sorted.len()) as f32 } else { 0.25 };
        // Close to the quantiles of a log-normal distribution.
        f64::from(quantile.powf(LOWER_TAIL) / (1.0 - quantile).powf(UPPER_TAIL))
    };
    standardised(&items.iter().map(target).collect::<Vec<_>>()).0
}

/// The values at mean 0 and variance 1, with their mean and standard deviation.
pub fn standardised(values: &[f64]) -> (Vec<f32>, f64, f64) {
    let (mean, deviation) = moments(values);
    let varies = deviation > 1e-12 * mean.abs() && deviation.is_finite();
    let scale = |value: &f64| if varies { ((value - mean) / deviation) as f32 } else { 0.0 };
    (values.iter().map(scale).collect(), mean, if varies { deviation } else { 0.0 })
}

//! Learns what a person wants from a few ratings: logistic regression on the features at unit length.

use std::sync::Arc;

use tiara_core::{Head, dot, evenly, moments, unit};

use crate::themes::mean;

/// Pictures that nobody rated are mostly unwanted. This many stand for them all, and count as so many ratings.
const BACKGROUND_PICTURES: usize = 256;
const BACKGROUND_WEIGHT: f32 = 4.0;
const RIDGE: f32 = 0.1;
const STEPS: usize = 100;
/// How far feedback moves the scores of another objective, in units of their own spread.
const STEERING: f64 = 1.0;

/// The head after feedback, where `true` means wanted. `base` is always the head that the search began with, and
/// `unrated` are other pictures that it has seen.
pub fn refit(base: &Head, minimize: bool, rated: &[(Arc<[f32]>, bool)], unrated: &[Arc<[f32]>]) -> Head {
    if rated.is_empty() {
        return base.clone();
    }
    if let Head::Logistic(log_odds) = base {
        return Head::Logistic(Box::new(refit(log_odds, minimize, rated, unrated)));
    }
    let background: Vec<_> = evenly(unrated, BACKGROUND_PICTURES).collect();
    let (weights, bias) = fit(rated, &background);
    let (scale, bias) = if *base == Head::Indifferent {
        (1.0, f64::from(bias))
    } else {
        // The new term gets the spread of the base's scores and a mean of 0, so the scores keep their scale.
        let seen = || background.iter().copied().chain(rated.iter().map(|(features, _)| features));
        let (_, base_spread) =
            moments(&seen().filter_map(|features| Some(base.score(features)?.value)).collect::<Vec<_>>());
        let (centre, spread) =
            moments(&seen().map(|features| dot(&weights, &unit(features)).into()).collect::<Vec<_>>());
        (if spread > 0.0 && base_spread > 0.0 { STEERING * base_spread / spread } else { 1.0 }, -centre)
    };
    let signed = |value: f64| (if minimize { -scale } else { scale } * value) as f32;
    let weights = weights.iter().map(|&weight| signed(weight.into())).collect::<Vec<_>>().into();
    Head::Preference { base: Box::new(base.clone()), weights, bias: signed(bias) }
}

/// The weights and the bias of the log-odds that a picture is wanted.
fn fit(rated: &[(Arc<[f32]>, bool)], background: &[&Arc<[f32]>]) -> (Vec<f32>, f32) {
    let background_weight = BACKGROUND_WEIGHT / background.len() as f32;
    let mut rows: Vec<_> = rated.iter().map(|(features, wanted)| (unit(features), f32::from(*wanted), 1.0)).collect();
    // With nothing wanted yet, all that is known of the rest is that it beats what was turned down.
    let background_label = f32::from(!rated.iter().any(|(_, wanted)| *wanted));
    rows.extend(background.iter().map(|features| (unit(features), background_label, background_weight)));
    let centre = mean(rows.iter().map(|(features, ..)| features));
    for (features, ..) in &mut rows {
        features.iter_mut().zip(&centre).for_each(|(value, centre)| *value -= centre);
        features.push(1.0);
    }
    // Nesterov's method, with a step that the loss's greatest possible curvature makes safe.
    let curvature =
        RIDGE + rows.iter().map(|(features, _, weight)| weight * dot(features, features) / 4.0).sum::<f32>();
    let mut solution = vec![0.0; centre.len() + 1];
    let mut ahead = solution.clone();
    for step in 0..STEPS {
        let mut next: Vec<_> = ahead.iter().map(|value| value * (1.0 - RIDGE / curvature)).collect();
        for (features, label, weight) in &rows {
            let pull = weight * (label - 1.0 / (1.0 + (-dot(&ahead, features)).exp())) / curvature;
            next.iter_mut().zip(features).for_each(|(next, value)| *next += pull * value);
        }
        let momentum = step as f32 / (step as f32 + 3.0);
        ahead = next.iter().zip(&solution).map(|(next, last)| next + momentum * (next - last)).collect();
        solution = next;
    }
    let bias = solution.pop().unwrap_or(0.0) - dot(&solution, &centre);
    (solution, bias)
}

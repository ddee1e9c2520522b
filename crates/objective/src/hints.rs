//! Words for the policy to start from.

use tiara_core::{ModelSpec, Picture, Scorer, ScorerError, dot};

use crate::classes::Classes;
use crate::examples::features_of;

const EXAMPLES_CLASSIFIED: usize = 10;
const CLASSES_FOR_EXAMPLE: usize = 3;
const MAX_HINTS: usize = 12;

/// The positions of a few examples, from each theme in turn.
pub(crate) fn typical(themes: &[Vec<usize>]) -> impl Iterator<Item = usize> {
    interleave(themes).take(EXAMPLES_CLASSIFIED)
}

/// Each list's first word, then each one's second, and so on, without repeats.
pub(crate) fn in_turn<'a>(lists: impl Iterator<Item = Vec<&'a str>>) -> Vec<String> {
    let lists: Vec<_> = lists.collect();
    let mut seen = std::collections::HashSet::new();
    interleave(&lists).map(str::to_lowercase).filter(|word| seen.insert(word.clone())).take(MAX_HINTS).collect()
}

fn interleave<T: Copy>(lists: &[Vec<T>]) -> impl Iterator<Item = T> {
    let longest = lists.iter().map(Vec::len).max().unwrap_or(0);
    (0..longest).flat_map(move |rank| lists.iter().filter_map(move |list| list.get(rank).copied()))
}

/// The classes that the built-in classifier sees in the pictures. A search can do without, so a failure is only logged.
pub(crate) async fn predict(scorer: &dyn Scorer, pictures: &[Picture]) -> Vec<String> {
    let hints = classify(scorer, pictures).await;
    hints.inspect_err(|error| tracing::warn!(%error, "starting without hints from the examples")).unwrap_or_default()
}

async fn classify(scorer: &dyn Scorer, pictures: &[Picture]) -> Result<Vec<String>, ScorerError> {
    let model = ModelSpec::Named(crate::CLASSIFIER.to_owned());
    let info = scorer.describe(&model).await?;
    let Some(classifier) = &info.classifier else { return Ok(Vec::new()) };
    let classes = Classes::new(classifier.labels.iter().map(String::as_str));
    let likeliest = |features: &[f32]| {
        let rows = classifier.weights.chunks(info.features).zip(classifier.bias.iter());
        let mut logits: Vec<_> = rows.map(|(row, bias)| dot(row, features) + bias).enumerate().collect();
        logits.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        logits.iter().take(CLASSES_FOR_EXAMPLE).filter_map(|&(class, _)| classes.names(class).next()).collect()
    };
    let features = features_of(scorer, (&model, &info), pictures).await?;
    Ok(in_turn(features.iter().flatten().map(|features| likeliest(features))))
}

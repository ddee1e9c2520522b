//! Scores pictures by words, on SigLIP's features.

use std::sync::Arc;

use tiara_core::{Head, ModelInfo, ModelSpec, PromptHead, ScorerError, subject_phrases, unit};

use crate::themes;

const LONGEST: usize = 500;
/// SigLIP's own logit is `SCALE * cosine + BIAS`.
const SCALE: f32 = 117.33;
const BIAS: f32 = -12.93;
/// Two photos of one subject have about this cosine, and unrelated ones about 0.5.
const NEUTRAL_LIKENESS: f32 = 0.65;
/// Among pictures that fit the words, this makes the examples count about as much as the words do.
const EXAMPLE_SCALE: f32 = 25.0;

pub(crate) fn check(prompt: &str) -> Result<(), ScorerError> {
    let problem = if prompt.chars().count() > LONGEST {
        format!("a prompt has at most {LONGEST} characters: shorten it")
    } else if !prompt.contains(char::is_alphanumeric) {
        "the prompt has no words: describe the picture, as in \"a dog on a surfboard\"".to_owned()
    } else {
        return Ok(());
    };
    Err(ScorerError::Invalid(problem))
}

/// The model that `ModelSpec::FASTEST_SIGLIP` came to mean. A built-in model's weights go by its name and a hash.
pub(crate) fn settled(model: ModelSpec, info: &ModelInfo) -> ModelSpec {
    match (&model, info.weights.rsplit_once('-')) {
        (ModelSpec::Named(name), Some((real, _))) if name == ModelSpec::FASTEST_SIGLIP => ModelSpec::Named(real.into()),
        _ => model,
    }
}

pub(crate) fn head(prompt: &str, text: &[f32], liked: &[Arc<[f32]>], disliked: &[Arc<[f32]>]) -> Head {
    let centres = |examples| themes::centres(examples, &themes::find(examples), unit);
    Head::Logistic(Box::new(Head::Prompt(PromptHead {
        text: unit(text).into(),
        scale: SCALE,
        bias: BIAS - match_logit(prompt),
        liked: centres(liked),
        disliked: centres(disliked),
        example_scale: EXAMPLE_SCALE,
        neutral_likeness: NEUTRAL_LIKENESS,
    })))
}

/// The logit from which about nine pictures in ten are right. A picture that shows only part of a prompt, such as a
/// surfer for "a dog on a surfboard", gets a high logit too, so the bar rises with the parts.
fn match_logit(prompt: &str) -> f32 {
    match &subject_phrases(prompt)[..] {
        [] => -5.0,
        [phrase] => -5.0 + (phrase.len() - 1).min(2) as f32,
        _ => 0.5,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::refit;

    fn features() -> impl Strategy<Value = Arc<[f32]>> {
        // The large last value keeps the cosines to the text as small as SigLIP's are.
        prop::array::uniform3(-1.0..1.0_f32).prop_map(|[a, b, c]| [a, b, c, 6.0].into())
    }

    const TEXT: [f32; 4] = [2.0, 0.0, 0.0, 0.0];

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), cases: 64, failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn the_score_rises_with_the_cosine(a in features(), b in features()) {
            let head = head("a dog", &TEXT, &[], &[]);
            let [a, b] = [a, b].map(|picture| (head.cosine(&picture).unwrap(), head.score(&picture).unwrap().value));
            prop_assert_eq!(a.0 < b.0, a.1 < b.1);
        }

        #[test]
        fn examples_and_ratings_keep_the_score_from_0_to_1(
            pictures in prop::collection::vec(features(), 6..12), minimize: bool
        ) {
            let base = head("a dog", &TEXT, &pictures[..2], &pictures[2..3]);
            let rated = [(pictures[3].clone(), true), (pictures[4].clone(), false)];
            let refitted = refit(&base, minimize, &rated, &pictures[5..]);
            prop_assert_ne!(&refitted, &base);
            for picture in &pictures {
                prop_assert!((0.0..=1.0).contains(&refitted.score(picture).unwrap().value));
                prop_assert_eq!(refitted.cosine(picture), base.cosine(picture));
            }
        }
    }

    #[test]
    fn examples_decide_between_pictures_that_fit_the_words_alike() {
        let [one, other]: [Arc<[f32]>; 2] = [[0.1, 1.0, 0.0, 1.0].into(), [0.1, 0.0, 1.0, 1.0].into()];
        let scores = |liked, disliked| {
            let head = head("a dog", &TEXT, liked, disliked);
            [&one, &other].map(|picture| head.score(picture).unwrap().value)
        };
        let plain = scores(&[], &[]);
        assert_eq!(plain[0], plain[1]);
        let liking = scores(std::slice::from_ref(&one), &[]);
        assert!(liking[0] > plain[0] && liking[1] < plain[1]);
        let disliking = scores(&[], std::slice::from_ref(&one));
        assert!(disliking[0] < plain[0] && disliking[1] == plain[1]);
    }
}

//! Learning from ratings, on features that fall into known kinds.

use std::collections::HashSet;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tiara_core::Head;
use tiara_objective::{most_informative, refit};

const KINDS: usize = 12;

/// Picture `n` is of kind `n % KINDS`: that axis stands out from the noise.
fn pictures(seed: u64) -> Vec<Arc<[f32]>> {
    let value = |picture: usize, axis: usize| {
        let noise = (((picture * 32 + axis) as f64 * 12.9898 + seed as f64).sin() * 43_758.545).fract() as f32;
        0.2 * noise + f32::from(axis == picture % KINDS)
    };
    (0..20 * KINDS).map(|picture| (0..32).map(|axis| value(picture, axis)).collect()).collect()
}

fn scores(head: &Head, pictures: &[Arc<[f32]>]) -> Vec<f64> {
    pictures.iter().map(|features| head.score(features).unwrap().value).collect()
}

fn mean_of_kind(scores: &[f64], kind: usize) -> f64 {
    scores.iter().skip(kind).step_by(KINDS).sum::<f64>() / (scores.len() / KINDS) as f64
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 12, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn asking_finds_a_rare_kind_from_no_ratings_at_all(seed in 0..1000_u64, wanted in 0..KINDS) {
        let pictures = pictures(seed);
        let mut rated = Vec::new();
        let mut head = Head::Indifferent;
        let mut asked = HashSet::new();
        for _ in 0..4 {
            for at in most_informative(&head, &rated, &pictures, 4) {
                prop_assert!(asked.insert(at), "asked twice about {at}");
                rated.push((pictures[at].clone(), at % KINDS == wanted));
            }
            head = refit(&Head::Indifferent, false, &rated, &pictures);
        }
        let scores = scores(&head, &pictures);
        let mut ranking: Vec<_> = (0..pictures.len()).collect();
        ranking.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        prop_assert!(ranking[..20].iter().all(|at| at % KINDS == wanted));
    }

    #[test]
    fn steering_moves_a_kind_by_the_scale_of_the_base(
        seed in 0..1000_u64, exponent in -6..6, more in any::<bool>(), minimize in any::<bool>()
    ) {
        let pictures = pictures(seed);
        let scale = 10_f64.powi(exponent);
        let base = Head::Linear { weights: (0..32).map(|axis| (axis % 3) as f32 * scale as f32).collect::<Vec<_>>().into(), bias: 0.0 };
        let steered = refit(&base, minimize, &[(pictures[5].clone(), more)], &pictures);
        let moved = mean_of_kind(&scores(&steered, &pictures), 5) - mean_of_kind(&scores(&base, &pictures), 5);
        let towards_wanted = moved / scale * if more == minimize { -1.0 } else { 1.0 };
        prop_assert!((1.0..10.0).contains(&towards_wanted), "{towards_wanted}");
    }
}

#[test]
fn too_little_to_learn_from_still_gives_scores() {
    let pictures = pictures(0);
    assert_eq!(refit(&Head::Indifferent, false, &[], &pictures), Head::Indifferent);
    let contradiction = [(pictures[0].clone(), true), (pictures[0].clone(), false)];
    for rated in [&contradiction[..1], &contradiction[1..], &contradiction] {
        for base in [Head::Indifferent, Head::Output { index: 0 }] {
            assert!(refit(&base, false, rated, &[]).score(&pictures[1]).is_some());
        }
    }
    assert!(most_informative(&Head::Indifferent, &[], &[], 5).is_empty());
    assert_eq!(most_informative(&Head::Indifferent, &contradiction, &pictures[..2], 5), [1]);
}

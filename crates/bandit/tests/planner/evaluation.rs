use std::sync::Arc;

use tiara_bandit::{Bed, Rewards, Run, Trial};
use tiara_core::{Budget, PolicyKind, PolicySpec};

use crate::world::{BED, Hyphens, PAGE_SIZE, item, reward};

fn run(bed: &Bed, values: Vec<f64>, kind: PolicyKind, seed: u64, images: u32) -> Run {
    let policy = PolicySpec { kind, ..PolicySpec::default() };
    let budget = Budget { calls: 40, images };
    let trial = Trial { policy, seed, budget, page_size: PAGE_SIZE, hints: Vec::new(), prompt: None };
    trial.run(bed, &Rewards::new("test", values).unwrap(), Arc::new(Hyphens::default())).unwrap()
}

fn rewards(transform: impl Fn(f64) -> f64) -> Vec<f64> {
    BED.items().iter().map(|item| transform(reward(&item.id))).collect()
}

#[test]
fn quality_is_the_lead_of_the_ten_best_over_the_median_and_counts_missing_results_as_the_median() {
    let bed = Bed::new((0..22).map(|id| item(id, &["tag"])).collect());
    let values = || (0..22).map(|id| if id == 21 { f64::NAN } else { f64::from(id) }).collect();
    let whole = run(&bed, values(), PolicyKind::Random, 0, 100);
    assert_eq!((whole.finds.len(), whole.calls, whole.best(), whole.quality()), (21, 3, Some(20.0), 1.0));

    let part = run(&bed, values(), PolicyKind::Random, 0, 4);
    let lead: f64 = part.finds.iter().map(|find| find.id.parse::<f64>().unwrap() - 10.0).sum();
    assert_eq!((part.finds.len(), part.quality()), (4, lead / 55.0));
    assert!(Rewards::new("flat", vec![1.0; 22]).is_none() && Rewards::new("empty", Vec::new()).is_none());
}

#[test]
fn pool_beats_random_tags() {
    let quality = |kind| (0..10).map(|seed| run(&BED, rewards(|x| x), kind, seed, 120).quality()).sum::<f64>() / 10.0;
    let pool = quality(PolicyKind::Pool);
    let random = quality(PolicyKind::Random);
    assert!(pool > 0.95 && pool > random + 0.1, "{pool} against {random}");
}

#[test]
fn pool_takes_the_same_steps_however_scores_are_scaled_shifted_or_skewed() {
    let ids =
        |values| run(&BED, values, PolicyKind::Pool, 0, 100).finds.into_iter().map(|find| find.id).collect::<Vec<_>>();
    let plain = ids(rewards(|x| x));
    for transform in [|x| x * 1e-6, |x| x + 1000.0, f64::exp, |x: f64| (100.0 * x - 600.0).exp()] {
        assert_eq!(ids(rewards(transform)), plain);
    }
}

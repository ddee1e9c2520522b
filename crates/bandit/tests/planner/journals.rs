//! Properties that hold for every policy, whatever fails and in whatever order outcomes come.

use std::collections::HashSet;

use proptest::prelude::{ProptestConfig, Strategy, any, prop_assert, prop_assert_eq, proptest};
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use strum::VariantArray;
use tiara_bandit::{Next, Outcome, Planner, Setup};
use tiara_core::{Action, Budget, Decision, PolicyKind, Tag};

use crate::world::{BED, Steps, answer, finish, noise, planner, setup};

fn setups() -> impl Strategy<Value = Setup> {
    let kinds = select([PolicyKind::VARIANTS, &[PolicyKind::Pool; 5]].concat());
    let choices =
        (kinds, 0..30_u32, 0..120_u32, select(vec![None, None, Some(1), Some(7)]), any::<(u64, bool, bool)>());
    choices.prop_map(|(kind, calls, images, window, (seed, open_vocabulary, has_prompt))| {
        let mut setup = Setup { seed, open_vocabulary, ..setup(kind, calls, images) };
        setup.policy.window = window;
        let hints = ["s5-0", "s5-2", "s3-7", "nothing"].map(Tag::new).into();
        if has_prompt { Setup { prompt: Some("s5".to_owned()), hints, ..setup } } else { setup }
    })
}

/// Some steps fail, some pages are free and some scores are no numbers, always the same ones.
fn unreliable(decision: &Decision) -> Outcome {
    match (answer(&decision.action), (noise(&decision.step.to_string()) * 12.0) as u32) {
        (Outcome::Listed { .. }, 0) => Outcome::ListFailed { calls: 1 },
        (Outcome::Listed { page, .. }, 1) => Outcome::Listed { page, calls: 0 },
        (Outcome::Scored { .. }, 0) => Outcome::ScoreFailed,
        (Outcome::Scored { .. }, 1) => Outcome::Scored { reward: f64::NAN, theme: 0 },
        (Outcome::Scored { reward, .. }, 2..5) => Outcome::Scored { reward, theme: 1 },
        (outcome, _) => outcome,
    }
}

#[derive(Clone, Debug)]
enum Entry {
    Decided(Decision),
    Reported(Decision),
    SetAside(u32),
    /// A user's doing, made from this number.
    Meddled(usize),
}

impl Entry {
    fn apply(&self, planner: &mut Planner) {
        match *self {
            Self::Decided(ref decision) => planner.replay(decision).unwrap(),
            Self::Reported(ref decision) => planner.report(decision.step, unreliable(decision)),
            Self::SetAside(step) => planner.set_aside(step),
            Self::Meddled(n) => {
                let items = BED.items().iter().skip(n % 7).step_by(7);
                let tag = format!("s{}-{}", n % 12, n % 8);
                match n % 5 {
                    0 => planner.add_tag(Tag::new(&tag)),
                    1 => planner.block_tag(&tag),
                    2 => planner.set_budget(Budget { calls: 35, images: 130 }),
                    3 => planner.teach(&items.take(9).map(|item| (item.clone(), 2.0, 0)).collect::<Vec<_>>()).unwrap(),
                    _ => {
                        let reward = |id: &str| Some(noise(id)).filter(|&reward| reward > 0.2);
                        let rewards: Vec<_> = items.map(|item| (item.id.clone(), reward(&item.id))).collect();
                        planner.replace_rewards(&rewards).unwrap();
                    }
                }
            }
        }
    }
}

/// Decides, reports and asks for estimates in random order. With `meddling`, it also steers and sets steps aside.
fn chaotic(setup: Setup, timing: u64, meddling: bool) -> Vec<Entry> {
    let mut planner = planner(setup);
    let mut chance = Pcg64Mcg::seed_from_u64(timing);
    let mut journal = Vec::new();
    let mut flying = Vec::<Decision>::new();
    loop {
        let which = chance.random_range(0..flying.len().max(1));
        let entry = match chance.random_range(0..40) {
            0 if meddling => Entry::Meddled(chance.random_range(0..1000)),
            1 | 2 if meddling && !flying.is_empty() => Entry::SetAside(flying[which].step),
            3 => {
                planner.estimates(5).unwrap();
                continue;
            }
            4..16 if !flying.is_empty() => Entry::Reported(flying.swap_remove(which)),
            _ => {
                match planner.decide().unwrap() {
                    Next::Step(decision) => {
                        flying.push(decision.clone());
                        journal.push(Entry::Decided(decision));
                    }
                    Next::Wait => assert!(!flying.is_empty(), "it waits for nothing"),
                    Next::Done(_) if flying.is_empty() => return journal,
                    Next::Done(done) => panic!("{done:?} with steps in flight"),
                }
                continue;
            }
        };
        entry.apply(&mut planner);
        journal.push(entry);
    }
}

fn decisions(journal: Vec<Entry>) -> Steps {
    let decision = |entry| if let Entry::Decided(decision) = entry { Some(decision) } else { None };
    Steps(journal.into_iter().filter_map(decision).collect())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_seed_gives_one_result_whatever_the_timing(setup in setups(), timings: (u64, u64)) {
        let [one, other] = [timings.0, timings.1].map(|timing| decisions(chaotic(setup.clone(), timing, false)));
        prop_assert_eq!(one, other);
    }

    #[test]
    fn no_budget_or_window_is_exceeded(setup in setups(), timing: u64) {
        let steps = decisions(chaotic(setup.clone(), timing, false));
        let mut calls = 0;
        let mut images = 0;
        for decision in &steps.0 {
            prop_assert!(decision.step - decision.seen < setup.policy.window.unwrap_or(16));
            match unreliable(decision) {
                Outcome::Listed { calls: made, .. } | Outcome::ListFailed { calls: made } => calls += made,
                Outcome::Scored { reward, .. } if reward.is_finite() => images += 1,
                _ => {}
            }
        }
        prop_assert!(calls <= setup.budget.calls && images <= setup.budget.images);
        prop_assert!(steps.scored().len() as u32 <= setup.budget.attempts());
    }

    #[test]
    fn no_item_is_scored_twice(setup in setups(), timing: u64) {
        let steps = decisions(chaotic(setup, timing, true));
        prop_assert_eq!(steps.scored().iter().collect::<HashSet<_>>().len(), steps.scored().len());
    }

    #[test]
    fn a_journal_cut_anywhere_goes_on_as_the_unbroken_run_did(setup in setups(), timing: u64, cut in 0.0..1.0) {
        let journal = chaotic(setup.clone(), timing, true);
        let (before, after) = journal.split_at((cut * journal.len() as f64) as usize);
        let mut resumed = planner(setup);
        before.iter().for_each(|entry| entry.apply(&mut resumed));
        for entry in after {
            match entry {
                Entry::Decided(decision) => prop_assert_eq!(resumed.decide().unwrap(), Next::Step(decision.clone())),
                other => other.apply(&mut resumed),
            }
        }
        prop_assert!(matches!(resumed.decide().unwrap(), Next::Done(_)));
    }
}

#[test]
fn a_journal_that_does_not_fit_is_refused() {
    let mut planner = planner(setup(PolicyKind::Pool, 5, 5));
    let score = |step| Decision { step, seen: 0, action: Action::Score { item: "7".into(), tag: Tag::new("s7-0") } };
    assert!(planner.replay(&score(3)).unwrap_err().to_string().contains("out of order"));
    assert!(planner.replay(&score(0)).unwrap_err().to_string().contains("no page listed"));
}

#[test]
fn pool_has_sixteen_steps_in_flight_within_ten_round_trips() {
    let mut planner = planner(Setup { budget: Budget::DEFAULT, ..setup(PolicyKind::Pool, 0, 0) });
    let mut round_trip = || {
        let decide = || if let Next::Step(decision) = planner.decide().unwrap() { Some(decision) } else { None };
        let flying: Vec<_> = std::iter::from_fn(decide).collect();
        flying.iter().for_each(|decision| planner.report(decision.step, answer(&decision.action)));
        flying.len()
    };
    let widths: Vec<_> = (0..10).map(|_| round_trip()).collect();
    assert!(widths[0] <= 4 && widths.contains(&16), "{widths:?}");
}

#[test]
fn a_search_on_a_warm_cache_takes_the_same_steps_for_no_calls() {
    let cached = |action: &Action| match answer(action) {
        Outcome::Listed { page, .. } => Outcome::Listed { page, calls: 0 },
        outcome => outcome,
    };
    let setup = setup(PolicyKind::Pool, 20, 80);
    assert_eq!(finish(&mut planner(setup.clone()), cached), finish(&mut planner(setup), answer));
}

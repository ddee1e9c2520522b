//! The paper's Algorithm 1 and its baselines, against their definitions.

use std::collections::{BTreeSet, HashMap, HashSet};

use nalgebra::{DMatrix, DVector};
use tiara_core::{Action, Embedder, PolicyKind, Tag};

use crate::world::{BED, DIMENSIONS, Hyphens, SUBJECTS, answer, finish, planner, reward, setup};

fn vector(tag: &Tag) -> DVector<f64> {
    DVector::from_column_slice(&Hyphens::default().embed(&[tag.text()]).unwrap()[0]).cast()
}

#[test]
fn every_choice_has_the_highest_bound_by_a_fresh_inverse() {
    for (kind, alpha, lambda) in
        [(PolicyKind::Tiara, 0.01, 1.0), (PolicyKind::Tiara, 3.0, 0.2), (PolicyKind::TiaraS, 1.0, 2.0)]
    {
        let mut setup = setup(kind, u32::MAX, 150);
        (setup.policy.alpha, setup.policy.lambda) = (Some(alpha), Some(lambda));
        let (mut a, mut b) = (DMatrix::identity(DIMENSIONS, DIMENSIONS) * lambda, DVector::zeros(DIMENSIONS));
        let mut known = setup.source_tags.iter().cloned().collect::<BTreeSet<_>>();
        let mut scored = HashSet::new();
        for decision in finish(&mut planner(setup), answer).0.0 {
            let Action::Score { item, tag: chosen } = decision.action else { continue };
            let inverse = a.clone().try_inverse().unwrap();
            let bound = |v: DVector<f64>| v.dot(&(&inverse * &b)) + alpha * v.dot(&(&inverse * &v)).sqrt();
            let has_more =
                |tag: &&Tag| BED.items().iter().any(|item| item.tags.contains(tag) && !scored.contains(&item.id));
            let highest = known.iter().filter(has_more).map(|tag| bound(vector(tag))).fold(f64::MIN, f64::max);
            assert!((bound(vector(&chosen)) - highest).abs() < 1e-5, "{kind}, step {}", decision.step);

            let tags = &BED.items()[BED.position(&item).unwrap()].tags;
            for v in tags.iter().filter(|&tag| kind == PolicyKind::Tiara || *tag == chosen).map(vector) {
                a.ger(1.0, &v, &v, 1.0);
                b.axpy(reward(&item), &v, 1.0);
            }
            known.extend(tags.iter().cloned());
            scored.insert(item);
        }
        assert_eq!(scored.len(), 150);
    }
}

#[test]
fn only_the_adaptive_baselines_leave_the_starting_tags() {
    use PolicyKind::{AdaEpsilonGreedy, AdaUcb, EpsilonGreedy, Random, Ucb};
    for (kind, leaves) in
        [(EpsilonGreedy, false), (Ucb, false), (AdaEpsilonGreedy, true), (AdaUcb, true), (Random, true)]
    {
        let (steps, _) = finish(&mut planner(setup(kind, u32::MAX, 50)), answer);
        assert_eq!(steps.listed().iter().any(|tag| !tag.ends_with("-0")), leaves, "{kind}");
    }
}

#[test]
fn ucb_and_greedy_try_each_tag_and_then_keep_to_the_best() {
    for kind in [PolicyKind::Ucb, PolicyKind::EpsilonGreedy] {
        let (steps, _) = finish(&mut planner(setup(kind, u32::MAX, 50)), answer);
        let mut counts = HashMap::<_, u32>::new();
        steps.listed().into_iter().for_each(|tag| *counts.entry(tag).or_default() += 1);
        assert!(counts.len() == SUBJECTS && steps.share_of(5) > 0.6, "{kind}: {counts:?}");
    }
}

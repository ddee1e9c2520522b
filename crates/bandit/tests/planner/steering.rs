//! What a user can tell a search, and what it tells them.

use tiara_bandit::{Outcome, Setup};
use tiara_core::{Action, Budget, PolicyKind, Tag};

use crate::world::{BED, answer, finish, noise, planner, reward, setup, subject};

const LEARNERS: [PolicyKind; 2] = [PolicyKind::Pool, PolicyKind::Tiara];

#[test]
fn a_hint_leads_to_its_subject_at_once_and_is_not_itself_asked_of_a_collection() {
    for kind in [PolicyKind::Pool, PolicyKind::Tiara, PolicyKind::Keyword] {
        let hinted = Setup { hints: vec![Tag::new("s5")], ..setup(kind, 10, 30) };
        let (steps, _) = finish(&mut planner(hinted.clone()), answer);
        assert!(steps.listed()[0] == "s5-0" && !steps.listed().contains(&"s5") && steps.share_of(5) > 0.7, "{kind}");
        let (steps, _) = finish(&mut planner(Setup { open_vocabulary: true, ..hinted }), answer);
        assert_eq!(steps.listed()[0], "s5", "{kind}");
    }
}

#[test]
fn taught_items_guide_the_search_and_are_neither_scored_nor_charged() {
    for kind in LEARNERS {
        let mut planner = planner(setup(kind, 10, 30));
        planner
            .teach(&BED.items()[..600].iter().map(|item| (item.clone(), reward(&item.id), 0)).collect::<Vec<_>>())
            .unwrap();
        let (steps, _) = finish(&mut planner, answer);
        assert!(steps.listed()[0].starts_with("s5-") && steps.share_of(5) > 0.7, "{kind}: {steps:?}");
        assert_eq!(steps.scored().iter().filter(|id| id.parse::<usize>().unwrap() >= 600).count(), 30);
    }
}

#[test]
fn replaced_rewards_turn_the_search() {
    let changed = |id: &str| 3.0 * f64::from(subject(id) == 2) + noise(id);
    for kind in LEARNERS {
        let mut planner = planner(setup(kind, 20, 40));
        planner
            .teach(&BED.items()[..240].iter().map(|item| (item.clone(), reward(&item.id), 0)).collect::<Vec<_>>())
            .unwrap();
        assert!(finish(&mut planner, answer).0.share_of(5) > 0.7);
        planner
            .replace_rewards(
                &BED.items().iter().map(|item| (item.id.clone(), Some(changed(&item.id)))).collect::<Vec<_>>(),
            )
            .unwrap();
        planner.set_budget(Budget { calls: 40, images: 80 });
        let (steps, _) = finish(&mut planner, |action| match action {
            Action::Score { item, .. } => Outcome::Scored { reward: changed(item), theme: 0 },
            Action::List { .. } => answer(action),
        });
        assert!(steps.share_of(2) > 0.7, "{kind}: {steps:?}");

        planner.replace_rewards(&BED.items().iter().map(|item| (item.id.clone(), None)).collect::<Vec<_>>()).unwrap();
        assert_eq!(planner.estimates(5).unwrap(), []);
    }
}

#[test]
fn an_added_tag_is_asked_for_next_and_a_blocked_one_is_shunned() {
    for kind in LEARNERS {
        let mut planner = planner(setup(kind, 20, 60));
        finish(&mut planner, answer);
        planner.block_tag(" S5-0");
        planner.add_tag(Tag::new("s9-4"));
        planner.set_budget(Budget { calls: 40, images: 160 });
        let (steps, _) = finish(&mut planner, answer);
        assert_eq!(steps.0[0].action, Action::List { tag: Tag::new("s9-4"), cursor: None }, "{kind}");
        assert!(steps.share_of(9) > 0.0 && !steps.listed().contains(&"s5-0"), "{kind}");
        let carries = |id: &&str| BED.items()[BED.position(id).unwrap()].tags.contains(&Tag::new("s5-0"));
        assert!(!steps.scored().iter().any(carries), "{kind}");
    }
}

#[test]
fn each_theme_gets_its_share_however_low_its_scores() {
    let themed = |action: &Action| match action {
        Action::Score { item, .. } if subject(item) < 4 => {
            Outcome::Scored { reward: f64::from(subject(item) == 2) + noise(item) / 3.0 - 10.0, theme: 1 }
        }
        _ => answer(action),
    };
    let (steps, _) = finish(&mut planner(setup(PolicyKind::Pool, 50, 160)), themed);
    assert!(steps.share_of(5) > 0.25 && steps.share_of(2) > 0.25, "{:?}", steps.listed());
}

#[test]
fn estimates_name_the_best_tags_on_the_rewards_own_scale() {
    let shifted = |action: &Action| match answer(action) {
        Outcome::Scored { reward, theme } => Outcome::Scored { reward: 1000.0 + reward, theme },
        outcome => outcome,
    };
    for kind in [PolicyKind::Pool, PolicyKind::Ucb] {
        let mut planner = planner(setup(kind, 40, 150));
        finish(&mut planner, shifted);
        let best = planner.estimates(4).unwrap();
        assert!(best.len() == 4 && best.is_sorted_by(|a, b| a.estimate >= b.estimate), "{kind}: {best:?}");
        assert!(best[0].tag.starts_with("s5-") && best[0].images > 5, "{kind}: {best:?}");
        assert!((best[0].estimate - 1003.5).abs() < 0.4, "{kind}: {best:?}");
    }
}

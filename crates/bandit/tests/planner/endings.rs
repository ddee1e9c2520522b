//! How searches end, and how they bear a source that misbehaves.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use strum::VariantArray;
use tiara_bandit::{Done, Next, Outcome, Planner, Setup};
use tiara_core::{Action, Budget, Page, PolicyKind, PolicySpec, Tag};

use crate::world::{Hyphens, answer, finish, item, planner, setup};

fn with_tags(kind: PolicyKind, tags: &[&str]) -> Setup {
    Setup { tags: tags.iter().map(|tag| Tag::new(tag)).collect(), ..setup(kind, 50, 500) }
}

/// A source that gives these items, and a cursor or none, for each tag and page number.
fn source(list: impl Fn(&str, usize) -> (Vec<usize>, bool)) -> impl Fn(&Action) -> Outcome {
    move |action| {
        let Action::List { tag, cursor } = action else { return answer(action) };
        let number = cursor.as_ref().map_or(0, |cursor| cursor.parse().unwrap());
        let (ids, more) = list(tag.query(), number);
        let items = ids.into_iter().map(|id| item(id, &[tag.query()])).collect();
        Outcome::Listed {
            page: Page { items, next: more.then(|| (number + 1).to_string()), ..Page::default() },
            calls: 1,
        }
    }
}

#[test]
fn scoring_goes_on_when_calls_are_spent_and_again_when_budgets_are_raised() {
    for &kind in PolicyKind::VARIANTS {
        let mut planner = planner(setup(kind, 1, 60));
        let (steps, done) = finish(&mut planner, answer);
        assert_eq!((steps.listed().len(), steps.scored().len(), done), (1, 10, Done::CallsSpent), "{kind}");
        planner.set_budget(Budget { calls: 50, images: 60 });
        let (steps, done) = finish(&mut planner, answer);
        assert_eq!((steps.scored().len(), done), (50, Done::Images), "{kind}");
    }
}

#[test]
fn a_tag_that_repeats_itself_is_retired() {
    for &kind in PolicyKind::VARIANTS {
        let repeating = source(|_, page| ((page.min(2) * 10..).take(10).collect(), true));
        let (steps, done) = finish(&mut planner(with_tags(kind, &["a"])), repeating);
        assert_eq!((steps.listed().len(), steps.scored().len(), done), (4, 30, Done::SourceExhausted), "{kind}");
    }
}

#[test]
fn items_seen_under_another_tag_are_no_repeat() {
    for &kind in PolicyKind::VARIANTS {
        let overlapping = source(|tag, page| ((page * 10..).take(10).collect(), page < if tag == "a" { 1 } else { 3 }));
        let (steps, done) = finish(&mut planner(with_tags(kind, &["a", "b"])), overlapping);
        assert_eq!((steps.scored().len(), done), (40, Done::SourceExhausted), "{kind}");
    }
}

#[test]
fn a_source_with_no_matches_ends_promptly() {
    let nothing = source(|_, _| (Vec::new(), false));
    for &kind in PolicyKind::VARIANTS {
        let setup = Setup { open_vocabulary: true, ..with_tags(kind, &["a", "b"]) };
        let (steps, done) = finish(&mut planner(setup), &nothing);
        assert_eq!((steps.0.len(), done), (2, Done::NoMatches), "{kind}");
    }
    let guessing = Setup { open_vocabulary: true, ..setup(PolicyKind::Pool, 50, 500) };
    let (steps, done) = finish(&mut planner(guessing), &nothing);
    assert!(steps.0.len() < 16 && done == Done::NoMatches, "{steps:?}");
}

#[test]
fn a_failed_call_does_not_make_a_tag_empty() {
    let mut failures = 0..2;
    let flaky = |action: &Action| failures.next().map_or_else(|| answer(action), |_| Outcome::ListFailed { calls: 3 });
    let (steps, _) = finish(&mut planner(with_tags(PolicyKind::Pool, &["s1-0"])), flaky);
    assert_eq!((&steps.listed()[..3], steps.listed().len()), (&["s1-0"; 3][..], 46));
}

#[test]
fn attempts_stop_at_twice_the_images() {
    let broken =
        |action: &Action| if let Action::Score { .. } = action { Outcome::ScoreFailed } else { answer(action) };
    let (steps, done) = finish(&mut planner(setup(PolicyKind::Pool, 50, 20)), broken);
    assert_eq!((steps.scored().len(), done), (40, Done::Attempts));
}

#[test]
fn a_refused_charge_stops_listing_until_calls_are_raised() {
    let mut planner = planner(setup(PolicyKind::Tiara, 5, 20));
    let (steps, done) = finish(&mut planner, |_| Outcome::OutOfCalls);
    assert_eq!((steps.0.len(), done), (1, Done::CallsSpent));
    planner.set_budget(Budget { calls: 20, images: 20 });
    assert_eq!(finish(&mut planner, answer).1, Done::Images);
}

#[test]
fn listed_items_are_scored_while_a_page_waits_for_quota() {
    for kind in [PolicyKind::Pool, PolicyKind::Tiara] {
        let mut planner = planner(setup(kind, 30, 100));
        let mut lists = Vec::new();
        let mut scores = 0;
        while let Next::Step(decision) = planner.decide().unwrap() {
            match decision.action {
                Action::List { .. } => lists.push(decision.clone()),
                Action::Score { .. } => scores += 1,
            }
            match lists.get(1).filter(|&waiting| *waiting == decision) {
                Some(waiting) => planner.set_aside(waiting.step),
                None => planner.report(decision.step, answer(&decision.action)),
            }
        }
        assert_eq!((lists.len(), scores, planner.decide().unwrap()), (2, 10, Next::Wait), "{kind}");
        planner.report(lists[1].step, answer(&lists[1].action));
        assert_eq!(finish(&mut planner, answer).0.scored().len(), 90);
    }
}

#[test]
fn a_page_of_thousands_of_new_tags_has_a_few_hundred_embedded() {
    let embedder = Arc::new(Hyphens::default());
    let mut planner = Planner::new(setup(PolicyKind::Pool, 1, 50), embedder.clone()).unwrap();
    let before = embedder.embedded.load(Ordering::Relaxed);
    let tagged = |id| {
        let tags: Vec<_> = (0..15).map(|tag| format!("{id}-{tag}")).collect();
        item(id, &tags.iter().map(String::as_str).collect::<Vec<_>>())
    };
    let page = Page { items: (0..500).map(tagged).collect(), ..Page::default() };
    let (steps, _) = finish(&mut planner, |action| match action {
        Action::List { .. } => Outcome::Listed { page: page.clone(), calls: 1 },
        Action::Score { .. } => answer(action),
    });
    assert_eq!((steps.scored().len(), embedder.embedded.load(Ordering::Relaxed) - before), (50, 300));
}

#[test]
fn an_embedding_error_ends_the_planner() {
    let mut planner = planner(setup(PolicyKind::Pool, 5, 20));
    planner.add_tag(Tag::new("unspeakable"));
    for _ in 0..2 {
        assert!(planner.decide().unwrap_err().to_string().contains("the model broke"));
    }
}

#[test]
fn bad_parameters_are_named() {
    let refusal = |policy| {
        let setup = Setup { policy, ..setup(PolicyKind::Pool, 5, 5) };
        Planner::new(setup, Arc::new(Hyphens::default())).err().unwrap().to_string()
    };
    assert!(refusal(PolicySpec { alpha: Some(f64::NAN), ..PolicySpec::default() }).starts_with("alpha"));
    assert!(refusal(PolicySpec { lambda: Some(0.0), ..PolicySpec::default() }).starts_with("lambda"));
    assert!(refusal(PolicySpec { epsilon: Some(1.5), ..PolicySpec::default() }).starts_with("epsilon"));
    assert!(refusal(PolicySpec { window: Some(0), ..PolicySpec::default() }).starts_with("window"));
    assert!(refusal(PolicySpec { kind: PolicyKind::Keyword, ..PolicySpec::default() }).contains("--tags"));
}

#[test]
fn pool_soon_stops_guessing_at_a_source_that_has_none_of_its_words() {
    let guessing = Setup { open_vocabulary: true, ..setup(PolicyKind::Pool, 50, 200) };
    let (steps, done) = finish(&mut planner(guessing), answer);
    let guesses = steps.listed().into_iter().filter(|tag| !tag.contains('-')).count();
    assert!((1..=5).contains(&guesses) && done == Done::Images, "{:?}", steps.listed());
}

//! Work that failed or that a changed source made stale is done again.

use std::collections::HashSet;

use strum::VariantArray;
use tiara_bandit::{Done, Next, Outcome, Setup};
use tiara_core::{Action, PolicyKind, Tag};

use crate::world::{BED, answer, finish, planner, setup};

fn distinct<'a>(ids: impl IntoIterator<Item = &'a str>) -> usize {
    ids.into_iter().collect::<HashSet<_>>().len()
}

#[test]
fn items_that_failed_are_scored_after_a_retry_and_their_attempts_are_given_back() {
    for &kind in PolicyKind::VARIANTS {
        let mut planner = planner(setup(kind, 100, 30));
        let failing = |action: &Action| match action {
            Action::Score { .. } => Outcome::ScoreFailed,
            list => answer(list),
        };
        let (failed, done) = finish(&mut planner, failing);
        assert_eq!((failed.scored().len(), done), (60, Done::Attempts), "{kind}");
        planner.retry(Vec::new(), failed.scored().into_iter().map(Into::into).collect());
        let (steps, done) = finish(&mut planner, answer);
        assert_eq!((distinct(steps.scored()), done), (30, Done::Images), "{kind}");
    }
}

#[test]
fn filtered_pictures_use_up_no_attempts() {
    let mut planner = planner(setup(PolicyKind::Pool, 200, 20));
    let mostly_filtered = |action: &Action| match action {
        Action::Score { item, .. } if !item.ends_with('7') => Outcome::Filtered,
        other => answer(other),
    };
    assert_eq!(finish(&mut planner, mostly_filtered).1, Done::Images);
}

#[test]
fn a_tag_that_was_given_up_is_asked_for_first_after_a_retry() {
    let tag = Tag::new("s5-0");
    let mut planner = planner(Setup { tags: vec![tag.clone()], ..setup(PolicyKind::Pool, 50, 20) });
    assert_eq!(finish(&mut planner, |_| Outcome::ListFailed { calls: 1 }).1, Done::NoMatches);
    planner.retry(vec![tag], Vec::new());
    let (steps, done) = finish(&mut planner, answer);
    assert_eq!((steps.listed()[0], done), ("s5-0", Done::Images));
}

#[test]
fn after_a_restart_every_item_is_listed_although_a_page_of_the_old_listing_was_in_flight() {
    let tag = Tag::new("s5-0");
    let all = BED.page(&tag, None, 10_000, 0).items.len();
    let mut planner = planner(Setup { tags: vec![tag.clone()], ..setup(PolicyKind::Ucb, 1000, 10_000) });
    let Ok(Next::Step(first)) = planner.decide() else { panic!("it takes no step") };
    planner.restart_listings();
    // Under the old listing, the tag had this one item and no more.
    let only = tiara_core::Page { next: None, ..BED.page(&tag, None, 1, 0) };
    planner.report(first.step, Outcome::Listed { page: only, calls: 1 });
    let (steps, done) = finish(&mut planner, answer);
    assert_eq!((steps.scored().len(), distinct(steps.scored()), done), (all, all, Done::SourceExhausted));
}

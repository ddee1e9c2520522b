//! Only pictures that are good enough are results, and a search can stop once it has enough of them.

use tiara_coordinator::Role;
use tiara_core::{ApiError, Command, NewSearch, Report, Searches, Selection, StopReason, WantedBudget};

use crate::world::{RESUME, Steps, World, assert_says, numbers, request};

fn until(count: u32, min_score: f64) -> NewSearch {
    let mut request = request("site", 30, 200);
    request.spec.shape.min_score = Some(min_score);
    request.spec.shape.until = Some(count);
    request
}

#[tokio::test(start_paused = true)]
async fn a_search_stops_soon_after_it_has_enough_and_a_takeover_changes_nothing() {
    let unbroken = World::new(300).await.user().await.run(until(12, 0.75)).await;
    assert_eq!(unbroken.summary.stop_reason, Some(StopReason::Enough));
    assert!((12..=16).contains(&unbroken.results.len()) && unbroken.results.iter().all(|hit| hit.score >= 0.75));
    assert!(unbroken.summary.images < 100 && unbroken.notices.is_empty());

    let world = World::new(300).await;
    let id = world.kill_midway(Role::Replica, until(12, 0.75)).await;
    assert_eq!(world.start(Role::Replica).await.session().await.ended(&id).await.results, unbroken.results);
}

#[tokio::test(start_paused = true)]
async fn pictures_that_cannot_be_results_do_not_count_and_a_shortfall_is_said_plainly() {
    let world = World::new(60).await;
    let user = world.user().await;
    let id = user.begin(until(25, 0.5)).await;
    let report = user.run_after(&id, Command::BlockTag("kind0".to_owned())).await;
    assert_says(&report.summary, "every known tag is exhausted");
    let found = report.results.len();
    assert!(found < 25 && numbers(&report).iter().all(|number| number % 3 != 0));
    assert_eq!(report.notices, [format!("Found {found} pictures with a score of 0.5 or more, of the 25 wanted.")]);
}

#[tokio::test(start_paused = true)]
async fn where_lower_is_better_the_threshold_is_a_ceiling() {
    let mut request = until(5, 0.25);
    request.spec.objective.minimize = true;
    let report = World::new(100).await.user().await.run(request).await;
    assert!(report.results.len() >= 5 && report.results.iter().all(|hit| hit.score <= 0.25));
}

#[tokio::test(start_paused = true)]
async fn until_needs_a_threshold_and_scales_the_budgets_that_are_not_named() {
    let world = World::new(10).await;
    let user = world.user().await;
    let mut request = until(250, 0.5);
    request.budget = WantedBudget { calls: Some(7), images: None };
    let budget = user.create(request.clone()).await.unwrap().budget;
    assert_eq!((budget.calls, budget.images), (7, 1500));
    request.spec.shape.min_score = None;
    assert!(matches!(user.create(request).await, Err(ApiError::Invalid(cause)) if cause.contains("--min-score")));
}

#[tokio::test(start_paused = true)]
async fn after_a_rejection_a_resume_finds_a_replacement() {
    let world = World::new(300).await;
    let user = world.user().await;
    let first = user.run(until(6, 0.75)).await;
    let id = &first.summary.id;
    let items = first.results.iter().skip(2).map(|hit| hit.id.clone()).collect();
    let results = async || -> Report { user.get(id, Selection::default()).await.unwrap() };
    let rejected = user.run_after(id, Command::Reject { items, undo: false }).await;
    assert_eq!((rejected.summary.images, results().await.results.len()), (first.summary.images, 2));

    assert_eq!(user.run_after(id, RESUME).await.summary.stop_reason, Some(StopReason::Enough));
    assert_eq!(results().await.results.len(), 6);
}

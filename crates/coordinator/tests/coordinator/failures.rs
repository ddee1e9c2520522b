//! A failure that may pass leaves its work for a resume, and is never reported as an answer.

use std::collections::BTreeMap;

use tiara_core::{Cause, State, StopReason};

use crate::fakes::{FakeSite, PictureFault, pictures};
use crate::world::{RESUME, Steps, World, assert_says, by_command, has_true_scores, numbers, request};

#[tokio::test(start_paused = true)]
async fn a_starting_tag_that_could_not_be_listed_fails_the_search_and_is_asked_for_again() {
    let world = World::new(60).await;
    world.site.0.lock().page_error = Some(FakeSite::server_error());
    let user = world.user().await;
    let mut request = request("site", 50, 10);
    request.spec.tags = vec!["kind1".to_owned()];
    let failed = user.run(request).await.summary;
    assert_eq!(failed.state, State::Failed);
    assert_says(&failed, "503");

    world.site.0.lock().page_error = None;
    let asked = world.site.0.lock().calls.len();
    assert_eq!(user.run_after(&failed.id, RESUME).await.results.len(), 10);
    assert!(world.site.0.lock().calls[asked..].iter().any(|(_, tag)| tag == "kind1"));
}

#[tokio::test(start_paused = true)]
async fn tags_are_not_called_exhausted_while_their_pages_fail() {
    let world = World::new(60).await;
    world.site.0.lock().page_size = 5;
    let user = world.user().await;
    let id = user.begin(request("site", 200, 100)).await;
    user.wait_for(&id, |search| search.images > 0).await;
    world.site.0.lock().page_error = Some(FakeSite::server_error());
    assert_eq!(user.ended(&id).await.summary.state, State::Failed);

    world.site.0.lock().page_error = None;
    let report = user.run_after(&id, RESUME).await;
    assert_eq!((report.summary.stop_reason, report.results.len()), (Some(StopReason::Exhausted), 60));
}

#[tokio::test(start_paused = true)]
async fn a_folder_that_goes_away_stops_the_search_and_costs_it_nothing() {
    let world = World::new(100).await;
    let user = world.user().await;
    let id = user.begin(request("folder", 30, 100)).await;
    user.wait_for(&id, |search| search.images >= 10).await;
    world.site.0.lock().is_folder_missing = true;
    assert_says(&user.ended(&id).await.summary, "the folder is missing");

    world.site.0.lock().is_folder_missing = false;
    let report = user.run_after(&id, RESUME).await;
    assert!(report.results.len() == 100 && report.summary.failures.is_empty());
}

async fn recovers_all_after(source: &str, fault: PictureFault) {
    let world = World::new(140).await;
    let user = world.user().await;
    let id = user.begin(request(source, 30, 200)).await;
    user.wait_for(&id, |search| search.images >= 10).await;
    world.site.0.lock().fail_all_pictures(Some(fault));
    let failed = user.ended(&id).await;
    assert_says(&failed.summary, "in a row failed");
    assert!(has_true_scores(&failed, 0));
    assert_eq!(user.run_after(&id, RESUME).await.summary.state, State::Failed, "the source is still down");

    world.site.0.lock().fail_all_pictures(None);
    let report = user.run_after(&id, RESUME).await;
    assert_eq!((report.results.len(), &report.summary.failures), (140, &BTreeMap::new()));
    assert!(has_true_scores(&report, 0));
}

#[tokio::test(start_paused = true)]
async fn a_run_of_server_errors_stops_the_search_and_a_resume_gets_those_pictures() {
    recovers_all_after("site", PictureFault::ServerError).await;
}

#[tokio::test(start_paused = true)]
async fn so_does_a_run_of_pictures_that_are_not_found() {
    recovers_all_after("site", PictureFault::NotFound).await;
    recovers_all_after("folder", PictureFault::NotFound).await;
}

#[tokio::test(start_paused = true)]
async fn so_does_a_run_of_placeholders_although_they_were_cached() {
    recovers_all_after("site", PictureFault::Placeholder).await;
}

#[tokio::test(start_paused = true)]
async fn a_long_run_of_pictures_that_really_are_gone_is_passed_by_resuming() {
    let world = World::new(80).await;
    world.site.0.lock().picture_fault = Box::new(|number| (number < 75).then_some(PictureFault::NotFound));
    let user = world.user().await;
    let mut report = user.run(request("site", 30, 100)).await;
    for _ in 0..2 {
        report = user.run_after(&report.summary.id, RESUME).await;
    }
    assert_eq!((report.summary.state, report.results.len()), (State::Finished, 5));
    assert_eq!(report.summary.failures, [(Cause::NotFound, 75)].into());
}

#[tokio::test(start_paused = true)]
async fn scattered_failures_are_named_at_the_end_and_only_the_passing_ones_are_tried_again() {
    let world = World::new(40).await;
    let faults = [Some(PictureFault::ServerError), Some(PictureFault::NotFound)];
    world.site.0.lock().picture_fault = Box::new(move |number| *faults.get(number as usize % 10)?);
    let user = world.user().await;
    let first = user.run(request("site", 30, 100)).await.summary;
    assert_eq!((first.state, first.images), (State::Finished, 32));
    assert_says(&first, "asks again for 4 pictures");

    world.site.0.lock().fail_all_pictures(None);
    let second = user.run_after(&first.id, RESUME).await.summary;
    assert_eq!((second.images, second.failures), (36, [(Cause::NotFound, 4)].into()));
}

#[tokio::test(start_paused = true)]
async fn a_small_search_whose_pictures_all_failed_has_not_finished() {
    let world = World::new(10).await;
    world.site.0.lock().fail_all_pictures(Some(PictureFault::ServerError));
    let failed = world.user().await.run(request("site", 30, 100)).await.summary;
    assert_eq!(failed.state, State::Failed);
    assert_says(&failed, "10 pictures did not come");
}

#[tokio::test(start_paused = true)]
async fn a_picture_that_kills_workers_costs_one_failure_and_no_other_picture() {
    let world = World::new(60).await;
    world.scorer.0.lock().poison.insert(33);
    let report = world.user().await.run(request("site", 30, 100)).await;
    assert_eq!((report.results.len(), &report.summary.failures), (59, &[(Cause::Crashed, 1)].into()));
    assert_eq!(world.scorer.0.lock().deaths, 3);
}

#[tokio::test(start_paused = true)]
async fn pictures_that_are_filtered_out_do_not_end_the_search_or_reach_the_users_scorer() {
    let world = World::new(100).await;
    let mut request = by_command(request("folder", 30, 10));
    request.spec.shape.min_size = Some(16);
    request.exclude = (0..100).step_by(8).map(pictures::upload).collect();
    let report = world.user().await.run(request).await;
    assert_eq!((report.summary.stop_reason, report.results.len()), (Some(StopReason::Images), 10));
    assert!(report.summary.failures.values().sum::<u32>() > 10);
    assert!(numbers(&report).iter().all(|number| number % 8 == 4));
    assert_eq!(world.scorer.0.lock().seen.iter().copied().collect::<std::collections::BTreeSet<_>>(), numbers(&report));
}

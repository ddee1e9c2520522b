//! Positions belong to a listing, features to a model, and a score to the picture that was scored.

use std::time::Duration;

use tiara_coordinator::Role;
use tiara_core::{ApiError, Cause, Command, ImageSize, PolicyKind, SearchSpec, Searches, State, TenantChange};
use tokio::time::sleep;

use crate::fakes::{PictureFault, pictures};
use crate::world::{RESUME, Steps, World, assert_says, by_command, has_true_scores, numbers, request};

/// Pages through one tag, so that no other tag lists what it misses.
fn by_one_tag(source: &str, calls: u32) -> tiara_core::NewSearch {
    let mut request = request(source, calls, 1000);
    request.spec.tags = vec!["all".to_owned()];
    request.spec.policy.kind = PolicyKind::Keyword;
    request
}

const MORE_CALLS: Command = Command::Extend { calls: Some(100), images: None };

#[tokio::test(start_paused = true)]
async fn after_the_page_size_changes_a_resume_lists_every_item() {
    let world = World::new(120).await;
    let user = world.user().await;
    let first = user.run(by_one_tag("site", 2)).await.summary;
    assert_eq!(first.images, 40);
    world.site.0.lock().page_size = 48;
    let report = user.run_after(&first.id, MORE_CALLS).await;
    assert_eq!((report.results.len(), report.summary.images), (120, 120));
}

#[tokio::test(start_paused = true)]
async fn after_lines_leave_a_manifest_no_other_item_is_missed() {
    for while_running in [false, true] {
        let world = World::new(120).await;
        let user = world.user().await;
        let id = user.begin(by_one_tag("folder", if while_running { 100 } else { 2 })).await;
        user.wait_for(&id, |search| if while_running { search.images >= 20 } else { search.state.has_ended() }).await;
        world.site.0.lock().items.drain(..20);
        let report = if while_running { user.ended(&id).await } else { user.run_after(&id, MORE_CALLS).await };
        assert!((20..120).all(|number| numbers(&report).contains(&number)));
    }
}

#[tokio::test(start_paused = true)]
async fn another_model_behind_the_name_reaches_no_search_and_no_later_one_through_the_cache() {
    let world = World::new(60).await;
    let process = world.start(Role::Replica).await;
    let tenant = process.session().await;
    let id = tenant.begin(request("site", 30, 60)).await;
    tenant.wait_for(&id, |search| search.images >= 10).await;
    world.scorer.0.lock().version = 1;
    let failed = tenant.ended(&id).await;
    assert_says(&failed.summary, "the model has changed");
    assert!(has_true_scores(&failed, 0));
    assert_says(&tenant.run_after(&id, RESUME).await.summary, "the model has changed");

    world.scorer.0.lock().version = 0;
    let other = process.tenant("other", TenantChange::default()).await.run(request("site", 30, 60)).await;
    for report in [other, tenant.run_after(&id, RESUME).await] {
        assert!(report.results.len() == 60 && has_true_scores(&report, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_search_outlasts_a_brief_wrong_model_and_a_newer_decoder() {
    let world = World::new(60).await;
    let user = world.user().await;
    let id = user.begin(request("site", 30, 60)).await;
    user.wait_for(&id, |search| search.images >= 10).await;
    world.scorer.0.lock().version = 1;
    sleep(Duration::from_secs(5)).await;
    assert_says(&user.summary(&id).await, "this search's model");
    world.scorer.0.lock().version = 0;
    world.scorer.0.lock().decoder = 1;
    let report = user.ended(&id).await;
    assert!(report.summary.state == State::Finished && report.results.len() == 60 && has_true_scores(&report, 0));
}

#[tokio::test(start_paused = true)]
async fn a_result_is_never_served_as_another_picture() {
    let world = World::new(10).await;
    let user = world.user().await;
    let id = user.run(request("site", 5, 10)).await.summary.id;
    world.cache.forget_all();
    world.site.0.lock().fail_all_pictures(Some(PictureFault::Placeholder));
    assert!(matches!(user.image(&id, "3", ImageSize::Large).await, Err(ApiError::NotFound(_))));
    // This one caches the placeholder under the pictures' addresses.
    user.run(request("site", 5, 10)).await;

    world.site.0.lock().fail_all_pictures(None);
    assert_eq!(user.image(&id, "3", ImageSize::Large).await.unwrap(), pictures::file(3));
}

#[tokio::test(start_paused = true)]
async fn reading_an_edited_collection_again_costs_no_calls() {
    let world = World::new(120).await;
    let user = world.user().await;
    let first = user.run(by_one_tag("folder", 2)).await.summary;
    world.site.0.lock().items.push(120);
    let second = user.run_after(&first.id, Command::Extend { calls: Some(3), images: None }).await.summary;
    assert_eq!((first.images, second.images, second.calls), (40, 60, 3));
}

#[tokio::test(start_paused = true)]
async fn files_that_were_out_of_the_collection_during_one_resume_are_scored_in_the_next() {
    let world = World::new(40).await;
    let user = world.user().await;
    let id = user.run(request("folder", 30, 5)).await.summary.id;
    world.site.0.lock().items.truncate(3);
    let all = || Command::Extend { calls: Some(100), images: Some(100) };
    assert!(user.run_after(&id, all()).await.summary.failures.contains_key(&Cause::Removed));

    world.site.0.lock().items = (0..50).collect();
    let report = user.run_after(&id, all()).await;
    assert!(report.results.len() == 50 && report.summary.failures.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_collection_that_has_grown_is_not_called_whole() {
    let world = World::new(20).await;
    let user = world.user().await;
    let id = user.run(request("folder", 30, 20)).await.summary.id;
    world.site.0.lock().items = (0..30).collect();
    let report = user.run_after(&id, Command::Extend { calls: None, images: Some(25) }).await;
    assert_says(&report.summary, "the image budget is spent");
    assert!(report.notices[0].starts_with("Only 25 of the collection's 30"), "{:?}", report.notices);
}

#[tokio::test(start_paused = true)]
async fn a_corrected_licence_holds_for_a_resume_a_profile_a_warm_start_and_a_second_round() {
    let world = World::new(20).await;
    let user = world.user().await;
    let for_sale = |change: &dyn Fn(&mut SearchSpec)| {
        let mut request = request("folder", 30, 40);
        request.spec.filter.licenses = vec!["commercial".to_owned()];
        request.spec.shape.top = 1;
        change(&mut request.spec);
        request
    };
    let with_profile = for_sale(&|spec| spec.profile = Some("weekly".to_owned()));
    let id = user.run(with_profile.clone()).await.summary.id;
    world.site.0.lock().licenses = ["by-nc-4.0", "by-sa-4.0"];

    for report in [
        user.run(for_sale(&|spec| spec.objective.minimize = true)).await,
        user.run(with_profile).await,
        user.run(by_command(for_sale(&|spec| spec.from = Some(id.clone())))).await,
        user.run_after(&id, RESUME).await,
    ] {
        assert!(report.results.len() >= 9, "{:?}", report.summary);
        assert!(report.results.iter().all(|hit| hit.license.as_deref() == Some("by-sa-4.0")), "{:?}", report.results);
    }
}

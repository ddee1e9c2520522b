//! Who runs a search, and for how long it is kept.

use std::time::Duration;

use tiara_coordinator::Role;
use tiara_core::{ApiError, Command, Report, Searches, Selection, State};
use tokio::time::{Instant, sleep};

use crate::fakes::Link;
use crate::world::{RESUME, Steps, World, assert_says, request};

async fn unbroken() -> Report {
    World::new(200).await.user().await.run(request("site", 6, 60)).await
}

#[tokio::test(start_paused = true)]
async fn a_dead_coordinators_search_is_taken_over_and_ends_as_if_unbroken() {
    let world = World::new(200).await;
    let id = world.kill_midway(Role::Replica, request("site", 6, 60)).await;
    let killed = Instant::now();

    let second = world.start(Role::Replica).await.session().await;
    let report = second.ended(&id).await;
    assert!(killed.elapsed() > Duration::from_secs(5), "it did not wait for the lease");
    assert_eq!(report.results, unbroken().await.results);
    assert_eq!(report.summary.calls as usize, world.site.0.lock().calls.len());
}

#[tokio::test(start_paused = true)]
async fn a_coordinator_that_shuts_down_hands_over_without_waiting_for_its_lease() {
    let world = World::new(200).await;
    let first = world.start(Role::Replica).await;
    let id = first.session().await.begin(request("site", 6, 60)).await;
    first.session().await.wait_for(&id, |search| search.images >= 10).await;
    let second = world.start(Role::Replica).await.session().await;
    first.coordinator.shutdown().await;
    let left = Instant::now();

    assert!(second.summary(&id).await.images < 60);
    let report = second.ended(&id).await;
    assert!(left.elapsed() < Duration::from_secs(3));
    assert_eq!(report.results, unbroken().await.results);
}

#[tokio::test(start_paused = true)]
async fn a_coordinator_that_was_cut_off_writes_nothing_when_it_is_back() {
    let world = World::new(200).await;
    let first = world.start(Role::Replica).await;
    let id = first.session().await.begin(request("site", 6, 60)).await;
    first.session().await.wait_for(&id, |search| search.images >= 10).await;
    first.set_link(Link::Away);
    let second = world.start(Role::Replica).await.session().await;
    second.ended(&id).await;
    let record = world.store.record(&id).await.unwrap();

    first.set_link(Link::Up);
    sleep(Duration::from_secs(5)).await;
    assert_eq!(world.store.record(&id).await.unwrap(), record);
}

#[tokio::test(start_paused = true)]
async fn on_a_laptop_a_killed_search_is_paused_until_its_user_resumes_it() {
    let world = World::new(200).await;
    let id = world.kill_midway(Role::Local, request("site", 6, 60)).await;

    let user = world.user().await;
    let paused = user.ended(&id).await.summary;
    assert_eq!(paused.state, State::Paused);
    assert_says(&paused, "the process that ran it has ended");
    assert_eq!(user.run_after(&id, RESUME).await.results, unbroken().await.results);
}

#[tokio::test(start_paused = true)]
async fn a_search_expires_by_the_time_since_it_last_stopped() {
    let mut world = World::new(60).await;
    world.settings.keep_searches = Duration::from_secs(30);
    let tenant = world.start(Role::Replica).await.session().await;
    let left = tenant.run(request("folder", 2, 5)).await.summary.id;
    let resumed = tenant.run(request("folder", 2, 5)).await.summary.id;
    sleep(Duration::from_secs(25)).await;
    tenant.run_after(&resumed, RESUME).await;

    sleep(Duration::from_secs(15)).await;
    assert!(matches!(tenant.get(&left, Selection::default()).await, Err(ApiError::NotFound(_))));
    assert_eq!(tenant.whole(&resumed).await.results.len(), 5);
}

#[tokio::test(start_paused = true)]
async fn rejecting_a_picture_does_not_start_a_killed_search_again() {
    let world = World::new(200).await;
    let id = world.kill_midway(Role::Local, request("site", 6, 60)).await;

    let user = world.user().await;
    let killed = user.ended(&id).await;
    let rejected =
        user.run_after(&id, Command::Reject { items: vec![killed.results[0].id.clone()], undo: false }).await;
    assert_eq!((rejected.summary.state, &rejected.results[..]), (State::Paused, &killed.results[1..]));
}

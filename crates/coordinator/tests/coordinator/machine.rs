//! The disk fills, the clock goes back, or the planner breaks.

use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::TryStreamExt;
use tiara_coordinator::Role;
use tiara_core::{Command, Searches, State};
use tokio::time::{Instant, sleep};

use crate::fakes::Link;
use crate::world::{RESUME, Steps, World, assert_says, has_true_scores, limits, request};

#[tokio::test(start_paused = true)]
async fn on_a_full_disk_a_search_fails_with_the_cause_and_resumes_once_there_is_room() {
    let world = World::new(100).await;
    let process = world.start(Role::Local).await;
    let user = process.coordinator.local_session();
    let id = user.begin(request("folder", 30, 60)).await;
    user.wait_for(&id, |search| search.images >= 10).await;
    process.set_link(Link::DiskFull);
    let updates: Vec<_> = user.watch(&id, 0).await.unwrap().try_collect().await.unwrap();
    let failed = &updates.last().unwrap().summary;
    assert_eq!(failed.state, State::Failed);
    assert_says(failed, "the disk is full");

    process.set_link(Link::Up);
    assert_eq!(user.run_after(&id, RESUME).await.results.len(), 60);
}

#[tokio::test(start_paused = true)]
async fn on_a_fleet_a_search_says_that_the_store_is_full_and_goes_on_by_itself() {
    let world = World::new(100).await;
    let process = world.start(Role::Replica).await;
    let tenant = process.session().await;
    let id = tenant.begin(request("site", 30, 60)).await;
    tenant.wait_for(&id, |search| search.images >= 10).await;
    process.set_link(Link::DiskFull);
    sleep(Duration::from_secs(20)).await;
    assert_says(&tenant.summary(&id).await, "the disk is full");

    process.set_link(Link::Up);
    assert_eq!(tenant.ended(&id).await.results.len(), 60);
}

#[tokio::test(start_paused = true)]
async fn a_clock_that_is_set_back_an_hour_holds_no_search_up() {
    let world = World::new(100).await;
    world.site.0.lock().image_limits = limits("10/1s");
    let user = world.user().await;
    let id = user.begin(request("site", 30, 60)).await;
    user.wait_for(&id, |search| search.images >= 10).await;
    world.clock_shift.fetch_sub(3_600_000, Ordering::Relaxed);
    let set_back = Instant::now();
    assert_eq!(user.ended(&id).await.results.len(), 60);
    assert!(set_back.elapsed() < Duration::from_secs(10));
}

#[tokio::test(start_paused = true)]
async fn a_resume_that_arrives_as_the_planner_fails_leaves_a_journal_that_replays() {
    let world = World::new(100).await;
    let process = world.start(Role::Local).await;
    let user = process.coordinator.local_session();
    let id = user.begin(request("site", 30, 40)).await;
    user.wait_for(&id, |search| search.images >= 10).await;
    let release = process.connection.releases.write().await;
    world.embedders.is_broken.store(true, Ordering::Relaxed);
    user.command(&id, Command::AddTag("new".to_owned())).await.unwrap();
    assert_says(&user.ended(&id).await.summary, "the embedder is broken");

    world.embedders.is_broken.store(false, Ordering::Relaxed);
    let release_later = async {
        sleep(Duration::from_secs(1)).await;
        drop(release);
    };
    let (resumed, ()) = tokio::join!(user.run_after(&id, RESUME), release_later);
    assert_eq!(resumed.results.len(), 40);
    let report = world.user().await.run_after(&id, Command::Extend { calls: None, images: Some(50) }).await;
    assert!(report.results.len() == 50 && has_true_scores(&report, 0), "{:?}", report.summary);
}

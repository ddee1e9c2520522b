//! Commands, from whichever coordinator they are sent.

use std::time::Duration;

use tiara_coordinator::Role;
use tiara_core::{ApiError, Command, Goal, ModelSpec, Searches, State, StopReason, TenantChange};
use tokio::time::sleep;

use crate::world::{RESUME, Steps, World, has_true_scores, limits, numbers, request};

#[tokio::test(start_paused = true)]
async fn a_command_sent_to_another_replica_reaches_a_search_that_waits_for_quota() {
    let world = World::new(200).await;
    world.site.0.lock().api_limits = limits("1/1h");
    let owner = world.start(Role::Replica).await.session().await;
    let id = owner.begin(request("site", 6, 60)).await;
    owner.wait_for(&id, |search| search.waiting_until.is_some()).await;

    let other = world.start(Role::Replica).await.session().await;
    assert_eq!(other.command(&id, Command::Pause).await.unwrap().state, State::Paused);
    assert!(!other.command(&id, RESUME).await.unwrap().state.has_ended());
    let cancelled = other.command(&id, Command::Cancel).await.unwrap();
    assert_eq!((cancelled.state, cancelled.stop_reason), (State::Cancelled, Some(StopReason::Cancelled)));
    assert_eq!(other.whole(&id).await.results.len(), 20);
}

#[tokio::test(start_paused = true)]
async fn steering_restarts_a_finished_search_and_leaves_a_paused_one_paused() {
    let world = World::new(200).await;
    let user = world.user().await;
    let id = user.begin(request("site", 6, 100)).await;
    user.wait_for(&id, |search| search.images >= 5).await;
    let paused = user.run_after(&id, Command::Pause).await.summary;
    user.command(&id, Command::BlockTag("kind1".to_owned())).await.unwrap();
    sleep(Duration::from_secs(2)).await;
    assert_eq!(user.summary(&id).await, paused);

    let finished = user.run_after(&id, RESUME).await;
    assert!(finished.summary.state == State::Finished && numbers(&finished).iter().all(|number| number % 3 != 1));
    let unblocked = user.run_after(&id, Command::AddTag("kind1".to_owned())).await;
    assert!(unblocked.summary.images > finished.summary.images);
    assert!(numbers(&unblocked).iter().any(|number| number % 3 == 1));
}

#[tokio::test(start_paused = true)]
async fn a_tenant_at_its_limit_cannot_resume_a_search_and_can_cancel_one() {
    let world = World::new(200).await;
    let process = world.start(Role::Replica).await;
    let tenant = process.tenant("small", TenantChange { searches: Some(1), ..TenantChange::default() }).await;
    let finished = tenant.run(request("folder", 2, 5)).await.summary.id;
    world.site.0.lock().api_limits = limits("1/1h");
    let waiting = tenant.begin(request("site", 6, 60)).await;

    assert!(matches!(tenant.command(&finished, RESUME).await, Err(ApiError::Exhausted(_))));
    assert_eq!(tenant.command(&waiting, Command::Cancel).await.unwrap().state, State::Cancelled);
    sleep(Duration::from_secs(1)).await;
    assert_eq!(tenant.run_after(&finished, RESUME).await.summary.state, State::Finished);
}

#[tokio::test(start_paused = true)]
async fn a_search_waits_for_its_tenants_own_scorer_and_goes_on_when_it_attaches() {
    let world = World::new(60).await;
    let tenant = world.start(Role::Replica).await.session().await;
    let mut request = request("site", 2, 10);
    request.spec.objective.model = Some(ModelSpec::Attached("mine".to_owned()));
    request.spec.objective.goal = Goal::Output { index: None };
    let id = tenant.begin(request).await;
    tenant.wait_for(&id, |search| search.awaits_scorer).await;

    tenant.attach(&id, world.scorer.clone()).await.unwrap().await.unwrap();
    let report = tenant.whole(&id).await;
    assert!(report.summary.state == State::Finished && report.results.len() == 10 && has_true_scores(&report, 0));
}

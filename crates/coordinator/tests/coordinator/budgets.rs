//! Budgets, quotas, retries and pauses, as the site sees them.

use std::time::Duration;

use tiara_coordinator::Role;
use tiara_core::{Command, OracleError, State, StopReason};
use tokio::time::{Instant, sleep};

use crate::fakes::{FakeSite, Link};
use crate::world::{Steps, World, assert_says, limits, request};

/// The most requests in any stretch of this length.
pub fn busiest<T>(requests: &[(Instant, T)], period: Duration) -> usize {
    let within = |start: usize| requests[start..].iter().take_while(|(at, _)| *at < requests[start].0 + period).count();
    (0..requests.len()).map(within).max().unwrap_or(0)
}

#[tokio::test(start_paused = true)]
async fn a_search_spends_exactly_its_images_and_a_resume_the_rest_of_the_new_total() {
    let world = World::new(200).await;
    let user = world.user().await;
    let first = user.run(request("site", 8, 30)).await.summary;
    assert_eq!((first.images, first.stop_reason), (30, Some(StopReason::Images)));
    let second = user.run_after(&first.id, Command::Extend { calls: None, images: Some(45) }).await.summary;
    let site = world.site.0.lock();
    assert_eq!((second.images, site.downloads.len()), (45, 45));
    assert_eq!(second.calls as usize, site.calls.len());
}

#[tokio::test(start_paused = true)]
async fn retries_count_as_calls_and_stop_at_the_budget() {
    let world = World::new(200).await;
    world.site.0.lock().page_error = Some(FakeSite::server_error());
    let failed = world.user().await.run(request("site", 2, 30)).await.summary;
    assert_eq!((failed.state, failed.calls, world.site.0.lock().calls.len()), (State::Failed, 2, 2));
    assert_says(&failed, "more --calls");
}

#[tokio::test(start_paused = true)]
async fn replicas_share_one_quota_although_answers_are_lost() {
    let world = World::new(200).await;
    world.site.0.lock().image_limits = limits("10/2s");
    let mut searches = Vec::new();
    for seed in 0..2 {
        let process = world.start(Role::Replica).await;
        let tenant = process.session().await;
        let mut request = request("site", 4, 30);
        request.spec.tags = vec![format!("kind{seed}")];
        searches.push((tenant.begin(request).await, tenant));
        process.set_link(Link::LosesAnswers);
    }
    for (id, tenant) in searches {
        assert_eq!(tenant.ended(&id).await.results.len(), 30);
    }
    assert_eq!(busiest(&world.site.0.lock().downloads, Duration::from_secs(2)), 10);
}

#[tokio::test(start_paused = true)]
async fn a_site_that_says_to_wait_is_left_alone_for_that_long_by_every_search() {
    let world = World::new(200).await;
    let pause = Duration::from_secs(40);
    world.site.0.lock().page_error = Some(OracleError::Throttled { retry_after: Some(pause) });
    let user = world.user().await;
    let first = user.begin(request("site", 6, 10)).await;
    assert_says(&user.wait_for(&first, |search| search.state == State::Waiting).await, "turned requests away");
    world.site.0.lock().page_error = None;
    let refused = world.site.0.lock().calls.len();

    assert_eq!(user.run(request("site", 6, 10)).await.summary.images, 10);
    let calls = &world.site.0.lock().calls;
    assert!(calls[refused].0 >= calls[0].0 + pause);
}

#[tokio::test(start_paused = true)]
async fn searches_that_run_together_pay_for_each_page_picture_and_forward_pass_once() {
    let world = World::new(200).await;
    let user = world.user().await;
    let (first, second) = tokio::join!(user.run(request("site", 20, 30)), user.run(request("site", 20, 30)));
    let distinct =
        first.results.iter().chain(&second.results).map(|hit| &hit.id).collect::<std::collections::HashSet<_>>();
    assert!(distinct.len() < 60);
    assert_eq!(
        (world.site.0.lock().downloads.len(), world.scorer.0.lock().seen.len()),
        (distinct.len(), distinct.len())
    );
}

#[tokio::test(start_paused = true)]
async fn while_the_scoring_workers_are_away_a_search_waits_and_says_so() {
    let world = World::new(200).await;
    let user = world.user().await;
    let id = user.begin(request("site", 6, 40)).await;
    user.wait_for(&id, |search| search.images >= 5).await;
    world.scorer.0.lock().is_away = true;
    sleep(Duration::from_secs(60)).await;
    assert_says(&user.summary(&id).await, "waiting for a scoring worker");

    world.scorer.0.lock().is_away = false;
    let report = user.ended(&id).await;
    assert!(report.results.len() == 40 && report.summary.failures.is_empty());
}

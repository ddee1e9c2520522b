//! A search that starts from an earlier one.

use tiara_core::{ApiError, Command, NewSearch, Searches, TenantChange};

use crate::world::{Steps, World, by_command, has_true_scores, numbers, request};

fn from(id: &str, calls: u32, images: u32) -> NewSearch {
    let mut request = by_command(request("", calls, images));
    request.spec.from = Some(id.to_owned());
    request
}

#[tokio::test(start_paused = true)]
async fn a_second_round_scores_the_same_pictures_anew_with_no_request_and_skips_the_rejected() {
    let world = World::new(200).await;
    let user = world.user().await;
    let first = user.run(by_command(request("site", 2, 100))).await;
    let rejected = first.results[0].id.clone();
    user.command(&first.summary.id, Command::Reject { items: vec![rejected.clone()], undo: false }).await.unwrap();
    let requests = || {
        let site = world.site.0.lock();
        (site.calls.len(), site.downloads.len())
    };
    let before = requests();
    let mut expected = numbers(&first);
    expected.remove(&rejected.parse().unwrap());

    let mut id = first.summary.id;
    for version in [1, 2] {
        world.scorer.0.lock().version = version;
        let next = user.begin(from(&id, 0, 100)).await;
        user.delete(&id).await.unwrap();
        let report = user.ended(&next).await;
        assert!(numbers(&report) == expected && has_true_scores(&report, version));
        assert_eq!((report.summary.calls, requests()), (0, before));
        id = next;
    }
}

#[tokio::test(start_paused = true)]
async fn new_calls_go_to_pages_that_the_earlier_search_did_not_list() {
    let world = World::new(600).await;
    let user = world.user().await;
    let first = user.run(by_command(request("site", 8, 30))).await.summary;
    world.cache.forget_all();
    let second = user.run(from(&first.id, 4, 30)).await.summary;
    assert_eq!((second.calls, second.cached_pages), (4, first.calls));
    let all = user.run(from(&second.id, 0, 600)).await;
    assert!(all.results.len() > user.run(from(&first.id, 0, 600)).await.results.len());
}

#[tokio::test(start_paused = true)]
async fn the_new_searchs_licences_apply_and_another_source_or_tenant_is_refused() {
    let world = World::new(40).await;
    let process = world.start(tiara_coordinator::Role::Local).await;
    let user = process.coordinator.local_session();
    let id = user.run(request("site", 9, 40)).await.summary.id;
    let mut narrower = from(&id, 0, 40);
    narrower.spec.filter.licenses = vec!["cc0".to_owned()];
    assert_eq!(numbers(&user.run(narrower).await), (0..40).step_by(2).collect());

    let mut elsewhere = request("folder", 0, 40);
    elsewhere.spec.from = Some(id);
    assert!(matches!(user.create(elsewhere.clone()).await, Err(ApiError::Invalid(_))));
    let stranger = process.tenant("stranger", TenantChange::default()).await;
    assert!(matches!(stranger.create(elsewhere).await, Err(ApiError::NotFound(_))));
    assert!(matches!(user.create(request("site", 0, 40)).await, Err(ApiError::Invalid(_))));
}

#[tokio::test(start_paused = true)]
async fn a_second_round_has_the_pictures_that_the_first_reused() {
    let world = World::new(200).await;
    let user = world.user().await;
    user.run(request("site", 9, 60)).await;
    let mut lowest = request("site", 1, 1);
    lowest.spec.objective.minimize = true;
    let first = user.run(lowest).await;
    let second = user.run(from(&first.summary.id, 0, 200)).await;
    assert!(first.reused == 60 && numbers(&second).is_superset(&numbers(&first)));
}

//! A profile delivers each picture once, and only under a score that still holds.

use std::time::Duration;

use tiara_coordinator::{Role, Session};
use tiara_core::{Cause, Command, NewSearch, Report, Searches, Selection};
use tokio::time::sleep;

use crate::world::{Steps, World, by_command, has_true_scores, numbers, request};

fn with_profile(source: &str) -> NewSearch {
    let mut request = request(source, 30, 50);
    request.spec.profile = Some("weekly".to_owned());
    request.spec.shape.top = 10;
    request
}

async fn deliver(user: &Session, request: NewSearch) -> Report {
    let id = user.run(request).await.summary.id;
    user.get(&id, Selection::default()).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_new_line_in_the_manifest_brings_no_picture_back() {
    let world = World::new(50).await;
    let user = world.user().await;
    let first = deliver(&user, with_profile("folder")).await;
    world.site.0.lock().items.push(50);
    let second = deliver(&user, with_profile("folder")).await;
    assert!(second.results.len() == 10 && numbers(&first).is_disjoint(&numbers(&second)));
    assert_eq!((second.reused, second.summary.images), (50, 1));
}

#[tokio::test(start_paused = true)]
async fn another_page_size_or_licence_keeps_the_undelivered_pictures() {
    let world = World::new(50).await;
    let user = world.user().await;
    let first = deliver(&user, with_profile("site")).await;
    world.site.0.lock().page_size = 48;
    let mut request = with_profile("site");
    request.spec.filter.licenses = vec!["cc0".to_owned()];
    let second = deliver(&user, request).await;
    assert!(second.results.len() == 10 && numbers(&first).is_disjoint(&numbers(&second)));
    assert!(numbers(&second).iter().all(|number| number % 2 == 0) && second.summary.failures.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_picture_that_was_delivered_from_one_source_is_not_delivered_from_another() {
    let world = World::new(50).await;
    let user = world.user().await;
    let first = deliver(&user, with_profile("folder")).await;
    let second = deliver(&user, with_profile("site")).await;
    assert!(second.results.len() == 10 && numbers(&first).is_disjoint(&numbers(&second)));
    assert_eq!(second.summary.failures, [(Cause::Duplicate, 10)].into());
}

#[tokio::test(start_paused = true)]
async fn a_commands_old_scores_teach_and_are_never_results() {
    let world = World::new(50).await;
    let user = world.user().await;
    let first = deliver(&user, by_command(with_profile("site"))).await;
    world.scorer.0.lock().version = 1;
    let second = deliver(&user, by_command(with_profile("site"))).await;
    assert!(second.results.len() == 10 && numbers(&first).is_disjoint(&numbers(&second)));
    assert!(second.reused == 50 && second.summary.images == 40 && has_true_scores(&second, 1));
}

#[tokio::test(start_paused = true)]
async fn a_removed_tenants_searches_leave_its_successor_no_profile() {
    let world = World::new(50).await;
    let process = world.start(Role::Replica).await;
    let removed = process.session().await;
    let id = removed.begin(with_profile("site")).await;
    removed.wait_for(&id, |search| search.images >= 10).await;
    process.coordinator.tenants().remove("tenant").await.unwrap();
    // Its request was admitted before the removal.
    removed.begin(with_profile("site")).await;
    sleep(Duration::from_secs(5)).await;

    let successor = process.session().await;
    assert_eq!(successor.list(None, 10).await.unwrap().searches, []);
    assert_eq!(deliver(&successor, with_profile("site")).await.reused, 0);
}

#[tokio::test(start_paused = true)]
async fn neither_a_rejected_picture_nor_the_one_that_took_its_place_is_delivered_again() {
    let world = World::new(50).await;
    let user = world.user().await;
    let first = deliver(&user, with_profile("site")).await;
    let id = &first.summary.id;
    user.command(id, Command::Reject { items: vec![first.results[0].id.clone()], undo: false }).await.unwrap();
    sleep(Duration::from_secs(1)).await;
    let delivered = &numbers(&first) | &numbers(&user.get(id, Selection::default()).await.unwrap());
    assert!(delivered.len() == 11 && delivered.is_disjoint(&numbers(&deliver(&user, with_profile("site")).await)));
}

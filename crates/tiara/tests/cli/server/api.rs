use std::collections::HashSet;
use std::process::Command as Process;

use futures::{StreamExt, TryStreamExt};
use tiara_core::{ApiError, Command, Goal, NewSearch, Searches, Selection, State, Update};
use tiara_proto::v1::Terms;
use tiara_testkit::{Kind, Protocol, StandIn};

use super::{Served, add_tenant, ended, reddest, run};
use crate::harness::{Tiara, repository};

#[tokio::test]
async fn create_is_idempotent_on_a_tenants_own_key_and_lists_page() {
    let served = Served::new(40, vec![]);
    let us = served.tenant("us", Terms::default()).await;
    let them = served.tenant("them", Terms::default()).await;
    let keyed = |key: &str, images| NewSearch { key: Some(key.to_owned()), ..reddest("pictures", 5, images) };
    let (first, repeat) = tokio::join!(us.create(keyed("a", 5)), us.create(keyed("a", 5)));
    let first = first.unwrap().id;
    assert_eq!(first, repeat.unwrap().id);
    assert!(matches!(us.create(keyed("a", 6)).await, Err(ApiError::AlreadyExists(_))));
    assert_ne!(them.create(keyed("a", 5)).await.unwrap().id, first);

    let later = [us.create(keyed("b", 5)).await.unwrap().id, us.create(keyed("c", 5)).await.unwrap().id];
    let page = us.list(None, 2).await.unwrap();
    let rest = us.list(page.next, 2).await.unwrap();
    let listed: Vec<_> = page.searches.iter().chain(&rest.searches).map(|search| &search.id).collect();
    assert_eq!((listed, rest.next), (vec![&later[1], &later[0], &first], None));
}

#[tokio::test]
async fn a_watch_resumed_from_its_offset_sees_each_score_once() {
    let served = Served::new(200, vec![]);
    let us = served.tenant("us", Terms::default()).await;
    let id = &run(&us, reddest("pictures", 9, 30)).await.summary.id;
    let before = us.watch(id, 0).await.unwrap().next().await.unwrap().unwrap();
    us.command(id, Command::Extend { calls: None, images: Some(70) }).await.unwrap();
    let after: Vec<Update> = us.watch(id, before.offset).await.unwrap().try_collect().await.unwrap();
    let scored: Vec<_> =
        before.scored.iter().chain(after.iter().flat_map(|update| &update.scored)).map(|hit| &hit.id).collect();
    assert_eq!((scored.len(), scored.iter().collect::<HashSet<_>>().len()), (70, 70));
    assert_eq!(us.account().await.unwrap().usage.images, 70);
}

#[tokio::test]
async fn steering_refits_the_scores_and_is_kept_in_the_journal() {
    let mut served = Served::new(200, vec![]);
    let us = served.tenant("us", Terms::default()).await;
    let first = run(&us, reddest("pictures", 20, 60)).await;
    let id = &first.summary.id;
    let best = &first.results[0];
    us.command(id, Command::Rate { item: best.id.clone(), liked: false }).await.unwrap();
    let rated = ended(&us, id).await;
    assert!(rated.ratings == 1 && rated.results.iter().all(|hit| hit.id != best.id));
    assert_ne!(rated.results[0].score, first.results[1].score);

    let blocked = &rated.results[0].tags[0];
    us.command(id, Command::BlockTag(blocked.to_uppercase())).await.unwrap();
    us.command(id, Command::Extend { calls: None, images: Some(80) }).await.unwrap();
    let steered = ended(&us, id).await;
    assert!(steered.summary.images == 80 && steered.results.iter().all(|hit| !hit.tags.contains(blocked)));
    served.fleet.coordinators[0].restart();
    assert_eq!(us.get(id, Selection::default()).await.unwrap(), steered);
    assert!(matches!(
        us.command(id, Command::Rate { item: "absent".into(), liked: true }).await,
        Err(ApiError::Invalid(_))
    ));
}

#[tokio::test]
async fn where_ratings_are_the_objective_scoring_keeps_pace_with_them() {
    let served = Served::new(400, vec![]);
    let us = served.tenant("us", Terms::default()).await;
    let mut search = reddest("pictures", 50, 200);
    search.spec.objective.goal = Goal::Rate;
    let id = &us.create(search).await.unwrap().id;
    for ratings in 0..24 {
        let mut updates = us.watch(id, 0).await.unwrap();
        while updates.try_next().await.unwrap().unwrap().summary.state != State::Waiting {}
        let report = us.get(id, Selection::default()).await.unwrap();
        assert!(report.summary.images <= 40 + 7 * ratings, "{:?}", report.summary);
        us.command(id, Command::Rate { item: report.questions[0].id.clone(), liked: ratings % 2 == 0 }).await.unwrap();
    }
    assert_eq!(ended(&us, id).await.summary.images, 200);
}

#[tokio::test]
async fn tenants_who_want_the_same_pages_and_pictures_cost_one_request_each() {
    let pictures = Tiara::with_pictures(40);
    let site = StandIn::start(Protocol::Flickr, pictures.path("pictures"));
    site.set_latency(std::time::Duration::from_millis(100));
    let served = Served::new(0, site.env());
    let mut search = reddest("flickr", 1, 50);
    (search.spec.tags, search.spec.policy.kind) = (vec!["water".into()], tiara_core::PolicyKind::Random);
    let us = served.tenant("us", Terms::default()).await;
    let them = served.tenant("them", Terms::default()).await;
    let (ours, theirs) = tokio::join!(run(&us, search.clone()), run(&them, search));
    assert!(ours.summary.images > 0 && theirs.summary.images > 0);
    let log = site.log();
    assert_eq!(log.iter().map(|request| (&request.path, &request.query)).collect::<HashSet<_>>().len(), log.len());
    let ours = us.account().await.unwrap().usage;
    let theirs = them.account().await.unwrap().usage;
    assert_eq!(ours.calls + theirs.calls, site.requests(Kind::Api).len() as u64);
    assert!(ours.cache_hits + theirs.cache_hits > 0);
}

#[tokio::test]
#[ignore = "needs python3 with grpcio-tools"]
async fn the_python_client_runs_a_search() {
    let served = Served::new(40, vec![]);
    let token = add_tenant(served.server(), "us", Terms::default()).await;
    let mut python = Process::new("python3");
    python
        .arg(repository("examples/client.py"))
        .args(["pictures", "goldfish", "--images", "12", "--top", "3", "--out", "found"]);
    python.env("TIARA_SERVER", served.server().url()).env("TIARA_TOKEN", token).current_dir(served.user.path(""));
    let output = python.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(String::from_utf8_lossy(&output.stdout).matches("Maker").count(), 3);
    assert_eq!(std::fs::read_dir(served.user.path("found")).unwrap().count(), 3);
}

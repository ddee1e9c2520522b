//! What a search of a site spends and accepts when the user names no budget and no licence.

use std::fs;
use std::time::Duration;

use serde_json::json;
use tiara_core::{Budget, NewSearch, WantedBudget};
use tiara_proto::v1::Terms;
use tiara_testkit::{Kind, Protocol, most_at_once};

use super::{Scene, assert_says, results};
use crate::harness::result_ids;
use crate::server::{Served, reddest, run};

#[test]
fn a_first_search_of_openverse_and_its_export_fit_in_one_minutes_quota() {
    let scene = Scene::new(Protocol::Openverse, 800).with_real_quotas();
    scene.site.set_latency(Duration::from_millis(50));
    let ran = scene.tiara.run(&scene.search(&["--out", "best", "--json"])).succeeded();
    let report = ran.json();
    assert_eq!((&report["budget"], &report["images"]), (&json!({ "calls": 18, "images": 115 }), &json!(115)));
    assert!(scene.calls() <= 18 && scene.site.log().iter().all(|request| !request.faulted));
    assert_eq!(scene.downloads(), 115 + 20);
    assert!(most_at_once(&scene.site.requests(Kind::Image)[..115]) > 1, "round trips overlap");
    let next = format!("tiara resume {} --calls 36 --images 230", report["id"].as_str().unwrap());
    let opening = ran.stderr.lines().nth(1).unwrap();
    assert_says(opening, &["18 calls", "115 images", "under a minute", "1000 downloads a day", "OPENVERSE__API_KEY"]);
    assert!(ran.stderr.ends_with(&format!("Wrote 20 pictures to best\nTo search further: {next}\n")), "{}", ran.stderr);
    assert!(!ran.stderr.contains("waiting"), "{}", ran.stderr);
}

#[test]
fn a_search_of_commons_says_that_it_is_slow_and_what_a_contact_changes() {
    let mut scene = Scene::of_birds(Protocol::Commons, 4).with_real_quotas();
    scene.tiara.unset(|name| name.ends_with("CONTACT"));
    let (_running, said) = scene.tiara.spawn_until(&scene.search_birds(&[]), "waiting for the quota");
    assert_says(&said, &["10 calls", "60 images", "about 5 minutes", "COMMONS__CONTACT"]);
    assert!(scene.downloads() >= 2 && scene.site.log().iter().all(|request| !request.faulted));
}

#[test]
fn no_further_search_is_offered_where_nothing_is_left() {
    let scene = Scene::of_birds(Protocol::Flickr, 4);
    for search in [scene.search_birds(&[]), crate::searching::by_size(&["--images", "all"])] {
        let said = scene.tiara.run(&search).succeeded().stderr;
        assert!(!said.contains("tiara resume"), "{said}");
    }
}

fn licensed(protocol: Protocol) -> Scene {
    let item = |license| json!({ "id": license, "tags": ["bird"], "license": license });
    Scene::of(protocol, ["by-sa-4.0", "by-nc-4.0", "by-nd-4.0", "cc0"].map(item))
}

#[test]
fn sites_give_only_commercial_licences_unless_any_is_asked_for() {
    for protocol in [Protocol::Openverse, Protocol::Flickr, Protocol::Inaturalist] {
        let scene = licensed(protocol);
        assert_eq!(result_ids(&scene.birds(&[])), ["4", "1"], "{protocol}");
        assert_eq!(result_ids(&scene.birds(&["--license", "any"])), ["4", "3", "2", "1"], "{protocol}");
    }
}

#[test]
fn collections_and_sites_without_licences_stay_unfiltered() {
    let scene = licensed(Protocol::Danbooru);
    assert_eq!(results(&scene.birds(&[])).len(), 4);
    assert_eq!(results(&scene.birds(&["--license", "any"])).len(), 4);
    scene.tiara.run(&scene.search_birds(&["--license", "commercial"])).refused(&["gives no licences"]);
    assert_eq!(results(&scene.tiara.json(&crate::searching::by_size(&[]))).len(), 4);
    assert_eq!(results(&scene.tiara.json(&crate::searching::by_size(&["--license", "commercial"]))).len(), 2);
}

#[test]
fn licences_are_shown_in_words() {
    let scene = licensed(Protocol::Openverse);
    let ran = scene.tiara.run(&scene.search_birds(&["--license", "any", "--out", "best"])).succeeded();
    let read = |name| fs::read_to_string(scene.tiara.path("best").join(name)).unwrap();
    for text in [ran.stdout].into_iter().chain(["CREDITS.md", "report.html", "results.csv", "results.jsonl"].map(read))
    {
        assert_says(&text, &["CC BY-NC 4.0 (credit, non-commercial)"]);
    }
}

#[tokio::test]
async fn fields_that_are_unset_in_grpc_take_the_new_defaults() {
    let scene = licensed(Protocol::Openverse);
    let quota = ("TIARA_SOURCES__OPENVERSE__QUOTA".to_owned(), "20/1m".to_owned());
    let served = Served::new(1, [scene.site.env(), vec![quota]].concat());
    let us = served.tenant("us", Terms::default()).await;
    let mut search = NewSearch { budget: WantedBudget::default(), ..reddest("openverse", 1, 1) };
    (search.spec.tags, search.spec.policy.kind) = (vec!["bird".into()], "ucb".parse().unwrap());
    let report = run(&us, search).await;
    assert_eq!((report.summary.budget, report.results.len()), (Budget { calls: 18, images: 500 }, 2));
}

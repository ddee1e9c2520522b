//! Openverse's pictures come from their own site when its thumbnail proxy does not give them.

use std::time::Duration;

use serde_json::json;
use tiara_testkit::{Fault, Kind, Protocol, StandIn, busiest_window};

use super::{Scene, assert_says};

/// Openverse, and the site that it links to.
fn linking_elsewhere(count: usize) -> (Scene, StandIn) {
    let scene = Scene::of_birds(Protocol::Openverse, count);
    let origin = StandIn::start(Protocol::Flickr, scene.tiara.path("pictures"));
    scene.site.link_originals_to(&origin);
    (scene.with("allow_hosts", origin.origin().replace("http://", "")), origin)
}

#[test]
fn a_thumbnail_that_fails_is_replaced_at_once_and_neither_is_fetched_again() {
    let (scene, origin) = linking_elsewhere(6);
    scene.site.inject(|request| (request.picture? <= 3).then(|| Fault::status(424)));
    origin.inject(|request| (request.picture? == 1).then(|| Fault::status(404)));
    let report = scene.birds(&[]);
    assert_eq!((&report["images"], &report["failures"]), (&json!(5), &json!({ "not_found": 1 })));
    assert_eq!((scene.downloads(), origin.log().len()), (6, 3));

    let ran = scene.tiara.run(&["export", report["id"].as_str().unwrap(), "--out", "best"]).succeeded();
    assert_says(&ran.stderr, &["Wrote 5 pictures"]);
    assert_eq!(scene.birds(&[])["images"], 5);
    assert_eq!((scene.downloads(), origin.log().len()), (6 + 1, 3 + 3 + 1), "only the failure is tried again");
}

#[test]
fn when_the_days_thumbnails_are_spent_the_rest_come_under_the_other_hosts_quota() {
    let (scene, origin) = linking_elsewhere(9);
    let scene = scene.with("image_quota", "2/1s,5/1d");
    let report = scene.birds(&["--window", "4"]);
    assert_eq!((&report["images"], scene.downloads(), origin.log().len()), (&json!(9), 5, 4));
    assert!(busiest_window(&origin.log(), Duration::from_secs(1)) <= 2);
}

#[test]
fn so_they_do_when_openverse_itself_says_that_they_are_spent() {
    let (scene, origin) = linking_elsewhere(6);
    scene.site.inject(|request| (request.kind == Kind::Image && request.number >= 2).then(|| Fault::throttle(40_000)));
    assert_eq!((&scene.birds(&[])["images"], scene.downloads(), origin.log().len()), (&json!(6), 3, 4));
}

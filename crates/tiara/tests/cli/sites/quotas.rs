//! Windows, limits on concurrency and pauses, which hold for all the processes of a home.

use std::time::Duration;

use serde_json::json;
use tiara_testkit::{Fault, Kind, Protocol, busiest_window, most_at_once};

use super::{Scene, assert_says, tagged};
use crate::harness::{Running, eventually};

const SECOND: Duration = Duration::from_secs(1);
const TAGS: [&str; 4] = ["bird", "car", "dog", "boat"];

/// Runs four eager searches at once, which have no page or picture in common.
fn four_processes(settings: &[(&str, &str)], latency: Duration) -> Scene {
    let scene = Scene::of(Protocol::Flickr, (0..96).map(|n| tagged(n, &[TAGS[n % 4]]))).with("page_size", 6);
    let scene = settings.iter().fold(scene, |scene, (name, value)| scene.with(name, value));
    scene.site.set_latency(latency);
    let search = |tag| scene.search(&["--tags", tag, "--policy", "ucb", "--window", "8", "--json"]);
    for ran in TAGS.map(|tag| scene.tiara.spawn(&search(tag))).map(Running::wait) {
        assert_eq!(ran.succeeded().json()["images"], 24);
    }
    scene
}

#[test]
fn four_processes_never_exceed_a_window() {
    let scene = four_processes(&[("quota", "2/1s,5/3s"), ("image_quota", "10/1s")], Duration::ZERO);
    let calls = scene.site.requests(Kind::Api);
    let downloads = scene.site.requests(Kind::Image);
    assert_eq!((calls.len(), downloads.len()), (16, 96));
    assert!(busiest_window(&calls, SECOND) <= 2 && busiest_window(&calls, 3 * SECOND) <= 5);
    assert!(busiest_window(&downloads, SECOND) <= 10);
}

#[test]
fn four_processes_never_exceed_the_limits_on_concurrency() {
    let scene = four_processes(&[("concurrency", "1"), ("image_concurrency", "2")], SECOND / 8);
    assert_eq!([Kind::Api, Kind::Image].map(|kind| most_at_once(&scene.site.requests(kind))), [1, 2]);
}

#[test]
fn a_window_holds_across_a_restart_and_the_wait_is_explained() {
    let scene = Scene::of_birds(Protocol::Openverse, 20).with("page_size", 2).with("quota", "3/1d");
    let (killed, said) = scene.tiara.spawn_until(&scene.search_birds(&[]), "waiting for the quota of openverse");
    assert_says(&said, &[" left, ", "(3/1day)", "200 a day", "TIARA_SOURCES__OPENVERSE__API_KEY"]);
    drop(killed);
    let (resumed, _) =
        scene.tiara.spawn_until(&["resume", &scene.tiara.newest_id(), "--json"], "waiting for the quota");
    resumed.signal("INT");
    let report = resumed.wait().json();
    assert_eq!((&report["state"], &report["images"], scene.calls()), (&json!("paused"), &json!(6), 3));
}

#[test]
fn a_search_that_has_its_images_does_not_wait_for_a_page() {
    let scene = Scene::new(Protocol::Openverse, 160).with("quota", "1/1d");
    let _running = scene.tiara.spawn(&scene.search(&["--tags", "water,sky,street", "--images", "18"]));
    eventually("all is scored", || scene.tiara.pictures_scored() == 18);
    eventually("it finishes", || scene.tiara.searches()[0]["state"] == "finished");
    assert_eq!(scene.calls(), 1);
}

#[test]
fn an_image_host_that_says_429_is_left_alone_and_then_gives_every_picture() {
    for (refusal, pause) in [(Fault::throttle(2), 2), (Fault::throttle(0), 1), (Fault::status(429), 5)] {
        let scene = Scene::of_birds(Protocol::Flickr, 6);
        scene.site.inject(move |request| (request.kind == Kind::Image && request.number == 2).then(|| refusal.clone()));
        let report = scene.birds(&[]);
        assert_eq!((&report["images"], &report["failures"]), (&json!(6), &json!({})));
        let downloads = scene.site.requests(Kind::Image);
        assert!(downloads[3].at - downloads[2].at >= pause * SECOND - SECOND / 100);
    }
}

#[test]
fn retry_after_pauses_a_host_for_every_process() {
    for (kind, host) in [(Kind::Api, "flickr"), (Kind::Image, "the image host")] {
        let scene = Scene::of_birds(Protocol::Flickr, 6);
        scene
            .site
            .inject(move |request| (request.kind == kind).then(|| Fault::throttle("Fri, 01 Jan 2100 00:00:00 GMT")));
        let waiting = format!("left, waiting because {host}");
        let _both = ["1", "2"].map(|seed| scene.tiara.spawn_until(&scene.search_birds(&["--seed", seed]), &waiting));
        assert_eq!(scene.site.requests(kind).len(), 1);
    }
}

#[test]
fn a_run_of_refusals_pauses_the_host() {
    let scene = Scene::of_birds(Protocol::Flickr, 12);
    scene.site.inject(|request| request.picture.map(|_| Fault::reply(200, "\n<html>Are you a robot?</html>")));
    let _waiting = scene.tiara.spawn_until(&scene.search_birds(&[]), "turned requests away");
    assert_eq!((scene.downloads(), scene.tiara.pictures_scored()), (8, 0));
}

#[test]
fn out_does_not_wait_for_tomorrows_quota() {
    let scene = Scene::of_birds(Protocol::Flickr, 3).with("image_quota", "3/1d");
    let ran = scene.tiara.run(&scene.search_birds(&["--out", "best"])).succeeded();
    assert_says(&ran.stderr, &["Wrote 3 pictures"]);
    assert_eq!(scene.downloads(), 3);
}

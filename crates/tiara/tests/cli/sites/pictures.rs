//! Picture URLs that lead to placeholders, never end, or point where they should not.

use std::fs;

use serde_json::json;
use tiara_testkit::{Fault, Kind, Protocol, StandIn, synthetic};

use super::{ONLY_BIRDS, Scene, assert_says, results};
use crate::harness::{BY_SIZE, Tiara, eventually, result_ids};

#[test]
fn a_placeholder_that_the_scorer_loves_is_no_result_and_teaches_nothing() {
    let scene = Scene::of_birds(Protocol::Flickr, 10);
    let placeholder = synthetic::picture(99, 900);
    let love = placeholder.len() as f64;
    scene.site.inject(move |request| match request.picture? {
        1..=5 => Some(Fault::redirect("/images/99/gone.png")),
        6 => Some(Fault::redirect("/images/98/photo_unavailable_l.png")),
        98.. => Some(Fault::reply(200, placeholder.clone())),
        _ => None,
    });
    let report = scene.birds(&[]);
    assert_eq!(result_ids(&report), ["10", "9", "8", "7"]);
    assert_eq!(report["failures"], json!({ "duplicate": 4, "placeholder": 2 }));
    let tag = &report["best_tags"][0];
    assert!(tag["images"] == 4 && tag["estimate"].as_f64().unwrap() < love / 5., "{tag}");
}

#[test]
fn downloads_that_never_end_are_cut_off_while_the_others_carry_on() {
    let scene = Scene::of_birds(Protocol::Flickr, 12).with("timeout", "6s");
    scene.site.inject(|request| match request.picture? {
        1 => Some(Fault::Drip),
        2 => Some(Fault::Endless),
        3 => Some(Fault::redirect(&request.path)),
        _ => None,
    });
    let report = scene.birds(&[]);
    assert_eq!(report["failures"], json!({ "timeout": 1, "too_large": 1, "too_many_redirects": 1 }));
    assert_eq!((&report["images"], scene.downloads()), (&json!(9), 11 + 6));
}

#[test]
fn one_picture_by_two_routes_is_one_result_and_one_that_the_user_has_is_none() {
    let scene = Scene::of_birds(Protocol::Openverse, 4);
    let path = |name| scene.tiara.path(name);
    fs::copy(path("pictures/images/0.png"), path("pictures/images/1.png")).unwrap();
    image::open(path("pictures/images/2.png"))
        .unwrap()
        .resize_exact(260, 64, image::imageops::Triangle)
        .save(path("mine.png"))
        .unwrap();
    let report = scene.birds(&["--exclude", "mine.png"]);
    assert_eq!((results(&report).len(), &report["failures"]), (2, &json!({ "duplicate": 1, "excluded": 1 })));
}

#[test]
fn a_site_cannot_redirect_a_download_to_another_private_host() {
    let scene = Scene::of_birds(Protocol::Flickr, 3);
    let private = StandIn::start(Protocol::Flickr, scene.tiara.path("pictures"));
    let target = format!("{}/images/1/500.jpg", private.origin());
    scene.site.inject(move |request| (request.picture == Some(1)).then(|| Fault::redirect(&target)));
    assert_eq!(scene.birds(&[])["failures"], json!({ "blocked_address": 1 }));
    assert!(private.log().is_empty());
}

/// The collection `links`, whose items are spread over these hosts.
fn collection_of_urls(tiara: &mut Tiara, hosts: &[&StandIn], count: usize) {
    let item =
        |n: usize| json!({ "tags": ["bird"], "url": format!("{}/images/{n}/a.png", hosts[n % hosts.len()].origin()) });
    synthetic::collection_of(&tiara.path("links"), (1..=count).map(item));
    tiara.set("TIARA_SOURCES__LINKS__PATH", "links");
}

fn allow(tiara: &mut Tiara, hosts: &[&StandIn]) {
    let hosts: Vec<_> = hosts.iter().map(|host| host.origin().replace("http://", "")).collect();
    tiara.set("TIARA_SOURCES__LINKS__ALLOW_HOSTS", hosts.join(","));
}

#[test]
fn a_collection_of_urls_is_downloaded_once_and_from_a_private_host_only_if_that_is_allowed() {
    let mut tiara = Tiara::with_pictures(6);
    let host = StandIn::start(Protocol::Flickr, tiara.path("pictures"));
    collection_of_urls(&mut tiara, &[&host], 6);
    let search = [&["search", "--source", "links", "--exec", BY_SIZE], &ONLY_BIRDS[..]].concat();
    assert_says(&tiara.run(&search).exited(2).stdout, &["6 blocked address", "allow_hosts"]);
    assert!(host.log().is_empty());

    allow(&mut tiara, &[&host]);
    for _ in 0..2 {
        assert_eq!((&tiara.json(&search)["images"], host.requests(Kind::Image).len()), (&json!(6), 6));
    }
}

#[test]
fn a_paused_host_does_not_hold_up_the_pictures_at_another() {
    let mut tiara = Tiara::with_pictures(20);
    let [healthy, paused] = [(); 2].map(|()| StandIn::start(Protocol::Flickr, tiara.path("pictures")));
    paused.inject(|_| Some(Fault::throttle(3000)));
    collection_of_urls(&mut tiara, &[&healthy, &paused], 20);
    allow(&mut tiara, &[&healthy, &paused]);
    let _waiting = tiara.spawn(&[&["search", "--source", "links", "--exec", BY_SIZE], &ONLY_BIRDS[..]].concat());
    eventually("the healthy host's pictures are scored", || tiara.pictures_scored() == 10);
    assert_eq!(paused.log().len(), 1);
}

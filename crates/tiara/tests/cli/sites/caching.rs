//! What was paid for once is not paid for again, within the site's time limit and the cap on size.

use serde_json::json;
use tiara_testkit::Protocol;

use super::Scene;
use crate::harness::Running;

fn age_cache(scene: &Scene, hours: u32) {
    let cache = rusqlite::Connection::open(scene.tiara.path("home/cache.sqlite")).unwrap();
    cache.execute("UPDATE entries SET expires = expires - ? * 3600000", [hours]).unwrap();
}

#[test]
fn flickrs_pages_pictures_and_features_are_kept_for_24_hours_or_until_cleared() {
    let scene = Scene::of_birds(Protocol::Flickr, 4).with("page_size", 2);
    let search = [&["search", "--source", "flickr", "--class", "goose"], &super::ONLY_BIRDS[..]].concat();
    let entries = |args: &[&str]| {
        let cache = scene.tiara.json(args);
        ["pages", "images", "features"].map(|kind| cache[kind]["entries"].as_u64().unwrap())
    };
    let first = scene.tiara.json(&search);
    let calls = scene.calls();
    assert_eq!(entries(&["cache"]), [calls as u64, 4, 4]);

    age_cache(&scene, 23);
    let second = scene.tiara.json(&search);
    assert_eq!((&second["results"], &second["calls"]), (&first["results"], &json!(0)));
    assert_eq!((scene.calls(), scene.downloads()), (calls, 4));

    age_cache(&scene, 1);
    assert_eq!(entries(&["cache"]), [0; 3]);
    scene.tiara.json(&search);
    assert_eq!((scene.calls(), scene.downloads()), (2 * calls, 8));
    assert_eq!(entries(&["cache", "clear", "images"]), [calls as u64, 0, 4]);
    assert_eq!(entries(&["cache", "clear"]), [0; 3]);
}

#[test]
fn the_cache_stays_within_its_cap() {
    let mut scene = Scene::of_birds(Protocol::Flickr, 30);
    scene.tiara.set("TIARA_CACHE__SIZE", "100 kB");
    assert_eq!(scene.birds(&[])["images"], 30);
    let cache = scene.tiara.json(&["cache"]);
    let bytes: u64 = cache.as_object().unwrap().values().map(|kind| kind["bytes"].as_u64().unwrap()).sum();
    assert!((50_000..=100_000).contains(&bytes), "{cache}");
}

#[test]
fn identical_searches_at_once_make_each_request_once() {
    let scene = Scene::of_birds(Protocol::Flickr, 20).with("page_size", 5);
    scene.site.set_latency(std::time::Duration::from_millis(50));
    let reports = [(); 3].map(|()| scene.tiara.spawn(&scene.search_birds(&["--json"]))).map(Running::wait);
    let charged: u64 = reports.map(|ran| ran.succeeded().json()["calls"].as_u64().unwrap()).iter().sum();
    assert_eq!((charged, scene.calls(), scene.downloads()), (4, 4, 20));
}

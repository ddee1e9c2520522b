//! Pages that repeat, come empty, change shape or hold odd tags.

use std::ops::RangeInclusive;

use serde_json::{Value, json};
use tiara_testkit::{Fault, Kind, Protocol};

use super::{Scene, results, tagged};

fn photos(origin: &str, ids: RangeInclusive<usize>) -> Vec<Value> {
    ids.map(|id| json!({ "id": id, "license": 9, "tags": "bird", "url_m": format!("{origin}/images/{id}/500.jpg") }))
        .collect()
}

fn flickr_page(photos: Vec<Value>, pages: usize) -> Fault {
    Fault::reply(
        200,
        json!({ "photos": { "pages": pages, "total": pages * 10, "photo": photos }, "stat": "ok" }).to_string(),
    )
}

#[test]
fn pages_that_overlap_and_then_repeat_for_ever_score_each_picture_once_and_end() {
    let scene = Scene::of_birds(Protocol::Flickr, 30).with("page_size", 10);
    let origin = scene.site.origin();
    scene.site.inject(move |request| {
        let first = 9 * request.param("page").parse::<usize>().ok()?.min(3) - 8;
        Some(flickr_page(photos(&origin, first..=first + 9), 450))
    });
    let report = scene.birds(&[]);
    assert_eq!((&report["stop_reason"], &report["images"]), (&json!("exhausted"), &json!(28)));
    assert_eq!((scene.calls(), scene.downloads()), (4, 28));
}

#[test]
fn an_empty_page_midway_is_asked_for_again_and_charged() {
    let scene = Scene::of_birds(Protocol::Safebooru, 30).with("page_size", 10);
    let empty = Fault::reply(200, r#"<posts count="30" offset="10"/>"#);
    scene.site.inject(move |request| (request.kind == Kind::Api && request.number == 1).then(|| empty.clone()));
    let report = scene.birds(&[]);
    assert_eq!((&report["images"], &report["calls"], scene.calls()), (&json!(30), &json!(4), 4));
}

#[test]
fn an_unreadable_page_is_counted_and_not_taken_for_the_end_and_a_bad_item_costs_only_itself() {
    let scene = Scene::of_birds(Protocol::Flickr, 5);
    let page = flickr_page([photos(&scene.site.origin(), 1..=5), vec![json!({ "license": 9 })]].concat(), 1);
    scene.site.inject(move |request| match (request.kind, request.number) {
        (Kind::Image, _) => None,
        (_, 0) => Some(Fault::reply(200, "Please come back later")),
        (_, 1 | 2) => Some(Fault::reply(200, r#"{"stat": "ok"}"#)),
        _ => Some(page.clone()),
    });
    let report = scene.birds(&[]);
    assert_eq!((&report["images"], &report["calls"]), (&json!(5), &json!(4)));
    assert_eq!([&report["failures"], &report["skipped"]], [&json!({ "unreadable": 1 }); 2]);
}

#[test]
fn a_strangers_tags_go_back_to_the_site_unchanged_unless_they_are_operators() {
    let plain = ["c++", "black_&_white", "100%", ":3", "猫"];
    let operators = ["-cat", "rating:explicit"];
    let scene = Scene::of(Protocol::Danbooru, [tagged(0, &[&["bird"], &plain[..], &operators].concat())]);
    scene.report(&["--tags", "bird", "--policy", "ada-ucb"]);
    let asked = scene.tags_asked();
    assert!(plain.iter().all(|tag| asked.iter().any(|asked| asked == tag)), "{asked:?}");
    assert_eq!(asked.len(), 1 + plain.len(), "{asked:?}");
}

#[test]
fn mangled_and_repeated_tags_become_one_arm_each() {
    let scene = Scene::of_birds(Protocol::Openverse, 1);
    let tags = ["bird", "Bird", "arapça", "arapu00e7a", "caf\u{e9}", "cafe\u{301}", "rubik&#39;s"]
        .map(|name| json!({ "name": name }));
    let item =
        json!({ "id": "a", "license": "cc0", "tags": tags, "url": format!("{}/images/1/a.png", scene.site.origin()) });
    let page = Fault::reply(200, json!({ "page_count": 1, "results": [item] }).to_string());
    scene.site.inject(move |request| (request.kind == Kind::Api).then(|| page.clone()));
    let report = scene.report(&["--tags", "bird", "--policy", "ada-ucb"]);
    let mut asked = scene.tags_asked();
    asked.sort();
    assert_eq!(asked, ["arapça", "bird", "café", "rubik's"]);
    assert_eq!(results(&report)[0]["tags"], json!(["bird", "arapça", "café", "rubik's"]));
}

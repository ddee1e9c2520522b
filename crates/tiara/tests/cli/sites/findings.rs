//! What a search of each site delivers.

use std::fs;

use serde_json::{Value, json};
use tiara_testkit::synthetic::{self, BEST_BYTES};
use tiara_testkit::{Fault, Kind, Protocol, StandIn};

use super::{Scene, assert_says, results, tagged};
use crate::harness::{BY_SIZE, Tiara, repository, result_ids};
use crate::searching::by_size;

#[test]
fn every_site_gives_its_best_pictures_with_credits_within_the_calls() {
    for protocol in Protocol::ALL {
        let scene = Scene::new(protocol, 240).with("page_size", 20);
        let report = scene.report(&["--tags", "water,street,sky", "--calls", "8", "--images", "60", "--top", "5"]);
        assert!(scene.calls() <= 8, "{protocol}");
        assert_eq!((&report["calls"], &report["images"]), (&json!(scene.calls()), &json!(60)), "{protocol}");
        assert_eq!(scene.downloads(), 60, "{protocol}");
        for result in results(&report) {
            assert!(result["score"].as_f64().unwrap() > BEST_BYTES as f64, "{protocol}: {result}");
            assert_says(result["credit"].as_str().unwrap(), &[result["page_url"].as_str().unwrap()]);
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_site_finds_in_real_photos_what_the_local_collection_does() {
    const CLASSES: [&str; 3] = ["zebra", "airliner", "pizza"];
    // One home, so that each photo goes through the model once.
    let mut tiara = Tiara::new();
    let photos = repository("../shared/photos");
    let search = |tiara: &Tiara, source: &str, class| {
        let flags = ["--calls", "12", "--images", "80", "--top", "10", "--cold"];
        tiara.json(&[&["search", "--source", source, "--class", class], &flags[..]].concat())
    };
    let mean_score =
        |report: &Value| results(report).iter().map(|hit| hit["score"].as_f64().unwrap()).sum::<f64>() / 10.;
    let local: f64 = CLASSES.iter().map(|class| mean_score(&search(&tiara, photos.to_str().unwrap(), class))).sum();
    for protocol in Protocol::ALL {
        let site = StandIn::start(protocol, &photos);
        tiara.set_all(site.env());
        let mut found = 0.;
        for class in CLASSES {
            let before = site.requests(Kind::Api).len();
            let report = search(&tiara, &protocol.to_string(), class);
            let calls = site.requests(Kind::Api).len() - before;
            assert!(calls <= 12 && report["calls"] == calls, "{protocol} made {calls} calls");
            found += mean_score(&report);
        }
        println!("{protocol}: {:.3} of the local collection's scores", found / local);
        assert!(found > 0.95 * local, "{protocol} reached {found}, and the collection {local}");
    }
}

#[test]
fn with_no_source_it_is_openverse_and_its_notice_is_shown() {
    let scene = Scene::new(Protocol::Openverse, 40);
    let ran = scene.tiara.run(&["search", "--exec", BY_SIZE, "--images", "5"]).succeeded();
    assert_says(&ran.stdout, &["not endorsed or certified by Openverse"]);
    assert_eq!(scene.downloads(), 5);
}

#[test]
fn the_results_say_when_a_site_has_no_licences_or_no_ratings() {
    for (protocol, words) in [(Protocol::Danbooru, "gives no licences"), (Protocol::Commons, "no safety ratings")] {
        let scene = Scene::of_birds(protocol, 2);
        assert_says(&scene.tiara.run(&scene.search_birds(&[])).succeeded().stdout, &[words]);
    }
}

#[test]
fn closed_and_unsafe_pictures_are_never_fetched_although_the_site_ignores_the_filter() {
    let items =
        [("cc0", "bird"), ("pdm", "bird"), ("by-4.0", "bird"), ("all rights reserved", "bird"), ("cc0", "nsfw")];
    let items =
        items.iter().enumerate().map(|(n, (license, tag))| json!({"id": n, "tags": ["bird", tag], "license": license}));
    let scene = Scene::of(Protocol::Flickr, items);
    scene.site.ignore_filters();
    let narrow = scene.birds(&["--license", "CC0,pdm"]);
    assert_eq!((result_ids(&narrow), scene.downloads()), (vec!["2", "1"], 2));
    assert_eq!(narrow["skipped"], json!({ "license": 2, "unsafe": 1 }));
    assert_eq!(result_ids(&scene.birds(&[])), ["3", "2", "1"]);
}

#[test]
fn out_fetches_a_larger_size_for_the_winners_only_and_falls_back_to_the_scored_one() {
    let scene = Scene::of_birds(Protocol::Flickr, 8);
    let read = |name| fs::read(scene.tiara.path(name)).unwrap();
    let scored = image::load_from_memory(&read("pictures/images/7.png")).unwrap();
    let mut large = std::io::Cursor::new(Vec::new());
    let enlarged = scored.resize_exact(3 * scored.width(), 3 * scored.height(), image::imageops::FilterType::Nearest);
    enlarged.write_to(&mut large, image::ImageFormat::Png).unwrap();
    let served = large.get_ref().clone();
    scene.site.inject(move |request| match request.picture.filter(|_| request.path.ends_with("1024.jpg"))? {
        8 => Some(Fault::reply(200, served.clone())),
        7 => Some(Fault::status(404)),
        _ => Some(Fault::reply(200, synthetic::picture(99, 400))),
    });
    scene.birds(&["--top", "3", "--out", "best"]);
    assert!(read("best/01-8.png") == large.into_inner());
    assert!(
        read("best/02-7.png") == read("pictures/images/6.png")
            && read("best/03-6.png") == read("pictures/images/5.png")
    );
    assert_eq!(scene.downloads(), 8 + 3);
    assert_says(&String::from_utf8(read("best/CREDITS.md")).unwrap(), &["CC BY 4.0", "not endorsed"]);
}

#[test]
fn a_glued_tag_leads_to_the_best_pictures() {
    const OTHERS: &str = "sports car,ice cream,fire truck,coffee cup,street lamp,wedding dress,tennis court,wine glass,\
        train station,office chair,post box,steam engine,wrist watch,church tower,pizza oven,rock concert";
    // The first page has 17 glued tags, and its best pictures share one. The calls reach only a few of them, so the two
    // best of all are found only if that tag is read, credited with those scores, and asked for in Flickr's form.
    let mut items = vec![(vec!["lake", "black swan"], 100); 4];
    items.extend(OTHERS.split(',').map(|tag| (vec!["lake", tag], 32)));
    items.extend(OTHERS.split(',').map(|tag| (vec![tag], 32)));
    items.extend(vec![(vec!["black swan"], 200); 2]);
    let entries = items.iter().enumerate().map(|(n, (tags, _))| json!({"file": format!("{n}.png"), "tags": tags}));
    let scene = Scene::of(Protocol::Flickr, entries);
    for (n, (_, width)) in items.iter().enumerate() {
        scene.tiara.write(&format!("pictures/{n}.png"), synthetic::picture(n as u64, *width));
    }
    let report = scene.report(&["--tags", "lake", "--calls", "7", "--images", "30", "--top", "2"]);
    let mut best = result_ids(&report);
    best.sort_unstable();
    assert_eq!(best, ["37", "38"], "after asking for {:?}", scene.tags_asked());
}

#[test]
fn a_typed_tag_and_the_sites_form_of_it_are_not_both_paid_for() {
    for protocol in [Protocol::Flickr, Protocol::Safebooru, Protocol::Openverse] {
        let scene = Scene::of(protocol, (0..6).map(|n| tagged(n, &["black swan"])));
        scene.report(&["--tags", "Black Swan"]);
        assert_eq!(
            scene.tags_asked().iter().filter(|tag| tag.contains("black") && tag.contains("swan")).count(),
            1,
            "{protocol}"
        );
    }
    let collection = Scene::of(Protocol::Flickr, (0..6).map(|n| tagged(n, &["black_swan"]))).tiara;
    assert_eq!(collection.json(&by_size(&["--tags", "Black Swan"]))["calls"], 1);
}

#[test]
fn a_small_or_empty_site_ends_the_search_with_the_reason_and_what_is_unspent() {
    let scene = Scene::of_birds(Protocol::Safebooru, 27);
    let report = scene.report(&["--tags", "bird"]);
    assert_eq!((&report["stop_reason"], &report["images"]), (&json!("exhausted"), &json!(27)));
    assert_says(report["message"].as_str().unwrap(), &["473"]);

    let empty = Scene::of(Protocol::Safebooru, [tagged(0, &["xyzzy"])]);
    assert_says(&empty.tiara.run(&empty.search(&["--calls", "6"])).exited(1).stdout, &["no starting tag matched"]);
    assert!(empty.calls() <= 6);
}

//! `--orientation`, `--min-size`, and the sizes in results. The stand-ins overstate every size.

use serde_json::{Value, json};
use tiara_testkit::{Fault, Protocol, synthetic};

use super::{Scene, results, tagged};
use crate::harness::result_ids;
use crate::searching::by_size;

fn size(hit: &Value) -> Value {
    json!([hit["width"], hit["height"]])
}

/// Gives the items, in order, pictures of these widths and 32 pixels high.
fn redraw(scene: &Scene, widths: &[u32]) {
    for (n, width) in widths.iter().enumerate() {
        scene.tiara.write(&format!("pictures/images/{n}.png"), synthetic::picture(n as u64, *width));
    }
}

#[test]
fn a_collections_pictures_are_measured_for_their_orientation() {
    let scene = Scene::of_birds(Protocol::Flickr, 3);
    redraw(&scene, &[16, 32, 64]);
    for (orientation, width) in [("portrait", 16), ("Square", 32), ("landscape", 64)] {
        let report = scene.tiara.json(&by_size(&["--orientation", orientation]));
        assert_eq!(results(&report).iter().map(size).collect::<Vec<_>>(), [json!([width, 32])]);
        assert_eq!(report["failures"], json!({ "orientation": 2 }));
    }
    scene.tiara.run(&by_size(&["--orientation", "round"])).refused(&["landscape, portrait, square"]);
}

#[test]
fn a_site_is_asked_for_the_orientation_and_neither_its_filter_nor_its_word_is_trusted() {
    let tags = [["bird", "tall"], ["bird", "tall"], ["bird", "wide"]];
    for ignores_filter in [false, true] {
        let scene = Scene::of(Protocol::Openverse, tags.iter().enumerate().map(|(n, tags)| tagged(n, tags)));
        redraw(&scene, &[16, 64, 64]);
        if ignores_filter {
            scene.site.ignore_filters();
        }
        let report = scene.birds(&["--orientation", "portrait"]);
        assert_eq!((result_ids(&report), &report["failures"]), (vec!["1"], &json!({ "orientation": 1 })));
        let skipped = if ignores_filter { json!({ "orientation": 1 }) } else { json!({}) };
        assert_eq!((&report["skipped"], scene.downloads()), (&skipped, 2));
        assert_eq!(results(&scene.birds(&[])).len(), 3, "the filtered page is not another search's");
    }
}

#[test]
fn the_least_size_holds_for_the_saved_file_although_the_site_overstates_it() {
    for protocol in Protocol::ALL {
        let scene = Scene::of_birds(protocol, 2);
        redraw(&scene, &[20, 64]);
        assert_eq!(results(&scene.birds(&[])).len(), 2, "{protocol}");
        let report = scene.birds(&["--min-size", "30", "--out", "best"]);
        assert_eq!((result_ids(&report), &report["failures"]), (vec!["2"], &json!({ "too_small": 1 })), "{protocol}");
        assert_eq!(scene.exported().iter().map(size).collect::<Vec<_>>(), [json!([64, 32])], "{protocol}");
    }
}

#[test]
fn a_large_size_that_is_too_small_is_not_saved_in_place_of_the_scored_one() {
    let scene = Scene::of_birds(Protocol::Flickr, 1);
    let scored = image::open(scene.tiara.path("pictures/images/0.png")).unwrap();
    scored.resize_exact(112, 28, image::imageops::Lanczos3).save(scene.tiara.path("small.png")).unwrap();
    let small = std::fs::read(scene.tiara.path("small.png")).unwrap();
    scene.site.inject(move |request| request.path.ends_with("1024.jpg").then(|| Fault::reply(200, small.clone())));
    for (flags, saved) in [(&["--out", "best"][..], [112, 28]), (&["--out", "best", "--min-size", "30"], [128, 32])] {
        assert_eq!(size(&scene.birds(flags)["results"][0]), json!([1024, 682]));
        assert_eq!(size(&scene.exported()[0]), json!(saved));
    }
}

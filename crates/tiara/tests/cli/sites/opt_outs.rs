//! Pictures whose hosts ask that they be left out of indexes and data sets.

use serde_json::json;
use tiara_testkit::{Fault, Protocol};

use super::{Scene, assert_says};
use crate::harness::result_ids;

#[test]
fn they_are_left_out_unless_the_setting_says_otherwise_and_its_downloads_do_not_serve_others() {
    let mut scene = Scene::of_birds(Protocol::Openverse, 4).with("ignore_opt_outs", true);
    scene.site.inject(|request| match request.picture {
        None | Some(1) => Some(Fault::Headers(vec![("x-robots-tag", "noindex, noai")])),
        Some(2) => Some(Fault::Headers(vec![("tdm-reservation", "1")])),
        Some(3) => Some(Fault::Headers(vec![("x-robots-tag", "googlebot: noindex")])),
        Some(_) => None,
    });
    assert_eq!(result_ids(&scene.birds(&[])), ["4", "3", "2", "1"]);
    scene.tiara.unset(|name| name.ends_with("OPT_OUTS"));
    let report = scene.birds(&[]);
    assert_eq!((result_ids(&report), &report["failures"]), (vec!["4", "3"], &json!({ "opted_out": 2 })));
    assert!(scene.site.log().iter().all(|request| !request.path.ends_with("original.jpg")), "no fallback is tried");
}

#[test]
fn one_whose_original_opts_out_is_not_exported_in_a_smaller_size() {
    let scene = Scene::of_birds(Protocol::Openverse, 2);
    let opt_out = Fault::Headers(vec![("x-robots-tag", "noimageai")]);
    scene.site.inject(move |request| (request.path == "/images/2/original.jpg").then(|| opt_out.clone()));
    let ran = scene.tiara.run(&scene.search_birds(&["--out", "best"])).succeeded();
    assert_says(&ran.stderr, &["opted_out", "Wrote 1 picture"]);
    let files: Vec<_> = scene.exported().iter().map(|row| row["file_name"].clone()).collect();
    assert_eq!(json!(files), json!([null, "02-1.png"]));
}

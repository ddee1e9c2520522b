//! A folder of one's own pictures as the source.

use serde_json::{Value, json};
use tiara_testkit::fleet::write_cheap_model;
use tiara_testkit::synthetic;

use crate::harness::{Tiara, assert_says, result_ids, slowly};
use crate::scoring::spoil_unnoticeably;

/// With `count` pictures in `mine`, half of them in a folder that tags them, and a model that gives mean colours.
fn with_folder(count: usize) -> Tiara {
    let tiara = Tiara::new();
    for number in 0..count {
        tiara.write(&format!("mine/{}{number}.png", ["", "birds/"][number % 2]), synthetic::picture(number as u64, 8));
    }
    write_cheap_model(&tiara.path("colour.onnx"));
    tiara
}

fn search(tiara: &Tiara, source: &str, flags: &str) -> Value {
    let usual = ["search", "--source", source, "--onnx", "colour.onnx"];
    tiara.json(&usual.into_iter().chain(flags.split(' ')).collect::<Vec<_>>())
}

#[test]
fn a_folder_is_scored_whole_and_its_export_is_a_source_but_no_part_of_it() {
    let tiara = with_folder(520);
    let first = search(&tiara, "mine", "--index 0 --tags birds --top 3 --out mine/picks");
    assert_eq!(first["images"], 520);
    let again = search(&tiara, "mine", "--index 0 --top 3");
    assert_eq!((&again["budget"]["images"], &again["results"]), (&520.into(), &first["results"]));
    assert_eq!(result_ids(&search(&tiara, "mine/picks", "--index 0")), result_ids(&first));
}

#[test]
fn the_time_that_a_folder_will_take_is_told() {
    let tiara = with_folder(400);
    let (search, _) = tiara.spawn_until(&["search", "--source", "mine", "--exec", &slowly()], "s to go");
    search.signal("INT");
    assert_says(&search.wait().succeeded().stdout, &["paused", ".png"]);
}

#[test]
fn all_of_a_collection_lifts_the_calls() {
    let tiara = Tiara::with_pictures(130);
    write_cheap_model(&tiara.path("colour.onnx"));
    let whole = search(&tiara, "pictures", "--index 0 --calls 1 --images ALL");
    assert_eq!((&whole["images"], &whole["notices"]), (&130.into(), &json!([])));

    let part = search(&tiara, "pictures", "--index 0 --calls 1 --images 10");
    assert_says(&part["notices"].to_string(), &["Only 10 of the collection's 130 pictures", "--images all"]);
    let rest = tiara.json(&["resume", part["id"].as_str().unwrap(), "--images", "all"]);
    assert_eq!((&rest["results"], &rest["notices"]), (&whole["results"], &json!([])));
}

#[test]
fn copies_are_counted_and_files_that_cannot_be_read_are_named() {
    let tiara = with_folder(4);
    tiara.write("mine/copy.png", synthetic::picture(0, 8));
    tiara.write("mine/cut.png", &synthetic::picture(9, 8)[..200]);
    tiara.write("mine/raw/1.NEF", "raw");
    let report = search(&tiara, "mine", "--index 0");
    assert_eq!(result_ids(&report).len(), 4);
    assert_eq!(report["skipped"], json!({ "duplicate": 1, "unsupported_format": 1 }));
    assert_eq!(report["failures"], json!({ "truncated": 1 }));
    assert_eq!(report["notices"].as_array().unwrap().len(), 2);
    assert_says(&report["notices"].to_string(), &["(truncated): cut.png", "raw/1.NEF"]);
}

#[test]
fn a_second_question_reads_no_picture_that_a_search_or_score_has_read() {
    let tiara = with_folder(4);
    tiara.run(&["score", "--onnx", "colour.onnx", "--index", "0", "mine/birds"]).succeeded();
    spoil_unnoticeably(&tiara.path("mine/birds/1.png"));
    assert_eq!(result_ids(&search(&tiara, "mine", "--index 1")).len(), 4);
    spoil_unnoticeably(&tiara.path("mine/0.png"));
    assert_eq!(result_ids(&search(&tiara, "mine", "--index 2")).len(), 4);
    tiara.write("mine/0.png", "changed");
    assert_eq!(result_ids(&search(&tiara, "mine", "--index 0")).len(), 3);
}

#[test]
fn a_copy_with_trimmed_edges_is_excluded() {
    let tiara = with_folder(3);
    let small = image::load_from_memory(&synthetic::picture(0, 8)).unwrap();
    let large = small.resize_exact(400, 400, image::imageops::FilterType::Triangle);
    large.save(tiara.path("mine/0.png")).unwrap();
    large.crop_imm(20, 20, 360, 360).save(tiara.path("owned.jpg")).unwrap();
    let report = search(&tiara, "mine", "--index 0 --exclude owned.jpg");
    assert_eq!((result_ids(&report).len(), &report["failures"]), (2, &json!({ "excluded": 1 })));
}

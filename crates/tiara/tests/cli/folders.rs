//! A folder of one's own pictures as the source.

use serde_json::Value;
use tiara_testkit::fleet::write_cheap_model;
use tiara_testkit::synthetic;

use crate::harness::{Tiara, assert_says, result_ids, slowly};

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
    let first = search(&tiara, "mine", "--index 0 --top 3 --out mine/picks");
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
    assert_eq!(search(&tiara, "pictures", "--index 0 --calls 1 --images ALL")["images"], 130);
}

//! Asking for enough good pictures, rejecting some, and going round again, on a laptop and at a server.

use std::fs;

use serde_json::json;
use tiara_proto::v1::Terms;
use tiara_testkit::fleet::{Fleet, add_tenant};
use tiara_testkit::synthetic::BEST_BYTES;

use crate::harness::{BY_SIZE, Tiara, assert_says, binary, result_ids};

fn goes_round_twice(tiara: &Tiara) {
    let threshold = BEST_BYTES.to_string();
    let search = ["search", "--exec", BY_SIZE, "--min-score", &threshold];
    let first = tiara.json(&[&search[..], &["--source", "pictures", "--until", "4", "--out", "out"]].concat());
    assert!(first["stop_reason"] == "enough" && first["images"].as_u64() < Some(80) && result_ids(&first).len() == 4);
    let id = first["id"].as_str().unwrap();
    let best = result_ids(&first)[0];

    tiara.run(&["reject", id, "nothing"]).refused(&["\"nothing\"", "one of its results"]);
    tiara.run(&["reject", id, best]).succeeded();
    tiara.run(&["export", id, "--out", "out"]).succeeded();
    assert!(!fs::read_to_string(tiara.path("out/results.jsonl")).unwrap().contains(&format!("\"{best}\"")));
    assert_eq!(tiara.json(&["show", id])["rejected"], json!([best]));

    let second = tiara.json(&[&search[..], &["--from", id, "--calls", "0", "--top", "50"]].concat());
    assert!(second["calls"] == 0 && result_ids(&second).len() >= 3 && !result_ids(&second).contains(&best));
    assert_says(&second["notices"].to_string(), &["with a score of 10000 or more, of the 50 wanted"]);

    tiara.run(&["reject", id, best, "--undo"]).succeeded();
    assert_eq!(tiara.json(&["show", id])["results"], first["results"]);
}

#[test]
fn on_a_laptop() {
    let mut tiara = Tiara::with_pictures(160);
    tiara.set("TIARA_SOURCES__PICTURES__PATH", "pictures");
    goes_round_twice(&tiara);
}

#[tokio::test]
async fn at_a_server() {
    let mut tiara = Tiara::with_pictures(160);
    let source = ("TIARA_SOURCES__PICTURES__PATH".to_owned(), tiara.path("pictures").display().to_string());
    let fleet = Fleet::single(binary(), vec![source]);
    let token = add_tenant(&fleet.coordinators[0], "us", Terms::default()).await;
    tiara.set("TIARA_SERVER", fleet.coordinators[0].url()).set("TIARA_TOKEN", token);
    goes_round_twice(&tiara);
}

#[test]
fn a_rejected_picture_does_not_come_back_as_its_copy() {
    let tiara = Tiara::with_pictures(9);
    fs::copy(tiara.path("pictures/images/8.png"), tiara.path("pictures/images/0.png")).unwrap();
    let found = tiara.json(&["search", "--source", "pictures", "--exec", BY_SIZE]);
    let id = found["id"].as_str().unwrap();
    tiara.run(&["reject", id, result_ids(&found)[0]]).succeeded();
    assert_eq!(result_ids(&tiara.json(&["show", id])), result_ids(&found)[1..]);
}

#[test]
fn a_new_picture_at_the_path_of_a_delivered_one_is_delivered_too() {
    let tiara = Tiara::with_pictures(3);
    let search = ["search", "--source", "pictures", "--exec", BY_SIZE, "--profile", "weekly"];
    assert_eq!(result_ids(&tiara.json(&search)).len(), 3);
    tiara.write("pictures/images/1.png", tiara_testkit::synthetic::picture(99, 40));
    assert_eq!(result_ids(&tiara.json(&search)), ["item-1"]);
}

use serde_json::{Value, json};

use crate::harness::{BY_SIZE, Tiara, eventually, result_ids, slowly};
use crate::searching::by_size;

const WIDEST_WINDOW: usize = 16;

fn outcome(report: &Value) -> [&Value; 6] {
    ["state", "calls", "images", "failures", "results", "best_tags"].map(|field| &report[field])
}

/// Interrupts a search again and again, and compares its end with an unbroken one's.
fn survives(signal: &str, flags: &[&str], window: usize) {
    let flags = [flags, &["--images", "70", "--calls", "9", "--top", "70", "--seed", "7"]].concat();
    let unbroken = Tiara::with_pictures(600).json(&by_size(&flags));

    let tiara = Tiara::with_pictures(600);
    let scorer = slowly();
    let mut running = tiara.spawn(&[&["search", "--source", "pictures", "--exec", &scorer], &flags[..]].concat());
    let stops = [1, 9, 30];
    for scored in stops {
        let before = tiara.pictures_scored();
        eventually("more is scored", || tiara.pictures_scored() >= scored.max(before + 1));
        running.signal(signal);
        let stopped = running.wait();
        let id = tiara.newest_id();
        if signal == "INT" {
            assert!(stopped.stderr.contains(&format!("tiara resume {id}")), "{}", stopped.stderr);
            assert_eq!(tiara.searches()[0]["state"], "paused");
        }
        running = tiara.spawn(&["resume", &id, "--json"]);
    }
    assert_eq!(outcome(&running.wait().succeeded().json()), outcome(&unbroken));
    assert!(tiara.pictures_scored() <= 70 + stops.len() * window);
}

#[test]
fn a_killed_search_resumes_to_the_unbroken_result() {
    survives("KILL", &[], WIDEST_WINDOW);
}

#[test]
fn the_papers_method_resumes_likewise_and_repeats_one_image_at_most() {
    survives("KILL", &["--policy", "tiara"], 1);
}

#[test]
fn ctrl_c_pauses_and_says_how_to_resume() {
    survives("INT", &["--policy", "epsilon-greedy"], 1);
}

#[test]
fn resuming_with_higher_totals_goes_on_and_scores_nothing_again() {
    let tiara = Tiara::with_pictures(400);
    tiara.json(&by_size(&["--images", "20", "--calls", "2", "--top", "100"]));
    let id = &tiara.newest_id();
    assert_eq!(tiara.json(&["resume", id])["images"], 20);
    tiara.run(&["resume", id, "--images", "10"]).refused(&["new total", "20"]);
    let report = tiara.json(&["resume", id, "--images", "60", "--calls", "5"]);
    assert_eq!((result_ids(&report).len(), tiara.pictures_scored()), (60, 60));
    assert!(report["calls"].as_u64().unwrap() <= 5);
}

#[test]
fn a_scorer_that_crashes_fails_the_search_with_its_words_and_can_be_mended() {
    let tiara = Tiara::with_pictures(40);
    tiara.write("score.sh", "echo out of memory >&2; exit 3");
    let failed = tiara.run(&["search", "--source", "pictures", "--exec", "sh score.sh", "--json"]);
    assert_eq!(failed.refused(&["out of memory", "tiara resume"]).json()["stop_reason"], "error");
    tiara.write("score.sh", BY_SIZE);
    assert_eq!(tiara.json(&["resume", &tiara.newest_id()])["images"], 40);
}

#[test]
fn another_process_can_watch_and_cancel() {
    let tiara = Tiara::with_pictures(2000);
    let owner = tiara.spawn(&["search", "--source", "pictures", "--exec", &slowly(), "--policy", "tiara", "--json"]);
    eventually("something is scored", || tiara.pictures_scored() > 2);
    let id = &tiara.newest_id();
    let onlooker = tiara.spawn(&["watch", id, "--json"]);
    tiara.run(&["cancel", id]).succeeded();
    let report = owner.wait().succeeded().json();
    assert_eq!((&report["state"], &report["stop_reason"]), (&json!("cancelled"), &json!("cancelled")));
    assert_eq!(onlooker.wait().succeeded().json(), report);
}

#[test]
fn processes_that_start_together_share_a_new_home() {
    let tiara = Tiara::with_pictures(200);
    let search = by_size(&["--images", "40", "--json"]);
    let reports = [(); 3].map(|()| tiara.spawn(&search)).map(|running| running.wait().succeeded().json());
    assert!(reports.iter().all(|report| outcome(report) == outcome(&reports[0])));
    assert_eq!(tiara.searches().len(), 3);
}

#[test]
fn a_store_from_a_later_version_is_refused_untouched() {
    let tiara = Tiara::new();
    tiara.run(&["list"]).succeeded();
    let store = rusqlite::Connection::open(tiara.path("home/store.sqlite")).unwrap();
    let version = || store.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)).unwrap();
    assert_eq!(version(), tiara_store::FORMAT_VERSION);
    store.pragma_update(None, "user_version", 99).unwrap();
    tiara.run(&["list"]).refused(&["format version 99", "upgrade"]);
    assert_eq!(version(), 99);
}

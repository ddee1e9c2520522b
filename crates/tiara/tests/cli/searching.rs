use std::collections::HashSet;
use std::fs;

use serde_json::{Value, json};
use tiara_testkit::synthetic::{self, BEST_TAG};

use crate::harness::{BY_SIZE, Tiara, eventually, repository, result_ids};

pub fn by_size<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    [&["search", "--source", "pictures", "--exec", BY_SIZE], flags].concat()
}

fn with_tag(report: &Value, tag: &str) -> usize {
    let results = report["results"].as_array().unwrap().iter();
    results.filter(|result| result["tags"].as_array().unwrap().contains(&json!(tag))).count()
}

fn lines(tiara: &Tiara, name: &str) -> Vec<Value> {
    fs::read_to_string(tiara.path(name)).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn finds_cars_in_the_clip_art_and_then_starts_another_class_from_what_it_saw() {
    let tiara = Tiara::new();
    let source = repository("examples/clipart.zip");
    let search = ["search", "--source", source.to_str().unwrap(), "--top", "5", "--class"];
    let cars = tiara.json(&[&search[..], &["sports car", "--images", "60", "--out", "cars"]].concat());
    assert_eq!(
        (&cars["state"], &cars["stop_reason"], &cars["images"]),
        (&json!("finished"), &json!("images"), &json!(60))
    );
    assert_eq!(with_tag(&cars, "car") + with_tag(&cars, "sportcar"), 5, "{cars}");
    for (line, result) in lines(&tiara, "cars/results.jsonl").iter().zip(cars["results"].as_array().unwrap()) {
        assert_eq!(line["score"], result["score"]);
        let picture = tiara.path("cars").join(line["file_name"].as_str().unwrap());
        assert_eq!(tiara.json(&["score", "--class", "817", picture.to_str().unwrap()])["score"], result["score"]);
    }

    let warm = tiara.json(&[&search[..], &["convertible", "--images", "5"]].concat());
    assert_eq!((&warm["reused"], &warm["images"]), (&json!(60), &json!(5)));
    assert_eq!(tiara.json(&[&search[..], &["jeep", "--images", "5", "--cold"]].concat())["reused"], 0);
}

#[test]
#[ignore = "needs the hub, and downloads 230 MB each time"]
fn the_very_first_searches_work_with_the_models_that_they_download() {
    let mut tiara = Tiara::with_pictures(8);
    tiara.set("HF_HUB_CACHE", tiara.path("hub").display());
    for objective in [["--class", "sports car"], ["--like", "pictures/images/0.png"]] {
        assert_eq!(tiara.json(&[&["search", "--source", "pictures"], &objective[..]].concat())["images"], 8);
    }
    assert_eq!(fs::read_dir(tiara.path("hub")).unwrap().count(), 3);
}

#[test]
fn every_policy_keeps_its_budgets_and_scores_nothing_twice() {
    let policies = "pool tiara tiara-s random epsilon-greedy ucb ada-epsilon-greedy ada-ucb keyword";
    let tiara = Tiara::with_pictures(400);
    for (policy, searches) in policies.split(' ').zip(1..) {
        let flags =
            ["--policy", policy, "--calls", "4", "--images", "30", "--top", "100", "--tags", "water,sky,street"];
        let report = tiara.json(&by_size(&flags));
        assert!(report["calls"].as_u64().unwrap() <= 4, "{policy}");
        assert_eq!(result_ids(&report).into_iter().collect::<HashSet<_>>().len(), 30, "{policy}");
        assert_eq!(tiara.pictures_scored(), 30 * searches, "{policy}");
    }
}

#[test]
fn learns_which_tag_scores_high_or_low() {
    let tiara = Tiara::with_pictures(800);
    let report = tiara.json(&by_size(&["--images", "80"]));
    assert_eq!(with_tag(&report, BEST_TAG), 20);
    assert!(report["best_tags"].as_array().unwrap()[..3].iter().any(|tag| tag["tag"] == BEST_TAG), "{report}");

    let lowest = tiara.json(&by_size(&["--images", "80", "--minimize"]));
    let scores: Vec<f64> =
        lowest["results"].as_array().unwrap().iter().map(|hit| hit["score"].as_f64().unwrap()).collect();
    assert!(scores.is_sorted() && scores[0] > 0. && with_tag(&lowest, BEST_TAG) == 0, "{scores:?}");
}

#[test]
fn an_exhausted_source_and_one_with_no_matches_end_with_the_reason() {
    let tiara = Tiara::with_pictures(27);
    let report = tiara.json(&by_size(&[]));
    assert_eq!((&report["stop_reason"], &report["images"]), (&json!("exhausted"), &json!(27)));

    let none = tiara.run(&by_size(&["--tags", "zeppelin", "--policy", "tiara"])).exited(1);
    assert!(none.stdout.contains("no starting tag matched"), "{}", none.stdout);
}

#[test]
fn a_bad_picture_is_counted_by_cause_and_never_scored() {
    let tiara = Tiara::with_pictures(12);
    let whole = fs::read(tiara.path("pictures/images/0.png")).unwrap();
    tiara.write("pictures/images/0.png", &whole[..whole.len() / 2]);
    tiara.write("pictures/images/1.png", "\n<html>busy</html>");
    fs::remove_file(tiara.path("pictures/images/2.png")).unwrap();
    let report = tiara.json(&by_size(&[]));
    assert_eq!(report["failures"], json!({ "truncated": 1, "not_an_image": 1, "not_found": 1 }));
    assert_eq!((result_ids(&report).len(), tiara.pictures_scored()), (9, 9));
}

#[test]
fn copies_fold_and_the_users_rules_shape_the_results() {
    let tiara = Tiara::with_pictures(16);
    let original = image::open(tiara.path("pictures/images/0.png")).unwrap();
    original.resize_exact(256, 64, image::imageops::Triangle).save(tiara.path("pictures/images/3.png")).unwrap();
    let folded = tiara.json(&by_size(&[]));
    assert_eq!(result_ids(&folded).len(), 15);
    assert!(!result_ids(&folded).contains(&"item-0"));

    let excluded = tiara.json(&by_size(&["--exclude", "pictures/images/0.png"]));
    assert_eq!((result_ids(&excluded).len(), &excluded["failures"]), (14, &json!({ "excluded": 2 })));
    assert_eq!(result_ids(&tiara.json(&by_size(&["--per-creator", "1"]))).len(), 5);
    assert_eq!(result_ids(&tiara.json(&by_size(&["--min-size", "33"]))), ["item-3"]);
}

#[test]
fn a_profile_skips_what_it_delivered_and_merges_searches_that_ran_at_once() {
    let tiara = Tiara::with_pictures(400);
    let search = |tags| by_size(&["--images", "30", "--top", "5", "--profile", "mine", "--json", "--tags", tags]);
    let together = [tiara.spawn(&search("car")), tiara.spawn(&search("cake"))].map(|run| run.wait().succeeded().json());
    let later = tiara.run(&search("bird")).succeeded().json();
    assert!(later["reused"].as_u64().unwrap() > 30, "{later}");
    assert_eq!(with_tag(&later, BEST_TAG), 5);
    for earlier in &together {
        assert!(result_ids(earlier).iter().all(|id| !result_ids(&later).contains(id)));
    }
    assert_eq!(tiara.json(&by_size(&["--images", "5", "--profile", "other"]))["reused"], 0);
}

#[test]
fn searches_are_listed_shown_exported_and_deleted() {
    let tiara = Tiara::with_pictures(40);
    let report = tiara.json(&by_size(&["--top", "6", "--out", "out"]));
    let id = &tiara.newest_id();
    assert_eq!(tiara.json(&["show", id]), report);
    assert!(tiara.run(&["list"]).succeeded().stdout.contains(id));

    tiara.write("out/notes.txt", "mine");
    tiara.run(&["export", id, "--out", "out", "--top", "2"]).succeeded();
    let files = || fs::read_dir(tiara.path("out")).unwrap().map(|entry| entry.unwrap().path());
    assert_eq!(files().filter(|file| file.extension().unwrap() == "png").count(), 2);
    assert!(tiara.path("out/notes.txt").exists());
    assert!(fs::read_to_string(tiara.path("out/CREDITS.md")).unwrap().contains("Maker"));
    tiara.write("theirs/results.jsonl", "{\"accuracy\": 0.9}\n");
    tiara.run(&["export", id, "--out", "theirs"]).refused(&["results.jsonl", "another folder"]);

    tiara.run(&["delete", id]).succeeded();
    tiara.run(&["show", id]).refused(&[id, "tiara list"]);
}

#[test]
fn exporting_again_keeps_the_pictures_that_the_source_has_lost() {
    let tiara = Tiara::with_pictures(12);
    let other = tiara.json(&by_size(&["--top", "2", "--minimize"]));
    tiara.json(&by_size(&["--top", "10", "--out", "out"]));
    let files =
        || lines(&tiara, "out/results.jsonl").into_iter().map(|line| line["file_name"].as_str().unwrap().to_owned());
    let pictures = || files().map(|name| fs::read(tiara.path("out").join(name)).unwrap()).collect::<Vec<_>>();
    let id = &tiara.newest_id();
    let before = pictures();
    fs::remove_dir_all(tiara.path("pictures/images")).unwrap();

    tiara.run(&["export", id, "--out", "out", "--top", "10"]).succeeded();
    assert_eq!(pictures(), before);
    tiara.run(&["export", other["id"].as_str().unwrap(), "--out", "out"]).refused(&["no picture", "left as it was"]);
    tiara.run(&by_size(&["--tags", "nothing", "--out", "out"])).exited(1);
    assert_eq!(pictures(), before);
    tiara.run(&["export", id, "--out", "elsewhere"]).refused(&["no picture"]);
}

#[test]
fn a_detached_search_goes_on_by_itself() {
    let tiara = Tiara::with_pictures(100);
    let id = tiara.json(&by_size(&["--detach", "--images", "40"]))["id"].as_str().unwrap().to_owned();
    eventually("it has finished", || tiara.searches()[0]["state"] == "finished");
    assert_eq!(tiara.json(&["watch", &id])["images"], 40);
}

#[test]
fn a_strangers_text_stays_text() {
    let tiara = Tiara::new();
    let item = json!({ "id": "../../up", "tags": ["a\u{1b}[2Jb"], "title": "[x](javascript:y) <b>\u{1b}[31m", "license": "\u{9b}2J" });
    synthetic::collection_of(&tiara.path("pictures"), [item]);
    let ran = tiara.run(&by_size(&["--out", "out"])).succeeded();
    assert!(!format!("{}{}", ran.stdout, ran.stderr).contains(['\u{1b}', '\u{9b}']));
    assert!(tiara.path("out/01-______up.png").exists());
    assert!(fs::read_to_string(tiara.path("out/CREDITS.md")).unwrap().contains(r"\[x\](javascript:y) \<b\>"));
}

#[test]
fn mistakes_are_refused_before_a_search_is_stored() {
    let tiara = Tiara::with_pictures(8);
    tiara.run(&["search", "--source", "pictures", "--class", "sprots car"]).refused(&["sports car"]);
    tiara.run(&["search", "--source", "pictures"]).refused(&["--class"]);
    tiara.run(&["search", "--source", "nowhere", "--class", "1"]).refused(&["nowhere"]);
    tiara.run(&by_size(&["--images", "0"])).refused(&["images must be from 1"]);
    tiara.run(&by_size(&["--policy", "tiara", "--lambda", "-1"])).refused(&["lambda"]);
    tiara.run(&by_size(&["--embedding", "absent.txt"])).refused(&["absent.txt"]);
    tiara.run(&by_size(&["--exclude", "absent.png"])).refused(&["absent.png"]);
    tiara.write("pictures/items.jsonl", "{\"id\": 1, \"tags\": [\"a\"], \"file\": \"a.png\"}\n{\"id\": 2, \"tags\"\n");
    tiara.run(&by_size(&[])).refused(&["line 2"]);
    assert_eq!(tiara.searches(), [] as [Value; 0]);
}

#[test]
fn completions_and_help_name_the_flags() {
    let tiara = Tiara::new();
    assert!(tiara.run(&["completions", "bash"]).succeeded().stdout.contains("--per-creator"));
    assert!(tiara.run(&["search", "--help"]).succeeded().stdout.contains("Examples:"));
}

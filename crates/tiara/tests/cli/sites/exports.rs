//! An export never damages what its folder holds.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use tiara_testkit::{Fault, Kind, Protocol, Request, synthetic};

use super::Scene;
use crate::harness::{BY_SIZE, Tiara, assert_nowhere_in, assert_says, eventually};

/// All that the folder holds, hidden entries too. A folder within it has no content.
fn contents(tiara: &Tiara, folder: &str) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(tiara.path(folder)).unwrap().map(Result::unwrap);
    entries
        .map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap_or_default()))
        .collect()
}

#[track_caller]
fn assert_holds_one_export(tiara: &Tiara, folder: &str, pictures: usize) {
    let files = contents(tiara, folder);
    let results = String::from_utf8_lossy(&files["results.jsonl"]);
    let listed = files.keys().filter(|name| results.contains(&format!(r#""file_name":"{name}""#)));
    assert_eq!((listed.count(), files.len()), (pictures, pictures + 5), "{:?}", files.keys());
}

/// With an export of 10 in `out`, and an empty cache.
fn exported() -> (Scene, String) {
    let scene = Scene::of_birds(Protocol::Flickr, 30);
    let id = scene.birds(&["--top", "10", "--out", "out"])["id"].as_str().unwrap().to_owned();
    scene.tiara.run(&["cache", "clear"]).succeeded();
    (scene, id)
}

fn hold_pictures_up(scene: &Scene, after: usize) {
    let first = scene.downloads() + after;
    let is_held = move |request: &Request| request.kind == Kind::Image && request.number >= first;
    scene.site.inject(move |request| is_held(request).then(|| Fault::Delay(Duration::from_secs(600))));
}

#[test]
fn a_host_that_serves_one_picture_for_every_id_replaces_no_result() {
    let (scene, id) = exported();
    let before = contents(&scene.tiara, "out");
    scene.site.inject(|request| (request.kind == Kind::Image).then(|| Fault::reply(200, synthetic::picture(99, 140))));
    scene.tiara.run(&["export", &id, "--out", "out"]).succeeded();
    assert!(contents(&scene.tiara, "out") == before);
    scene.tiara.run(&["export", &id, "--out", "new"]).refused(&["another picture has taken the place"]);

    scene.site.inject(|_| None);
    scene.tiara.run(&["export", &id, "--out", "new"]).succeeded();
    assert!(contents(&scene.tiara, "new") == before);
}

#[test]
fn a_collections_file_that_was_replaced_is_not_exported_under_the_old_score() {
    let tiara = Tiara::with_pictures(4);
    let found = tiara.json(&["search", "--source", "pictures", "--exec", BY_SIZE]);
    tiara.write("pictures/images/0.png", synthetic::picture(99, 128));
    let ran = tiara.run(&["export", found["id"].as_str().unwrap(), "--out", "out"]).succeeded();
    assert_says(&ran.stderr, &["no picture for item-0", "another picture has taken the place"]);
    assert_holds_one_export(&tiara, "out", 3);
}

#[test]
fn an_interrupted_search_leaves_another_searchs_export_and_says_how_to_go_on() {
    let (scene, _) = exported();
    let before = contents(&scene.tiara, "out");
    hold_pictures_up(&scene, 3);
    let running = scene.tiara.spawn(&scene.search_birds(&["--images", "20", "--out", "out"]));
    eventually("it has three results", || scene.tiara.searches()[0]["images"] == 3);
    running.signal("INT");
    assert_says(&running.wait().succeeded().stderr, &["tiara resume", "has not finished, so the export in out stays"]);
    assert!(contents(&scene.tiara, "out") == before);
}

#[test]
fn the_command_to_resume_with_is_shown_before_an_export_that_waits_for_quota() {
    let scene = Scene::of_birds(Protocol::Flickr, 30).with("image_quota", "3/1m");
    let notes = fs::File::create(scene.tiara.path("notes")).unwrap();
    let mut search = scene.tiara.command(&scene.search_birds(&["--images", "20", "--out", "out"]));
    let mut search = search.stdout(std::process::Stdio::null()).stderr(notes).spawn().unwrap();
    for words in ["waiting for the quota", "Continue with: tiara resume"] {
        eventually(words, || fs::read_to_string(scene.tiara.path("notes")).unwrap().contains(words));
        tiara_testkit::signal(&search, "INT");
    }
    assert_eq!(search.wait().unwrap().code(), Some(130));
    assert_eq!(contents(&scene.tiara, "out").len(), 0);
}

#[test]
fn two_exports_to_one_folder_leave_one_whole_export() {
    let (scene, best) = exported();
    let worst = scene.birds(&["--top", "10", "--minimize"])["id"].as_str().unwrap().to_owned();
    scene.site.set_latency(Duration::from_millis(200));
    let exports = [best, worst].map(|id| scene.tiara.spawn(&["export", &id, "--out", "both"]));
    exports.into_iter().for_each(|export| drop(export.wait().succeeded()));
    assert_holds_one_export(&scene.tiara, "both", 10);
}

#[test]
fn an_export_that_is_interrupted_or_killed_leaves_nothing_for_good() {
    let (scene, id) = exported();
    let scene = scene.with("keep_for", "0s");
    let before = contents(&scene.tiara, "out");
    hold_pictures_up(&scene, 0);
    for signal in ["INT", "KILL"] {
        let asked = scene.downloads();
        let export = scene.tiara.spawn(&["export", &id, "--out", "out"]);
        eventually("it asks for a picture", || scene.downloads() > asked);
        export.signal(signal);
        export.wait();
        assert_eq!(contents(&scene.tiara, "out") == before, signal == "INT");
    }
    scene.site.inject(|_| None);
    scene.tiara.run(&["export", &id, "--out", "out"]).succeeded();
    assert!(contents(&scene.tiara, "out") == before);
}

#[test]
fn the_users_own_files_are_never_overwritten() {
    let (scene, id) = exported();
    let picture = contents(&scene.tiara, "out").into_keys().next().unwrap();
    for name in ["metadata.jsonl", "results.csv", "CREDITS.md", &picture] {
        let folder = format!("beside {name}");
        let own = "# Credits\n\n{\"file_name\": \"mine.png\"}\n";
        scene.tiara.write(&format!("{folder}/results.jsonl"), "");
        scene.tiara.write(&format!("{folder}/{name}"), own);
        let before = contents(&scene.tiara, &folder);
        scene.tiara.run(&["export", &id, "--out", &folder]).refused(&[name, "another folder"]);
        assert_eq!(contents(&scene.tiara, &folder), before);
    }
    scene.tiara.write("out/metadata.jsonl", r#"{"file_name": "01.png", "label": "mine"}"#);
    scene.tiara.run(&["export", &id, "--out", "out"]).refused(&["metadata.jsonl", "another folder"]);
}

#[test]
fn labels_that_the_user_added_to_an_exports_tables_are_not_overwritten() {
    let (scene, id) = exported();
    for (name, ours, labelled) in [("metadata.jsonl", "{", r#"{"label":"bird","#), ("results.csv", "\n", ",label\n")] {
        let path = scene.tiara.path("out").join(name);
        let exported = fs::read_to_string(&path).unwrap();
        fs::write(&path, exported.replacen(ours, labelled, 1)).unwrap();
        scene.tiara.run(&["export", &id, "--out", "out"]).refused(&[name, "has been edited"]);
        fs::write(&path, exported).unwrap();
    }
}

#[test]
fn an_export_is_not_written_over_its_own_source() {
    let (scene, _) = exported();
    let before = contents(&scene.tiara, "out");
    for source in ["out", "out/results.jsonl"] {
        let search = ["search", "--source", source, "--exec", BY_SIZE, "--top", "3"];
        scene.tiara.run(&[&search[..], &["--out", "./out"]].concat()).refused(&["is the source of this search"]);
        let found = scene.tiara.json(&search);
        for command in ["export", "resume"] {
            scene.tiara.run(&[command, found["id"].as_str().unwrap(), "--out", "out"]).refused(&["is the source"]);
        }
    }
    assert!(contents(&scene.tiara, "out") == before);
}

#[test]
fn a_wrong_picture_in_an_earlier_export_is_not_kept_in_place_of_the_scored_one() {
    let (scene, id) = exported();
    let before = contents(&scene.tiara, "out");
    scene.tiara.write(&format!("out/{}", before.keys().next().unwrap()), synthetic::picture(99, 140));
    scene.site.inject(|request| request.path.ends_with("1024.jpg").then(|| Fault::status(404)));
    scene.tiara.run(&["export", &id, "--out", "out"]).succeeded();
    assert!(contents(&scene.tiara, "out") == before);
}

#[test]
fn no_exported_file_repeats_a_command_line_or_what_the_command_printed() {
    let tiara = Tiara::with_pictures(40);
    let dies = BY_SIZE.replace("do\n", "do [ -e scored ] && echo CANARY >&2 && exit 1\n");
    tiara.run(&["search", "--source", "pictures", "--exec", &dies, "--out", "out"]).refused(&["CANARY"]);
    assert_nowhere_in(&tiara.path("out"), &["CANARY"]);
}

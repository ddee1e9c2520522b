//! The cache's file is damaged, or the disk is full.

use std::fs;
use std::process::Command;

use crate::harness::{BY_SIZE, Tiara, assert_says, result_ids};

const SEARCH: [&str; 5] = ["search", "--source", "pictures", "--exec", BY_SIZE];

#[test]
fn every_command_gets_past_a_damaged_cache() {
    let tiara = Tiara::with_pictures(12);
    let found = tiara.json(&SEARCH);
    let id = found["id"].as_str().unwrap();
    let files = || walkdir::WalkDir::new(tiara.path("home")).into_iter().flatten();
    let cache = files().find(|file| file.file_name() == "cache.sqlite").unwrap().into_path();
    for command in [&["list"][..], &["show", id], &["export", id, "--out", "out"], &SEARCH, &["cache", "clear"]] {
        for kept in [3000, 5000] {
            let mut content = fs::read(&cache).unwrap();
            content.truncate(kept);
            fs::write(&cache, content).unwrap();
            tiara.run(command).succeeded();
        }
    }
    assert_eq!(result_ids(&tiara.json(&SEARCH)), result_ids(&found));
    assert!(tiara.json(&["cache"])["tags"]["entries"].as_u64() > Some(0));
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn on_a_full_disk_a_search_fails_with_the_cause_and_clearing_the_cache_lets_it_resume() {
    let tiara = Tiara::with_pictures(400);
    let home = tiara.path("home");
    fs::create_dir(&home).unwrap();
    let succeeds = |command: &mut Command| assert!(command.arg(&home).status().unwrap().success());
    succeeds(Command::new("mount").args(["-t", "tmpfs", "-o", "size=16m", "tmpfs"]));
    let _unmounts = scopeguard::guard((), |()| succeeds(Command::new("umount").arg("-l")));
    tiara.json(&["search", "--source", "pictures", "--class", "goose", "--images", "400", "--calls", "200"]);

    // The scorer fills the disk once the search is under way.
    let fills =
        BY_SIZE.replace("do\n", "do [ -e scored ] && [ ! -e filled ] && touch filled && cat /dev/zero >home/filler\n");
    let failed = tiara.run(&["search", "--source", "pictures", "--exec", &fills, "--images", "30"]).exited(2);
    assert_says(&failed.stderr, &["disk is full", "tiara cache clear", "tiara resume"]);
    tiara.run(&["cache", "clear"]).succeeded();
    assert_eq!(tiara.json(&["resume", &tiara.newest_id()])["images"], 30);
}

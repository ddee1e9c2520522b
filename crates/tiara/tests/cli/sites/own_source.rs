//! `--source-exec`, and a command that an operator registers.

use std::fs;

use serde_json::{Value, json};
use tiara_testkit::{command_for, synthetic};

use super::{assert_says, results};
use crate::harness::{BY_SIZE, Tiara, repository};
use crate::server::Served;

/// A collection in the working folder, and a command that serves it.
fn with_command(count: usize) -> (Tiara, String) {
    let tiara = Tiara::new();
    synthetic::collection(&tiara.path(""), count);
    let command = command_for(&tiara.path(""), 5);
    (tiara, command)
}

fn requests(tiara: &Tiara) -> Vec<Value> {
    fs::read_to_string(tiara.path("requests.jsonl")).unwrap().lines().map(|line| line.parse().unwrap()).collect()
}

fn search<'a>(command: &'a str, flags: &[&'a str]) -> Vec<&'a str> {
    [&["search", "--source-exec", command, "--exec", BY_SIZE, "--tags", "bird", "--policy", "ucb"], flags].concat()
}

#[test]
fn each_line_is_a_call_that_is_budgeted_and_cached_and_a_resume_works_from_any_folder() {
    let (tiara, command) = with_command(160);
    let report = tiara.json(&search(&command, &["--calls", "2"]));
    assert_eq!((&report["calls"], &report["images"]), (&json!(2), &json!(10)));
    assert_eq!(json!(requests(&tiara)), json!([{"tags": ["bird"], "page": 0}, {"tags": ["bird"], "page": 1}]));

    let resume = ["resume", report["id"].as_str().unwrap(), "--calls", "3", "--out", "best"];
    assert!(tiara.command(&resume).current_dir(tiara.path("images")).output().unwrap().status.success());
    assert_eq!(fs::read_to_string(tiara.path("images/best/results.jsonl")).unwrap().lines().count(), 15);

    let again = tiara.json(&search(&command, &["--images", "15"]));
    assert_eq!((&again["calls"], &again["cached_pages"], requests(&tiara).len()), (&json!(0), &json!(3), 3));
}

#[test]
fn it_keeps_to_the_quota_in_its_settings() {
    let (mut tiara, command) = with_command(160);
    tiara.set("TIARA_SOURCES__EXEC__QUOTA", "2/1d");
    let (_waiting, said) = tiara.spawn_until(&search(&command, &[]), "waiting for the quota of exec");
    assert_says(&said, &["10 calls", "2 calls a day"]);
    assert_eq!(requests(&tiara).len(), 2);
}

#[test]
fn a_broken_command_stops_the_search_with_its_stderr_and_a_resume_goes_on_once_it_is_mended() {
    let (tiara, command) = with_command(16);
    tiara.run(&search("./nothing-here", &[])).refused(&["nothing-here", "not found"]);
    tiara.run(&search(" ", &[])).refused(&["--source-exec needs a command"]);
    tiara.write("source.sh", "echo no database >&2; exit 1");
    tiara.run(&search("sh source.sh", &[])).refused(&["exit status: 1", "no database", "tiara resume"]);
    tiara.write("source.sh", command);
    assert_eq!(tiara.json(&["resume", &tiara.newest_id()])["images"], 2);
}

#[test]
fn a_server_refuses_a_tenants_command_and_runs_its_operators() {
    let (operator, command) = with_command(16);
    let settings = [("COMMAND", command), ("FOLDER", operator.path("").display().to_string())];
    let settings = settings.map(|(name, value)| (format!("TIARA_SOURCES__ARCHIVE__{name}"), value));
    let mut served = Served::new(1, settings.into());
    served.sign_up(&["us"]);
    served.user.run(&search("touch ran", &[])).refused(&["does not run --source-exec", "sources.NAME.command"]);
    assert!(!served.user.path("ran").exists() && served.user.searches().is_empty());

    let flags = ["search", "--source", "archive", "--exec", BY_SIZE, "--tags", "bird", "--policy", "ucb"];
    let report = served.user.json(&flags);
    assert_eq!((results(&report).len(), &report["calls"]), (2, &json!(requests(&operator).len())));
}

#[test]
#[ignore = "needs Python"]
fn the_example_serves_the_clip_art() {
    let [script, clip_art] = ["examples/source.py", "examples/clipart.zip"].map(repository);
    let tiara = Tiara::new();
    let unzip = std::process::Command::new("python3")
        .args(["-m", "zipfile", "-e"])
        .arg(clip_art)
        .arg(tiara.path("clipart"))
        .status();
    assert!(unzip.unwrap().success());
    let command = format!("python3 {} clipart", script.display());
    let report =
        tiara.json(&["search", "--source-exec", &command, "--class", "sports car", "--images", "60", "--top", "3"]);
    assert!(results(&report).iter().all(|hit| hit["tags"].to_string().contains("car\"")), "{report}");
    assert_eq!(results(&report).len(), 3);
}

//! A tenant's own scorer stays on the tenant's machine.

use tiara_testkit::fleet::write_cheap_model;

use super::Served;
use crate::harness::{BY_SIZE, Tiara, eventually, slowly};

fn search(scorer: &str) -> Vec<&str> {
    vec!["search", "--source", "pictures", "--exec", scorer, "--policy", "tiara", "--images", "40", "--json"]
}

#[test]
fn the_search_waits_while_its_scorer_is_away_and_ends_as_a_local_one_does() {
    let mut served = Served::new(200, vec![]);
    let scorer = slowly();
    served.sign_up(&["us"]);
    let first = served.user.spawn(&search(&scorer));
    eventually("something is scored", || served.user.pictures_scored() >= 3);
    first.signal("KILL");
    eventually("it waits for its scorer", || served.user.searches()[0]["awaits_scorer"] == true);
    let id = &served.user.newest_id();
    assert_eq!(served.user.searches()[0]["state"], "waiting");

    let second = served.user.spawn(&["resume", id, "--json"]);
    let before = served.user.pictures_scored();
    eventually("it goes on", || served.user.pictures_scored() >= before + 3);
    served.fleet.coordinators[0].restart();
    let report = second.wait().succeeded().json();
    assert_eq!(report["results"], Tiara::with_pictures(200).run(&search(BY_SIZE)).json()["results"]);
    assert!(!served.server().log().contains("wc -c") && !report.to_string().contains("wc -c"));
}

#[test]
fn the_newest_attachment_wins_and_both_clients_get_the_result() {
    let mut served = Served::new(200, vec![]);
    served.sign_up(&["us"]);
    let user = &served.user;
    // The first scorer never answers, so only a takeover can finish the search.
    user.write("score.sh", "read -r line; touch asked; sleep 600");
    let first = user.spawn(&search("sh score.sh"));
    eventually("the first is asked", || user.path("asked").exists());
    user.write("score.sh", BY_SIZE);
    let second = user.json(&["resume", &user.newest_id()]);
    assert_eq!(first.wait().succeeded().json(), second);
    assert!(second["images"] == 40 && user.pictures_scored() == 40);
}

#[test]
fn a_crash_fails_the_search_with_the_commands_words_and_it_can_be_resumed() {
    let mut served = Served::new(60, vec![]);
    served.sign_up(&["us"]);
    served.user.write("score.sh", "echo out of memory >&2; exit 3");
    served.user.run(&search("sh score.sh")).refused(&["out of memory"]);
    served.user.write("score.sh", BY_SIZE);
    assert_eq!(served.user.json(&["resume", &served.user.newest_id()])["images"], 40);
}

#[test]
fn a_tenants_onnx_file_scores_as_the_operators_copy_does() {
    let mut served = Served::new(60, vec![]);
    served.sign_up(&["us"]);
    write_cheap_model(&served.user.path("mine.onnx"));
    let search = |model: [&str; 2]| {
        served.user.json(&[&["search", "--source", "pictures", "--index", "1", "--minimize"], &model[..]].concat())
    };
    assert_eq!(search(["--onnx", "mine.onnx"])["results"], search(["--model", "colour"])["results"]);
}

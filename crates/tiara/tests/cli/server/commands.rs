//! The command line with `--server`.

use std::process::Command;

use tiara_testkit::fleet::{CHEAP_MODEL, write_cheap_model};
use tiara_testkit::{Daemon, Protocol, StandIn, free_port};

use super::Served;
use crate::harness::{Tiara, eventually};

#[test]
fn with_no_settings_it_prints_commands_that_connect() {
    let tiara = Tiara::new();
    let port = free_port();
    let server =
        Daemon::start(tiara.command(&["serve", "--listen", &format!("127.0.0.1:{port}")]), port, tiara.path("log"));
    eventually("it has said how to connect", || server.log().contains("tenant add"));
    let log = server.log();
    let exports: Vec<&str> = log.lines().filter(|line| line.contains("export ")).collect();
    let script = format!("tiara() {{ \"$0\" \"$@\"; }}\n{}\ntiara usage", exports.join("\n"));
    let shell = Command::new("sh").args(["-ec", &script]).arg(crate::harness::binary()).output().unwrap();
    assert!(String::from_utf8_lossy(&shell.stdout).contains("\nme "), "{shell:?}");
    assert!(!log.contains(std::fs::read_to_string(tiara.path("home/admin-token")).unwrap().trim()));
}

#[test]
fn a_search_with_example_pictures_equals_the_local_one() {
    let mut served = Served::new(200, vec![]);
    let search = ["search", "--source", "pictures", "--like", "pictures/images/3.png", "--model", CHEAP_MODEL];
    let search = [&search[..], &["--exclude", "pictures/images/3.png", "--images", "50", "--out", "out"]].concat();
    served.sign_up(&["us"]);
    let remote = served.user.json(&search);
    let exported = std::fs::read_dir(served.user.path("out")).unwrap().count();

    let mut local = Tiara::with_pictures(200);
    write_cheap_model(&local.path("colour.onnx"));
    local.set("TIARA_MODELS__ONNX__COLOUR__PATH", "colour.onnx");
    let own = local.json(&search);
    for field in ["results", "calls", "images", "failures", "best_tags"] {
        assert_eq!(remote[field], own[field], "{field}");
    }
    assert_eq!(exported, std::fs::read_dir(local.path("out")).unwrap().count());
}

#[test]
fn a_waiting_search_says_why_and_can_be_paused_resumed_cancelled_and_deleted() {
    let pictures = Tiara::with_pictures(200);
    let site = StandIn::start(Protocol::Flickr, pictures.path("pictures"));
    let mut served =
        Served::new(0, [site.env(), vec![("TIARA_SOURCES__FLICKR__QUOTA".into(), "1/1h".into())]].concat());
    served.sign_up(&["us"]);
    let user = &served.user;
    let running =
        user.spawn(&["search", "--source", "flickr", "--model", CHEAP_MODEL, "--index", "0", "--tags", "bird,car"]);
    eventually("it waits", || user.searches().first().is_some_and(|search| search["waiting_until"].is_u64()));
    let id = &user.newest_id();
    let waiting = user.searches().remove(0);
    assert!(waiting["message"].as_str().unwrap().contains("quota of flickr") && waiting["images"] != 0, "{waiting}");
    let quotas = user.run(&["tenant", "quotas", "--json"]).succeeded().stdout;
    assert!(quotas.contains(r#""used":1,"limit":1"#) && quotas.contains(r#""queue":["us"]"#), "{quotas}");

    running.signal("INT");
    assert!(running.wait().succeeded().stderr.contains(&format!("tiara resume {id} --server")));
    assert_eq!(user.json(&["show", id])["state"], "paused");
    let resumed = user.spawn(&["resume", id, "--json"]);
    eventually("it waits again", || user.searches()[0]["state"] == "waiting");
    user.run(&["cancel", id]).succeeded();
    assert_eq!(resumed.wait().succeeded().json()["state"], "cancelled");
    user.run(&["delete", id]).succeeded();
    assert!(user.searches().is_empty());
}

#[test]
fn all_mistakes_of_a_role_are_reported_together() {
    let mut tiara = Tiara::new();
    tiara.set("TIARA_TLS__CERT", "cert.pem").set("TIARA_SOURCES__MINE__SITE", "absent");
    tiara.set("TIARA_SOURCES__FLICKR__QUOTA", "lots").set("TIARA_STORE__URL", "postgres://db");
    tiara.set("TIARA_WORKERS__ORACLES", "http://oracle.invalid:1");
    let names = [
        "TIARA_TLS__KEY",
        "TIARA_ADMIN_TOKEN",
        "in clear",
        "TIARA_WORKERS__SCORERS",
        "absent",
        "lots",
        "TIARA_STORE__URL",
    ];
    tiara.run(&["serve", "--role", "coordinator"]).refused(&names);
    tiara.run(&["serve", "--role", "oracle"]).refused(&["TIARA_WORKER_TOKEN"]);
}

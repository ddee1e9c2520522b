//! What a released version stored opens whole. The fixtures are backups, restored as the operator's page says.

use std::fs;

use serde_json::Value;
use tiara_testkit::fleet::{ADMIN_TOKEN, Fleet};
use tiara_testkit::redis::Redis;

use crate::harness::{Tiara, binary, repository, result_ids};

const FORMATS: [&str; tiara_store::FORMAT_VERSION as usize] = ["format-1", "format-2"];

fn fixture(format: &str, file: &str) -> Vec<u8> {
    fs::read(repository("tests/stores").join(format).join(file)).unwrap()
}

/// Later versions may add fields, and must keep these.
#[track_caller]
fn assert_holds(now: &Value, then: &Value) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().for_each(|(name, then)| assert_holds(&now[name], then))
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then));
        }
        _ => assert_eq!(now, then),
    }
}

fn opens_whole(format: &str, kind: &str, (setting, place): (&str, String)) {
    let clip_art = repository("examples/clipart.zip").display().to_string();
    let settings = [
        (setting, place),
        ("TIARA_SOURCES__CLIPART__PATH", clip_art),
        ("TIARA_COORDINATOR__KEEP_SEARCHES", "999years".into()),
    ];
    let fleet = Fleet::single(binary(), settings.map(|(name, value)| (name.to_owned(), value)).into());
    let mut user = Tiara::new();
    let token = String::from_utf8(fixture(format, &format!("{kind}.token"))).unwrap();
    user.set("TIARA_SERVER", fleet.coordinators[0].url())
        .set("TIARA_TOKEN", token.trim())
        .set("TIARA_ADMIN_TOKEN", ADMIN_TOKEN);
    let shown = fixture(format, &format!("{kind}.jsonl"));
    let shown: Vec<Value> = serde_json::Deserializer::from_slice(&shown).into_iter().map(Result::unwrap).collect();
    let [account, searches @ .., with_profile] = &shown[..] else { panic!("the fixture is incomplete") };

    assert_holds(&user.json(&["usage"]), account);
    assert_eq!(user.searches().len(), searches.len() + 1);
    let again = user.json(&[
        "search",
        "--source",
        "clipart",
        "--class",
        "sports car",
        "--images",
        "2",
        "--profile",
        "cars",
        "--cold",
    ]);
    assert!(again["reused"] == 12 && result_ids(with_profile).iter().all(|id| !result_ids(&again).contains(id)));
    for search in searches.iter().chain([with_profile]) {
        let id = search["id"].as_str().unwrap();
        assert_holds(&user.json(&["show", id]), search);
        assert_eq!(user.json(&["resume", id, "--calls", "8", "--images", "15"])["images"], 15);
    }
}

#[test]
fn every_released_sqlite_store_opens_and_its_searches_resume() {
    for format in FORMATS {
        let server = Tiara::new();
        server.write("store.sqlite", fixture(format, "store.sqlite"));
        opens_whole(format, "sqlite", ("TIARA_HOME", server.path("").display().to_string()));
    }
}

#[test]
#[ignore = "needs redis-server"]
fn every_released_redis_store_opens_and_its_searches_resume() {
    for format in FORMATS {
        let mut redis = Redis::start("");
        redis.restart_from(Some(&fixture(format, "store.rdb")));
        opens_whole(format, "redis", ("TIARA_STORE__URL", redis.url()));
    }
}

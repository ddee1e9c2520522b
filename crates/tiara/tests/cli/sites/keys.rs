//! Keys that are missing, revoked, or must not leak.

use serde_json::json;
use tiara_testkit::{Fault, Kind, Protocol, Request};

use super::{Scene, results};
use crate::harness::assert_nowhere_in;

const SETTING: &str = "TIARA_SOURCES__FLICKR__API_KEY";

/// As Flickr says it, with status 200.
pub fn revoked(request: &Request) -> Option<Fault> {
    let refusal = json!({ "stat": "fail", "code": 100, "message": "Invalid API Key (Key has expired)" });
    (request.kind == Kind::Api).then(|| Fault::reply(200, refusal.to_string()))
}

#[test]
fn a_missing_key_is_named_before_any_request() {
    let scene = Scene::of_birds(Protocol::Flickr, 1).with("api_key", "");
    scene.tiara.run(&scene.search(&[])).refused(&[SETTING]);
    assert!(scene.site.log().is_empty());
}

#[test]
fn a_revoked_key_stops_at_once_and_keeps_the_results_and_a_new_key_goes_on() {
    let scene = Scene::of_birds(Protocol::Flickr, 24).with("page_size", 2);
    scene.site.inject(|request| revoked(request).filter(|_| request.number >= 9 && request.param("api_key") != "new"));
    let stopped = scene.tiara.run(&scene.search_birds(&["--json"])).refused(&[SETTING, "tiara resume"]).json();
    assert_eq!((&stopped["state"], &stopped["stop_reason"]), (&json!("failed"), &json!("credential")));
    assert_eq!((results(&stopped).len(), scene.calls()), (18, 10));

    let scene = scene.with("api_key", "new");
    assert_eq!(scene.tiara.json(&["resume", &scene.tiara.newest_id()])["images"], 24);
}

#[test]
fn a_key_appears_in_no_output_and_no_stored_file() {
    const CANARY: &str = "CANARY123";
    let keys =
        [(Protocol::Flickr, CANARY), (Protocol::Openverse, "id:CANARY123"), (Protocol::Danbooru, "ada:CANARY123")];
    for (protocol, key) in keys {
        let mut scene = Scene::of_birds(protocol, 12).with("api_key", key).with("page_size", 2);
        scene.tiara.set("TIARA_LOG", "trace");
        scene.site.inject(move |request| match (request.kind, request.number) {
            (Kind::Image, _) | (_, 0 | 1 | 3) => None,
            (_, 2) => Some(Fault::Reset),
            (_, 4) => Some(Fault::reply(400, format!("no such key {key} in {:?}", request.query))),
            (_, 5) => Some(Fault::reply(404, key)),
            _ => Some(Fault::reply(401, key)),
        });
        let search = scene.tiara.run(&scene.search_birds(&["--out", "best"])).exited(2);
        let id = &scene.tiara.newest_id();
        let others = [&["show", id, "--json"][..], &["resume", id], &["list"], &["doctor", "--source", &scene.name]];
        for ran in others.map(|args| scene.tiara.run(args)).iter().chain([&search]) {
            assert!(!ran.stdout.contains(CANARY) && !ran.stderr.contains(CANARY), "{}{}", ran.stdout, ran.stderr);
        }
        assert_nowhere_in(&scene.tiara.path(""), &[CANARY]);
        assert!(format!("{:?}", scene.site.log()).contains(CANARY), "{protocol} was never sent the key");
    }
}

//! A failure is never a score or an answer, and a crash repeats only what was in flight.

use std::collections::HashSet;
use std::fs;
use std::time::Duration;

use serde_json::json;
use tiara_testkit::{Fault, Kind, Protocol};

use super::{Scene, results};
use crate::harness::{eventually, result_ids};

#[test]
fn with_a_tenth_of_requests_failing_it_finishes_and_neither_scores_nor_caches_a_failure() {
    for protocol in Protocol::ALL {
        let scene = Scene::of_birds(protocol, 48).with("page_size", 4);
        scene.site.inject(|request| (request.number % 10 == 1).then(|| Fault::passing(request.number / 10)));
        let flags = ["--tags", "bird", "--top", "48", "--calls", "20"];
        let report = scene.report(&flags);
        assert_eq!((&report["state"], &report["calls"]), (&json!("finished"), &json!(scene.calls())), "{protocol}");
        // A page in place of a picture is the one failure that is not tried again.
        // Openverse has each picture at a second address.
        let (lost, failures) =
            if protocol == Protocol::Openverse { (0, json!({})) } else { (1, json!({ "not_an_image": 1 })) };
        assert_eq!((&report["images"], &report["failures"]), (&json!(48 - lost), &failures), "{protocol}");

        scene.site.inject(|_| None);
        let downloads = scene.downloads();
        let again = scene.report(&flags);
        assert_eq!((&again["images"], scene.downloads() - downloads), (&json!(48), lost), "{protocol}");
        let size = |n| fs::metadata(scene.tiara.path(&format!("pictures/images/{n}.png"))).unwrap().len();
        let sizes: HashSet<_> = (0..48).map(size).collect();
        let mut scores = [&report, &again].into_iter().flat_map(results).map(|hit| hit["score"].as_f64().unwrap());
        assert!(scores.all(|score| sizes.contains(&(score as u64))), "{protocol}");
    }
}

#[test]
fn wikimedias_refusals_are_not_remembered_and_every_request_names_the_contact() {
    let scene = Scene::of_birds(Protocol::Commons, 6).with("contact", "ada@example.org");
    scene.site.inject(|request| (request.picture? <= 3).then(|| Fault::status(403)));
    assert_eq!(scene.birds(&[])["failures"], json!({ "refused": 3 }));
    scene.site.inject(|_| None);
    assert_eq!((&scene.birds(&[])["images"], scene.downloads()), (&json!(6), 9));
    assert!(scene.site.log().iter().all(|request| request.user_agent.contains("ada@example.org")));
}

#[test]
fn a_site_that_is_down_keeps_most_of_the_calls_for_a_resume() {
    let scene = Scene::new(Protocol::Danbooru, 40);
    scene.site.inject(|_| Some(Fault::status(502)));
    scene.tiara.run(&scene.search(&["--calls", "2"])).refused(&["502", "more --calls"]);
    assert_eq!(scene.calls(), 2);

    scene.tiara.run(&scene.search(&["--images", "5"])).refused(&["502", "tiara resume"]);
    assert!(scene.calls() < 2 + 25, "{} calls", scene.calls());
    scene.site.inject(|_| None);
    assert_eq!(scene.tiara.json(&["resume", &scene.tiara.newest_id()])["images"], 5);
}

#[test]
fn a_search_killed_during_a_call_and_a_download_repeats_only_those_and_ends_like_an_unbroken_one() {
    let flags = ["--tags", "water,sky", "--policy", "tiara", "--images", "15", "--json"];
    let [unbroken, scene] = [(); 2].map(|()| Scene::new(Protocol::Danbooru, 80).with("page_size", 5));
    let expected = unbroken.tiara.run(&unbroken.search(&flags)).succeeded().json();

    let hangs = [(Kind::Api, 1), (Kind::Image, 9)];
    let for_ever = Fault::Delay(Duration::from_secs(600));
    scene.site.inject(move |request| hangs.contains(&(request.kind, request.number)).then(|| for_ever.clone()));
    let mut running = scene.tiara.spawn(&scene.search(&flags));
    for hung in 1..=hangs.len() {
        eventually("a request hangs", || scene.site.log().iter().filter(|request| request.faulted).count() == hung);
        running.signal("KILL");
        running.wait();
        running = scene.tiara.spawn(&["resume", &scene.tiara.newest_id(), "--json"]);
    }
    let report = running.wait().succeeded().json();
    assert_eq!(result_ids(&report), result_ids(&expected));
    assert_eq!((scene.calls(), scene.downloads()), (unbroken.calls() + 1, unbroken.downloads() + 1));
    assert_eq!(report["calls"], scene.calls());
}

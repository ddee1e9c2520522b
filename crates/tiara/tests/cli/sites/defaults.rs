//! What a search of a site spends and accepts when the user names no budget and no licence.

use serde_json::json;
use tiara_testkit::Protocol;

use super::{Scene, assert_says, results};
use crate::harness::result_ids;

#[test]
fn a_first_search_of_openverse_and_its_export_fit_in_one_minutes_quota() {
    let scene = Scene::new(Protocol::Openverse, 800).with_real_quotas();
    let ran = scene.tiara.run(&scene.search(&["--out", "best", "--json"])).succeeded();
    let report = ran.json();
    assert_eq!((&report["budget"], &report["images"]), (&json!({ "calls": 18, "images": 115 }), &json!(115)));
    assert!(scene.calls() <= 18 && scene.site.log().iter().all(|request| !request.faulted));
    assert_eq!(scene.downloads(), 115 + 20);
    let next = format!("tiara resume {} --calls 36 --images 230", report["id"].as_str().unwrap());
    assert_says(&ran.stderr, &["Wrote 20 pictures", &next]);
    assert!(!ran.stderr.contains("waiting"), "{}", ran.stderr);
}

fn licensed(protocol: Protocol) -> Scene {
    let item = |license| json!({ "id": license, "tags": ["bird"], "license": license });
    Scene::of(protocol, ["by-sa-4.0", "by-nc-4.0", "by-nd-4.0", "cc0"].map(item))
}

#[test]
fn sites_give_only_commercial_licences_unless_any_is_asked_for() {
    for protocol in [Protocol::Openverse, Protocol::Flickr, Protocol::Inaturalist] {
        let scene = licensed(protocol);
        assert_eq!(result_ids(&scene.birds(&[])), ["4", "1"], "{protocol}");
        assert_eq!(result_ids(&scene.birds(&["--license", "any"])), ["4", "3", "2", "1"], "{protocol}");
    }
}

#[test]
fn collections_and_sites_without_licences_stay_unfiltered() {
    let scene = licensed(Protocol::Danbooru);
    assert_eq!(results(&scene.birds(&[])).len(), 4);
    assert_eq!(results(&scene.birds(&["--license", "any"])).len(), 4);
    scene.tiara.run(&scene.search_birds(&["--license", "commercial"])).refused(&["gives no licences"]);
    assert_eq!(results(&scene.tiara.json(&crate::searching::by_size(&[]))).len(), 4);
    assert_eq!(results(&scene.tiara.json(&crate::searching::by_size(&["--license", "commercial"]))).len(), 2);
}

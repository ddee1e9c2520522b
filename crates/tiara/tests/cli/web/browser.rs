//! Sets the scenes that `tests/python/flows.py` plays in headless Chromium.

use serde_json::json;
use tiara_testkit::fleet::ADMIN_TOKEN;
use tiara_testkit::{Protocol, StandIn, synthetic};

use super::{HOSTILE, laptop, laptop_with_hostile_pictures, python, search_reddest, start_ui};
use crate::harness::Tiara;
use crate::server::Served;

fn play_on_a_laptop(flow: &str, pictures: usize) {
    let tiara = laptop(Tiara::with_pictures(pictures));
    let (_ui, link) = start_ui(&tiara);
    python(&tiara, "flows.py", &[flow, &link]);
}

#[test]
#[ignore = "needs python3 with playwright, and chromium"]
fn a_person_starts_a_search_by_class_and_sees_the_figures() {
    play_on_a_laptop("start_and_understand", 40);
}

#[test]
#[ignore = "needs python3 with playwright, chromium and SigLIP's download"]
fn a_person_searches_by_words_and_is_told_that_nothing_matches() {
    play_on_a_laptop("search_by_words", 12);
}

#[test]
#[ignore = "needs python3 with playwright, and chromium"]
fn a_person_starts_from_examples_and_steers() {
    play_on_a_laptop("steer", 160);
}

#[test]
#[ignore = "needs python3 with playwright, and chromium"]
fn a_person_rates_on_a_phone_by_keyboard_and_loses_the_connection() {
    play_on_a_laptop("rate", 200);
}

#[test]
#[ignore = "needs python3 with playwright, and chromium"]
fn a_strangers_text_stays_text_on_the_page_and_in_the_report() {
    let tiara = laptop_with_hostile_pictures();
    search_reddest(&tiara, &["--out", "out"]);
    let (_ui, link) = start_ui(&tiara);
    python(&tiara, "flows.py", &["hostile", &link, HOSTILE]);
}

#[test]
#[ignore = "needs python3 with playwright, and chromium"]
fn the_form_fits_a_sites_quotas_and_filters_by_licence_and_shape() {
    let mut tiara = laptop(Tiara::with_pictures(1));
    let item = |tags: &[&str]| json!({ "tags": tags, "license": "by-nc-4.0" });
    synthetic::collection_of(&tiara.path("site"), [item(&["bird"]), item(&["bird", "tall"])]);
    let site = StandIn::start(Protocol::Openverse, tiara.path("site"));
    tiara.set_all(site.env()).unset(|name| name.ends_with("QUOTA"));
    let (_ui, link) = start_ui(&tiara);
    python(&tiara, "flows.py", &["first_search", &link]);
}

#[test]
#[ignore = "needs python3 with playwright, and chromium"]
fn a_tenant_waits_for_flickrs_quota_and_the_admin_sees_it() {
    let pictures = Tiara::with_pictures(320);
    let site = StandIn::start(Protocol::Flickr, pictures.path("pictures"));
    let quota = ("TIARA_SOURCES__FLICKR__QUOTA".to_owned(), "1/1h".to_owned());
    let mut served = Served::new(1, site.env().into_iter().chain([quota]).collect());
    let token = served.sign_up(&["studio"]);
    python(&pictures, "flows.py", &["operate", &served.server().url(), &token, ADMIN_TOKEN]);
}

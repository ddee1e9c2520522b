//! Pictures, streams and ratings over HTTP.

use std::io::Read;

use serde_json::{Value, json};
use tiara_testkit::fleet::CHEAP_MODEL;

use super::{Visit, header, laptop, link_in, start_ui, status};
use crate::harness::{Tiara, eventually, result_ids};
use crate::server::Served;

#[test]
fn pictures_are_made_anew_and_a_grid_of_them_does_not_trip_the_rate() {
    let mut served = Served::new(60, vec![]);
    for number in 0..60 {
        let file = format!("pictures/images/{number}.png");
        served.user.write(&file, [&std::fs::read(served.user.path(&file)).unwrap()[..], b"<script>"].concat());
    }
    let us = Visit::signed_in(&served.server().url(), &served.sign_up(&["us"]));
    let search = us.start(json!({}));
    let results = us.json(&search)["results"].as_array().unwrap().clone();
    served.user.run(&["tenant", "set", "us", "--rate", "1"]).succeeded();
    assert!(results.len() >= 30);
    for hit in results {
        let picture = us.get(&format!("{search}/picture?item={}", hit["id"].as_str().unwrap()));
        assert_eq!(header(&picture, "content-type"), "image/jpeg");
        assert!(picture.bytes().unwrap().ends_with(b"\xff\xd9"));
    }
    assert_eq!(us.get(&format!("{search}/picture?item=../items.jsonl")).status(), 404);
    eventually("other requests are held to the rate", || us.get(&search).status() == 429);
}

#[test]
fn the_pages_of_a_board_with_two_themes_show_each_result_once() {
    let tiara = laptop(Tiara::with_pictures(80));
    for number in 0..80 {
        let path = tiara.path(&format!("pictures/images/{number}.png"));
        let mut picture = image::open(&path).unwrap().into_rgb8();
        // The reds are all nearer to their example than any of the blues is to its own.
        let tint = |[r, g, b]: [u8; 3]| if number % 2 == 0 { [128 + r / 2, 0, 0] } else { [0, g / 2, 128 + b / 2] };
        picture.pixels_mut().for_each(|pixel| pixel.0 = tint(pixel.0));
        picture.save(path).unwrap();
    }
    for (name, colour) in [("red.png", [192, 0, 0]), ("blue.png", [0, 0, 192])] {
        image::RgbImage::from_pixel(8, 8, image::Rgb(colour)).save(tiara.path(name)).unwrap();
    }
    let like =
        ["search", "--source", "pictures", "--model", CHEAP_MODEL, "--top", "99", "--like", "red.png", "blue.png"];
    let report = tiara.json(&like);
    assert!(report["objective"].as_str().unwrap().contains("2 themes"));

    let (_ui, link) = start_ui(&tiara);
    let owner = Visit::by_link(&link);
    let pages = [0, 30, 60].map(|skip| owner.json(&format!("api/searches/{}?skip={skip}", tiara.newest_id())));
    let mut shown: Vec<_> = pages.iter().flat_map(|page| result_ids(page).into_iter().take(30)).collect();
    let mut all = result_ids(&report);
    shown.sort();
    all.sort();
    assert!(all.len() > 60 && shown == all, "{shown:?}");
}

#[test]
fn streams_end_when_the_token_is_revoked_and_when_the_server_drains() {
    let mut served = Served::new(60, vec![]);
    let page = served.server().url();
    let [us, them] = ["us", "them"].map(|name| Visit::signed_in(&page, &served.sign_up(&[name])));
    let searches = [&us, &them].map(|visit| (visit, visit.start(json!({}))));
    let [ours, theirs] = searches.each_ref().map(|(visit, search)| visit.get(&format!("{search}/events")));

    served.user.run(&["tenant", "revoke", "us"]).succeeded();
    assert!(ours.text().unwrap().starts_with("data:"));
    assert_eq!(us.get("api/searches").status(), 401);
    served.server().signal("TERM");
    assert!(theirs.text().unwrap().starts_with("data:"));
    assert!(served.fleet.coordinators[0].wait().success());
    assert!(!served.server().log().contains("still open"));

    // The server keeps nothing of a visit, so a new process knows the cookie.
    served.fleet.coordinators[0].restart();
    assert_eq!(them.json(&searches[1].1)["by_ratings"], true);
}

#[test]
fn the_zip_holds_what_the_command_line_exports_of_the_same_search() {
    let tiara = laptop(Tiara::with_pictures(12));
    let (_ui, link) = start_ui(&tiara);
    let owner = Visit::by_link(&link);
    let search = owner.start(json!({ "goal": { "output": { "index": 0 } } }));
    tiara.run(&["export", &tiara.newest_id(), "--top", "3", "--out", "out"]).succeeded();
    assert_eq!(std::fs::read_dir(tiara.path("out")).unwrap().count(), 3 + 5);
    let bytes = owner.get(&format!("{search}/results.zip?top=3")).bytes().unwrap();
    let mut zip = zip::ZipArchive::new(std::io::Cursor::new(bytes)).unwrap();
    assert_eq!(zip.len(), 3 + 5);
    for file in std::fs::read_dir(tiara.path("out")).unwrap().map(Result::unwrap) {
        let mut content = Vec::new();
        zip.by_name(file.file_name().to_str().unwrap()).unwrap().read_to_end(&mut content).unwrap();
        assert!(content == std::fs::read(file.path()).unwrap(), "{:?}", file.file_name());
    }
}

#[test]
fn rate_leads_to_a_page_and_keeps_half_the_images_until_something_is_wanted() {
    let tiara = laptop(Tiara::with_pictures(200));
    let args = ["search", "--source", "pictures", "--rate", "--model", CHEAP_MODEL, "--images", "100", "--json"];
    let (running, said) = tiara.spawn_until(&args, "Rate pictures at");
    let id = tiara.newest_id();
    let owner = Visit::by_link(&link_in(&said));
    assert!(said.contains(&format!("#search={id}&")), "{said}");
    let search = format!("api/searches/{id}");
    let answer = |liked: bool| {
        let mut view = Value::Null;
        eventually("it asks", || {
            view = owner.json(&search);
            view["state"] == "waiting"
        });
        assert!(view["images"].as_u64().unwrap() <= 50, "{}", view["images"]);
        owner.command(&search, json!({ "rate": { "item": view["questions"][0]["id"], "liked": liked } }))
    };
    (0..25).for_each(|_| assert_eq!(status(answer(false)), 200));
    let _the_page_may_close_first = answer(true).send();
    let report = running.wait().succeeded().json();
    assert_eq!((&report["images"], &report["ratings"]), (&json!(100), &json!(26)));
}

#[test]
fn at_a_server_rate_prints_the_servers_page() {
    let mut served = Served::new(60, vec![]);
    let token = served.sign_up(&["us"]);
    let args = ["search", "--source", "pictures", "--rate", "--model", CHEAP_MODEL];
    let (_running, said) = served.user.spawn_until(&args, "Rate pictures at");
    assert_eq!(link_in(&said), format!("{}/#search={}", served.server().url(), served.user.newest_id()));
    assert!(!said.contains(&token));
}

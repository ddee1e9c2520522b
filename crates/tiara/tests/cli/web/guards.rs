//! Who and what the page keeps out.

use reqwest::Method;
use reqwest::blocking::multipart::{Form, Part};
use serde_json::json;
use tiara_testkit::fleet::ADMIN_TOKEN;

use super::{Visit, header, laptop, start_ui, status};
use crate::harness::Tiara;
use crate::server::Served;

#[test]
fn on_a_laptop_only_the_link_gets_in_and_only_from_its_own_origin() {
    let tiara = laptop(Tiara::with_pictures(60));
    let (ui, link) = start_ui(&tiara);
    let owner = Visit::by_link(&link);
    let stranger = Visit::stranger(&link);
    assert_eq!(stranger.get("api/searches").status(), 401);
    assert_eq!(status(stranger.signing_in("a guess")), 401);
    assert_eq!(Visit::stranger(&ui.url()).get("api/searches").status(), 404);
    assert_eq!(owner.get("api/fleet").status(), 403);

    for path in ["", "assets/main.js", "api/searches"] {
        let answer = owner.get(path).error_for_status().unwrap();
        let policy = header(&answer, "content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
        assert_eq!(header(&answer, "x-content-type-options"), "nosniff");
        assert_eq!(status(owner.request(Method::GET, path).header("host", "rebound.example")), 403, "{path}");
    }

    let search = owner.start(json!({}));
    let foreign = [
        ("origin", "http://other.example"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("sec-fetch-site", "same-site"),
        ("sec-fetch-site", "cross-site"),
    ];
    for (name, value) in foreign {
        assert_eq!(status(owner.command(&search, json!("cancel")).header(name, value)), 403, "{value}");
        assert_eq!(status(owner.request(Method::GET, &search).header(name, value)), 403, "{value}");
        assert_eq!(status(owner.request(Method::GET, "").header(name, value)), 200, "a link from {value}");
    }
    assert_eq!(owner.json(&search)["state"], "waiting");
    assert_eq!(status(owner.command(&search, json!("cancel")).header("origin", ui.url())), 200);
    tiara.run(&["ui", "--no-open", "--listen", "0.0.0.0:0"]).refused(&["tiara serve"]);
    tiara.run(&["ui", "--no-open", "--source", "absent"]).refused(&["absent"]);
}

#[test]
fn the_form_can_name_no_path_and_no_command() {
    let tiara = laptop(Tiara::with_pictures(8));
    tiara_testkit::synthetic::collection(&tiara.path("private"), 8);
    let (_ui, link) = start_ui(&tiara);
    let owner = Visit::by_link(&link);
    let attempts = [
        json!({ "source": "private" }),
        json!({ "source": tiara.path("pictures") }),
        json!({ "model": "colour.onnx" }),
        json!({ "model": tiara.path("colour.onnx") }),
        json!({ "model": { "exec": { "command": "touch ran", "folder": ".", "timeout": { "secs": 1, "nanos": 0 } } } }),
        json!({ "embedding": "vectors.txt" }),
    ];
    for attempt in attempts {
        assert_eq!(owner.starting(attempt.clone(), Form::new()).status(), 400, "{attempt}");
    }
    let named = Form::new().part("like", Part::text("pictures/images/0.png").file_name("pictures/images/0.png"));
    let answer = owner.starting(json!({ "goal": { "like": {} } }), named);
    assert!(answer.text().unwrap().contains("not_an_image"));
    assert!(tiara.searches().is_empty());
}

#[test]
fn tenants_see_only_their_own_and_the_admin_sees_no_search() {
    let mut served = Served::new(60, vec![]);
    let page = served.server().url();
    let [us, them] = ["us", "them"].map(|name| Visit::signed_in(&page, &served.sign_up(&[name])));
    let admin = Visit::signed_in(&page, ADMIN_TOKEN);
    let search = us.start(json!({}));
    let item = us.json(&search)["results"][0]["id"].as_str().unwrap().to_owned();
    for part in ["", "/events", "/results.zip", &format!("/picture?item={item}")] {
        let path = format!("{search}{part}");
        let statuses = [&us, &them, &admin, &Visit::stranger(&page)].map(|visit| visit.get(&path).status());
        assert_eq!(statuses, [200, 404, 403, 401], "{part}");
    }
    assert_eq!(status(them.command(&search, json!("cancel"))), 404);
    assert_eq!(status(them.request(Method::DELETE, &search)), 404);
    assert_eq!(them.json("api/searches")["searches"], json!([]));
    assert_eq!(us.get("api/fleet").status(), 403);
    assert_eq!(admin.json("api/fleet")["accounts"].as_array().unwrap().len(), 2);
}

#[test]
fn behind_a_proxy_the_listed_name_passes_and_the_cookie_is_secure() {
    let mut served = Served::new(1, vec![("TIARA_WEB__HOSTS".into(), "tiara.example".into())]);
    let token = served.sign_up(&["us"]);
    let visit = Visit::stranger(&served.server().url());
    let through = |name| visit.signing_in(&token).header("host", name).header("origin", format!("https://{name}"));
    assert_eq!(status(through("other.example")), 403);
    let answer = through("tiara.example").send().unwrap();
    for attribute in ["HttpOnly", "SameSite=Strict", "Secure"] {
        assert!(header(&answer, "set-cookie").contains(attribute), "{attribute}");
    }
    assert!(!served.server().log().contains(&token));
}

#[test]
fn an_upload_past_the_tenants_limit_is_refused_with_the_limit() {
    let mut served = Served::new(8, vec![]);
    let us = Visit::signed_in(&served.server().url(), &served.sign_up(&["us", "--upload", "1KiB"]));
    let large = Form::new().part("like", Part::bytes(vec![0; (1 << 20) + 2000]).file_name("large.png"));
    let refusal = us.starting(json!({ "goal": { "like": {} } }), large).text().unwrap();
    assert!(refusal.contains("1.0 KiB"), "{refusal}");
}

//! Where a site's plain answer would mislead: licences, withdrawn items, names and refusals.

use serde_json::json;
use tiara_core::{Cause, Oracle, OracleError, Secret, Tag};
use tiara_testkit::{Fault, Protocol};

use crate::support::{Subject, Verdict, texts, verdict};

#[tokio::test]
async fn deleted_hidden_and_disputed_items_are_left_out() {
    let items = [json!({"id": "fine", "tags": ["cat"]}), json!({"id": "gone", "tags": ["cat", "withdrawn"]})];
    for (protocol, cause) in [
        (Protocol::Danbooru, Cause::NotFound),
        (Protocol::Commons, Cause::License),
        (Protocol::Inaturalist, Cause::Placeholder),
    ] {
        let subject = Subject::of(Some(protocol), items.clone());
        subject.site().ignore_filters();
        assert_eq!(subject.ids(&Tag::new("cat")).await, ["fine"], "{protocol}");
        assert_eq!(subject.first_page("cat").await.unwrap().skipped, [(cause, 1)].into(), "{protocol}");
    }
}

#[tokio::test]
async fn the_site_is_asked_to_filter_so_that_no_place_on_a_page_is_wasted() {
    for (protocol, tag, license) in [
        (Protocol::Danbooru, "withdrawn", ""),
        (Protocol::Safebooru, "nsfw", ""),
        (Protocol::Inaturalist, "spam", ""),
        (Protocol::Commons, "other", "cc0"),
    ] {
        let items = [json!({"id": 1, "tags": ["cat"], "license": "cc0"}), json!({"id": 2, "tags": ["cat", tag]})];
        let mut subject = Subject::of(Some(protocol), items);
        subject.filter.licenses = vec![license.into()];
        let page = subject.first_page("cat").await.unwrap();
        assert_eq!((page.items.len(), page.skipped.len()), (1, 0), "{protocol}");
    }
}

#[tokio::test]
async fn a_photo_of_an_old_statue_keeps_its_own_licence_and_credit() {
    let item = |id, license| json!({"id": id, "tags": ["statue", "old work"], "license": license, "creator": "Ada"});
    let mut subject = Subject::of(Some(Protocol::Commons), [item("scan", "pdm"), item("photo", "by-sa-4.0")]);
    let photo = &subject.first_page("statue").await.unwrap().items[0];
    assert_eq!((photo.license.as_deref(), photo.creator.as_deref()), (Some("by-sa-4.0"), Some("Photo: Ada")));
    assert_eq!(texts(photo), ["Statue", "Old work"]);
    subject.filter.licenses = vec!["cc0".into(), "pdm".into()];
    assert_eq!(subject.ids(&Tag::new("statue")).await, ["scan"]);
}

#[tokio::test]
async fn a_file_whose_categories_did_not_fit_never_passes_as_public_domain() {
    let tags: Vec<_> = (0..17).map(|n| format!("subject {n}")).chain(["old work".into()]).collect();
    let items = (0..50).map(|n| json!({"id": n, "file": "none", "tags": tags, "license": "by-sa-4.0"}));
    let page = Subject::of(Some(Protocol::Commons), items).first_page("old work").await.unwrap();
    assert!(page.items.iter().all(|item| item.license.as_deref() == Some("by-sa-4.0")));
    assert_eq!((page.items.len(), page.skipped), (25, [(Cause::License, 25)].into()));
}

#[test]
fn two_spellings_of_a_category_are_one_query() {
    let source = Subject::synthetic(Protocol::Commons, 1).source;
    let typed = |words| tiara_oracle::typed_tag(&source, words).query().to_owned();
    assert_eq!(typed("category:BLACK_swans"), typed("Category:Black swans"));
}

#[tokio::test]
async fn on_danbooru_only_its_own_prefixes_are_operators() {
    let subject = Subject::of(Some(Protocol::Danbooru), [json!({"id": "a", "tags": ["re:zero", "score:5", "cat"]})]);
    assert_eq!(texts(&subject.first_page("Re:Zero").await.unwrap().items[0]), ["re:zero", "cat"]);
    for operator in ["order:score", "comment_count:1", "user:ada"] {
        assert_eq!(subject.first_page(operator).await, Ok(Default::default()));
    }
    assert_eq!(subject.site().log().len(), 1);
    assert!(subject.site().log()[0].param("only").contains("tag_string_general"));
}

fn owls_and_butterflies() -> Subject {
    let tags = |n| match n {
        0..3 => ["barn owl", "owls"],
        3 => ["snowy owl", "owls"],
        _ => ["owl butterflies", "butterflies"],
    };
    let item = |n| json!({"id": n, "tags": tags(n), "title": if n == 1 { "In the fog" } else { "Seen today" }});
    Subject::of(Some(Protocol::Inaturalist), (0..9).map(item))
}

#[tokio::test]
async fn a_name_on_inaturalist_stands_for_a_taxon_and_all_below_it() {
    let subject = owls_and_butterflies();
    assert_eq!(subject.ids(&Tag::new("owl")).await, ["0", "1", "2", "3"]);
    assert_eq!(subject.ids(&Tag::new("butterflies")).await.len(), 5);
    assert_eq!(subject.ids(&Tag::all_of(&["fog", "owl"].map(Tag::new))).await, ["1"]);
    assert_eq!(subject.ids(&Tag::new("ow")).await, [""; 0]);
    let looked_up = subject.site().log().into_iter().filter(|request| request.path.ends_with("autocomplete"));
    assert_eq!(looked_up.count(), 4, "once for each name");
}

#[tokio::test]
async fn a_cursor_that_was_stored_for_a_name_goes_on_below_its_observation() {
    let subject = owls_and_butterflies();
    let page = subject.page(&Tag::new("owl"), Some(&"3:0a1b2c3d".to_owned())).await.unwrap();
    assert_eq!(page.items.iter().map(|item| subject.manifest_id(item)).collect::<Vec<_>>(), ["1", "0"]);
}

#[tokio::test]
async fn an_unverified_openverse_key_is_reported_unless_the_reply_was_cached() {
    let mut subject = Subject::synthetic(Protocol::Openverse, 1);
    subject.source.settings.api_key = Some(Secret::new("unverified:secret"));
    let error = subject.first_page("bird").await.unwrap_err();
    assert!(matches!(&error, OracleError::Credential(message) if message.contains("verify")), "{error}");

    let reply = |status, cache: &str| Fault::Respond {
        status,
        headers: vec![("x-ratelimit-limit-anon_burst", "20/min".into()), ("cf-cache-status", cache.into())],
        body: r#"{"results": []}"#.into(),
    };
    subject.fail_with(reply(429, "MISS"));
    assert_eq!(verdict(subject.first_page("bird").await), Verdict::FixKey);
    subject.fail_with(reply(200, "HIT"));
    assert_eq!(subject.first_page("bird").await, Ok(Default::default()));
}

#[tokio::test]
async fn a_block_by_cloudflare_blames_the_network_and_a_refused_key_the_key() {
    for protocol in [Protocol::Openverse, Protocol::Danbooru] {
        let mut subject = Subject::synthetic(protocol, 1);
        subject.source.settings.api_key = Some(Secret::new("me:secret"));
        for block in [Fault::cloudflare_block(), Fault::reply(403, "<html>Blocked. Cloudflare Ray ID: 1</html>")] {
            subject.fail_with(block);
            let error = subject.first_page("bird").await.unwrap_err().to_string();
            assert!(error.contains("network is blocked") && !error.contains("API_KEY"), "{error}");
        }
        let headers = vec![("server", "cloudflare".into()), ("content-type", "application/json".into())];
        subject.fail_with(Fault::Respond { status: 403, headers, body: r#"{"success": false}"#.into() });
        assert_eq!(verdict(subject.first_page("bird").await), Verdict::FixKey);
    }
}

#[tokio::test]
async fn a_least_size_picks_a_picture_that_has_it_and_an_item_states_the_size_that_is_saved() {
    for (protocol, usual, large_enough) in [
        (Protocol::Flickr, (1024, 682), "/1600.jpg"),
        (Protocol::Commons, (1280, 853), "/1920px-"),
        (Protocol::Danbooru, (850, 566), "/1500.jpg"),
        (Protocol::Safebooru, (1500, 1000), "/1500.jpg"),
        (Protocol::Inaturalist, (1024, 683), "/original.jpg"),
        (Protocol::Openverse, (1024, 683), "/original.jpg"),
    ] {
        let mut subject = Subject::synthetic(protocol, 1);
        assert_eq!(subject.first_page("bird").await.unwrap().items[0].size, Some(usual), "{protocol}");
        subject.filter.min_size = Some(900);
        let item = &subject.first_page("bird").await.unwrap().items[0];
        assert!(item.url.contains(large_enough) && item.large_url.is_none(), "{item:?}");
    }
}

#[tokio::test]
async fn an_image_host_has_its_own_sites_quota_whoever_lists_its_pictures() {
    let mut subject = Subject::synthetic(Protocol::Openverse, 1);
    subject.source.settings.image_quota = None;
    for (contact, host, counted_as, quota) in [
        (None, "api.openverse.org", "api.openverse.org", "150/1m,1000/1d"),
        (None, "live.staticflickr.com", "staticflickr.com", "20/1s"),
        (None, "upload.wikimedia.org", "wikimedia.org", "2/10s"),
        (Some("me@example.org"), "thumb.wikimedia.org", "wikimedia.org", "10/10s"),
        (None, "notwikimedia.org", "notwikimedia.org", "150/1m,1000/1d"),
    ] {
        subject.source.settings.contact = contact.map(Into::into);
        let info = subject.oracle.describe(&subject.source, &subject.filter).await.unwrap();
        let (name, limits) = info.image_host(host);
        assert_eq!((name, &limits.quota), (counted_as, &quota.parse().unwrap()));
    }
}

//! What is particular to one site. The replies written out here are synthetic, after the sites' documentation.

use serde_json::json;
use tiara_core::{Cause, Oracle, OracleError, Secret, Tag};
use tiara_testkit::{Fault, Kind, Protocol, synthetic};

use crate::support::{Subject, Verdict, texts, verdict};

/// Items that share a picture which is never fetched, so that thousands are quick to make.
fn many(count: usize) -> impl Iterator<Item = serde_json::Value> {
    (0..count).map(|n| json!({"id": n, "file": "none.png", "tags": ["cat"]}))
}

#[tokio::test]
async fn defaults_are_the_published_limits() {
    let quota = async |protocol, key: Option<&str>, contact: Option<&str>| {
        let mut subject = Subject::synthetic(protocol, 1);
        let settings = &mut subject.source.settings;
        (settings.quota, settings.api_key, settings.contact) = (None, key.map(Secret::new), contact.map(Into::into));
        subject.oracle.describe(&subject.source, &subject.filter).await.unwrap().api.unwrap().limits.quota
    };
    for (protocol, key, contact, expected) in [
        (Protocol::Flickr, Some("key"), None, "3400/1h"),
        (Protocol::Openverse, None, None, "20/1m,200/1d"),
        (Protocol::Openverse, Some(" "), None, "20/1m,200/1d"),
        (Protocol::Openverse, Some("id:secret"), None, "100/1m,10000/1d"),
        (Protocol::Commons, None, None, "4/1s,10/1m"),
        (Protocol::Commons, None, Some("me@example.org"), "4/1s,200/1m"),
        (Protocol::Danbooru, None, None, "10/1s,60/1m"),
        (Protocol::Safebooru, None, None, "2/1s,60/1m"),
        (Protocol::Inaturalist, None, None, "60/1m,10000/1d"),
    ] {
        assert_eq!(quota(protocol, key, contact).await, expected.parse().unwrap(), "{protocol}");
    }
}

#[tokio::test]
async fn keys_have_their_own_quotas_and_share_their_pages() {
    let mut subject = Subject::synthetic(Protocol::Flickr, 1);
    let first = subject.oracle.describe(&subject.source, &subject.filter).await.unwrap();
    subject.source.settings.api_key = Some(Secret::new("another"));
    let second = subject.oracle.describe(&subject.source, &subject.filter).await.unwrap();
    assert_eq!(first.identity, second.identity);
    assert_ne!(first.api.unwrap().account, second.api.unwrap().account);
}

#[tokio::test]
async fn a_missing_or_malformed_key_names_its_setting_before_any_request() {
    for (protocol, key) in
        [(Protocol::Flickr, None), (Protocol::Danbooru, Some("key")), (Protocol::Openverse, Some("key"))]
    {
        let mut subject = Subject::synthetic(protocol, 1);
        subject.source.settings.api_key = key.map(Secret::new);
        let error = subject.oracle.describe(&subject.source, &subject.filter).await.unwrap_err();
        let variable = format!("TIARA_SOURCES__{protocol}__API_KEY").to_uppercase();
        assert!(matches!(&error, OracleError::Credential(message) if message.contains(&variable)), "{error}");
    }
}

#[tokio::test]
async fn the_thumbnail_is_the_smallest_that_a_model_need_not_enlarge() {
    for (protocol, name) in [
        (Protocol::Flickr, "/500.jpg"),
        (Protocol::Danbooru, "/360.jpg"),
        (Protocol::Safebooru, "/850.jpg"),
        (Protocol::Commons, "/500px-"),
        (Protocol::Inaturalist, "/1/medium.jpg"),
        (Protocol::Openverse, "/thumb/"),
    ] {
        let page = Subject::synthetic(protocol, 1).first_page("bird").await.unwrap();
        assert!(page.items[0].url.contains(name), "{}", page.items[0].url);
    }
}

#[tokio::test]
async fn paging_stops_at_each_sites_depth_without_a_wasted_call() {
    for (protocol, count, reached, calls) in [(Protocol::Flickr, 4600, 4000, 8), (Protocol::Openverse, 300, 240, 12)] {
        let subject = Subject::of(Some(protocol), many(count));
        assert_eq!((subject.ids(&Tag::new("cat")).await.len(), subject.site().log().len()), (reached, calls));
    }
}

#[tokio::test]
async fn a_page_that_repeats_the_one_before_ends_the_tag() {
    let subject = Subject::synthetic(Protocol::Flickr, 1);
    let photo = json!({"id": "1", "license": "9", "url_m": "https://example.org/1.jpg"});
    subject
        .fail_with(Fault::reply(200, json!({"photos": {"pages": 450, "total": 45000, "photo": [photo]}}).to_string()));
    assert_eq!(
        subject.all_pages(&Tag::new("cat")).await.iter().map(|page| page.items.len()).collect::<Vec<_>>(),
        [1, 0]
    );
}

#[tokio::test]
async fn an_empty_page_short_of_the_total_is_retried() {
    let mut subject = Subject::of(Some(Protocol::Safebooru), many(300));
    subject.source.settings.page_size = Some(100);
    let cursor = subject.first_page("cat").await.unwrap().next;
    for empty in [r#"<posts count="300" offset="100"></posts>"#, r#"<posts count="0" offset="100"/>"#] {
        subject.fail_with(Fault::reply(200, empty));
        let page = subject.oracle.list(&subject.source, &subject.filter, &Tag::new("cat"), cursor.as_ref()).await;
        assert_eq!(verdict(page), Verdict::Retry(Cause::ServerError));
    }
}

#[tokio::test]
async fn each_sites_own_errors_are_told_apart() {
    let flickr = |code: u32| Fault::reply(200, json!({"stat": "fail", "code": code, "message": "No"}).to_string());
    let wiki = |code: &str| json!({"error": {"code": code, "info": "No"}}).to_string();
    let lagged =
        Fault::Respond { status: 200, headers: vec![("retry-after", "5".into())], body: wiki("maxlag").into() };
    let detail = |text: &str| Fault::reply(401, json!({"detail": text}).to_string());
    let passing = || Some(Verdict::Retry(Cause::ServerError));
    // `None` is the end of the tag.
    for (protocol, fault, expected) in [
        (Protocol::Flickr, flickr(100), Some(Verdict::FixKey)),
        (Protocol::Flickr, flickr(105), passing()),
        (Protocol::Flickr, flickr(3), Some(Verdict::GiveUp(Cause::Refused))),
        (Protocol::Flickr, flickr(20), None),
        (Protocol::Commons, lagged, Some(Verdict::Pause(Some(5)))),
        (Protocol::Commons, Fault::reply(200, wiki("cirrussearch-too-busy-error")), passing()),
        (Protocol::Commons, Fault::reply(200, wiki("cirrussearch-offset-too-large")), None),
        (Protocol::Openverse, detail("pagination depth may not exceed 240"), None),
        (Protocol::Openverse, detail("page_size may not exceed 20"), Some(Verdict::FixSettings)),
        (Protocol::Safebooru, Fault::reply(200, r#"<response success="false" reason="search down"/>"#), passing()),
        (Protocol::Safebooru, Fault::reply(200, "Too deep! Pull it back some."), None),
        (Protocol::Danbooru, Fault::reply(410, r#"{"success":false}"#), None),
        (Protocol::Danbooru, Fault::reply(422, r#"{"success":false}"#), Some(Verdict::GiveUp(Cause::Refused))),
    ] {
        let subject = Subject::synthetic(protocol, 1);
        subject.fail_with(fault.clone());
        match (subject.first_page("bird").await, expected) {
            (page, None) => assert_eq!(page, Ok(Default::default()), "{fault:?}"),
            (page, Some(expected)) => assert_eq!(verdict(page), expected, "{fault:?}"),
        }
    }
}

#[tokio::test]
async fn a_bad_item_costs_only_itself() {
    let subject = Subject::synthetic(Protocol::Danbooru, 1);
    let good =
        json!({"id": 9, "rating": "g", "file_url": "https://example.org/9.jpg", "tag_string": "cat :3 -dog cat"});
    let posts =
        json!([good, good, {"id": 8, "rating": "g"}, {"id": 7, "rating": "g", "file_url": "file:///7.jpg"}, {}, 5]);
    subject.fail_with(Fault::reply(200, posts.to_string()));
    let page = subject.first_page("cat").await.unwrap();
    assert_eq!(page.items.iter().map(|item| texts(item)).collect::<Vec<_>>(), [["cat", ":3"]]);
    assert_eq!(page.skipped, [(Cause::Refused, 1), (Cause::BlockedAddress, 1), (Cause::Unreadable, 2)].into());
}

#[tokio::test]
async fn flickr_licences_that_are_closed_new_or_absent_are_counted() {
    let subject = Subject::synthetic(Protocol::Flickr, 1);
    let photos = [json!("0"), json!(99), json!(null), json!(12)]
        .map(|license| json!({"id": license.to_string(), "license": license, "url_m": "https://example.org/1.jpg"}));
    subject.fail_with(Fault::reply(200, json!({"photos": {"pages": 1, "photo": photos}}).to_string()));
    let page = subject.first_page("cat").await.unwrap();
    assert_eq!(page.items.iter().map(|item| item.license.as_deref()).collect::<Vec<_>>(), [Some("by-sa-4.0")]);
    assert_eq!(page.skipped, [(Cause::License, 3)].into());
}

#[tokio::test]
async fn openverse_text_is_repaired_and_stays_text() {
    let subject = Subject::synthetic(Protocol::Openverse, 1);
    let tags =
        ["arapça", "arapu00e7a", "Café", "cafe\u{301}", "rubik&#39;s", "nikond750"].map(|name| json!({"name": name}));
    let result = json!({
        "id": "a", "license": "by", "thumbnail": "https://example.org/a", "tags": tags,
        "title": "<div class='fn'>1 < 2 &amp; so\u{1b}on</div>", "foreign_landing_url": "javascript:alert(1)",
    });
    subject.fail_with(Fault::reply(200, json!({"results": [result]}).to_string()));
    let item = &subject.first_page("cat").await.unwrap().items[0];
    assert_eq!(texts(item), ["arapça", "café", "rubik's"]);
    assert_eq!((item.title.as_deref(), item.page_url.as_deref()), (Some("1 < 2 & so on"), None));
}

#[tokio::test]
async fn openverse_signs_in_as_a_call_of_its_own_and_again_when_the_token_is_refused() {
    let mut subject = Subject::of(Some(Protocol::Openverse), many(60));
    subject.source.settings.api_key = Some(Secret::new("me:secret"));
    let first = subject.oracle.list(&subject.source, &subject.filter, &Tag::new("cat"), None).await;
    assert_eq!(first, Err(OracleError::Again));
    assert_eq!(subject.first_page("cat").await.unwrap().items.len(), 48);
    assert_eq!(subject.site().log()[1].key.as_deref(), Some("token-of-me"));

    subject.fail_with(Fault::status(401));
    assert_eq!(verdict(subject.first_page("cat").await), Verdict::Retry(Cause::Refused));
    assert_eq!(verdict(subject.first_page("cat").await), Verdict::FixKey);
    assert_eq!(subject.site().log()[3].path, "/v1/auth_tokens/token/");
}

#[tokio::test]
async fn a_token_goes_with_thumbnails_to_the_api_host_only() {
    let mut subject = Subject::synthetic(Protocol::Openverse, 1);
    let other = Subject::synthetic(Protocol::Flickr, 1);
    subject.source.settings.api_key = Some(Secret::new("me:secret"));
    subject.source.settings.allow_hosts = vec!["127.0.0.1".into()];
    let thumbnail = format!("{}/images/1/a", subject.site().origin());
    assert_eq!(subject.oracle.fetch(&subject.source, &thumbnail).await, Err(OracleError::Again), "it signs in first");
    for (site, key) in [(subject.site(), Some("token-of-me")), (other.site(), None)] {
        subject.oracle.fetch(&subject.source, &format!("{}/images/1/a", site.origin())).await.unwrap();
        assert_eq!(site.requests(Kind::Image)[0].key.as_deref(), key);
    }
}

#[tokio::test]
async fn danbooru_signs_in_by_header_and_not_in_the_url() {
    let mut subject = Subject::synthetic(Protocol::Danbooru, 1);
    subject.source.settings.api_key = Some(Secret::new("me:key\n"));
    subject.first_page("bird").await.unwrap();
    let request = &subject.site().log()[0];
    assert_eq!((request.key.as_deref(), request.param("api_key")), (Some("me:key"), ""));
}

#[tokio::test]
async fn commons_needs_no_continuation_when_the_categories_overflow() {
    let tags: Vec<_> = (0..12).map(|n| format!("subject {n}")).collect();
    let subject =
        Subject::of(Some(Protocol::Commons), (0..120).map(|n| json!({"id": n, "file": "none", "tags": tags})));
    let pages = subject.all_pages(&Tag::new("Category:Subject 1")).await;
    assert_eq!(pages.iter().map(|page| page.items.len()).collect::<Vec<_>>(), [50, 50, 20]);
    assert!(pages.iter().flat_map(|page| &page.items).all(|item| item.tags.len() == 12));
    assert_eq!(&*pages[0].items[0].id, "120", "the best match comes first");
}

#[tokio::test]
async fn a_site_that_refuses_a_nameless_client_gets_the_contact_setting_named() {
    let mut subject = Subject::of(Some(Protocol::Commons), [synthetic::item(0)]);
    subject.source.settings.contact = None;
    assert_eq!(subject.first_page("bird").await.unwrap().items.len(), 1, "it is served, at the lower rates");
    subject.fail_with(Fault::reply(403, "<html>Please set a user-agent and respect our robot policy</html>"));
    let error = subject.first_page("bird").await.unwrap_err().to_string();
    assert!(error.contains("TIARA_SOURCES__COMMONS__CONTACT"), "{error}");
}

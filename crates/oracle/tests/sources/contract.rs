//! What every source promises, whether it is a collection, a site or a command.

use serde_json::{Value, json};
use tiara_core::{Cause, Oracle, Secret, Tag};
use tiara_testkit::{Fault, Kind, Protocol, synthetic};

use crate::support::{Subject, Verdict, texts, verdict};

fn every_source(items: &[Value]) -> impl Iterator<Item = Subject> {
    let protocols = [None].into_iter().chain(Protocol::ALL.map(Some));
    protocols.map(|protocol| Subject::of(protocol, items.to_vec())).chain([Subject::of_command(items.to_vec())])
}

fn every_site() -> impl Iterator<Item = Subject> {
    Protocol::ALL.into_iter().map(|protocol| Subject::synthetic(protocol, 8))
}

fn ids_tagged(items: &[Value], tag: &str) -> Vec<String> {
    let tagged = items.iter().filter(|item| item["tags"].as_array().unwrap().contains(&json!(tag)));
    let mut ids: Vec<_> = tagged.map(|item| item["id"].as_str().unwrap().to_owned()).collect();
    ids.sort();
    ids
}

#[test]
fn every_site_has_a_stand_in() {
    assert_eq!(tiara_oracle::site_names(), Protocol::ALL.map(|protocol| protocol.to_string()));
}

#[tokio::test]
async fn paging_gives_each_of_a_tags_items_once_for_one_request_a_page() {
    let items: Vec<_> = (0..200).map(synthetic::item).collect();
    for mut subject in every_source(&items) {
        subject.source.settings.page_size = Some(10);
        let sizes: Vec<_> = subject.all_pages(&Tag::new("bird")).await.iter().map(|page| page.items.len()).collect();
        // Only an empty page tells that a command has no more.
        let expected: &[usize] = if subject.source.settings.command.is_some() { &[10, 10, 5, 0] } else { &[10, 10, 5] };
        assert_eq!(sizes, expected, "{}", subject.source.name);
        assert!(
            subject.site.as_ref().is_none_or(|site| site.log().len() == 3 + subject.lookups()),
            "{}",
            subject.source.name
        );
        assert_eq!(subject.ids(&Tag::new("bird")).await, ids_tagged(&items, "bird"), "{}", subject.source.name);
    }
}

#[tokio::test]
async fn plain_words_and_a_pages_own_tags_can_both_be_asked_for() {
    let items: Vec<_> = (0..48).map(synthetic::item).collect();
    for subject in every_source(&items) {
        let name = &subject.source.name;
        let swans = ids_tagged(&items, "black swan");
        assert_eq!(subject.ids(&Tag::new("Black  Swan")).await, swans, "{name}");

        let item = &subject.first_page("black swan").await.unwrap().items[0];
        assert_eq!(item.tags.len(), 3, "{name} has tags about the upload: {:?}", item.tags);
        let own = item.tags.iter().find(|tag| tag.text().to_lowercase().replace(' ', "") == "blackswan").unwrap();
        assert_eq!(subject.ids(own).await, swans, "{name}");
    }
}

fn all_of(words: &[&str]) -> Tag {
    Tag::all_of(&words.iter().map(|words| Tag::new(words)).collect::<Vec<_>>())
}

#[tokio::test]
async fn a_request_for_several_tags_gives_the_items_that_have_them_all() {
    let items: Vec<_> = (0..200).map(synthetic::item).collect();
    let in_water = ids_tagged(&items, "water");
    let mut expected = ids_tagged(&items, "black swan");
    expected.retain(|id| in_water.contains(id));
    assert_eq!(expected.len(), 8);
    for mut subject in every_source(&items) {
        subject.source.settings.page_size = Some(5);
        let name = &subject.source.name;
        assert_eq!(subject.ids(&all_of(&["Black Swan", "water"])).await, expected, "{name}");
        assert!(subject.site.as_ref().is_none_or(|site| site.log().len() == 2 + 2 * subject.lookups()), "{name}");

        let item = &subject.page(&all_of(&["black swan", "water"]), None).await.unwrap().items[0];
        let own: Vec<_> = item.tags.iter().filter(|tag| !tag.text().eq_ignore_ascii_case("bird")).cloned().collect();
        assert_eq!(subject.ids(&Tag::all_of(&own)).await, expected, "{name}");
        for other in ["truck", "unicorn", "-bird", "rating:e"] {
            assert_eq!(subject.ids(&all_of(&["water", other])).await, [""; 0], "{other} on {name}");
        }
    }
}

#[tokio::test]
async fn a_site_takes_as_many_tags_as_it_says_and_more_are_refused_without_a_request() {
    let tags: Vec<_> = ('a'..='z').map(|letter| format!("tag{letter}")).collect();
    let tags: Vec<_> = tags.iter().map(String::as_str).collect();
    for protocol in Protocol::ALL {
        let items = [json!({"id": "all", "tags": tags}), json!({"id": "one", "tags": ["taga"]})];
        let subject = Subject::of(Some(protocol), items);
        let most = subject.oracle.describe(&subject.source, &subject.filter).await.unwrap().tags_at_once as usize;
        let too_many = subject.page(&all_of(&tags[..=most]), None).await;
        assert_eq!((verdict(too_many), subject.site().log().len()), (Verdict::GiveUp(Cause::Refused), 0), "{protocol}");
        assert_eq!(subject.ids(&all_of(&tags[..most])).await, ["all"], "{protocol}");
    }
}

#[tokio::test]
async fn a_tag_with_no_items_is_an_empty_last_page() {
    for subject in every_source(&[synthetic::item(0)]) {
        assert_eq!(subject.first_page("unicorn").await, Ok(Default::default()), "{}", subject.source.name);
    }
}

#[tokio::test]
async fn an_items_picture_can_be_fetched_at_both_sizes_and_credited() {
    for subject in every_source(&[synthetic::item(0)]) {
        let name = &subject.source.name;
        let item = &subject.first_page("bird").await.unwrap().items[0];
        let picture = std::fs::read(subject.folder.path().join("images/0.png")).unwrap();
        for url in [Some(&item.url), item.large_url.as_ref()].into_iter().flatten() {
            assert_eq!(subject.oracle.fetch(&subject.source, url).await.unwrap(), picture, "{name}");
        }
        if let Some(site) = &subject.site {
            assert_eq!(site.requests(Kind::Image).len(), 2, "{name}");
            assert!(item.credit().ends_with(item.page_url.as_ref().unwrap()), "{name}");
        }
        assert!(name == "safebooru" || item.credit().to_lowercase().contains("by maker 0"), "{}", item.credit());
    }
}

#[tokio::test]
async fn describing_makes_no_request_and_holds_no_secret() {
    for mut subject in every_source(&[synthetic::item(0)]) {
        subject.source.settings.api_key = Some(Secret::new("name:CANARY123"));
        let info = subject.oracle.describe(&subject.source, &subject.filter).await.unwrap();
        assert!(!info.starting_tags.is_empty() && info.page_size > 0 && !info.keep_for.is_zero());
        assert_eq!(info.api.is_none(), subject.is_collection());
        assert!(!format!("{info:?}").contains("CANARY"));
        assert!(subject.site.as_ref().is_none_or(|site| site.log().is_empty()));
    }
}

#[tokio::test]
async fn a_license_filter_is_met_or_refused_even_if_the_site_ignores_it() {
    let items: Vec<_> = (0..72).map(synthetic::item).collect();
    for mut subject in every_source(&items) {
        subject.filter.licenses = vec!["CC0".into(), "pdm".into()];
        let name = &subject.source.name;
        if name.ends_with("booru") {
            assert_eq!(verdict(subject.oracle.describe(&subject.source, &subject.filter).await), Verdict::FixSettings);
            continue;
        }
        let expected = ["item-16", "item-40", "item-64"];
        assert_eq!(subject.ids(&Tag::new("bird")).await, expected, "{name}");
        subject.site.iter().for_each(|site| site.ignore_filters());
        assert_eq!(subject.ids(&Tag::new("bird")).await, expected, "{name}");
        assert_eq!(subject.first_page("bird").await.unwrap().skipped, [(Cause::License, 6)].into(), "{name}");
    }
}

#[tokio::test]
async fn closed_and_unsafe_items_are_left_out_or_the_results_say_why_not() {
    let items = [
        json!({"id": "fine", "tags": ["cat"]}),
        json!({"id": "closed", "tags": ["cat"], "license": "all rights reserved"}),
        json!({"id": "unsafe", "tags": ["cat", "nsfw"]}),
    ];
    for subject in Protocol::ALL.map(|protocol| Subject::of(Some(protocol), items.clone())) {
        subject.site().ignore_filters();
        let notices = subject.oracle.describe(&subject.source, &subject.filter).await.unwrap().notices.join(" ");
        let ids = subject.ids(&Tag::new("cat")).await;
        let lists = |id: &str| ids.iter().any(|listed| listed == id);
        assert!(lists("fine"));
        assert_eq!(lists("closed"), notices.contains("no licences"), "{}", subject.source.name);
        assert_eq!(lists("unsafe"), notices.contains("no safety ratings"), "{}", subject.source.name);
    }
}

#[tokio::test]
async fn punctuation_in_a_tag_reaches_the_source_intact() {
    let tags = ["c++", "black & white", "100%", "猫", "café", "rubik's cube", "6+girls", "a=b#c"];
    let items: Vec<_> = tags.iter().map(|tag| json!({"id": tag, "tags": [tag, "all"]})).collect();
    for subject in every_source(&items) {
        for tag in tags {
            assert_eq!(subject.ids(&Tag::new(tag)).await, [tag], "{}", subject.source.name);
        }
        assert_eq!(subject.ids(&Tag::new("CAFE\u{301}")).await, ["café"], "{}", subject.source.name);
        let page = subject.first_page("all").await.unwrap();
        assert!(
            page.items.iter().flat_map(|item| texts(item)).all(|text| !text.contains("&#") && !text.contains("&amp"))
        );
    }
}

#[tokio::test]
async fn a_tag_that_reads_as_an_operator_never_widens_the_query() {
    let items = [json!({"id": "cat", "tags": ["cat", "a"]}), json!({"id": "dog", "tags": ["dog", "b", "nsfw"]})];
    for subject in every_source(&items) {
        for tag in ["-cat", "a,b", "rating:explicit", "a\" \"b", "*", "\"", "", "dog rating:e", "incategory:Dog"] {
            assert_eq!(subject.ids(&Tag::new(tag)).await, [""; 0], "{tag} on {}", subject.source.name);
        }
    }
}

#[tokio::test]
async fn a_failed_call_is_classified_and_never_passes_for_an_empty_tag() {
    for subject in every_site() {
        let cases = [
            (Fault::status(500), Verdict::Retry(Cause::ServerError)),
            (Fault::status(503), Verdict::Retry(Cause::ServerError)),
            (Fault::status(429), Verdict::Pause(None)),
            (Fault::throttle(30), Verdict::Pause(Some(30))),
            (Fault::throttle("Fri, 31 Dec 9999 23:59:59 GMT"), Verdict::Pause(Some(24 * 3600))),
            (Fault::status(401), Verdict::FixKey),
            (Fault::cloudflare_block(), Verdict::FixSettings),
            (Fault::status(404), Verdict::GiveUp(Cause::NotFound)),
            (Fault::redirect("/elsewhere"), Verdict::GiveUp(Cause::TooManyRedirects)),
            (Fault::Reset, Verdict::Retry(Cause::Network)),
            (Fault::CutShort, Verdict::Retry(Cause::Network)),
            (Fault::status(200), Verdict::Retry(Cause::Unreadable)),
            (Fault::reply(200, ""), Verdict::Retry(Cause::Unreadable)),
            (Fault::reply(200, "{}"), Verdict::Retry(Cause::Unreadable)),
            (Fault::reply(200, "Back soon."), Verdict::Retry(Cause::Unreadable)),
        ];
        let count = cases.len();
        for (fault, expected) in cases {
            subject.fail_with(fault.clone());
            assert_eq!(verdict(subject.first_page("bird").await), expected, "{fault:?} on {}", subject.source.name);
        }
        assert_eq!(subject.site().log().len(), count, "one request for each call");
    }
}

#[tokio::test]
async fn no_error_holds_the_key_even_if_the_site_echoes_it() {
    for mut subject in every_site() {
        subject.source.settings.api_key = Some(Secret::new("name:CANARY123"));
        for status in [0, 200, 400, 401, 404, 500] {
            subject.site().inject(move |request| {
                Some(if status == 0 { Fault::Reset } else { Fault::reply(status, format!("{request:?}").repeat(3)) })
            });
            let error = format!("{:?}", subject.first_page("bird").await.unwrap_err());
            assert!(!error.contains("CANARY"), "{error}");
        }
    }
}

#[tokio::test]
async fn every_request_says_who_is_asking() {
    for subject in every_site() {
        let page = subject.first_page("bird").await.unwrap();
        subject.oracle.fetch(&subject.source, &page.items[0].url).await.unwrap();
        let agents: Vec<_> = subject.site().log().into_iter().map(|request| request.user_agent).collect();
        assert_eq!(agents.len(), 2 + subject.lookups());
        assert!(agents.iter().all(|agent| agent.starts_with("Tiara/") && agent.contains("tests@example.org")));
    }
}

//! What sites and commands answer. No URL in a damaged reply is fetched.

use std::time::Duration;

use tiara_core::{Cause, Filter, ModelSpec, Oracle, OracleError, Scorer, ScorerError, SourceCommand, Tag};
use tiara_models::ModelSettings;
use tiara_oracle::LocalOracle;
use tiara_scorer::LocalScorer;
use tiara_testkit::{Fault, Kind, Protocol, StandIn, synthetic};
use tokio::runtime::Runtime;

use super::{assert_sound, fuzz};
use crate::harness::{Tiara, prepare_http_clients};

#[test]
fn a_sites_page_gives_sound_items_or_a_failure() {
    let tiara = Tiara::with_pictures(16);
    let runtime = Runtime::new().unwrap();
    let oracle = LocalOracle::new();
    prepare_http_clients();
    for protocol in Protocol::ALL {
        let site = StandIn::start(protocol, tiara.path("pictures"));
        let list = || runtime.block_on(oracle.list(&site.source(), &Filter::default(), &Tag::new("bird"), None));
        // iNaturalist's first request only looks the name up.
        list().or_else(|_| list()).unwrap();
        let asked = site.requests(Kind::Api).pop().unwrap();
        let client = reqwest::blocking::Client::builder().no_proxy().user_agent(asked.user_agent).build().unwrap();
        let page = client.get(site.origin() + &asked.path).query(&asked.query).send().unwrap().bytes().unwrap();
        fuzz(page, 2, |bytes| {
            let fault = Fault::reply(200, bytes);
            site.inject(move |_| Some(fault.clone()));
            let page = list().inspect_err(|error| assert!(!error.to_string().contains("panic"), "{error}"));
            page.is_ok_and(|page| page.items.iter().inspect(|item| assert_sound(item)).count() > 0)
        });
    }
}

#[tokio::test]
async fn an_item_whose_id_is_only_control_characters_is_skipped() {
    let tiara = Tiara::with_pictures(1);
    let site = StandIn::start(Protocol::Safebooru, tiara.path("pictures"));
    let url = site.origin() + "/1.jpg";
    let post =
        format!("<post id='\0' rating='s' tags='bird' file_url='{url}' sample_url='{url}' preview_url='{url}'/>");
    site.inject(move |_| Some(Fault::reply(200, format!("<posts count='1' offset='0'>{post}</posts>"))));
    let page = LocalOracle::new().list(&site.source(), &Filter::default(), &Tag::new("bird"), None).await.unwrap();
    assert_eq!((page.items.len(), page.skipped.get(&Cause::Unreadable)), (0, Some(&1)));
}

#[test]
fn retry_after_pauses_for_a_day_at_most() {
    let tiara = Tiara::with_pictures(1);
    let runtime = Runtime::new().unwrap();
    let oracle = LocalOracle::new();
    let site = StandIn::start(Protocol::Flickr, tiara.path("pictures"));
    for sample in ["120", "Wed, 21 Oct 2099 07:28:00 GMT"] {
        fuzz(sample, 4, |bytes| {
            let fault = Fault::throttle(String::from_utf8_lossy(bytes).replace(|c| !matches!(c, ' '..='~'), ""));
            site.inject(move |_| Some(fault.clone()));
            let answer = runtime.block_on(oracle.list(&site.source(), &Filter::default(), &Tag::new("bird"), None));
            let Err(OracleError::Throttled { retry_after }) = answer else { panic!("{answer:?}") };
            retry_after.inspect(|pause| assert!(pause.as_secs() <= 24 * 3600)).is_some()
        });
    }
}

#[test]
fn a_source_commands_answer_gives_sound_items_or_a_plain_message() {
    let tiara = Tiara::new();
    let runtime = Runtime::new().unwrap();
    let command = SourceCommand { line: "read -r _; cat answer".to_owned(), folder: tiara.path("") };
    let source = command.source(&Default::default());
    let sample = r#"[{"id": 7, "file": "7.jpg", "tags": ["Black_Swan", "lake"], "title": "Swan", "license": "cc0"}]"#;
    fuzz(sample, 8, |bytes| {
        tiara.write("answer", bytes);
        let page = runtime.block_on(LocalOracle::new().list(&source, &Filter::default(), &Tag::new("lake"), None));
        let page = page.inspect_err(|error| assert!(!error.to_string().contains(['\u{1b}', '\0']), "{error:?}"));
        page.is_ok_and(|page| page.items.iter().inspect(|item| assert_sound(item)).count() > 0)
    });
}

#[test]
fn a_commands_answer_gives_a_score_for_each_picture_or_a_plain_message() {
    let tiara = Tiara::new();
    let runtime = Runtime::new().unwrap();
    fuzz("[-12.5e3]\n", 8, |bytes| {
        tiara.write("answer", bytes);
        let command = "read -r _; cat answer".to_owned();
        let timeout = Duration::from_secs(60);
        let model = ModelSpec::Exec { command, folder: tiara.path(""), timeout };
        let scorer = LocalScorer::new(ModelSettings::default());
        match runtime.block_on(scorer.analyse(&model, synthetic::picture(0, 8).into())) {
            Ok(answer) => {
                assert!(bytes.contains(&b'[') && bytes.contains(&b']'));
                answer.is_ok()
            }
            Err(ScorerError::Broken(message)) if message.starts_with("the command") && !message.contains('\u{1b}') => {
                false
            }
            Err(other) => panic!("{other:?}"),
        }
    });
}

//! A source that is a command: what it is sent, and how it may fail. The contract suite covers its listings.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use serde_json::json;
use tiara_core::{Cause, Oracle, SourceCommand, Tag};
use tiara_oracle::typed_tag;
use tiara_testkit::synthetic;

use crate::support::{Subject, Verdict, texts, verdict};

/// Runs `line` in a folder that has `images/0.png`.
fn running(line: &str) -> Subject {
    let subject = Subject::of(None, [synthetic::item(0)]);
    let command = SourceCommand { line: line.to_owned(), folder: subject.folder.path().into() };
    Subject { source: command.source(&BTreeMap::new()), ..subject }
}

/// Answers every request with this line, and logs its starts and its requests.
fn answering(answer: impl ToString) -> Subject {
    let subject =
        running(r#"echo >> starts; while read -r line; do printf '%s\n' "$line" >> requests; cat answer; done"#);
    fs::write(subject.folder.path().join("answer"), answer.to_string() + "\n").unwrap();
    subject
}

fn lines(subject: &Subject, file: &str) -> Vec<String> {
    fs::read_to_string(subject.folder.path().join(file)).unwrap().lines().map(str::to_owned).collect()
}

#[tokio::test]
async fn it_starts_once_and_is_sent_tags_as_they_were_written() {
    let subject = answering(json!([{"id": 7, "file": "images/0.png", "tags": ["Black_Swan", "$(echo no) \"x\""]}]));
    let pages = subject.all_pages(&typed_tag(&subject.source, " Sea_Bird ")).await;
    assert_eq!(pages.iter().map(|page| page.items.len()).collect::<Vec<_>>(), [1, 0], "a repeated page is the end");
    let item = &pages[0].items[0];
    assert_eq!((&*item.id, texts(item)[0]), ("7", "black swan"));
    subject.page(&Tag::all_of(&item.tags), None).await.unwrap();
    let requests: Vec<serde_json::Value> =
        lines(&subject, "requests").iter().map(|line| line.parse().unwrap()).collect();
    let expected = json!([
        {"tags": ["Sea_Bird"], "page": 0},
        {"tags": ["Sea_Bird"], "page": 1},
        {"tags": ["$(echo no) \"x\"", "Black_Swan"], "page": 0},
    ]);
    assert_eq!((json!(requests), lines(&subject, "starts").len()), (expected, 1));
}

#[tokio::test]
async fn a_bad_item_is_counted_and_a_page_of_them_says_why() {
    let good =
        json!({"url": "//example.org/1.jpg", "tags": "cat, dog", "title": "a\u{1b}b", "page_url": "javascript:1"});
    let page = answering(json!([good, {"id": 2, "tags": []}, 3])).first_page("cat").await.unwrap();
    let item = &page.items[0];
    assert_eq!((&*item.id, texts(item)), ("https://example.org/1.jpg", vec!["cat", "dog"]));
    assert_eq!((item.title.as_deref(), &item.page_url), (Some("a b"), &None));
    assert_eq!(page.skipped, [(Cause::Unreadable, 2)].into());

    let error = answering(json!([{"id": 2, "tags": []}])).first_page("cat").await.unwrap_err().to_string();
    assert!(error.contains(r#"no "url" or "file""#), "{error}");
}

#[tokio::test]
async fn a_failure_is_classified_and_never_passes_for_an_empty_tag() {
    for (subject, expected) in [
        (running("read -r line; exit 1"), Verdict::Retry(Cause::ServerError)),
        (running("./no-such-program"), Verdict::FixSettings),
        (answering("Loading..."), Verdict::Retry(Cause::Unreadable)),
        (answering("{}"), Verdict::Retry(Cause::Unreadable)),
        (answering(json!({"error": "the database is away"})), Verdict::Retry(Cause::ServerError)),
        (answering(json!({"error": "too many", "retry_after": 30})), Verdict::Pause(Some(30))),
        (answering(json!(vec![0; 10_001])), Verdict::GiveUp(Cause::TooLarge)),
    ] {
        assert_eq!(verdict(subject.first_page("cat").await), expected, "{:?}", subject.source.settings.command);
    }
}

#[tokio::test]
async fn silence_stops_a_command_that_never_answered_and_restarts_one_that_has() {
    let mut silent = running("cat > /dev/null");
    silent.source.settings.timeout = Some(Duration::from_millis(100));
    assert_eq!(verdict(silent.first_page("cat").await), Verdict::FixSettings);

    let mut tiring = running("read -r line; echo []; cat > /dev/null");
    assert_eq!(tiring.first_page("cat").await, Ok(Default::default()));
    tiring.source.settings.timeout = Some(Duration::from_millis(100));
    assert_eq!(verdict(tiring.first_page("cat").await), Verdict::Retry(Cause::Timeout));
    tiring.source.settings.timeout = None;
    assert_eq!(tiring.first_page("cat").await, Ok(Default::default()));
}

#[tokio::test]
async fn the_answer_to_a_caller_who_left_is_given_to_nobody_else() {
    let subject = running(
        r#"while read -r line; do case $line in
            *slow*) touch asked; read -r line; echo '[{"id": "late", "file": "a", "tags": []}]';;
            *) echo [];;
        esac; done"#,
    );
    let asked = async {
        while !subject.folder.path().join("asked").exists() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! {
        page = subject.first_page("slow") => panic!("{page:?}"),
        () = asked => {}
    }
    assert_eq!(subject.first_page("cat").await, Ok(Default::default()));
}

#[tokio::test]
async fn only_the_users_own_command_is_quoted_with_its_stderr() {
    let mut subject = running("read -r line; echo CANARY >&2; exit 3");
    let error = subject.first_page("cat").await.unwrap_err().to_string();
    assert!(error.contains("exit status: 3") && error.ends_with("CANARY"), "{error}");
    subject.source.name = "archive".into();
    let error = subject.first_page("cat").await.unwrap_err().to_string();
    assert!(error.contains("archive ended (exit status: 3)") && !error.contains("CANARY"), "{error}");
}

#[tokio::test]
async fn a_missing_file_is_not_found_and_a_command_cannot_also_be_a_collection() {
    let mut subject = running("true");
    assert_eq!(verdict(subject.oracle.fetch(&subject.source, "none.png").await), Verdict::GiveUp(Cause::NotFound));
    subject.source.settings.path = Some("pictures".into());
    assert_eq!(verdict(subject.oracle.describe(&subject.source, &subject.filter).await), Verdict::FixSettings);
}

//! Pictures from hosts that misbehave. Every address here is a stand-in of our own.

use std::time::Duration;

use serde_json::json;
use tiara_core::{Cause, Oracle, OracleError};
use tiara_testkit::{Fault, Protocol, synthetic};

use crate::support::{Subject, Verdict, verdict};

fn picture_url(subject: &Subject) -> String {
    format!("{}/images/1/a.jpg", subject.site().origin())
}

#[tokio::test]
async fn a_failed_download_is_classified_by_its_bytes_and_status() {
    let subject = Subject::synthetic(Protocol::Flickr, 1);
    let as_jpeg = |body: &str| Fault::Respond {
        status: 200,
        headers: vec![("content-type", "image/jpeg".into())],
        body: body.into(),
    };
    for (fault, expected) in [
        (as_jpeg("\n<!DOCTYPE html><html></html>"), Verdict::GiveUp(Cause::NotAnImage)),
        (as_jpeg(""), Verdict::GiveUp(Cause::NotAnImage)),
        (as_jpeg("<?xml version=\"1.0\"?><svg/>"), Verdict::GiveUp(Cause::UnsupportedFormat)),
        (Fault::status(404), Verdict::GiveUp(Cause::NotFound)),
        (Fault::status(403), Verdict::GiveUp(Cause::Refused)),
        (Fault::status(502), Verdict::Retry(Cause::ServerError)),
        (Fault::status(424), Verdict::Retry(Cause::ServerError)),
        (Fault::throttle(7), Verdict::Pause(Some(7))),
        (Fault::throttle(999_999), Verdict::Pause(Some(3600))),
        (Fault::CutShort, Verdict::Retry(Cause::Network)),
        (Fault::Reset, Verdict::Retry(Cause::Network)),
        (Fault::Endless, Verdict::GiveUp(Cause::TooLarge)),
        (Fault::redirect("/pw/images/en-us/photo_unavailable_l.png"), Verdict::GiveUp(Cause::Placeholder)),
    ] {
        subject.fail_with(fault.clone());
        assert_eq!(verdict(subject.oracle.fetch(&subject.source, &picture_url(&subject)).await), expected, "{fault:?}");
    }
}

#[tokio::test]
async fn the_deadline_covers_the_whole_transfer() {
    let mut subject = Subject::synthetic(Protocol::Flickr, 1);
    subject.source.settings.timeout = Some(Duration::from_millis(1500));
    for (fault, expected) in [
        (Fault::Drip, Verdict::GiveUp(Cause::Timeout)),
        (Fault::Delay(Duration::from_secs(60)), Verdict::Retry(Cause::Timeout)),
    ] {
        subject.fail_with(fault);
        assert_eq!(verdict(subject.oracle.fetch(&subject.source, &picture_url(&subject)).await), expected);
    }
}

#[tokio::test]
async fn a_redirect_is_reported_and_not_followed() {
    let subject = Subject::synthetic(Protocol::Flickr, 1);
    subject.fail_with(Fault::redirect("../2/b.jpg"));
    let moved = OracleError::Moved(format!("{}/images/2/b.jpg", subject.site().origin()));
    assert_eq!(subject.oracle.fetch(&subject.source, &picture_url(&subject)).await, Err(moved));
    assert_eq!(subject.site().log().len(), 1);
}

#[tokio::test]
async fn a_private_host_is_not_contacted_by_address_by_name_or_by_redirect() {
    let subject = Subject::synthetic(Protocol::Flickr, 1);
    let private = Subject::synthetic(Protocol::Flickr, 1);
    let by_address = picture_url(&private);
    subject.fail_with(Fault::redirect(&by_address));
    for url in [by_address.replace("127.0.0.1", "localhost"), by_address, picture_url(&subject)] {
        assert_eq!(verdict(subject.oracle.fetch(&subject.source, &url).await), Verdict::GiveUp(Cause::BlockedAddress));
    }
    assert!(private.site().log().is_empty());
}

#[tokio::test]
async fn a_collection_of_urls_reaches_a_private_host_once_it_is_allowed() {
    let host = Subject::of(Some(Protocol::Flickr), [synthetic::item(0)]);
    let mut subject = Subject::of(None, [json!({"id": 1, "url": picture_url(&host), "tags": ["cat"]})]);
    let url = subject.first_page("cat").await.unwrap().items[0].url.clone();
    let refusal = subject.oracle.fetch(&subject.source, &url).await.unwrap_err().to_string();
    assert!(refusal.contains("allow_hosts"), "{refusal}");

    subject.source.settings.allow_hosts = vec![host.site().origin().replace("http://", "")];
    let picture = std::fs::read(host.folder.path().join("images/0.png")).unwrap();
    assert_eq!(subject.oracle.fetch(&subject.source, &url).await.unwrap(), picture);
}

#[tokio::test]
async fn a_picture_whose_host_opts_out_is_left_alone_unless_the_setting_says_otherwise() {
    let mut subject = Subject::synthetic(Protocol::Flickr, 1);
    for (headers, is_refusal) in [
        (vec![("x-robots-tag", "nofollow"), ("x-robots-tag", "NoAI")], true),
        (vec![("tdm-reservation", "1")], true),
        (vec![("tdm-reservation", "0"), ("x-robots-tag", "otherbot: noindex")], false),
    ] {
        subject.fail_with(Fault::Headers(headers.clone()));
        assert_eq!(subject.first_page("bird").await.unwrap().items.len(), 1, "a page is no picture");
        for ignores in [false, true] {
            subject.source.settings.ignore_opt_outs = ignores;
            let fetched = subject.oracle.fetch(&subject.source, &picture_url(&subject)).await;
            let expected = (is_refusal && !ignores).then_some(Verdict::GiveUp(Cause::OptedOut));
            assert_eq!(fetched.is_err().then(|| verdict(fetched)), expected, "{headers:?}");
        }
    }
}

//! Ratings and tags that reach a search of a site.

use std::time::Duration;

use serde_json::json;
use tiara_core::{Command, Report, Searches, Selection, State};
use tiara_proto::v1::Terms;
use tiara_testkit::{Kind, Protocol, StandIn, synthetic};

use super::{Served, ended, reddest, run};
use crate::harness::Tiara;

#[tokio::test]
async fn a_rating_that_needs_forgotten_pictures_says_what_it_waits_for_and_can_be_cancelled() {
    let pictures = Tiara::with_pictures(40);
    let site = StandIn::start(Protocol::Flickr, pictures.path("pictures"));
    let settings = [("TIARA_SOURCES__FLICKR__IMAGE_QUOTA", "6/1h"), ("TIARA_SOURCES__FLICKR__KEEP_FOR", "0s")];
    let served =
        Served::new(1, [site.env(), settings.map(|(name, value)| (name.into(), value.into())).into()].concat());
    let us = served.tenant("us", Terms::default()).await;
    let Report { summary, results, .. } = run(&us, reddest("flickr", 50, 6)).await;

    let rated = us.command(&summary.id, Command::Rate { item: results[0].id.clone(), liked: true }).await.unwrap();
    assert!(rated.state == State::Waiting && rated.message.unwrap().contains("quota of the image host"));
    assert_eq!(us.command(&summary.id, Command::Cancel).await.unwrap().state, State::Cancelled);
}

#[tokio::test]
async fn a_rating_fetches_each_forgotten_picture_once_from_a_slow_host() {
    let pictures = Tiara::with_pictures(40);
    let site = StandIn::start(Protocol::Flickr, pictures.path("pictures"));
    let served = Served::new(1, [site.env(), vec![("TIARA_SOURCES__FLICKR__KEEP_FOR".into(), "0s".into())]].concat());
    let us = served.tenant("us", Terms::default()).await;
    let Report { summary, results, .. } = run(&us, reddest("flickr", 50, 6)).await;

    site.set_latency(Duration::from_secs(1));
    us.command(&summary.id, Command::Rate { item: results[0].id.clone(), liked: true }).await.unwrap();
    assert_eq!((ended(&us, &summary.id).await.ratings, site.requests(Kind::Image).len()), (1, 2 * 6));
}

#[tokio::test]
async fn a_glued_tag_is_looked_up_and_blocked_by_its_words() {
    let pictures = Tiara::new();
    synthetic::collection_of(&pictures.path("pictures"), (0..4).map(|id| json!({ "id": id, "tags": ["black swan"] })));
    let site = StandIn::start(Protocol::Flickr, pictures.path("pictures"));
    let served = Served::new(1, site.env());
    let us = served.tenant("us", Terms::default()).await;
    let mut search = reddest("flickr", 1, 4);
    search.spec.tags = vec!["black swan".into()];
    let Report { summary, best_tags, .. } = run(&us, search).await;
    let shown =
        async || us.get(&summary.id, Selection { top: None, tag: Some(best_tags[0].tag.clone()) }).await.unwrap();
    assert_eq!(shown().await.results.len(), 4);
    us.command(&summary.id, Command::BlockTag("Black Swan".into())).await.unwrap();
    assert_eq!(shown().await.results, []);
}

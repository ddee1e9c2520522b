use std::time::Duration;

use tiara_core::{ApiError, Command, NewSearch, Picture, Searches, Selection};
use tiara_proto::v1::{Credential, GetAccountRequest, SetOwnCredentialRequest, Terms, WatchSearchRequest};
use tiara_testkit::{Protocol, StandIn};

use super::{Served, reddest, run};
use crate::fleet::metric;
use crate::harness::Tiara;
use crate::sites::keys::revoked;

#[track_caller]
fn assert_invalid<T: std::fmt::Debug>(answer: Result<T, ApiError>, cause: &str) {
    assert!(matches!(&answer, Err(ApiError::Invalid(message)) if message.contains(cause)), "{answer:?}");
}

#[tokio::test]
async fn budgets_and_uploads_past_a_tenants_limits_are_invalid() {
    let served = Served::new(40, vec![]);
    let us = served
        .tenant("us", Terms { calls: Some(5), images: Some(9), upload_bytes: Some(1000), ..Terms::default() })
        .await;
    assert_invalid(us.create(reddest("pictures", 6, 9)).await, "calls must be from 1 to 5");
    assert_invalid(us.create(reddest("pictures", 5, 10)).await, "images must be from 1 to 9");
    let id = &run(&us, reddest("pictures", 5, 9)).await.summary.id;
    assert_invalid(
        us.command(id, Command::Extend { calls: None, images: Some(10) }).await,
        "images must be from 1 to 9",
    );
    for bytes in [1001, 8 << 20] {
        let exclude = vec![Picture::Upload { name: "big".into(), content: vec![0; bytes].into() }];
        assert_invalid(us.create(NewSearch { exclude, ..reddest("pictures", 1, 1) }).await, "1000");
    }
}

#[tokio::test]
async fn too_many_requests_searches_or_streams_exhaust_only_that_tenant() {
    let pictures = Tiara::with_pictures(40);
    let site = StandIn::start(Protocol::Flickr, pictures.path("pictures"));
    let served = Served::new(8, [site.env(), vec![("TIARA_SOURCES__FLICKR__QUOTA".into(), "1/1h".into())]].concat());
    let us = served.tenant("us", Terms { searches: Some(1), ..Terms::default() }).await;
    let stuck = us.create(reddest("flickr", 50, 500)).await.unwrap().id;
    assert!(
        matches!(us.create(reddest("pictures", 1, 1)).await, Err(ApiError::Exhausted(cause)) if cause.contains("1 searches"))
    );
    let watch = async || us.search_service().watch_search(WatchSearchRequest { id: stuck.clone(), offset: 0 }).await;
    let mut watches = futures::future::try_join_all((0..36).map(|_| watch())).await.unwrap();
    assert!(matches!(us.unpack(watch().await), Err(ApiError::Exhausted(cause)) if cause.contains("36 streams")));
    watches.clear();
    let has_room_again = async {
        while watch().await.is_err() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), has_room_again).await.unwrap();
    us.command(&stuck, Command::Cancel).await.unwrap();
    run(&us, reddest("pictures", 1, 1)).await;

    let hasty = served.tenant("hasty", Terms { requests_per_second: Some(2), ..Terms::default() }).await;
    let burst = (0..50).map(async |_| hasty.search_service().get_account(GetAccountRequest {}).await.err());
    let refusals: Vec<_> = futures::future::join_all(burst).await.into_iter().flatten().collect();
    assert!(refusals.len() > 30 && refusals.iter().all(|status| status.code() == tonic::Code::ResourceExhausted));
    assert!(us.search_service().get_account(GetAccountRequest {}).await.is_ok());
}

#[tokio::test]
async fn a_tenants_refused_key_is_not_counted_as_the_operators() {
    let pictures = Tiara::with_pictures(1);
    let site = StandIn::start(Protocol::Flickr, pictures.path("pictures"));
    site.inject(revoked);
    let served = Served::new(1, site.env());
    let us = served.tenant("us", Terms::default()).await;
    let stops = async |reason| metric(served.server(), "tiara_stops_total", &format!("\"{reason}\"")).await;
    run(&us, reddest("flickr", 1, 1)).await;
    assert_eq!([stops("credential").await, stops("own_credential").await], [1., 0.]);

    let credential = Some(Credential { key: "mine".into(), quota: None });
    us.search_service()
        .set_own_credential(SetOwnCredentialRequest { source: "flickr".into(), credential })
        .await
        .unwrap();
    run(&us, reddest("flickr", 1, 1)).await;
    assert_eq!([stops("credential").await, stops("own_credential").await], [1., 1.]);
}

#[tokio::test]
async fn a_tenant_cannot_bring_its_own_quota_to_a_source_that_takes_no_key() {
    let served = Served::new(8, vec![]);
    let us = served.tenant("us", Terms::default()).await;
    for source in ["safebooru", "pictures"] {
        let credential = Some(Credential { key: "anything".into(), quota: Some("unlimited".into()) });
        let request = SetOwnCredentialRequest { source: source.into(), credential };
        assert_invalid(us.unpack(us.search_service().set_own_credential(request).await), "takes no key");
    }
}

#[tokio::test]
async fn finished_searches_expire() {
    let served = Served::new(8, vec![("TIARA_COORDINATOR__KEEP_SEARCHES".into(), "1s".into())]);
    let us = served.tenant("us", Terms::default()).await;
    let id = us.create(reddest("pictures", 1, 1)).await.unwrap().id;
    for _ in 0..600 {
        match us.get(&id, Selection::default()).await {
            Ok(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            Err(error) => return assert!(matches!(error, ApiError::NotFound(_))),
        }
    }
    panic!("it was kept");
}

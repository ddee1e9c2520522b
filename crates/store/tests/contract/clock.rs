use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use tiara_core::Limits;
use tiara_store::{Lock, Obstacle, PermitAnswer, PermitRequest};

use crate::quotas::{ask, obstacle};
use crate::{Place, SOME_DAY, contract, owned};

contract!(a_clock_that_is_set_back_prolongs_nothing_and_frees_no_quota);

async fn a_clock_that_is_set_back_prolongs_nothing_and_frees_no_quota(place: &Place) {
    let time = Arc::new(AtomicI64::new(SOME_DAY));
    let pass = |seconds: i64| time.fetch_add(seconds * 1000, Ordering::Relaxed);
    let store = place.store_at(&time).await;
    let request = || PermitRequest {
        limits: Limits { quota: "1/1m".parse().unwrap(), concurrency: Some(1) },
        ..ask("us", "unlimited")
    };
    let lock = |holder: &str| Lock { name: "page".into(), holder: holder.into(), ttl: Duration::from_secs(10) };
    owned(&*store, "s", "dying").await;
    store.heartbeat("dying", Duration::from_secs(6), false).await.unwrap();
    assert_eq!(store.acquire(&request()).await.unwrap(), PermitAnswer::Granted);
    assert!(store.lock(&lock("dying")).await.unwrap());
    store.pause("site", Duration::from_secs(20)).await.unwrap();

    pass(-3600);
    let store = place.store_at(&time).await;
    assert_eq!(obstacle(store.acquire(&request()).await.unwrap()), Some(Obstacle::Paused));
    pass(30);
    assert_eq!(obstacle(store.acquire(&request()).await.unwrap()), Some(Obstacle::Quota));
    assert!(store.lock(&lock("next")).await.unwrap() && !store.record("s").await.unwrap().unwrap().owned);
    pass(37);
    assert_eq!(store.acquire(&request()).await.unwrap(), PermitAnswer::Granted);
}

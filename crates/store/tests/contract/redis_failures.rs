//! What only Redis can do: evict, forget, freeze, lag and be demoted.

use std::time::Duration;

use futures::FutureExt;
use tiara_core::Secret;
use tiara_store::{CacheKind, Obstacle, PermitAnswer, StoreError, StoreResult, StoreSettings, open_store};
use tiara_testkit::redis::{PASSWORD, Redis};

use crate::journals::entries;
use crate::quotas::{ask, obstacle};
use crate::{Place, owned};

async fn once_it_answers<T>(attempt: impl AsyncFn() -> StoreResult<T>) -> T {
    for _ in 0..600 {
        match attempt().await {
            Err(StoreError::Unavailable(_)) => tokio::time::sleep(Duration::from_millis(100)).await,
            answer => return answer.unwrap(),
        }
    }
    panic!("the store never came back");
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn callers_that_are_not_being_polled_hold_nobody_up() {
    let place = Place::new(Some(Redis::cache()));
    let cache = crate::cache::cache(&place).await;
    let usage = || cache.usage(CacheKind::Pages);
    for moment in ["while it connects", "once it is connected"] {
        let mut neglected: Vec<_> = (0..500).map(|_| tokio::task::unconstrained(usage())).collect();
        assert!(neglected.iter_mut().all(|call| call.now_or_never().is_none()));
        tokio::time::timeout(Duration::from_secs(60), usage()).await.expect(moment).expect(moment);
    }
}

async fn refusal(url: String) -> String {
    let settings = StoreSettings { url: Some(Secret::new(url)), sentinels: None };
    open_store(&settings, ".".as_ref()).await.err().expect("it was accepted").to_string()
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_store_that_evicts_a_wrong_password_and_a_later_format_are_refused() {
    assert!(refusal(Redis::start("maxmemory-policy allkeys-lru").url()).await.contains("noeviction"));
    let redis = Redis::start("");
    let wrong = refusal(redis.url().replace(PASSWORD, "CANARY")).await;
    assert!(wrong.contains("password") && !wrong.contains("CANARY"), "{wrong}");
    redis.ask(&["HSET", "tiara:meta", "epoch", "1", "format", "99"]);
    assert!(refusal(redis.url()).await.contains("format version 99"));
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_restart_keeps_the_quota_and_an_empty_redis_is_no_fresh_one() {
    let mut place = Place::new(Some(Redis::start("")));
    let store = place.store().await;
    assert_eq!(store.acquire(&ask("us", "1/1h")).await.unwrap(), PermitAnswer::Granted);
    place.redis.as_mut().unwrap().daemon.restart();
    let next = async || store.acquire(&ask("us", "1/1h")).await;
    assert_eq!(obstacle(once_it_answers(next).await), Some(Obstacle::Quota));

    place.redis.as_mut().unwrap().restart_from(None);
    let newcomer = place.store().await;
    assert_eq!(obstacle(once_it_answers(next).await), Some(Obstacle::StoreLost));
    assert_eq!(obstacle(newcomer.acquire(&ask("them", "1/1h")).await.unwrap()), Some(Obstacle::StoreLost));
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_frozen_redis_grants_nothing() {
    let place = Place::new(Some(Redis::start("")));
    let store = place.store().await;
    let ask = ask("us", "1/1h");
    place.redis.as_ref().unwrap().daemon.signal("STOP");
    assert!(matches!(store.acquire(&ask).await, Err(StoreError::Unavailable(_))));
    place.redis.as_ref().unwrap().daemon.signal("CONT");
    assert_eq!(once_it_answers(async || store.acquire(&ask).await).await, PermitAnswer::Granted);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn writes_wait_for_the_replica() {
    let place = Place::new(Some(Redis::start("")));
    let replica = place.redis.as_ref().unwrap().replica();
    let store = place.store().await;
    once_it_answers(async || store.create(crate::search("s", "tenant")).await).await;
    let lease = owned(&*store, "s", "a").await;
    replica.daemon.signal("STOP");
    assert!(matches!(store.append(&lease, entries(1, &[b"x"])).await, Err(StoreError::Unavailable(_))));
    assert!(matches!(store.acquire(&ask("us", "1/1h")).await, Err(StoreError::Unavailable(_))));
    replica.daemon.signal("CONT");
    once_it_answers(async || store.append(&lease, entries(1, &[b"x"])).await).await;
    assert_eq!(replica.ask(&["LLEN", "tiara:journal:s"]).trim(), "2");
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn no_confirmed_write_is_lost_when_sentinel_demotes_a_live_primary() {
    let primary = Redis::start("");
    let replica = primary.replica();
    let sentinel = primary.sentinel();
    let url = Some(Secret::new(format!("redis://:{PASSWORD}@primary")));
    let store =
        open_store(&StoreSettings { url, sentinels: Some(Secret::new(sentinel.url())) }, ".".as_ref()).await.unwrap();
    once_it_answers(async || store.create(crate::search("s", "tenant")).await).await;
    let lease = owned(&*store, "s", "a").await;
    let mut written = 1;
    assert_eq!(sentinel.ask(&["SENTINEL", "FAILOVER", "primary"]).trim(), "OK");
    for _ in 0..100 {
        once_it_answers(async || store.append(&lease, entries(written, &[b"x"])).await).await;
        written += 1;
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    assert!(replica.ask(&["ROLE"]).starts_with("master"));
    assert_eq!(replica.ask(&["LLEN", "tiara:journal:s"]).trim(), written.to_string());
}

use std::time::Duration;

use tiara_core::Usage;
use tiara_store::{Admission, Append, NewRecord, Release, StoreError};

use crate::{LONG, Place, contract, owned, search};

contract!(
    a_repeated_append_counts_once_and_a_gap_is_refused,
    a_new_owner_fences_the_old_one_and_tells_it,
    a_search_cannot_rest_with_unread_mail,
    active_searches_are_limited_for_each_tenant,
    searches_are_listed_newest_first_by_tenant,
    replicas_share_searches_evenly_and_inherit_the_dead,
    only_rested_fleet_searches_expire,
);

pub fn entries(offset: u32, entries: &[&[u8]]) -> Append {
    let usage = Usage { calls: 1, cache_hits: 2, images: 3 };
    Append { offset, entries: entries.iter().map(|entry| entry.to_vec()).collect(), status: vec![0, 255], usage }
}

async fn a_repeated_append_counts_once_and_a_gap_is_refused(place: &Place) {
    let store = place.store().await;
    let lease = owned(&*store, "s", "a").await;
    for _ in 0..2 {
        store.append(&lease, entries(1, &[b"\0\xff", b"two"])).await.unwrap();
    }
    assert_eq!(store.append(&lease, entries(4, &[b"late"])).await, Err(StoreError::Fenced));

    let later = place.store().await;
    assert_eq!(later.read("s", 1, 10).await.unwrap(), [&b"\0\xff"[..], b"two"]);
    assert_eq!(later.read("s", 0, 1).await.unwrap(), [b"started"]);
    let record = later.record("s").await.unwrap().unwrap();
    assert_eq!((record.entries, record.calls, record.status), (3, 1, vec![0, 255]));
    assert_eq!(later.usage("tenant").await.unwrap(), (Usage { calls: 1, cache_hits: 2, images: 3 }, 1));
    later.clear_usage("tenant").await.unwrap();
    assert_eq!(later.usage("tenant").await.unwrap().0, Usage::default());
}

async fn a_new_owner_fences_the_old_one_and_tells_it(place: &Place) {
    let store = place.store().await;
    let old = owned(&*store, "s", "a").await;
    store.heartbeat("b", LONG, false).await.unwrap();
    assert_eq!(store.claim("s", "b", false).await.unwrap(), None);
    let new = store.claim("s", "b", true).await.unwrap().unwrap();
    assert_eq!(store.heartbeat("a", LONG, false).await.unwrap().woken, ["s"]);
    assert_eq!((store.leases("a").await.unwrap(), store.leases("b").await.unwrap()), (vec![], vec![new.clone()]));
    assert_eq!(store.append(&old, entries(1, &[b"stale"])).await, Err(StoreError::Fenced));
    assert_eq!(store.inbox(&old, 0).await, Err(StoreError::Fenced));
    assert_eq!(store.release(&old, Release::HandOver).await, Err(StoreError::Fenced));
    store.append(&new, entries(1, &[b"fresh"])).await.unwrap();

    store.delete("s").await.unwrap();
    assert_eq!(store.heartbeat("b", LONG, false).await.unwrap().woken, ["s"]);
    assert_eq!(store.append(&new, entries(2, &[b"gone"])).await, Err(StoreError::Fenced));
    assert_eq!((store.record("s").await.unwrap(), store.read("s", 0, 9).await.unwrap()), (None, vec![]));
    assert_eq!(store.send("s", vec![], 9).await.unwrap(), Admission::Missing);
}

async fn a_search_cannot_rest_with_unread_mail(place: &Place) {
    let store = place.store().await;
    let lease = owned(&*store, "s", "a").await;
    assert_eq!(store.send("s", b"cancel".to_vec(), 9).await.unwrap(), Admission::Admitted(1));
    assert_eq!(store.heartbeat("a", LONG, false).await.unwrap().woken, ["s"]);
    assert!(!store.release(&lease, Release::Rest { messages_read: 0 }).await.unwrap());
    assert_eq!(store.inbox(&lease, 0).await.unwrap(), [b"cancel"]);
    assert!(store.release(&lease, Release::Rest { messages_read: 1 }).await.unwrap());
    assert_eq!(store.append(&lease, entries(1, &[b"after"])).await, Err(StoreError::Fenced));
    assert_eq!(store.heartbeat("a", LONG, true).await.unwrap().adopted, []);

    store.send("s", b"extend".to_vec(), 9).await.unwrap();
    let adopted = store.heartbeat("a", LONG, true).await.unwrap().adopted;
    assert_eq!(store.inbox(&adopted[0], 1).await.unwrap(), [b"extend"]);
}

async fn active_searches_are_limited_for_each_tenant(place: &Place) {
    let store = place.store().await;
    let only_one = |id, tenant| store.create(NewRecord { max_active: 1, ..search(id, tenant) });
    let first = owned(&*store, "first", "a").await;
    assert_eq!(only_one("first", "tenant").await.unwrap(), Admission::Exists);
    assert_eq!(only_one("second", "tenant").await.unwrap(), Admission::TooManyActive);
    assert_eq!(only_one("theirs", "other").await.unwrap(), Admission::Admitted(0));
    store.release(&first, Release::Rest { messages_read: 0 }).await.unwrap();
    assert_eq!(only_one("second", "tenant").await.unwrap(), Admission::Admitted(0));
    assert_eq!(store.send("first", vec![1], 1).await.unwrap(), Admission::TooManyActive);
    assert_eq!(store.send("second", vec![1], 1).await.unwrap(), Admission::Admitted(1));
}

async fn searches_are_listed_newest_first_by_tenant(place: &Place) {
    let store = place.store().await;
    for (id, tenant) in [("c", "us"), ("x", "them"), ("a", "us"), ("b", "us")] {
        store.create(search(id, tenant)).await.unwrap();
    }
    let first = store.records("us", None, 2).await.unwrap();
    let rest = store.records("us", Some(first[1].number), 2).await.unwrap();
    assert_eq!(first.iter().chain(&rest).map(|record| &record.id).collect::<Vec<_>>(), ["b", "a", "c"]);
}

async fn replicas_share_searches_evenly_and_inherit_the_dead(place: &Place) {
    let store = place.store().await;
    let adopt = async |owner| store.heartbeat(owner, LONG, true).await.unwrap();
    assert!(adopt("a").await.lapsed && adopt("b").await.lapsed && !adopt("a").await.lapsed);
    store.create(NewRecord { fleet: false, ..search("laptop", "tenant") }).await.unwrap();
    for id in 0..6 {
        store.create(search(&id.to_string(), "tenant")).await.unwrap();
    }
    let (a, b) = (adopt("a").await.adopted, adopt("b").await.adopted);
    assert_eq!((a.len(), b.len()), (3, 3));

    store.heartbeat("b", Duration::ZERO, false).await.unwrap();
    assert!(!store.record(&b[0].search).await.unwrap().unwrap().owned);
    assert_eq!(adopt("a").await.adopted.len(), 3);
    assert_eq!(store.append(&b[0], entries(1, &[b"woke"])).await, Err(StoreError::Fenced));
    assert!(adopt("b").await.lapsed);

    store.release(&a[0], Release::HandOver).await.unwrap();
    assert_eq!(adopt("a").await.adopted, []);
    assert_eq!(adopt("b").await.adopted[0].search, a[0].search);
}

async fn only_rested_fleet_searches_expire(place: &Place) {
    let store = place.store().await;
    store.create(NewRecord { fleet: false, ..search("laptop", "tenant") }).await.unwrap();
    owned(&*store, "running", "a").await;
    for id in ["laptop", "done", "resumed"] {
        store.release(&owned(&*store, id, "a").await, Release::Rest { messages_read: 0 }).await.unwrap();
    }
    store.send("resumed", Vec::new(), 100).await.unwrap();
    assert_eq!(store.expire(LONG, 10).await.unwrap(), 0);
    assert_eq!(store.expire(Duration::ZERO, 10).await.unwrap(), 1);
    let left: Vec<_> = store.records("tenant", None, 10).await.unwrap().into_iter().map(|record| record.id).collect();
    assert_eq!(left, ["resumed", "running", "laptop"]);
}

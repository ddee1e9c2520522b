use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use futures::future::join_all;
use tiara_core::Limits;
use tiara_store::{Charge, Lock, Obstacle, PermitAnswer, PermitRequest, Store, StoreError};
use tokio::time::sleep;

use crate::{LONG, Place, contract, owned};

contract!(
    eager_processes_never_pass_any_rolling_window,
    a_full_window_stays_full_for_a_new_process,
    a_charge_is_fenced_bounded_and_counted_once,
    places_in_flight_are_freed_by_an_answer,
    a_pause_closes_one_gate_to_everyone,
    identical_requests_take_one_permit,
    waiting_tenants_share_by_weight_however_eagerly_they_ask,
    an_idle_tenants_share_goes_to_the_others,
    a_slow_tenant_does_not_hold_the_others_to_its_pace,
);

pub fn ask(tenant: &str, quota: &str) -> PermitRequest {
    static PERMITS: AtomicU32 = AtomicU32::new(0);
    PermitRequest {
        rate_limit: "site".into(),
        limits: Limits { quota: quota.parse().unwrap(), concurrency: None },
        tenant: tenant.into(),
        weight: 1,
        permit: PERMITS.fetch_add(1, Ordering::Relaxed).to_string(),
        charge: None,
        lock: None,
    }
}

pub fn obstacle(answer: PermitAnswer) -> Option<Obstacle> {
    if let PermitAnswer::Wait { obstacle, .. } = answer { Some(obstacle) } else { None }
}

/// Returns a moment between the permit and its answer, as a site would log.
async fn request(store: &dyn Store, ask: PermitRequest) -> Instant {
    while let PermitAnswer::Wait { retry, .. } = store.acquire(&ask).await.unwrap() {
        sleep(retry).await;
    }
    let arrival = Instant::now();
    store.hold(&ask.rate_limit, &ask.permit, Duration::ZERO).await.unwrap();
    arrival
}

async fn eager_processes_never_pass_any_rolling_window(place: &Place) {
    let stores = [place.store().await, place.store().await];
    let requests = (0..36).map(|n| request(&*stores[n % 2], ask(&format!("tenant{}", n % 3), "5/100ms,12/500ms")));
    let mut arrivals = join_all(requests).await;
    arrivals.sort();
    for (most, period) in [(5, 100), (12, 500)] {
        assert!(arrivals.windows(most + 1).all(|run| run[most] - run[0] >= Duration::from_millis(period)));
    }
}

async fn a_full_window_stays_full_for_a_new_process(place: &Place) {
    for _ in 0..3 {
        request(&*place.store().await, ask("us", "3/1h")).await;
    }
    let store = place.store().await;
    // Someone with a shorter window in their settings must not erase what the longer one needs.
    request(&*store, ask("us", "100/1ms")).await;
    let PermitAnswer::Wait { obstacle: Obstacle::Quota, estimate, .. } =
        store.acquire(&ask("us", "3/1h")).await.unwrap()
    else {
        panic!("a fourth permit was granted");
    };
    assert!((3000..=3600).contains(&estimate.as_secs()));
    let state = store.inspect("site", &ask("us", "3/1h").limits).await.unwrap();
    assert_eq!((state.used, state.queue), (vec![4], vec!["us".to_owned()]));
}

async fn a_charge_is_fenced_bounded_and_counted_once(place: &Place) {
    let store = place.store().await;
    let lease = owned(&*store, "s", "a").await;
    let charged =
        || PermitRequest { charge: Some(Charge { lease: lease.clone(), max_calls: 2 }), ..ask("tenant", "9/1h") };
    let repeated = charged();
    for ask in [repeated.clone(), repeated, charged()] {
        assert_eq!(store.acquire(&ask).await.unwrap(), PermitAnswer::Granted);
    }
    assert_eq!(store.acquire(&charged()).await.unwrap(), PermitAnswer::BudgetSpent);
    store.claim("s", "b", true).await.unwrap();
    assert_eq!(store.acquire(&charged()).await, Err(StoreError::Fenced));
    assert_eq!(store.record("s").await.unwrap().unwrap().calls, 2);
    assert_eq!(store.usage("tenant").await.unwrap().0.calls, 2);
    assert_eq!(store.inspect("site", &charged().limits).await.unwrap().used, [2]);
}

async fn places_in_flight_are_freed_by_an_answer(place: &Place) {
    let store = place.store().await;
    let single =
        || PermitRequest { limits: Limits { concurrency: Some(1), ..Limits::default() }, ..ask("us", "unlimited") };
    let first = single();
    assert_eq!(store.acquire(&first).await.unwrap(), PermitAnswer::Granted);
    store.hold("site", &first.permit, LONG).await.unwrap();
    assert_eq!(obstacle(store.acquire(&single()).await.unwrap()), Some(Obstacle::Concurrency));
    store.hold("site", &first.permit, Duration::ZERO).await.unwrap();
    sleep(Duration::from_millis(3)).await;
    assert_eq!(store.acquire(&single()).await.unwrap(), PermitAnswer::Granted);
}

async fn a_pause_closes_one_gate_to_everyone(place: &Place) {
    let store = place.store().await;
    store.pause("site", LONG).await.unwrap();
    store.pause("site", Duration::from_millis(1)).await.unwrap();
    sleep(Duration::from_millis(5)).await;
    let other = place.store().await;
    assert_eq!(obstacle(other.acquire(&ask("them", "unlimited")).await.unwrap()), Some(Obstacle::Paused));
    assert_eq!(
        other.acquire(&PermitRequest { rate_limit: "elsewhere".into(), ..ask("them", "1/1h") }).await.unwrap(),
        PermitAnswer::Granted
    );
}

async fn identical_requests_take_one_permit(place: &Place) {
    let store = place.store().await;
    let lock = |holder: &str, ttl| Lock { name: "page".into(), holder: holder.into(), ttl };
    let locked = |holder| PermitRequest { lock: Some(lock(holder, LONG)), ..ask(holder, "9/1h") };
    assert_eq!(store.acquire(&locked("a")).await.unwrap(), PermitAnswer::Granted);
    assert_eq!(store.acquire(&locked("b")).await.unwrap(), PermitAnswer::Locked);
    assert!(!store.lock(&lock("b", Duration::ZERO)).await.unwrap());
    assert!(store.lock(&lock("a", Duration::ZERO)).await.unwrap());
    assert_eq!(store.acquire(&locked("b")).await.unwrap(), PermitAnswer::Granted);
}

async fn waiting_tenants_share_by_weight_however_eagerly_they_ask(place: &Place) {
    let store = place.store().await;
    let mut granted = BTreeMap::<&str, u32>::new();
    let round = [[("heavy", 3), ("light", 1)].as_slice(), &[("greedy", 1); 8]].concat();
    for (tenant, weight) in round.into_iter().cycle().take(400) {
        let answer = store.acquire(&PermitRequest { weight, ..ask(tenant, "50/1h") }).await.unwrap();
        *granted.entry(tenant).or_default() += u32::from(answer == PermitAnswer::Granted);
    }
    assert_eq!(granted.values().sum::<u32>(), 50);
    for (tenant, share) in [("heavy", 30), ("light", 10), ("greedy", 10)] {
        assert!(granted[tenant].abs_diff(share) <= 2, "{granted:?}");
    }
}

async fn an_idle_tenants_share_goes_to_the_others(place: &Place) {
    let store = place.store().await;
    request(&*store, PermitRequest { weight: 100, ..ask("gone", "10/1h") }).await;
    for _ in 0..9 {
        request(&*store, ask("busy", "10/1h")).await;
    }
    assert_eq!(store.inspect("site", &ask("busy", "10/1h").limits).await.unwrap().used, [10]);
}

async fn a_slow_tenant_does_not_hold_the_others_to_its_pace(place: &Place) {
    let store = place.store().await;
    request(&*store, ask("slow", "20/1s")).await;
    sleep(Duration::from_millis(150)).await;
    for _ in 0..19 {
        assert_eq!(store.acquire(&ask("busy", "20/1s")).await.unwrap(), PermitAnswer::Granted);
    }
}

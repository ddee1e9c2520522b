//! The quota rules are written twice, in Rust and in Lua. Given the same calls at the same times, they answer alike.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tiara_core::Limits;
use tiara_store::{Charge, Lease, Lock, PermitAnswer, PermitRequest, Store};
use tiara_testkit::redis::Redis;

use crate::{Place, SOME_DAY, owned};

const QUOTAS: [&str; 5] = ["unlimited", "3/1s", "5/2s,12/20s", "40/10s", "1/7s"];

enum Call {
    Acquire { request: PermitRequest, max_calls: Option<u32> },
    Hold { permit: String, lifetime: Duration },
    Pause(Duration),
    Lock(Lock),
    Inspect,
}

fn random_call(chance: &mut Pcg64Mcg, name: &str, limits: &Limits, number: u32) -> Call {
    let tenant = chance.random_range(0..4);
    let lock = Lock {
        name: format!("{name}-{}", chance.random_range(0..3)),
        holder: format!("tenant{tenant}"),
        ttl: Duration::from_millis(chance.random_range(0..3) * 400),
    };
    let recent_permit = number.saturating_sub(chance.random_range(0..6)).to_string();
    // Nothing is held before a permit has been granted.
    match chance.random_range(0..if number == 0 { 60 } else { 100 }) {
        0..60 => {
            let request = PermitRequest {
                rate_limit: name.to_owned(),
                limits: limits.clone(),
                tenant: format!("tenant{tenant}"),
                weight: [1, 1, 3, 7][tenant],
                permit: if chance.random_bool(0.1) { recent_permit } else { number.to_string() },
                charge: None,
                lock: chance.random_bool(0.2).then_some(lock),
            };
            Call::Acquire { request, max_calls: chance.random_bool(0.3).then_some(1 + number / 40) }
        }
        60..85 => Call::Hold { permit: recent_permit, lifetime: Duration::from_secs(chance.random_range(0..8) / 7) },
        85 => Call::Pause(Duration::from_millis(chance.random_range(0..2000))),
        86..90 => Call::Lock(lock),
        _ => Call::Inspect,
    }
}

async fn answer(store: &dyn Store, lease: &Lease, limits: &Limits, call: &Call) -> String {
    let name = &lease.search;
    match call {
        Call::Acquire { request, max_calls } => {
            let charge = max_calls.map(|max_calls| Charge { lease: lease.clone(), max_calls });
            match store.acquire(&PermitRequest { charge, ..request.clone() }).await.unwrap() {
                PermitAnswer::Wait { obstacle, retry, estimate } => format!("{obstacle:?} {retry:?} {estimate:?}"),
                other => format!("{other:?}"),
            }
        }
        Call::Hold { permit, lifetime } => format!("{:?}", store.hold(name, permit, *lifetime).await.unwrap()),
        Call::Pause(duration) => format!("{:?}", store.pause(name, *duration).await.unwrap()),
        Call::Lock(lock) => store.lock(lock).await.unwrap().to_string(),
        Call::Inspect => {
            let calls = store.record(name).await.unwrap().unwrap().calls;
            format!("{:?} {calls}", store.inspect(name, limits).await.unwrap())
        }
    }
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn sqlite_and_redis_give_the_same_answers_to_random_calls() {
    let time = Arc::new(AtomicI64::new(SOME_DAY));
    let places = [Place::new(None), Place::new(Some(Redis::start("")))];
    let sqlite = places[0].store_at(&time).await;
    let redis = places[1].store_at(&time).await;
    let mut kinds_of_answer = HashSet::new();
    for seed in 0..30 {
        let mut chance = Pcg64Mcg::seed_from_u64(seed);
        let name = format!("seed{seed}");
        let quota = QUOTAS[seed as usize % QUOTAS.len()].parse().unwrap();
        let limits = Limits { quota, concurrency: *[None, Some(1), Some(3)].choose(&mut chance).unwrap() };
        let leases = [owned(&*sqlite, &name, "owner").await, owned(&*redis, &name, "owner").await];
        for number in 0..400 {
            time.fetch_add(*[0, 0, 1, 15, 40, 200, 900].choose(&mut chance).unwrap(), Ordering::Relaxed);
            let call = random_call(&mut chance, &name, &limits, number);
            let in_rust = answer(&*sqlite, &leases[0], &limits, &call).await;
            assert_eq!(in_rust, answer(&*redis, &leases[1], &limits, &call).await, "seed {seed}, call {number}");
            kinds_of_answer.extend(in_rust.split(' ').next().map(str::to_owned));
        }
    }
    for kind in ["Granted", "BudgetSpent", "Locked", "Quota", "Concurrency", "Paused"] {
        assert!(kinds_of_answer.contains(kind), "no call was answered with {kind}");
    }
}

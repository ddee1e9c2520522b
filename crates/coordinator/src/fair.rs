//! Shares this process's capacity between tenants, by start-time fair queueing.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

/// The virtual time that one turn takes at weight 1.
const TURN: u64 = 1 << 24;

#[derive(Clone)]
pub struct FairSemaphore(Arc<Mutex<Queue>>);

#[derive(Default)]
struct Queue {
    free: i64,
    clock: u64,
    arrivals: u64,
    /// When each tenant's latest turn ends.
    ends: HashMap<String, u64>,
    waiting: BTreeMap<(u64, u64), Waiter>,
    /// What each tenant holds, if none may take it all.
    held: Option<HashMap<Arc<str>, i64>>,
}

struct Waiter {
    tenant: Arc<str>,
    amount: i64,
    sender: oneshot::Sender<Share>,
}

impl Queue {
    fn take(&mut self, tenant: &Arc<str>, amount: i64) {
        self.free -= amount;
        if let Some(held) = &mut self.held {
            *held.entry(tenant.clone()).or_default() += amount;
        }
    }

    fn next_served(&mut self) -> Option<Waiter> {
        if self.free <= 0 {
            return None;
        }
        let held = |tenant| self.held.as_ref().and_then(|held| held.get(tenant)).copied().unwrap_or(0);
        let (&place, _) = self.waiting.iter().find(|(_, waiter)| held(&waiter.tenant) < self.free)?;
        self.clock = self.clock.max(place.0);
        self.waiting.remove(&place)
    }
}

/// Capacity in use, given back on drop.
pub struct Share {
    semaphore: FairSemaphore,
    tenant: Arc<str>,
    amount: i64,
}

impl FairSemaphore {
    pub fn new(capacity: usize) -> Self {
        Self(Arc::new(Mutex::new(Queue { free: capacity as i64, ..Queue::default() })))
    }

    /// A tenant gets more only while it holds less than is free, so some is always left for the others. This suits
    /// what can be held for long, such as the memory of pictures that wait for a tenant's slow scorer.
    pub fn with_headroom(capacity: usize) -> Self {
        Self(Arc::new(Mutex::new(Queue { free: capacity as i64, held: Some(HashMap::new()), ..Queue::default() })))
    }

    pub async fn acquire(&self, tenant: &str, weight: u32, amount: usize) -> Share {
        let (sender, receiver) = oneshot::channel();
        let name = Arc::from(tenant);
        {
            let mut queue = self.0.lock();
            let start = queue.ends.get(tenant).map_or(queue.clock, |end| queue.clock.max(*end));
            queue.ends.insert(tenant.to_owned(), start + TURN / u64::from(weight.max(1)));
            queue.arrivals += 1;
            let place = (start, queue.arrivals);
            queue.waiting.insert(place, Waiter { tenant: Arc::clone(&name), amount: amount as i64, sender });
        }
        self.give_back(&name, 0);
        receiver.await.expect("a waiter leaves the queue only with its share")
    }

    pub fn waiting(&self) -> usize {
        self.0.lock().waiting.len()
    }

    pub fn free(&self) -> usize {
        self.0.lock().free.max(0) as usize
    }

    fn give_back(&self, tenant: &Arc<str>, amount: i64) {
        let mut served = Vec::new();
        {
            let mut queue = self.0.lock();
            queue.take(tenant, -amount);
            while let Some(waiter) = queue.next_served() {
                if !waiter.sender.is_closed() {
                    queue.take(&waiter.tenant, waiter.amount);
                    served.push(waiter);
                }
            }
        }
        // Outside the lock, because a share that nobody takes is dropped at once.
        for Waiter { tenant, amount, sender } in served {
            drop(sender.send(Share { semaphore: self.clone(), tenant, amount }));
        }
    }
}

impl Share {
    /// Replaces a guess with the true amount, without waiting: others wait until any excess is given back.
    pub fn resize(&mut self, amount: usize) {
        let guess = std::mem::replace(&mut self.amount, amount as i64);
        self.semaphore.give_back(&self.tenant, guess - self.amount);
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.semaphore.give_back(&self.tenant, self.amount);
    }
}

#[cfg(test)]
mod tests {
    use futures::stream::FuturesUnordered;
    use futures::{FutureExt, StreamExt};
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn tenants_that_give_nothing_back_leave_room_for_others() {
        let semaphore = FairSemaphore::with_headroom(16);
        let take_all =
            |tenant| (0..16).filter_map(|_| semaphore.acquire(tenant, 1, 1).now_or_never()).collect::<Vec<_>>();
        let shares = ["first", "second", "third"].map(take_all);
        assert_eq!(shares.each_ref().map(Vec::len), [8, 4, 2]);
        drop(shares);
        assert_eq!((semaphore.free(), semaphore.waiting()), (16, 0));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 32, ..Default::default() })]
        #[test]
        fn turns_follow_weights_however_many_each_tenant_queues(tenants in prop::collection::vec((1u32..6, 100usize..400), 2..6)) {
            let served = futures::executor::block_on(async {
                let semaphore = &FairSemaphore::new(1);
                let first = semaphore.acquire("other", 1, 1).await;
                let asks = tenants.iter().enumerate().flat_map(|(index, &(weight, asks))| vec![(index, weight); asks]);
                let mut turns: FuturesUnordered<_> =
                    asks.map(|(index, weight)| async move { (index, semaphore.acquire(&index.to_string(), weight, 1).await) }).collect();
                while semaphore.waiting() < turns.len() {
                    assert!(futures::poll!(turns.next()).is_pending());
                }
                drop(first);
                turns.take(100).map(|(index, _share)| index).collect::<Vec<_>>().await
            });
            let total: u32 = tenants.iter().map(|tenant| tenant.0).sum();
            for (index, (weight, _)) in tenants.iter().enumerate() {
                let turns = served.iter().filter(|served| **served == index).count() as f64;
                prop_assert!((turns - 100. * f64::from(*weight) / f64::from(total)).abs() <= 3.);
            }
        }
    }
}

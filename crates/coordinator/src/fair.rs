//! Shares this process's capacity between tenants, by start-time fair queueing.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

/// The virtual time that one turn takes at weight 1.
const TURN: u64 = 1 << 24;

#[derive(Clone)]
pub struct FairSemaphore(Arc<Mutex<Line>>);

#[derive(Default)]
struct Line {
    free: i64,
    clock: u64,
    arrivals: u64,
    /// When each tenant's latest turn ends.
    ends: HashMap<String, u64>,
    waiting: BTreeMap<(u64, u64), (i64, oneshot::Sender<Share>)>,
}

/// Capacity in use, given back on drop.
pub struct Share {
    semaphore: FairSemaphore,
    amount: i64,
}

impl FairSemaphore {
    pub fn new(capacity: usize) -> Self {
        Self(Arc::new(Mutex::new(Line { free: capacity as i64, ..Line::default() })))
    }

    pub async fn acquire(&self, tenant: &str, weight: u32, amount: usize) -> Share {
        let (sender, receiver) = oneshot::channel();
        {
            let mut line = self.0.lock();
            let start = line.ends.get(tenant).map_or(line.clock, |end| line.clock.max(*end));
            line.ends.insert(tenant.to_owned(), start + TURN / u64::from(weight.max(1)));
            line.arrivals += 1;
            let place = (start, line.arrivals);
            line.waiting.insert(place, (amount as i64, sender));
        }
        self.give_back(0);
        receiver.await.expect("a waiter leaves the line only with its share")
    }

    pub fn waiting(&self) -> usize {
        self.0.lock().waiting.len()
    }

    pub fn free(&self) -> usize {
        self.0.lock().free.max(0) as usize
    }

    fn give_back(&self, amount: i64) {
        let mut served = Vec::new();
        {
            let mut line = self.0.lock();
            line.free += amount;
            while line.free > 0
                && let Some(((start, _), (amount, sender))) = line.waiting.pop_first()
            {
                line.clock = start;
                if !sender.is_closed() {
                    line.free -= amount;
                    served.push((amount, sender));
                }
            }
        }
        // Outside the lock, because a share that nobody takes is dropped at once.
        for (amount, sender) in served {
            drop(sender.send(Share { semaphore: self.clone(), amount }));
        }
    }
}

impl Share {
    /// Replaces a guess with the true amount, without waiting: others wait until any excess is given back.
    pub fn settle(&mut self, amount: usize) {
        let guess = std::mem::replace(&mut self.amount, amount as i64);
        self.semaphore.give_back(guess - self.amount);
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.semaphore.give_back(self.amount);
    }
}

#[cfg(test)]
mod tests {
    use futures::StreamExt;
    use futures::stream::FuturesUnordered;
    use proptest::prelude::*;

    use super::*;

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

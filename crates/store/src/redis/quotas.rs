use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use tiara_core::Limits;

use super::Durability::{Primary, Replicas};
use super::RedisStore;
use crate::quotas::{LONGEST_RETRY, PLACE_KEPT, SHORT_RETRY};
use crate::{
    Lock, Obstacle, PERMIT_LIFETIME, PermitAnswer, PermitRequest, Quotas, RateLimitState, StoreResult, millis,
};

fn windows(limits: &Limits) -> Vec<(u32, i64)> {
    limits.quota.0.iter().map(|window| (window.requests, millis(window.period))).collect()
}

fn lock_parameters(lock: &Lock) -> Value {
    json!({ "name": lock.name, "holder": lock.holder, "ttl": millis(lock.ttl) })
}

#[async_trait]
impl Quotas for RedisStore {
    async fn acquire(&self, ask: &PermitRequest) -> StoreResult<PermitAnswer> {
        let charge = ask.charge.as_ref().map(
            |charge| json!({ "id": charge.lease.search, "fence": charge.lease.fence, "max_calls": charge.max_calls }),
        );
        let counts = charge.is_some() || !ask.limits.quota.0.is_empty();
        let parameters = json!({
            "rate_limit": ask.rate_limit, "windows": windows(&ask.limits), "concurrency": ask.limits.concurrency,
            "tenant": ask.tenant, "weight": ask.weight, "permit": ask.permit,
            "charge": charge, "lock": ask.lock.as_ref().map(lock_parameters),
            "lifetime": millis(PERMIT_LIFETIME), "place_kept": millis(PLACE_KEPT),
            "short_retry": millis(SHORT_RETRY), "longest_retry": millis(LONGEST_RETRY),
        });
        let (verdict, retry, estimate): (String, u64, u64) =
            self.run("acquire", parameters, &[], if counts { Replicas } else { Primary }).await?;
        let obstacle = match verdict.as_str() {
            "granted" => return Ok(PermitAnswer::Granted),
            "spent" => return Ok(PermitAnswer::BudgetSpent),
            "locked" => return Ok(PermitAnswer::Locked),
            "paused" => Obstacle::Paused,
            "lost" => Obstacle::StoreLost,
            "slot" => Obstacle::Concurrency,
            _ => Obstacle::Quota,
        };
        Ok(PermitAnswer::Wait {
            obstacle,
            retry: Duration::from_millis(retry),
            estimate: Duration::from_millis(estimate),
        })
    }

    async fn hold(&self, rate_limit: &str, permit: &str, lifetime: Duration) -> StoreResult<()> {
        self.run(
            "hold",
            json!({ "rate_limit": rate_limit, "permit": permit, "lifetime": millis(lifetime) }),
            &[],
            Primary,
        )
        .await
    }

    async fn pause(&self, rate_limit: &str, duration: Duration) -> StoreResult<()> {
        self.run("pause", json!({ "rate_limit": rate_limit, "duration": millis(duration) }), &[], Replicas).await
    }

    async fn lock(&self, lock: &Lock) -> StoreResult<bool> {
        self.run("lock", lock_parameters(lock), &[], Primary).await
    }

    async fn inspect(&self, rate_limit: &str, limits: &Limits) -> StoreResult<RateLimitState> {
        let parameters = json!({ "rate_limit": rate_limit, "windows": windows(limits) });
        let (used, queue, paused) = self.run("inspect", parameters, &[], Primary).await?;
        Ok(RateLimitState { used, queue, paused: Duration::from_millis(paused) })
    }
}

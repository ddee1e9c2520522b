//! What a replica does every few seconds: it deletes expired searches and records its gauges.

use std::sync::Arc;
use std::time::Duration;

use tiara_core::{ApiResult, Filter, LOCAL_TENANT, Oracle, QuotaUse, WindowUse};
use tiara_store::Store;
use tokio::time::sleep;

use crate::fetch::{Fetcher, Scoring};
use crate::metrics::{METRICS, label, start_counters_at_zero};
use crate::scheduler::{HEARTBEAT, Scheduler};
use crate::tenants::TenantSources;

const INTERVAL: Duration = Duration::from_secs(5);
const EXPIRED_AT_ONCE: u32 = 500;

pub struct Housekeeping {
    pub store: Arc<dyn Store>,
    pub oracle: Arc<dyn Oracle>,
    pub sources: TenantSources,
    pub fetcher: Arc<Fetcher>,
    pub scoring: Arc<Scoring>,
    pub scheduler: Arc<Scheduler>,
    pub keep_searches: Duration,
}

impl Housekeeping {
    pub async fn run(self: Arc<Self>) {
        start_counters_at_zero();
        loop {
            if let Err(error) = self.measure_and_expire().await {
                tracing::debug!(%error, "housekeeping is put off");
            }
            sleep(self.keep_searches.clamp(HEARTBEAT, INTERVAL)).await;
        }
    }

    async fn measure_and_expire(&self) -> ApiResult<()> {
        METRICS.searches.record(self.scheduler.running() as u64, &[]);
        self.fetcher.record_queue_depths();
        self.scoring.record_queue_depths();
        self.store.expire(self.keep_searches, EXPIRED_AT_ONCE).await?;
        for quota in self.quotas().await? {
            let fullest = quota.windows.iter().map(|window| f64::from(window.used) / f64::from(window.limit));
            METRICS.quota_use.record(fullest.fold(0., f64::max), &[label("source", quota.source)]);
        }
        Ok(())
    }

    /// The operator's quota at each site that has its key.
    pub async fn quotas(&self) -> ApiResult<Vec<QuotaUse>> {
        let mut quotas = Vec::new();
        for name in self.sources.names() {
            let Ok(source) = self.sources.resolve(LOCAL_TENANT, &name, None).await else { continue };
            if source.settings.path.is_some() {
                continue;
            }
            let described = self.oracle.describe(&source, &Filter::default()).await;
            let Some(api) = described.ok().and_then(|info| info.api) else { continue };
            let state = self.store.inspect(&api.account, &api.limits).await?;
            let windows = api.limits.quota.0.iter().zip(state.used).map(|(window, used)| WindowUse {
                used,
                limit: window.requests,
                period_seconds: window.period.as_secs_f64(),
            });
            let paused_seconds = state.paused.as_secs_f64().ceil() as u64;
            quotas.push(QuotaUse { source: name, windows: windows.collect(), queue: state.queue, paused_seconds });
        }
        Ok(quotas)
    }
}

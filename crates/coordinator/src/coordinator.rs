//! Joins the parts, giving each only the handles that it uses.

use std::sync::Arc;

use tiara_core::{ApiResult, Credential, LOCAL_TENANT, QuotaUse, Tenant, TenantLimits};
use tokio_util::sync::CancellationToken;

use crate::api::{Api, Session};
use crate::fetch::{Fetcher, Scoring};
use crate::housekeeping::Housekeeping;
use crate::journal::Readers;
use crate::parts::Parts;
use crate::run::Runner;
use crate::scheduler::{Role, Scheduler};
use crate::tenants::{Profiles, TenantSources, Tenants};
use crate::threads::Threads;

pub struct Coordinator {
    api: Arc<Api>,
    housekeeping: Arc<Housekeeping>,
}

impl Coordinator {
    pub async fn start(parts: Parts, role: Role) -> ApiResult<Arc<Self>> {
        let Parts { store, cache, sources, oracle, scorer, embedders, settings, sealing_key } = parts;
        let threads = Threads::default();
        let readers = Arc::new(Readers::new(store.clone(), threads.clone()));
        let tenants = Arc::new(Tenants::new(store.clone(), sealing_key));
        let sources = TenantSources::new(sources, tenants.clone());
        let image_bytes = settings.image_memory.max(1) << 20;
        let fetcher = Arc::new(Fetcher::new(store.clone(), cache, oracle.clone(), tenants.clone(), image_bytes));
        let scoring = Arc::new(Scoring::new(scorer, tenants.clone(), settings.scoring_slots.max(1)));
        let runner = Runner {
            store: store.clone(),
            readers: readers.clone(),
            tenants: tenants.clone(),
            sources: sources.clone(),
            profiles: Profiles::new(store.clone()),
            fetcher: fetcher.clone(),
            scoring: scoring.clone(),
            embedders: embedders.clone(),
            threads: threads.clone(),
        };
        let scheduler = Scheduler::start(store.clone(), runner, role).await?;
        let housekeeping = Arc::new(Housekeeping {
            store: store.clone(),
            oracle,
            sources: sources.clone(),
            fetcher: fetcher.clone(),
            scoring: scoring.clone(),
            scheduler: scheduler.clone(),
            keep_searches: settings.keep_searches,
        });
        if role == Role::Replica {
            tokio::spawn(scheduler.draining.clone().run_until_cancelled_owned(housekeeping.clone().run()));
        }
        let api = Api { store, readers, tenants, sources, fetcher, scoring, embedders, scheduler, threads };
        Ok(Arc::new(Self { api: Arc::new(api), housekeeping }))
    }

    pub fn session(&self, tenant: Tenant) -> Session {
        Session::new(self.api.clone(), tenant)
    }

    /// The searches of this machine's own user, who may name paths and commands.
    pub fn local_session(&self) -> Session {
        self.session(Tenant { name: LOCAL_TENANT.to_owned(), weight: 1, limits: TenantLimits::CEILING })
    }

    pub fn tenants(&self) -> &Tenants {
        &self.api.tenants
    }

    /// Sets or removes a tenant's key for a site, or with no tenant the operator's.
    pub async fn set_credential(&self, tenant: Option<&str>, source: &str, new: Option<Credential>) -> ApiResult<()> {
        self.api.sources.set_credential(tenant, source, new).await
    }

    /// The operator's quota at each site that has its key.
    pub async fn quotas(&self) -> ApiResult<Vec<QuotaUse>> {
        self.housekeeping.quotas().await
    }

    /// Journals where each search stands, and lets it go.
    pub async fn shutdown(&self) {
        self.api.scheduler.shutdown().await;
    }

    /// Resolves when `shutdown` begins.
    pub fn draining(&self) -> CancellationToken {
        self.api.scheduler.draining.clone()
    }
}

//! One tenant's view of the coordinator. Another tenant's search does not exist for it.

mod checks;
mod commanding;
mod creating;
mod inheriting;
mod probing;
mod slots;
mod source_scorer;
mod watching;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use tiara_core::{
    Account, ApiError, ApiResult, Command, Embedders, Filter, ImageSize, LOCAL_TENANT, Listing, NewSearch, Report,
    Scorer, Searches, Selection, SourceCommand, SourceOffer, Summary, Tenant, Update,
};
use tiara_store::{Record, Store};
use tokio::task::JoinHandle;

pub use self::probing::Probe;
pub use self::slots::TenantSlots;
pub use self::source_scorer::SourceScorer;
use crate::fetch::{Fetcher, Gateway, ImageUrls, Scoring, WaitLimit};
use crate::journal::{Order, Readers, Status, Stop, StopKind, Versioned, Wait};
use crate::scheduler::{Role, Scheduler};
use crate::tenants::{TenantSources, Tenants};
use crate::threads::Threads;

const MOST_LISTED: u32 = 1000;
/// How long a picture for a person to look at may wait for its host's quota.
const LONGEST_IMAGE_WAIT: Duration = Duration::from_secs(70);

/// What all the sessions of a process share.
pub struct Api {
    pub store: Arc<dyn Store>,
    pub readers: Arc<Readers>,
    pub tenants: Arc<Tenants>,
    pub sources: TenantSources,
    pub fetcher: Arc<Fetcher>,
    pub scoring: Arc<Scoring>,
    pub embedders: Arc<dyn Embedders>,
    pub scheduler: Arc<Scheduler>,
    pub threads: Threads,
}

#[derive(Clone)]
pub struct Session {
    api: Arc<Api>,
    tenant: Tenant,
}

impl Session {
    pub(crate) fn new(api: Arc<Api>, tenant: Tenant) -> Self {
        Self { api, tenant }
    }

    pub fn tenant(&self) -> &Tenant {
        &self.tenant
    }

    fn is_local(&self) -> bool {
        self.tenant.name == LOCAL_TENANT
    }

    async fn record(&self, id: &str) -> ApiResult<Record> {
        let record = self.api.store.record(id).await?;
        record.filter(|record| record.tenant == self.tenant.name).ok_or_else(|| missing(id))
    }

    /// The stored status, corrected by what the store and this process know.
    fn summary(&self, record: &Record) -> ApiResult<Summary> {
        let scheduler = &self.api.scheduler;
        let mut status = Status::decode(&record.status)?;
        let is_idle = record.active && scheduler.signals(&record.id).is_none();
        let failure = scheduler.unrecorded_failure(record).filter(|_| is_idle);
        let is_orphan = is_idle && !record.owned && !status.state().has_ended();
        match (scheduler.role, failure) {
            (Role::Local, Some(failure)) => status.stop = Some(failure),
            (Role::Local, None) if is_orphan => {
                status.stop = Some(Stop::new(StopKind::Paused, "the process that ran it has ended"));
            }
            // Replicas keep trying, so the search goes on when the store is mended.
            (Role::Replica, Some(failure)) => {
                status.wait = Some(Wait::for_part(&format!("the store: {}", failure.message)))
            }
            (Role::Replica, None) if is_orphan => status.wait = Some(Wait::for_part("a coordinator")),
            (_, None) => {}
        }
        Ok(status.into_summary(record.calls))
    }

    async fn gateway(&self, source: &str, command: Option<&SourceCommand>, filter: &Filter) -> ApiResult<Gateway> {
        let source = self.api.sources.resolve(&self.tenant.name, source, command).await?;
        Ok(self.api.fetcher.open(&self.tenant.name, None, &source, filter).await?)
    }

    async fn has_room(&self) -> ApiResult<bool> {
        let (_, active) = self.api.store.usage(&self.tenant.name).await?;
        Ok(active < self.tenant.limits.searches)
    }

    fn too_many_searches(&self) -> ApiError {
        let most = self.tenant.limits.searches;
        ApiError::Exhausted(format!("this tenant may run {most} searches at once: wait for one to end, or cancel one"))
    }

    /// As `get`, but with a board's themes in turn and not by score, which is an order that can be paged through.
    pub async fn get_in_turn(&self, id: &str, selection: Selection) -> ApiResult<Report> {
        self.report(id, selection, Order::ThemesInTurn).await
    }

    async fn report(&self, id: &str, selection: Selection, order: Order) -> ApiResult<Report> {
        checks::top(selection.top.unwrap_or(1))?;
        let record = self.record(id).await?;
        let summary = self.summary(&record)?;
        let progress = self.api.readers.read(&record).await?;
        let report = tokio::task::spawn_blocking(move || progress.report(summary, &selection, order));
        report.await.map_err(|error| ApiError::Internal(error.to_string()))
    }

    /// Runs the search here with the tenant's own scorer, taking it from whoever had it. The task ends with the run.
    pub async fn attach(&self, id: &str, scorer: Arc<dyn Scorer>) -> ApiResult<JoinHandle<()>> {
        let record = self.record(id).await?;
        if !self.summary(&record)?.attached {
            return Err(ApiError::Precondition("this search is scored by the server, and takes no scorer".to_owned()));
        }
        if !record.active && !self.has_room().await? {
            return Err(self.too_many_searches());
        }
        let lease = self.api.scheduler.take_over(id).await?.ok_or_else(|| missing(id))?;
        Ok(self.api.scheduler.run(lease, Some(scorer)))
    }
}

fn missing(id: &str) -> ApiError {
    ApiError::NotFound(format!("there is no search {id:?}: `tiara list` shows yours"))
}

#[async_trait]
impl Searches for Session {
    async fn create(&self, search: NewSearch) -> ApiResult<Summary> {
        self.create_search(search).await
    }

    async fn get(&self, id: &str, selection: Selection) -> ApiResult<Report> {
        self.report(id, selection, Order::BestFirst).await
    }

    async fn list(&self, from: Option<u64>, count: u32) -> ApiResult<Listing> {
        let count = count.clamp(1, MOST_LISTED);
        let mut records = self.api.store.records(&self.tenant.name, from, count + 1).await?;
        let has_more = records.len() > count as usize;
        records.truncate(count as usize);
        let searches = records.iter().map(|record| self.summary(record)).collect::<ApiResult<_>>()?;
        Ok(Listing { searches, next: records.last().filter(|_| has_more).map(|record| record.number) })
    }

    async fn watch(&self, id: &str, offset: u32) -> ApiResult<BoxStream<'static, ApiResult<Update>>> {
        Ok(self.updates(&self.record(id).await?, offset))
    }

    async fn command(&self, id: &str, command: Command) -> ApiResult<Summary> {
        self.send(id, command).await
    }

    async fn delete(&self, id: &str) -> ApiResult<()> {
        self.record(id).await?;
        self.api.store.delete(id).await?;
        self.api.scheduler.signals(id).inspect(|signals| signals.wake.notify_one());
        Ok(())
    }

    async fn image(&self, id: &str, item: &str, size: ImageSize) -> ApiResult<Bytes> {
        let (start, found) = {
            let progress = self.api.readers.read(&self.record(id).await?).await?;
            let unknown = || ApiError::NotFound(format!("this search has not scored an item {item:?}"));
            (progress.start.clone(), progress.find(item).ok_or_else(unknown)?.clone())
        };
        let item = found.item.unpack();
        let large_url = item.large_url.as_deref().filter(|_| size == ImageSize::Large);
        let urls = large_url.map_or(ImageUrls::of(&item), ImageUrls::only);
        let spec = &start.spec;
        let gateway = self.gateway(&spec.source, spec.source_command.as_ref(), &spec.filter).await?;
        let limit = WaitLimit::new(LONGEST_IMAGE_WAIT);
        let file = limit.run(gateway.image(urls, Some(&found.picture), &limit.listener())).await?;
        // The scored picture has proved its size, and the large one must prove its own.
        if large_url.is_some()
            && let Some(least) = spec.filter.min_size
        {
            let measured = tiara_pictures::inspect_bytes(file.clone()).await;
            if !measured.is_ok_and(|((width, height), _)| width.min(height) >= least) {
                return Err(ApiError::NotFound("its large size is smaller than the search's least size".to_owned()));
            }
        }
        Ok(file)
    }

    async fn sources(&self) -> ApiResult<Vec<SourceOffer>> {
        let offers = self.api.sources.names().into_iter().map(|name| async {
            match self.gateway(&name, None, &Filter::default()).await {
                Ok(gateway) => SourceOffer {
                    name,
                    quota: gateway.info.quota(),
                    quota_advice: gateway.info.api.and_then(|api| api.quota_advice),
                    image_quota: gateway.info.image_limits.quota,
                    problem: None,
                },
                Err(error) => SourceOffer { name, problem: Some(error.to_string()), ..Default::default() },
            }
        });
        Ok(futures::future::join_all(offers).await)
    }

    async fn account(&self) -> ApiResult<Account> {
        self.api.tenants.account(self.tenant.clone()).await
    }
}

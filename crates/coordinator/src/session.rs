//! One tenant's view of the coordinator. Another tenant's search does not exist for it.

mod checks;
mod creating;
mod examining;
mod fair_scorer;
mod probing;
mod watching;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use tiara_core::{
    Account, ApiError, ApiResult, Command, Filter, ImageSize, LOCAL_TENANT, Listing, NewSearch, Report, Scorer,
    Searches, Selection, SourceOffer, State, Summary, Tenant, Update,
};
use tiara_store::{Admission, Record};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

pub use self::examining::Examination;
pub use self::probing::Probe;
use crate::coordinator::{Coordinator, LEASE_TTL, Role};
use crate::event::{Status, decode, encode};
use crate::gateway::{Gateway, Patience};
use crate::readers::Reading;
use crate::report::Order;
use crate::services::Services;

const MOST_LISTED: u32 = 1000;
/// Long enough for a dead owner's lease to lapse.
const COMMAND_PATIENCE: Duration = LEASE_TTL.saturating_add(Duration::from_secs(2));
/// How long a picture for a person to look at may wait for its host's quota.
const IMAGE_PATIENCE: Duration = Duration::from_secs(70);

#[derive(Clone)]
pub struct Session {
    coordinator: Arc<Coordinator>,
    tenant: Tenant,
}

impl Session {
    pub(crate) fn new(coordinator: Arc<Coordinator>, tenant: Tenant) -> Self {
        Self { coordinator, tenant }
    }

    pub fn tenant(&self) -> &Tenant {
        &self.tenant
    }

    fn services(&self) -> &Arc<Services> {
        &self.coordinator.services
    }

    fn is_local(&self) -> bool {
        self.tenant.name == LOCAL_TENANT
    }

    async fn record(&self, id: &str) -> ApiResult<Record> {
        let record = self.services().store().record(id).await?;
        record.filter(|record| record.tenant == self.tenant.name).ok_or_else(|| missing(id))
    }

    async fn read(&self, record: &Record) -> ApiResult<Reading> {
        Ok(self.services().readers.of(record).read(self.services().store(), record).await?)
    }

    /// The stored status, corrected by what the store itself knows.
    fn summary(&self, record: &Record) -> ApiResult<Summary> {
        let mut summary = decode::<Status>(&record.status)?.summary;
        summary.calls = record.calls;
        let is_unattended = record.active && !record.owned && self.coordinator.signals(&record.id).is_none();
        if is_unattended && !summary.state.has_ended() {
            let (state, message) = match self.coordinator.role {
                Role::Local => (State::Paused, "the process that ran it has ended"),
                Role::Replica => (State::Waiting, "waiting for a coordinator"),
            };
            (summary.state, summary.message, summary.waiting_until) = (state, Some(message.to_owned()), None);
        }
        Ok(summary)
    }

    async fn gateway(&self, source: &str, filter: Filter) -> ApiResult<Gateway> {
        let (services, tenant) = (self.services().clone(), self.tenant.name.clone());
        let source = services.source(&tenant, source).await?;
        let info = services.parts.oracle.describe(&source, &filter).await?;
        Ok(Gateway { services, tenant, asker: format!("{:x}", rand::random::<u64>()), source, filter, info })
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
        let (summary, progress) = (self.summary(&record)?, self.read(&record).await?);
        let report = tokio::task::spawn_blocking(move || progress.report(summary, &selection, order));
        report.await.map_err(|error| ApiError::Internal(error.to_string()))
    }

    /// Runs the search here with the tenant's own scorer, taking it from whoever had it. The task ends with the run.
    pub async fn attach(&self, id: &str, scorer: Arc<dyn Scorer>) -> ApiResult<JoinHandle<()>> {
        let (store, record) = (self.services().store(), self.record(id).await?);
        if !self.summary(&record)?.attached {
            return Err(ApiError::Precondition("this search is scored by the server, and takes no scorer".to_owned()));
        }
        if !record.active && store.usage(&self.tenant.name).await?.1 >= self.tenant.limits.searches {
            return Err(self.too_many_searches());
        }
        let lease = store.claim(id, &self.coordinator.name, true).await?.ok_or_else(|| missing(id))?;
        Ok(self.coordinator.run(lease, Some(scorer)))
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
        let mut records = self.services().store().records(&self.tenant.name, from, count + 1).await?;
        let has_more = records.len() > count as usize;
        records.truncate(count as usize);
        let searches = records.iter().map(|record| self.summary(record)).collect::<ApiResult<_>>()?;
        Ok(Listing { searches, next: records.last().filter(|_| has_more).map(|record| record.number) })
    }

    async fn watch(&self, id: &str, offset: u32) -> ApiResult<BoxStream<'static, ApiResult<Update>>> {
        Ok(self.updates(&self.record(id).await?, offset))
    }

    async fn command(&self, id: &str, command: Command) -> ApiResult<Summary> {
        let (store, record) = (self.services().store(), self.record(id).await?);
        checks::command(&command, &*self.read(&record).await?, &self.tenant.limits)?;
        // Whoever resumes on a laptop takes the search over, so as not to wait out a killed process's lease.
        let takes_over = self.coordinator.role == Role::Local
            && matches!(command, Command::Extend { .. })
            && self.coordinator.signals(id).is_none();
        let lease = if takes_over { store.claim(id, &self.coordinator.name, true).await? } else { None };
        let only_stops = matches!(command, Command::Cancel | Command::Pause);
        let max_active = if only_stops { u32::MAX } else { self.tenant.limits.searches };
        let sent = store.send(id, encode(&command), max_active).await;
        if let Some(lease) = lease {
            self.coordinator.run(lease, None);
        }
        let position = match sent? {
            Admission::Admitted(position) => position,
            Admission::TooManyActive => return Err(self.too_many_searches()),
            Admission::Missing | Admission::Exists => return Err(missing(id)),
        };
        let (deadline, mut pause) = (Instant::now() + COMMAND_PATIENCE, Duration::from_millis(5));
        loop {
            let record = self.record(id).await?;
            if decode::<Status>(&record.status)?.messages_read >= position || Instant::now() > deadline {
                return self.summary(&record);
            }
            self.coordinator.rouse(id).await?;
            sleep(pause).await;
            pause = (2 * pause).min(Duration::from_millis(200));
        }
    }

    async fn delete(&self, id: &str) -> ApiResult<()> {
        self.record(id).await?;
        self.services().store().delete(id).await?;
        self.coordinator.signals(id).inspect(|signals| signals.wake.notify_one());
        Ok(())
    }

    async fn image(&self, id: &str, item: &str, size: ImageSize) -> ApiResult<Bytes> {
        let (start, item) = {
            let progress = self.read(&self.record(id).await?).await?;
            let unknown = || ApiError::NotFound(format!("this search has not scored an item {item:?}"));
            (progress.start.clone(), progress.find(item).ok_or_else(unknown)?.item.open())
        };
        let url = item.large_url.as_ref().filter(|_| size == ImageSize::Large).unwrap_or(&item.url);
        let gateway = self.gateway(&start.spec.source, start.spec.filter.clone()).await?;
        let patience = Patience::new(IMAGE_PATIENCE);
        patience.bear(gateway.image(url, &patience.listener())).await
    }

    async fn sources(&self) -> ApiResult<Vec<SourceOffer>> {
        let offers = self.services().source_names().into_iter().map(|name| async {
            match self.gateway(&name, Filter::default()).await {
                Ok(gateway) => SourceOffer {
                    name,
                    quota: gateway.info.api.unwrap_or_default().limits.quota,
                    image_quota: gateway.info.image_limits.quota,
                    problem: None,
                },
                Err(error) => SourceOffer { name, problem: Some(error.to_string()), ..Default::default() },
            }
        });
        Ok(futures::future::join_all(offers).await)
    }

    async fn account(&self) -> ApiResult<Account> {
        self.services().tenants.account(self.tenant.clone()).await
    }
}

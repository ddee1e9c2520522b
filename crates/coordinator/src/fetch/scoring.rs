//! Shares the scorer between tenants, and finds the pictures that kill its workers.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use tiara_core::{Analysis, AnalysisResult, Cause, Failure, ModelInfo, ModelSpec, Scorer, ScorerError, TextAnalysis};
use tokio::sync::RwLock;
use tokio::time::timeout;

use super::{FetchError, Listener};
use crate::fair::{FairSemaphore, Share};
use crate::halt::Halt;
use crate::journal::{Stop, Wait};
use crate::metrics::{METRICS, label};
use crate::outages::retry_outages;
use crate::tenants::Tenants;

/// One loss alone may be a coincidence, such as a pod that was evicted.
const LOSSES_ALONE: usize = 2;
/// The longest that one suspect picture holds the others back.
const LONGEST_ISOLATION: Duration = Duration::from_secs(30);

pub struct Scoring {
    scorer: Arc<dyn Scorer>,
    tenants: Arc<Tenants>,
    slots: FairSemaphore,
    capacity: usize,
    /// Held exclusively for a picture that was at a worker when it died, so that the next death has one suspect.
    isolation: RwLock<()>,
}

impl Scoring {
    pub fn new(scorer: Arc<dyn Scorer>, tenants: Arc<Tenants>, capacity: usize) -> Self {
        Self { scorer, tenants, slots: FairSemaphore::new(capacity), capacity, isolation: RwLock::default() }
    }

    pub async fn model(self: &Arc<Self>, spec: &ModelSpec) -> Result<Model, ScorerError> {
        Ok(Model { info: self.scorer.describe(spec).await?, spec: spec.clone(), route: Route::Shared(self.clone()) })
    }

    /// For a tenant's example pictures, which take their turn like any others.
    pub fn for_tenant<'a>(&'a self, tenant: &'a str) -> impl Scorer + 'a {
        TenantScorer { scoring: self, tenant }
    }

    pub fn record_queue_depths(&self) {
        METRICS.queue_depth.record(self.slots.waiting() as u64, &[label("queue", "scoring")]);
        let in_flight = self.capacity.saturating_sub(self.slots.free());
        METRICS.queue_depth.record(in_flight as u64, &[label("queue", "in_flight")]);
    }

    async fn analyse(
        &self,
        tenant: &str,
        model: &ModelSpec,
        picture: &Bytes,
        listener: Listener<'_>,
    ) -> AnalysisResult {
        let mut answer = {
            let _slot = self.slot(tenant).await;
            let _shared = self.isolation.read().await;
            self.scorer.analyse(model, picture.clone()).await
        };
        for _ in 0..LOSSES_ALONE {
            if matches!(answer, Err(ScorerError::WorkerLost(_))) {
                let alone = || self.analyse_alone(tenant, model, picture);
                answer = retry_outages(alone, |part| listener(Some(Wait::for_part(part)))).await;
            }
        }
        match answer {
            Err(ScorerError::WorkerLost(cause)) => Ok(Err(Failure::new(Cause::Crashed, cause))),
            answer => answer,
        }
    }

    async fn analyse_alone(&self, tenant: &str, model: &ModelSpec, picture: &Bytes) -> AnalysisResult {
        // While no worker is up, this fails before it holds anybody back.
        self.scorer.describe(model).await?;
        let _slot = self.slot(tenant).await;
        let exclusive = timeout(LONGEST_ISOLATION, self.isolation.write()).await;
        let mut analysing = self.scorer.analyse(model, picture.clone());
        let answer = timeout(LONGEST_ISOLATION, &mut analysing).await;
        drop(exclusive);
        match answer {
            Ok(answer) => answer,
            Err(_) => analysing.await,
        }
    }

    async fn slot(&self, tenant: &str) -> Share {
        self.slots.acquire(tenant, self.tenants.weight(tenant).await, 1).await
    }
}

struct TenantScorer<'a> {
    scoring: &'a Scoring,
    tenant: &'a str,
}

#[async_trait]
impl Scorer for TenantScorer<'_> {
    async fn describe(&self, model: &ModelSpec) -> Result<Arc<ModelInfo>, ScorerError> {
        self.scoring.scorer.describe(model).await
    }

    async fn analyse(&self, model: &ModelSpec, picture: Bytes) -> AnalysisResult {
        self.scoring.analyse(self.tenant, model, &picture, &|_| {}).await
    }

    async fn analyse_text(&self, model: &ModelSpec, text: &str) -> Result<TextAnalysis, ScorerError> {
        let _slot = self.scoring.slot(self.tenant).await;
        self.scoring.scorer.analyse_text(model, text).await
    }
}

/// A model, with the way to it.
pub struct Model {
    pub info: Arc<ModelInfo>,
    spec: ModelSpec,
    route: Route,
}

enum Route {
    Shared(Arc<Scoring>),
    /// A tenant's own machine takes none of the fleet's capacity, and is not waited for when it is away.
    Attached(Arc<dyn Scorer>),
}

impl Model {
    pub async fn attached(scorer: Arc<dyn Scorer>, spec: &ModelSpec) -> Result<Self, ScorerError> {
        Ok(Self { info: scorer.describe(spec).await?, spec: spec.clone(), route: Route::Attached(scorer) })
    }

    pub(super) async fn analyse(
        &self,
        tenant: &str,
        picture: &Bytes,
        listener: Listener<'_>,
    ) -> Result<Analysis, FetchError> {
        let answer = match &self.route {
            Route::Attached(scorer) => scorer.analyse(&self.spec, picture.clone()).await,
            Route::Shared(scoring) => {
                let attempt = || scoring.analyse(tenant, &self.spec, picture, listener);
                retry_outages(attempt, |part| listener(Some(Wait::for_part(part)))).await
            }
        };
        match answer {
            Ok(analysis) => analysis.map_err(FetchError::Failed),
            Err(ScorerError::Unavailable(_)) => Err(FetchError::Halt(Halt::Stop(Stop::awaits_scorer()))),
            Err(error) => Err(FetchError::Halt(error.into())),
        }
    }

    /// Whether these weights made the analysis. A newer worker may run them behind a newer decoder.
    pub(super) async fn has_made(&self, analysis: &Analysis) -> bool {
        let is_upgrade = |now: Arc<ModelInfo>| now.identity == analysis.model && now.weights == self.info.weights;
        match &self.route {
            _ if analysis.model == self.info.identity => true,
            Route::Shared(scoring) => scoring.scorer.describe(&self.spec).await.is_ok_and(is_upgrade),
            Route::Attached(_) => false,
        }
    }
}

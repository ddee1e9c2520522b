//! All that is outside a coordinator, and the steps that the tests share.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use tempfile::TempDir;
use tiara_coordinator::{Coordinator, CoordinatorSettings, Parts, Role, Session};
use tiara_core::{
    Command, Examples, Goal, Limits, ModelSpec, NewSearch, ObjectiveSpec, Report, SearchSpec, Searches, Secret,
    Selection, Summary, TenantChange, WantedBudget,
};
use tiara_store::{Store, StoreSettings, open_store_with_clock};
use tokio::time::{Instant, sleep};

use crate::fakes::{Connection, FakeEmbedders, FakeScorer, FakeSite, Link, MemoryCache, pictures};

pub const RESUME: Command = Command::Extend { calls: None, images: None };
/// Of the paused clock. A search that takes longer is stuck.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

pub struct World {
    pub site: Arc<FakeSite>,
    pub scorer: Arc<FakeScorer>,
    pub cache: Arc<MemoryCache>,
    pub embedders: FakeEmbedders,
    pub store: Arc<dyn Store>,
    pub settings: CoordinatorSettings,
    /// Milliseconds added to the time that the store is told.
    pub clock_shift: Arc<AtomicI64>,
    _folder: TempDir,
}

/// One coordinator.
pub struct Process {
    pub coordinator: Arc<Coordinator>,
    pub connection: Arc<Connection>,
}

impl World {
    pub async fn new(items: u32) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let clock_shift = Arc::new(AtomicI64::new(1_800_000_000_000));
        let shift = clock_shift.clone();
        let start = Instant::now();
        let clock = Arc::new(move || start.elapsed().as_millis() as i64 + shift.load(Ordering::Relaxed));
        Self {
            site: Arc::new(FakeSite::new(items)),
            scorer: Arc::default(),
            cache: Arc::default(),
            embedders: FakeEmbedders::default(),
            store: open_store_with_clock(&StoreSettings::default(), folder.path(), Some(clock)).await.unwrap(),
            settings: CoordinatorSettings::default(),
            clock_shift,
            _folder: folder,
        }
    }

    pub async fn start(&self, role: Role) -> Process {
        let connection = Arc::new(Connection::new(self.store.clone()));
        let parts = Parts {
            store: connection.clone(),
            cache: self.cache.clone(),
            sources: self.site.clone(),
            oracle: self.site.clone(),
            scorer: self.scorer.clone(),
            embedders: Arc::new(self.embedders.clone()),
            settings: self.settings.clone(),
            sealing_key: Some(Secret::new("sealing key")),
        };
        Process { coordinator: Coordinator::start(parts, role).await.unwrap(), connection }
    }

    /// The session of a user on a laptop.
    pub async fn user(&self) -> Session {
        self.start(Role::Local).await.coordinator.local_session()
    }

    /// Starts a search in a process that dies after ten images, and gives the search's id.
    pub async fn kill_midway(&self, role: Role, request: NewSearch) -> String {
        let process = self.start(role).await;
        let session = match role {
            Role::Local => process.coordinator.local_session(),
            Role::Replica => process.session().await,
        };
        let id = session.begin(request).await;
        session.wait_for(&id, |search| search.images >= 10).await;
        process.set_link(Link::Dead);
        id
    }
}

impl Process {
    pub fn set_link(&self, link: Link) {
        *self.connection.link.lock() = link;
    }

    /// Adds the tenant if need be.
    pub async fn tenant(&self, name: &str, change: TenantChange) -> Session {
        let tenants = self.coordinator.tenants();
        if tenants.get(name).await.is_err() {
            tenants.add(name, change).await.unwrap();
        }
        self.coordinator.session(tenants.get(name).await.unwrap())
    }

    pub async fn session(&self) -> Session {
        self.tenant("tenant", TenantChange::default()).await
    }
}

pub fn limits(quota: &str) -> Limits {
    Limits { quota: quota.parse().unwrap(), concurrency: None }
}

/// For the pictures of the highest quality.
pub fn request(source: &str, calls: u32, images: u32) -> NewSearch {
    let model = Some(ModelSpec::Named("model".to_owned()));
    let objective = ObjectiveSpec { goal: Goal::Output { index: Some(0) }, model, minimize: false };
    NewSearch {
        spec: SearchSpec::new(source, objective),
        budget: WantedBudget { calls: Some(calls), images: Some(images) },
        examples: Examples::default(),
        exclude: Vec::new(),
        key: None,
    }
}

pub fn by_command(mut request: NewSearch) -> NewSearch {
    let model = ModelSpec::Exec { command: "score".to_owned(), folder: ".".into(), timeout: Duration::from_secs(1) };
    request.spec.objective = ObjectiveSpec { goal: Goal::Output { index: None }, model: Some(model), minimize: false };
    request
}

pub fn numbers(report: &Report) -> BTreeSet<u32> {
    report.results.iter().map(|hit| hit.id.parse().unwrap()).collect()
}

/// Whether each result has its own picture's score under this version of the model.
pub fn has_true_scores(report: &Report, version: u32) -> bool {
    let true_score = |id: &str| pictures::quality(id.parse().unwrap()) + version as f32;
    report.results.iter().all(|hit| hit.score as f32 == true_score(&hit.id))
}

#[track_caller]
pub fn assert_says(summary: &Summary, words: &str) {
    assert!(summary.message.as_ref().is_some_and(|message| message.contains(words)), "{summary:?}");
}

#[async_trait]
pub trait Steps: Searches {
    async fn begin(&self, request: NewSearch) -> String {
        self.create(request).await.unwrap().id
    }

    /// With every picture that was scored among its results.
    async fn whole(&self, id: &str) -> Report {
        self.get(id, Selection { top: Some(1000), ..Selection::default() }).await.unwrap()
    }

    async fn summary(&self, id: &str) -> Summary {
        let searches = self.list(None, 1000).await.unwrap().searches;
        searches.into_iter().find(|search| search.id == id).unwrap()
    }

    async fn wait_for(&self, id: &str, holds: impl for<'a> Fn(&'a Summary) -> bool + Send) -> Summary {
        let start = Instant::now();
        loop {
            let summary = self.summary(id).await;
            if holds(&summary) {
                return summary;
            }
            assert!(start.elapsed() < LONGEST_WAIT, "it is stuck: {summary:?}");
            sleep(Duration::from_millis(20).max(start.elapsed() / 8)).await;
        }
    }

    async fn ended(&self, id: &str) -> Report {
        self.wait_for(id, |summary| summary.state.has_ended()).await;
        self.whole(id).await
    }

    async fn run(&self, request: NewSearch) -> Report {
        self.ended(&self.begin(request).await).await
    }

    async fn run_after(&self, id: &str, command: Command) -> Report {
        self.command(id, command).await.unwrap();
        self.ended(id).await
    }
}

impl Steps for Session {}

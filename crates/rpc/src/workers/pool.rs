//! The workers behind some names: finds them by DNS, watches their health, and gives each call to the least busy.

use std::collections::HashSet;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use opentelemetry::{KeyValue, global};
use parking_lot::RwLock;
use tiara_core::{ApiError, ApiResult, Secret};
use tiara_proto::from_status;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Channel;
use tonic::{Response, Status};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;
use url::Url;

use crate::client::Wire;
use crate::connection::{Bearer, Transport};

const DISCOVERY: Duration = Duration::from_secs(2);
const CHECK_EVERY: Duration = Duration::from_secs(1);
/// A worker that takes longer to say that it is alive is taken to be frozen or gone.
const CHECK_TIMEOUT: Duration = Duration::from_secs(4);
/// How long a call waits for any worker to be ready, as just after a start.
const READY_WAIT: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq)]
enum Health {
    Serving,
    /// It gets no new calls, and may still answer those that it has.
    Doubtful,
    Silent,
}

struct Worker {
    address: SocketAddr,
    channel: Channel,
    health: watch::Sender<Health>,
    busy: AtomicUsize,
}

pub struct Pool {
    service: &'static str,
    names: Vec<Url>,
    transport: Transport,
    bearer: Bearer,
    /// For each name.
    workers: RwLock<Vec<Vec<Arc<Worker>>>>,
    turn: AtomicUsize,
    became_ready: Arc<Notify>,
}

impl Pool {
    /// `names` are addresses parted by commas. A name with several addresses, as a headless Service has, is several workers.
    pub fn new(service: &'static str, names: &str, transport: &Transport, token: &Secret) -> ApiResult<Arc<Self>> {
        let names: Vec<Url> = names.split(',').map(|name| transport.address(name)).collect::<Result<_, _>>()?;
        names.iter().try_for_each(|name| transport.endpoint(name, None).map(drop))?;
        let pool = Arc::new(Self {
            service,
            workers: RwLock::new(vec![Vec::new(); names.len()]),
            names,
            transport: transport.clone(),
            bearer: Bearer::new(token)?,
            turn: AtomicUsize::new(0),
            became_ready: Arc::default(),
        });
        tokio::spawn(keep_discovering(Arc::downgrade(&pool)));
        Ok(pool)
    }

    /// One attempt. `Unavailable` leaves open whether the worker acted.
    pub async fn call<T, F>(&self, deadline: Duration, call: impl FnOnce(Wire) -> F) -> ApiResult<T>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let none = |_| ApiError::Unavailable("none is ready".to_owned());
        let worker = timeout(READY_WAIT, self.choose()).await.map_err(none)?;
        worker.busy.fetch_add(1, Ordering::Relaxed);
        scopeguard::defer! { worker.busy.fetch_sub(1, Ordering::Relaxed); }
        let mut health = worker.health.subscribe();
        let answer = tokio::select! {
            answer = call(InterceptedService::new(worker.channel.clone(), self.bearer.clone())) => answer,
            _ = health.wait_for(|health| *health == Health::Silent) => Err(Status::unavailable("it went silent")),
            () = sleep(deadline) => Err(Status::unavailable("it took too long")),
        };
        answer.map(Response::into_inner).map_err(from_status).inspect_err(|error| {
            if matches!(error, ApiError::Unavailable(_)) {
                worker.health.send_if_modified(|health| {
                    let was_serving = *health == Health::Serving;
                    *health = if was_serving { Health::Doubtful } else { *health };
                    was_serving
                });
            }
        })
    }

    fn ready(&self) -> Vec<Arc<Worker>> {
        self.workers
            .read()
            .iter()
            .flatten()
            .filter(|worker| *worker.health.borrow() == Health::Serving)
            .cloned()
            .collect()
    }

    async fn choose(&self) -> Arc<Worker> {
        loop {
            let became_ready = self.became_ready.notified();
            let mut ready = self.ready();
            // Ties go round, so that idle workers share the load too.
            let turn = self.turn.fetch_add(1, Ordering::Relaxed) % ready.len().max(1);
            ready.rotate_left(turn);
            match ready.into_iter().min_by_key(|worker| worker.busy.load(Ordering::Relaxed)) {
                Some(worker) => return worker,
                None => became_ready.await,
            }
        }
    }

    async fn discover(&self) {
        for (index, name) in self.names.iter().enumerate() {
            let host =
                format!("{}:{}", name.host_str().unwrap_or_default(), name.port_or_known_default().unwrap_or_default());
            // When DNS fails, the workers that we know stay: their health tells whether they are still there.
            let Ok(Ok(found)) = timeout(CHECK_TIMEOUT, tokio::net::lookup_host(host)).await else { continue };
            let mut found: HashSet<SocketAddr> = found.collect();
            let workers = &mut self.workers.write()[index];
            workers.retain(|worker| found.remove(&worker.address));
            for address in found {
                let Ok(endpoint) = self.transport.endpoint(name, Some(address)) else { continue };
                let channel = endpoint.connect_lazy();
                let health = watch::Sender::new(Health::Doubtful);
                let worker = Arc::new(Worker { address, channel, health, busy: AtomicUsize::new(0) });
                tokio::spawn(keep_checking(Arc::downgrade(&worker), self.service, self.became_ready.clone()));
                workers.push(worker);
            }
        }
    }
}

async fn keep_discovering(pool: Weak<Pool>) {
    let ready = global::meter("tiara").u64_gauge("tiara.workers").with_description("Ready workers, by pool").build();
    while let Some(pool) = pool.upgrade() {
        pool.discover().await;
        ready.record(pool.ready().len() as u64, &[KeyValue::new("pool", pool.service)]);
        drop(pool);
        sleep(DISCOVERY).await;
    }
}

async fn keep_checking(worker: Weak<Worker>, service: &'static str, became_ready: Arc<Notify>) {
    while let Some(worker) = worker.upgrade() {
        let mut client = HealthClient::new(worker.channel.clone());
        let health =
            match timeout(CHECK_TIMEOUT, client.check(HealthCheckRequest { service: service.to_owned() })).await {
                Ok(Ok(reply)) if reply.get_ref().status() == ServingStatus::Serving => Health::Serving,
                Ok(_) => Health::Doubtful,
                Err(_) => Health::Silent,
            };
        let is_serving = health == Health::Serving;
        if (worker.health.send_replace(health) == Health::Serving) != is_serving {
            tracing::info!(service, address = %worker.address, ready = is_serving, "a worker's health changed");
            became_ready.notify_waiters();
        }
        drop(worker);
        sleep(if is_serving { CHECK_EVERY } else { CHECK_EVERY / 4 }).await;
    }
}

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures::future::{BoxFuture, FutureExt, Shared};
use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::sentinel::{Sentinel, SentinelNodeConnectionInfo};
use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, ErrorKind, FromRedisValue, InfoDict,
    IntoConnectionInfo, Pipeline, RedisError, RedisResult, TlsMode,
};
use tiara_core::Secret;
use tokio::sync::Semaphore;

use crate::{StoreError, StoreResult};

const TIMEOUT: Duration = Duration::from_secs(3);
const RECONNECT_PAUSE: Duration = Duration::from_millis(200);
const REPLICA_TIMEOUT: Duration = Duration::from_millis(500);
const REPLICA_CHECK: Duration = Duration::from_secs(1);
/// A replica that vanishes may have been promoted. Writes wait this long, by when Sentinel names the new primary.
const REPLICA_GRACE: Duration = Duration::from_secs(5);
/// Seconds of silence after which a replica counts as gone.
const REPLICA_LAG: u32 = 3;

/// A connection to the current primary, made anew after any failure: a demoted primary keeps old ones open.
///
/// Callers never queue for their turn. One that stopped polling for a while would hold up all those behind it.
pub(crate) struct Link {
    target: Target,
    latest: Mutex<Option<Attempt>>,
    replicas: Mutex<Option<Replicas>>,
}

/// To connect. It gives the moment at which it ended, and its outcome.
type Attempt = Shared<BoxFuture<'static, (Instant, StoreResult<Arc<Session>>)>>;

#[derive(Clone)]
struct Target {
    address: ConnectionInfo,
    sentinels: Vec<ConnectionInfo>,
    setting: &'static str,
}

pub(super) struct Session {
    pub connection: MultiplexedConnection,
    primary: String,
    broken: AtomicBool,
}

struct Replicas {
    primary: String,
    count: usize,
    all_seen: Instant,
    checked: Instant,
}

impl Link {
    pub fn new(url: &Secret, sentinels: Option<&Secret>, setting: &'static str) -> StoreResult<Self> {
        let parse = |url: &str, setting| {
            url.trim().into_connection_info().map_err(|_| {
                StoreError::Unusable(format!("{setting} is not a Redis URL, such as redis://:PASSWORD@HOST:6379/0"))
            })
        };
        let sentinels = sentinels.iter().flat_map(|list| list.expose().split(','));
        let target = Target {
            address: parse(url.expose(), setting)?,
            sentinels: sentinels.map(|url| parse(url, "TIARA_STORE__SENTINELS")).collect::<Result<_, _>>()?,
            setting,
        };
        Ok(Self { target, latest: Mutex::default(), replicas: Mutex::default() })
    }

    pub async fn query<T: FromRedisValue>(&self, pipeline: &Pipeline) -> StoreResult<T> {
        self.query_in(&*self.session().await?, pipeline).await
    }

    pub(super) async fn query_in<T: FromRedisValue>(&self, session: &Session, pipeline: &Pipeline) -> StoreResult<T> {
        pipeline.query_async(&mut session.connection.clone()).await.map_err(|error| self.failed(session, error))
    }

    pub(super) async fn session(&self) -> StoreResult<Arc<Session>> {
        let is_over = |attempt: &mut Attempt| match attempt.peek() {
            Some((_, Ok(session))) => session.broken.load(Ordering::Relaxed),
            Some((ended, Err(_))) => ended.elapsed() > RECONNECT_PAUSE,
            None => false,
        };
        let attempt = {
            let mut latest = self.latest.lock();
            latest.take_if(is_over);
            latest.get_or_insert_with(|| self.target.clone().attempt().boxed().shared()).clone()
        };
        attempt.await.1
    }

    pub(super) fn failed(&self, session: &Session, error: RedisError) -> StoreError {
        session.broken.store(true, Ordering::Relaxed);
        self.target.away(error)
    }

    /// Waits until the replicas have all that this session wrote.
    pub(super) async fn await_replicas(&self, session: &Session) -> StoreResult<()> {
        let wanted = self.replica_count(session).await?;
        if wanted > 0 {
            let mut wait = redis::pipe();
            wait.cmd("WAIT").arg(wanted).arg(REPLICA_TIMEOUT.as_millis() as u64);
            if self.query_in::<(usize,)>(session, &wait).await?.0 < wanted {
                return Err(self.failed(session, (ErrorKind::Io, "a replica has not confirmed the write").into()));
            }
        }
        Ok(())
    }

    async fn replica_count(&self, session: &Session) -> StoreResult<usize> {
        if let Some(known) = &*self.replicas.lock()
            && known.primary == session.primary
            && known.checked.elapsed() < REPLICA_CHECK
        {
            return Ok(known.count);
        }
        let (info,): (InfoDict,) = self.query_in(session, redis::pipe().cmd("INFO").arg("replication")).await?;
        let lines = (0..).map_while(|index| info.get::<String>(&format!("slave{index}")));
        let count = lines.filter(|line| keeps_up(line)).count();
        let now = Instant::now();
        let mut replicas = self.replicas.lock();
        let (count, all_seen) = match replicas.as_ref().filter(|known| known.primary == session.primary) {
            Some(known) if known.count > count && known.all_seen.elapsed() < REPLICA_GRACE => {
                (known.count, known.all_seen)
            }
            _ => (count, now),
        };
        *replicas = Some(Replicas { primary: session.primary.clone(), count, all_seen, checked: now });
        Ok(count)
    }
}

impl Target {
    async fn attempt(self) -> (Instant, StoreResult<Arc<Session>>) {
        let session = self.connect().await.map(Arc::new).map_err(|error| match error.kind() {
            ErrorKind::AuthenticationFailed => {
                StoreError::Unusable(format!("Redis refused the user or password in {}", self.setting))
            }
            _ => self.away(error),
        });
        (Instant::now(), session)
    }

    fn away(&self, error: RedisError) -> StoreError {
        StoreError::Unavailable(format!("{error} ({})", self.setting))
    }

    async fn connect(&self) -> RedisResult<Session> {
        let client =
            if self.sentinels.is_empty() { Client::open(self.address.clone())? } else { self.ask_sentinels().await? };
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT))
            .set_pipeline_buffer_size(Semaphore::MAX_PERMITS);
        Ok(Session {
            connection: client.get_multiplexed_async_connection_with_config(&config).await?,
            primary: client.get_connection_info().addr().to_string(),
            broken: AtomicBool::new(false),
        })
    }

    async fn ask_sentinels(&self) -> RedisResult<Client> {
        let node =
            SentinelNodeConnectionInfo::default().set_redis_connection_info(self.address.redis_settings().clone());
        let (name, node) = match self.address.addr() {
            ConnectionAddr::Tcp(host, _) => (host, node),
            ConnectionAddr::TcpTls { host, .. } => (host, node.set_tls_mode(TlsMode::Secure)),
            _ => return Err((ErrorKind::InvalidClientConfig, "with Sentinel, the URL's host names the primary").into()),
        };
        let mut sentinel = Sentinel::build(self.sentinels.clone())?;
        let asking = tokio::time::timeout(TIMEOUT, sentinel.async_master_for(name, Some(&node)));
        asking.await.map_err(std::io::Error::from)?
    }
}

/// Reads a line of INFO such as `ip=10.0.0.2,port=6379,state=online,offset=42,lag=0`.
fn keeps_up(replica: &str) -> bool {
    let field = |name| replica.split(',').find_map(|pair| pair.strip_prefix(name));
    field("state=") == Some("online")
        && field("lag=").and_then(|lag| lag.parse().ok()).is_some_and(|lag: u32| lag < REPLICA_LAG)
}

//! The store in Redis. Each operation on searches and quotas is one run of one Lua script, on Redis's clock.

mod documents;
mod journals;
mod link;
mod quotas;

use std::sync::LazyLock;

use parking_lot::Mutex;
use redis::{ErrorKind, FromRedisValue, InfoDict, Script, ServerErrorKind, Value};
use tiara_core::Secret;

pub(crate) use self::link::Link;
use crate::{FORMAT_VERSION, StoreError, StoreResult, check_format};

static SCRIPT: LazyLock<Script> = LazyLock::new(|| {
    Script::new(concat!(
        include_str!("redis/prelude.lua"),
        include_str!("redis/journals.lua"),
        include_str!("redis/quotas.lua"),
        "return dispatch()"
    ))
});

pub(crate) struct RedisStore {
    link: Link,
    /// Names the data as we last saw it. A Redis that lacks this name has lost what it held.
    epoch: Mutex<String>,
}

/// Whether an operation must reach the replicas before it counts.
#[derive(Clone, Copy, PartialEq)]
enum Durability {
    Primary,
    Replicas,
}

impl RedisStore {
    pub async fn open(url: &Secret, sentinels: Option<&Secret>) -> StoreResult<Self> {
        let store = Self { link: Link::new(url, sentinels, "TIARA_STORE__URL")?, epoch: Mutex::default() };
        let (memory,): (InfoDict,) = store.link.query(redis::pipe().cmd("INFO").arg("memory")).await?;
        if let Some(policy) = memory.get::<String>("maxmemory_policy").filter(|policy| policy != "noeviction") {
            return Err(StoreError::Unusable(format!(
                "the Redis at TIARA_STORE__URL evicts keys (maxmemory-policy is {policy}), which would lose searches \
                 and quotas: set maxmemory-policy to noeviction, and give the cache a Redis of its own"
            )));
        }
        check_format(store.run("format", serde_json::json!({}), &[], Durability::Primary).await?)?;
        Ok(store)
    }

    async fn run<T: FromRedisValue>(
        &self,
        operation: &str,
        parameters: serde_json::Value,
        blobs: &[&[u8]],
        durability: Durability,
    ) -> StoreResult<T> {
        let session = self.link.session().await?;
        let known = self.epoch.lock().clone();
        let mut call = SCRIPT.prepare_invoke();
        call.arg(operation).arg(&known).arg(FORMAT_VERSION).arg(parameters.to_string());
        for blob in blobs {
            call.arg(*blob);
        }
        let (epoch, reply): (String, Value) = match call.invoke_async(&mut session.connection.clone()).await {
            Err(error) if error.code() == Some("FENCED") => return Err(StoreError::Fenced),
            Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::ResponseError) => {
                return Err(StoreError::Unusable(format!("Redis refused the store's script: {error}")));
            }
            reply => reply.map_err(|error| self.link.failed(&session, error))?,
        };
        if epoch != known {
            if !known.is_empty() {
                tracing::error!("the store has lost its data; quotas count as spent until their windows have passed");
            }
            *self.epoch.lock() = epoch;
        }
        if durability == Durability::Replicas {
            self.link.await_replicas(&session).await?;
        }
        T::from_redis_value(reply).map_err(|error| StoreError::Unusable(format!("the store's reply is odd: {error}")))
    }
}

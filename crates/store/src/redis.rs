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
use crate::clock::NOTED_EVERY;
use crate::{Clock, FORMAT_VERSION, StoreError, StoreResult, check_format};

static SCRIPT: LazyLock<Script> = LazyLock::new(|| {
    Script::new(concat!(
        include_str!("redis/prelude.lua"),
        include_str!("redis/migrations.lua"),
        include_str!("redis/journals.lua"),
        include_str!("redis/documents.lua"),
        include_str!("redis/quotas.lua"),
        "return dispatch()"
    ))
});

const OLDEST_REDIS: u32 = 7;

pub(crate) struct RedisStore {
    link: Link,
    /// Names the data as we last saw it. A Redis that lacks this name has lost what it held.
    epoch: Mutex<String>,
    clock: Option<Clock>,
}

/// Whether an operation must reach the replicas before it counts.
#[derive(Clone, Copy, PartialEq)]
enum Durability {
    Primary,
    Replicas,
}

impl RedisStore {
    pub async fn open(url: &Secret, sentinels: Option<&Secret>, clock: Option<Clock>) -> StoreResult<Self> {
        let store = Self { link: Link::new(url, sentinels, "TIARA_STORE__URL")?, epoch: Mutex::default(), clock };
        let (server, memory): (InfoDict, InfoDict) =
            store.link.query(redis::pipe().cmd("INFO").arg("server").cmd("INFO").arg("memory")).await?;
        check_version(&server.get::<String>("redis_version").unwrap_or_default())?;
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
        let time = self.clock.as_ref().map(|clock| clock().to_string()).unwrap_or_default();
        call.arg(operation).arg(&known).arg(FORMAT_VERSION).arg(time).arg(NOTED_EVERY).arg(parameters.to_string());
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

/// Earlier versions wrap a script's errors, so a demoted primary could not be told from a faulty script.
fn check_version(version: &str) -> StoreResult<()> {
    match version.split('.').next().and_then(|major| major.parse::<u32>().ok()) {
        Some(major) if major < OLDEST_REDIS => Err(StoreError::Unusable(format!(
            "the Redis at TIARA_STORE__URL is version {version}, and the store needs {OLDEST_REDIS}.0 or later: upgrade it"
        ))),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redis_before_7_is_refused() {
        assert!(check_version("6.2.14").unwrap_err().to_string().contains("needs 7.0 or later"));
        assert_eq!(["7.0.15", "10.0.1"].map(check_version), [Ok(()), Ok(())]);
    }
}

use std::collections::BTreeMap;

use async_trait::async_trait;
use redis::{FromRedisValue, Pipeline, pipe};
use serde_json::json;

use super::{Durability, RedisStore};
use crate::{Documents, Lease, StoreResult};

fn name(table: &str) -> String {
    format!("tiara:table:{table}")
}

impl RedisStore {
    async fn write<T: FromRedisValue>(&self, pipeline: &Pipeline) -> StoreResult<T> {
        let session = self.link.session().await?;
        let reply = self.link.query_in(&session, pipeline).await?;
        self.link.await_replicas(&session).await?;
        Ok(reply)
    }
}

#[async_trait]
impl Documents for RedisStore {
    async fn document(&self, table: &str, key: &str) -> StoreResult<Option<Vec<u8>>> {
        Ok(self.link.query::<(_,)>(pipe().hget(name(table), key)).await?.0)
    }

    async fn documents(&self, table: &str) -> StoreResult<Vec<(String, Vec<u8>)>> {
        let (documents,): (BTreeMap<_, _>,) = self.link.query(pipe().hgetall(name(table))).await?;
        Ok(documents.into_iter().collect())
    }

    async fn put_documents(&self, table: &str, documents: Vec<(String, Vec<u8>)>, replace: bool) -> StoreResult<u32> {
        if documents.is_empty() {
            return Ok(0);
        }
        let mut put = pipe();
        for (key, value) in &documents {
            put.cmd(if replace { "HSET" } else { "HSETNX" }).arg(name(table)).arg(key).arg(value);
        }
        let added: Vec<u32> = self.write(put.atomic()).await?;
        Ok(if replace { added.len() as u32 } else { added.iter().sum() })
    }

    async fn put_documents_fenced(
        &self,
        lease: &Lease,
        table: &str,
        documents: Vec<(String, Vec<u8>)>,
        replace: bool,
    ) -> StoreResult<()> {
        let parameters = json!({ "id": lease.search, "fence": lease.fence, "table": name(table), "replace": replace });
        let blobs: Vec<&[u8]> = documents.iter().flat_map(|(key, value)| [key.as_bytes(), value]).collect();
        self.run("put_documents", parameters, &blobs, Durability::Replicas).await
    }

    async fn remove_document(&self, table: &str, key: &str) -> StoreResult<bool> {
        Ok(self.write::<(_,)>(pipe().hdel(name(table), key)).await?.0)
    }

    async fn remove_table(&self, table: &str) -> StoreResult<()> {
        self.write(pipe().unlink(name(table)).ignore()).await
    }
}

use std::time::Duration;

use async_trait::async_trait;
use serde_json::json;
use tiara_core::Usage;

use super::Durability::{Primary, Replicas};
use super::RedisStore;
use crate::{Admission, Append, Heartbeat, Journals, Lease, NewRecord, Record, Release, StoreResult, millis};

type RecordReply = (String, u64, String, Vec<u8>, u32, u32, u32, bool, bool);

fn record((id, number, tenant, status, calls, entries, messages, active, owned): RecordReply) -> Record {
    Record { id, number, tenant, status, calls, entries, messages, active, owned }
}

fn admission((verdict, messages): (String, u32)) -> Admission {
    match verdict.as_str() {
        "admitted" => Admission::Admitted(messages),
        "exists" => Admission::Exists,
        "missing" => Admission::Missing,
        _ => Admission::TooManyActive,
    }
}

fn leases(reply: Vec<(String, u64)>) -> Vec<Lease> {
    reply.into_iter().map(|(search, fence)| Lease { search, fence }).collect()
}

fn status_then_entries<'a>(status: &'a [u8], entries: &'a [Vec<u8>]) -> Vec<&'a [u8]> {
    std::iter::once(status).chain(entries.iter().map(Vec::as_slice)).collect()
}

#[async_trait]
impl Journals for RedisStore {
    async fn create(&self, search: NewRecord) -> StoreResult<Admission> {
        let NewRecord { id, tenant, fleet, status, entries, max_active } = search;
        let parameters = json!({ "id": id, "tenant": tenant, "fleet": fleet, "max_active": max_active });
        self.run("create", parameters, &status_then_entries(&status, &entries), Replicas).await.map(admission)
    }

    async fn record(&self, id: &str) -> StoreResult<Option<Record>> {
        Ok(self.run::<Option<_>>("record", json!({ "id": id }), &[], Primary).await?.map(record))
    }

    async fn records(&self, tenant: &str, before: Option<u64>, count: u32) -> StoreResult<Vec<Record>> {
        let below = before.map_or("+inf".to_owned(), |number| format!("({number}"));
        let parameters = json!({ "tenant": tenant, "below": below, "count": count });
        Ok(self.run::<Vec<_>>("records", parameters, &[], Primary).await?.into_iter().map(record).collect())
    }

    async fn delete(&self, id: &str) -> StoreResult<()> {
        self.run("delete", json!({ "id": id }), &[], Replicas).await
    }

    async fn read(&self, id: &str, from: u32, count: u32) -> StoreResult<Vec<Vec<u8>>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let key = format!("tiara:journal:{id}");
        let last = from as isize + count as isize - 1;
        Ok(self.link.query::<(_,)>(redis::pipe().lrange(key, from as isize, last)).await?.0)
    }

    async fn append(&self, lease: &Lease, append: Append) -> StoreResult<()> {
        let parameters =
            json!({ "id": lease.search, "fence": lease.fence, "offset": append.offset, "usage": append.usage });
        self.run("append", parameters, &status_then_entries(&append.status, &append.entries), Replicas).await
    }

    async fn send(&self, id: &str, message: Vec<u8>, max_active: u32) -> StoreResult<Admission> {
        self.run("send", json!({ "id": id, "max_active": max_active }), &[&message], Replicas).await.map(admission)
    }

    async fn inbox(&self, lease: &Lease, from: u32) -> StoreResult<Vec<Vec<u8>>> {
        self.run("inbox", json!({ "id": lease.search, "fence": lease.fence, "from": from }), &[], Primary).await
    }

    async fn claim(&self, id: &str, owner: &str, steal: bool) -> StoreResult<Option<Lease>> {
        let fence: Option<u64> =
            self.run("claim", json!({ "id": id, "owner": owner, "steal": steal }), &[], Primary).await?;
        Ok(fence.map(|fence| Lease { search: id.to_owned(), fence }))
    }

    async fn release(&self, lease: &Lease, how: Release) -> StoreResult<bool> {
        let messages_read = match how {
            Release::HandOver => None,
            Release::Rest { messages_read } => Some(messages_read),
        };
        let parameters = json!({ "id": lease.search, "fence": lease.fence, "messages_read": messages_read });
        self.run("release", parameters, &[], Primary).await
    }

    async fn heartbeat(&self, owner: &str, ttl: Duration, adopt: bool) -> StoreResult<Heartbeat> {
        let parameters = json!({ "owner": owner, "ttl": millis(ttl), "adopt": adopt });
        let (adopted, woken, lapsed) = self.run("heartbeat", parameters, &[], Primary).await?;
        Ok(Heartbeat { adopted: leases(adopted), woken, lapsed })
    }

    async fn leases(&self, owner: &str) -> StoreResult<Vec<Lease>> {
        self.run("leases", json!({ "owner": owner }), &[], Primary).await.map(leases)
    }

    async fn expire(&self, age: Duration, count: u32) -> StoreResult<u32> {
        self.run("expire", json!({ "age": millis(age), "count": count }), &[], Primary).await
    }

    async fn usage(&self, tenant: &str) -> StoreResult<(Usage, u32)> {
        let (calls, cache_hits, images, active) = self.run("usage", json!({ "tenant": tenant }), &[], Primary).await?;
        Ok((Usage { calls, cache_hits, images }, active))
    }

    async fn clear_usage(&self, tenant: &str) -> StoreResult<()> {
        self.run("clear_usage", json!({ "tenant": tenant }), &[], Replicas).await
    }
}

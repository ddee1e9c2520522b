use std::time::Duration;

use async_trait::async_trait;
use tiara_core::Usage;

use super::SqliteStore;
use super::database::Sql;
use crate::{
    Admission, Append, Heartbeat, Journals, Lease, NewRecord, Record, Release, StoreError, StoreResult, millis,
};

/// What a lease's holder needs to know of its search.
pub(super) struct Held {
    pub tenant: String,
    pub calls: u32,
    entries: u32,
    messages: u32,
}

pub(super) fn held(sql: &Sql, lease: &Lease) -> StoreResult<Held> {
    let query =
        "SELECT tenant, calls, entries, messages FROM searches WHERE id = ? AND fence = ? AND owner IS NOT NULL";
    let (tenant, calls, entries, messages) =
        sql.first(query, (&lease.search, lease.fence as i64))?.ok_or(StoreError::Fenced)?;
    Ok(Held { tenant, calls, entries, messages })
}

pub(super) fn spend(sql: &Sql, search: &str, tenant: &str, usage: Usage) -> StoreResult<()> {
    sql.run("UPDATE searches SET calls = calls + ? WHERE id = ?", (usage.calls as i64, search))?;
    sql.run(
        "INSERT INTO ledger VALUES (?1, ?2, ?3, ?4)
         ON CONFLICT DO UPDATE SET calls = calls + ?2, cache_hits = cache_hits + ?3, images = images + ?4",
        (tenant, usage.calls as i64, usage.cache_hits as i64, usage.images as i64),
    )?;
    Ok(())
}

fn active(sql: &Sql, tenant: &str) -> StoreResult<u32> {
    let query = "SELECT count(*) FROM searches INDEXED BY searches_by_rest WHERE rested IS NULL AND tenant = ?";
    Ok(sql.value(query, [tenant])?.unwrap_or(0))
}

fn record(sql: &Sql, id: &str, now: i64) -> StoreResult<Option<Record>> {
    let row = sql.first(
        "SELECT number, tenant, status, calls, entries, messages, rested IS NULL,
                EXISTS (SELECT 1 FROM owners WHERE name = owner AND until > ?)
         FROM searches WHERE id = ?",
        (now, id),
    )?;
    Ok(row.map(|(number, tenant, status, calls, entries, messages, active, owned): (i64, _, _, _, _, _, _, _)| {
        Record { id: id.to_owned(), number: number as u64, tenant, status, calls, entries, messages, active, owned }
    }))
}

fn add_entries(sql: &Sql, id: &str, offset: u32, entries: &[Vec<u8>]) -> StoreResult<()> {
    (offset..).zip(entries).try_for_each(|(position, entry)| {
        sql.run("INSERT INTO journal VALUES (?, ?, ?)", (id, position, entry)).map(drop)
    })
}

fn wake_owner(sql: &Sql, id: &str) -> StoreResult<()> {
    sql.run("INSERT OR IGNORE INTO wakes SELECT owner, id FROM searches WHERE id = ? AND owner IS NOT NULL", [id])
        .map(drop)
}

fn take(sql: &Sql, id: &str, owner: &str) -> StoreResult<Option<Lease>> {
    wake_owner(sql, id)?;
    let query = "UPDATE searches SET owner = ?, fence = fence + 1, rested = NULL WHERE id = ? RETURNING fence";
    Ok(sql.value(query, (owner, id))?.map(|fence: i64| Lease { search: id.to_owned(), fence: fence as u64 }))
}

fn adopt_share(sql: &Sql, owner: &str) -> StoreResult<Vec<Lease>> {
    let orphans: Vec<String> = sql.column(
        "SELECT id FROM searches WHERE rested IS NULL AND fleet
         AND NOT EXISTS (SELECT 1 FROM owners WHERE name = owner) ORDER BY number",
        (),
    )?;
    let query = "SELECT count(*), count(*) FILTER (WHERE owner = ?), (SELECT count(*) FROM owners WHERE adopts)
                 FROM searches WHERE rested IS NULL AND fleet";
    let (total, mine, adopters): (u32, u32, u32) = sql.first(query, [owner])?.unwrap_or_default();
    let room = total.div_ceil(adopters.max(1)).saturating_sub(mine);
    orphans.iter().take(room as usize).filter_map(|id| take(sql, id, owner).transpose()).collect()
}

#[async_trait]
impl Journals for SqliteStore {
    async fn create(&self, search: NewRecord) -> StoreResult<Admission> {
        let create = move |sql: &Sql, now| {
            if record(sql, &search.id, now)?.is_some() {
                return Ok(Admission::Exists);
            }
            if active(sql, &search.tenant)? >= search.max_active {
                return Ok(Admission::TooManyActive);
            }
            sql.run(
                "INSERT INTO searches (id, tenant, fleet, status, entries) VALUES (?, ?, ?, ?, ?)",
                (&search.id, &search.tenant, search.fleet, &search.status, search.entries.len() as u32),
            )?;
            add_entries(sql, &search.id, 0, &search.entries)?;
            Ok(Admission::Admitted(0))
        };
        self.write(create).await
    }

    async fn record(&self, id: &str) -> StoreResult<Option<Record>> {
        let id = id.to_owned();
        self.read(move |sql, now| record(sql, &id, now)).await
    }

    async fn records(&self, tenant: &str, before: Option<u64>, count: u32) -> StoreResult<Vec<Record>> {
        let page = (tenant.to_owned(), before.and_then(|number| number.try_into().ok()).unwrap_or(i64::MAX), count);
        let query = "SELECT id FROM searches WHERE tenant = ? AND number < ? ORDER BY number DESC LIMIT ?";
        self.read(move |sql, now| {
            sql.column::<String>(query, page)?.iter().filter_map(|id| record(sql, id, now).transpose()).collect()
        })
        .await
    }

    async fn delete(&self, id: &str) -> StoreResult<()> {
        let id = id.to_owned();
        let delete = move |sql: &Sql| {
            wake_owner(sql, &id)?;
            sql.run("DELETE FROM searches WHERE id = ?", [id])?;
            sql.shrink()
        };
        self.database.write(delete).await
    }

    async fn read(&self, id: &str, from: u32, count: u32) -> StoreResult<Vec<Vec<u8>>> {
        let range = (id.to_owned(), from, count);
        let query = "SELECT entry FROM journal WHERE search = ? AND position >= ? ORDER BY position LIMIT ?";
        self.database.read(move |sql| sql.column(query, range)).await
    }

    async fn append(&self, lease: &Lease, append: Append) -> StoreResult<()> {
        let lease = lease.clone();
        let write = move |sql: &Sql| {
            let search = held(sql, &lease)?;
            let end = append.offset + append.entries.len() as u32;
            if search.entries != append.offset {
                return if search.entries == end { Ok(()) } else { Err(StoreError::Fenced) };
            }
            add_entries(sql, &lease.search, append.offset, &append.entries)?;
            sql.run("UPDATE searches SET entries = ?, status = ? WHERE id = ?", (end, append.status, &lease.search))?;
            spend(sql, &lease.search, &search.tenant, append.usage)
        };
        self.database.write(write).await
    }

    async fn send(&self, id: &str, message: Vec<u8>, max_active: u32) -> StoreResult<Admission> {
        let id = id.to_owned();
        let send = move |sql: &Sql, now| {
            let Some(search) = record(sql, &id, now)? else { return Ok(Admission::Missing) };
            if !search.active && active(sql, &search.tenant)? >= max_active {
                return Ok(Admission::TooManyActive);
            }
            sql.run("INSERT INTO inbox VALUES (?, ?, ?)", (&id, search.messages, message))?;
            sql.run("UPDATE searches SET messages = messages + 1, rested = NULL WHERE id = ?", [&id])?;
            wake_owner(sql, &id)?;
            Ok(Admission::Admitted(search.messages + 1))
        };
        self.write(send).await
    }

    async fn inbox(&self, lease: &Lease, from: u32) -> StoreResult<Vec<Vec<u8>>> {
        let lease = lease.clone();
        let query = "SELECT message FROM inbox WHERE search = ? AND position >= ? ORDER BY position";
        self.database.read(move |sql| held(sql, &lease).and_then(|_| sql.column(query, (&lease.search, from)))).await
    }

    async fn claim(&self, id: &str, owner: &str, steal: bool) -> StoreResult<Option<Lease>> {
        let id = id.to_owned();
        let owner = owner.to_owned();
        let claim = move |sql: &Sql, now| match record(sql, &id, now)? {
            Some(search) if steal || !search.owned => take(sql, &id, &owner),
            _ => Ok(None),
        };
        self.write(claim).await
    }

    async fn release(&self, lease: &Lease, how: Release) -> StoreResult<bool> {
        let lease = lease.clone();
        let release = move |sql: &Sql, now| {
            let search = held(sql, &lease)?;
            let rested = match how {
                Release::Rest { messages_read } if messages_read < search.messages => return Ok(false),
                Release::Rest { .. } => Some(now),
                Release::HandOver => None,
            };
            sql.run("UPDATE searches SET owner = NULL, rested = ? WHERE id = ?", (rested, &lease.search))?;
            Ok(true)
        };
        self.write(release).await
    }

    async fn heartbeat(&self, owner: &str, ttl: Duration, adopt: bool) -> StoreResult<Heartbeat> {
        let owner = owner.to_owned();
        let beat = move |sql: &Sql, now: i64| {
            let lapsed = sql.run("DELETE FROM owners WHERE name = ?", [&owner])? == 0;
            sql.run("DELETE FROM owners WHERE until <= ?", [now])?;
            sql.run("INSERT INTO owners VALUES (?, ?, ?)", (&owner, now + millis(ttl), adopt))?;
            let woken = sql.column("DELETE FROM wakes WHERE owner = ? RETURNING search", [&owner])?;
            sql.run("DELETE FROM wakes WHERE owner NOT IN (SELECT name FROM owners)", ())?;
            sql.run("DELETE FROM locks WHERE until <= ?", [now])?;
            let adopted = if adopt { adopt_share(sql, &owner)? } else { Vec::new() };
            Ok(Heartbeat { adopted, woken, lapsed })
        };
        self.write(beat).await
    }

    async fn leases(&self, owner: &str) -> StoreResult<Vec<Lease>> {
        let owner = owner.to_owned();
        let query = "SELECT id, fence FROM searches WHERE rested IS NULL AND fleet AND owner = ?";
        let rows: Vec<(String, i64)> = self.database.read(move |sql| sql.all(query, [owner])).await?;
        Ok(rows.into_iter().map(|(search, fence)| Lease { search, fence: fence as u64 }).collect())
    }

    async fn expire(&self, age: Duration, count: u32) -> StoreResult<u32> {
        let query = "DELETE FROM searches WHERE id IN (SELECT id FROM searches WHERE rested <= ? AND fleet LIMIT ?)";
        let expire = move |sql: &Sql, now: i64| {
            let deleted = sql.run(query, (now - millis(age), count))?;
            sql.shrink().map(|()| deleted as u32)
        };
        self.write(expire).await
    }

    async fn usage(&self, tenant: &str) -> StoreResult<(Usage, u32)> {
        let tenant = tenant.to_owned();
        let read = move |sql: &Sql| {
            let line = sql.first("SELECT calls, cache_hits, images FROM ledger WHERE tenant = ?", [&tenant])?;
            let (calls, cache_hits, images): (i64, i64, i64) = line.unwrap_or_default();
            let usage = Usage { calls: calls as u64, cache_hits: cache_hits as u64, images: images as u64 };
            Ok((usage, active(sql, &tenant)?))
        };
        self.database.read(read).await
    }

    async fn clear_usage(&self, tenant: &str) -> StoreResult<()> {
        let tenant = tenant.to_owned();
        self.database.write(move |sql| sql.run("DELETE FROM ledger WHERE tenant = ?", [tenant]).map(drop)).await
    }
}

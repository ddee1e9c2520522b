use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;

use super::{Cache, Shelf, ShelfUse};
use crate::sqlite::{Database, Sql, now};
use crate::{StoreResult, millis};

const SCHEMA: &str = "
    CREATE TABLE entries (shelf TEXT, key TEXT, expires INTEGER, size INTEGER, value BLOB, UNIQUE (shelf, key));
    CREATE INDEX entries_by_expiry ON entries (expires);
    CREATE TABLE totals (identity TEXT, size INTEGER);
    INSERT INTO totals VALUES (hex(randomblob(16)), 0);
    CREATE TRIGGER added AFTER INSERT ON entries BEGIN UPDATE totals SET size = size + new.size; END;
    CREATE TRIGGER removed AFTER DELETE ON entries BEGIN UPDATE totals SET size = size - old.size; END;";

/// What an entry takes beyond its value: its key, its row and two indexes.
const ENTRY_OVERHEAD: usize = 160;

/// The cache in one file, which the processes of a machine share. The oldest entries go first.
pub struct FileCache {
    database: Database,
    identity: String,
    cap: i64,
}

impl FileCache {
    pub async fn open(path: &Path, cap: u64) -> StoreResult<Self> {
        let (database, _) = Database::open(path, SCHEMA, 1)?;
        let cap = cap.try_into().unwrap_or(i64::MAX);
        let tidy = move |sql: &Sql| {
            trim(sql, cap)?;
            sql.shrink()?;
            Ok(sql.value("SELECT identity FROM totals", ())?.unwrap_or_default())
        };
        let identity = database.write(tidy).await?;
        Ok(Self { database, identity, cap })
    }
}

fn trim(sql: &Sql, cap: i64) -> StoreResult<()> {
    sql.run("DELETE FROM entries WHERE expires <= ?", [now()])?;
    let evict = "DELETE FROM entries WHERE rowid = (SELECT min(rowid) FROM entries) AND (SELECT size FROM totals) > ?";
    while sql.run(evict, [cap])? > 0 {}
    Ok(())
}

#[async_trait]
impl Cache for FileCache {
    fn identity(&self) -> &str {
        &self.identity
    }

    async fn try_get(&self, shelf: Shelf, keys: &[String]) -> StoreResult<Vec<Option<Bytes>>> {
        let (shelf, keys): (&str, _) = (shelf.into(), keys.to_vec());
        let query = "SELECT value FROM entries WHERE shelf = ? AND key = ? AND expires > ?";
        let get = move |sql: &Sql| {
            keys.iter().map(|key| Ok(sql.value::<Vec<u8>>(query, (shelf, key, now()))?.map(Bytes::from))).collect()
        };
        self.database.read(get).await
    }

    async fn try_put(&self, shelf: Shelf, entries: Vec<(String, Bytes)>, ttl: Duration) -> StoreResult<()> {
        let (shelf, cap): (&str, _) = (shelf.into(), self.cap);
        let put = move |sql: &Sql| {
            for (key, value) in &entries {
                // REPLACE would not fire the trigger that keeps the total.
                sql.run("DELETE FROM entries WHERE shelf = ? AND key = ?", (shelf, key))?;
                let row = (shelf, key, now() + millis(ttl), (value.len() + ENTRY_OVERHEAD) as i64, &value[..]);
                sql.run("INSERT INTO entries VALUES (?, ?, ?, ?, ?)", row)?;
            }
            trim(sql, cap)
        };
        self.database.write(put).await
    }

    async fn usage(&self, shelf: Shelf) -> StoreResult<ShelfUse> {
        let shelf: &str = shelf.into();
        let query = "SELECT count(*), coalesce(sum(size), 0) FROM entries WHERE shelf = ? AND expires > ?";
        let (entries, bytes): (i64, i64) =
            self.database.read(move |sql| sql.first(query, (shelf, now()))).await?.unwrap_or_default();
        Ok(ShelfUse { entries: entries as u64, bytes: bytes as u64 })
    }

    async fn clear(&self, shelf: Shelf) -> StoreResult<()> {
        let shelf: &str = shelf.into();
        let clear = move |sql: &Sql| sql.run("DELETE FROM entries WHERE shelf = ?", [shelf]).and_then(|_| sql.shrink());
        self.database.write(clear).await
    }
}

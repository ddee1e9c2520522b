use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::RwLock;
use rusqlite::TransactionBehavior;
use tiara_core::digest;

use super::{Cache, CacheKind, CacheUsage};
use crate::clock::system_time as now;
use crate::sqlite::{Database, Sql, lock_for_setup};
use crate::{StoreError, StoreResult, millis};

const SCHEMA: &str = "
    CREATE TABLE entries (shelf TEXT, key TEXT, expires INTEGER, size INTEGER, value BLOB, UNIQUE (shelf, key));
    CREATE INDEX entries_by_expiry ON entries (expires);
    CREATE TABLE totals (identity TEXT, size INTEGER);
    INSERT INTO totals VALUES (hex(randomblob(16)), 0);
    CREATE TRIGGER added AFTER INSERT ON entries BEGIN UPDATE totals SET size = size + new.size; END;
    CREATE TRIGGER removed AFTER DELETE ON entries BEGIN UPDATE totals SET size = size - old.size; END;";

/// What an entry takes beyond its value: its key, its row and two indexes.
const ENTRY_OVERHEAD: usize = 160;
/// Ends the name of the latest file that was found damaged.
const SET_ASIDE: &str = ".damaged";

/// The cache in one file, which the processes of a machine share. The oldest entries go first.
///
/// A file that is damaged is set aside and made again. While none can be opened, every call fails.
pub struct FileCache {
    path: PathBuf,
    database: RwLock<StoreResult<Arc<Database>>>,
    identity: String,
    cap: i64,
}

impl FileCache {
    pub async fn open(path: &Path, cap: u64) -> Self {
        let cap = cap.try_into().unwrap_or(i64::MAX);
        let mut cache = Self { path: path.to_owned(), database: connect(path).into(), identity: String::new(), cap };
        let identity =
            cache.transact(TransactionBehavior::Deferred, |sql| sql.value("SELECT identity FROM totals", ())).await;
        cache.identity = identity.ok().flatten().unwrap_or_else(|| digest([path.as_os_str().as_encoded_bytes()]));
        let tidy = move |sql: &Sql| trim(sql, cap).and_then(|()| sql.shrink());
        if let Err(error) = cache.transact(TransactionBehavior::Immediate, tidy).await {
            tracing::warn!("the cache takes nothing new: {error}");
        }
        cache
    }

    /// Runs `work`, and once more on a new file if this one proves to be damaged.
    async fn transact<T: Send + 'static>(
        &self,
        behavior: TransactionBehavior,
        work: impl Fn(&Sql) -> StoreResult<T> + Clone + Send + 'static,
    ) -> StoreResult<T> {
        let used = self.database.read().clone();
        let outcome = match &used {
            Ok(database) => database.transact(behavior, work.clone()).await,
            Err(error) => Err(error.clone()),
        };
        let Err(StoreError::Damaged(cause)) = outcome else { return outcome };
        let set_aside = |path: &Path| {
            tracing::warn!("{cause}. It is set aside, and the cache starts empty");
            fs::rename(path, self.beside(SET_ASIDE))
        };
        self.replace(used.ok(), set_aside)?.transact(behavior, work).await
    }

    /// Gets rid of the file that `used` had open, unless another call already has, and opens a new one.
    fn replace(
        &self,
        used: Option<Arc<Database>>,
        dispose: impl FnOnce(&Path) -> io::Result<()>,
    ) -> StoreResult<Arc<Database>> {
        let mut current = self.database.write();
        if current.as_ref().ok().map(Arc::as_ptr) == used.map(|used| Arc::as_ptr(&used)) {
            // Closed first, since Windows moves no file that is open.
            *current = Err(StoreError::Unusable("the cache is being replaced".to_owned()));
            let disposed = lock_for_setup(&self.path).and_then(|_lock| {
                ["-wal", "-shm"].into_iter().for_each(|suffix| drop(fs::remove_file(self.beside(suffix))));
                dispose(&self.path)
            });
            *current = match disposed {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    Err(StoreError::Unusable(format!("cannot replace {}: {error}", self.path.display())))
                }
                _ => connect(&self.path),
            };
        }
        current.clone()
    }

    fn beside(&self, suffix: &str) -> PathBuf {
        let mut path = self.path.clone().into_os_string();
        path.push(suffix);
        path.into()
    }
}

fn connect(path: &Path) -> StoreResult<Arc<Database>> {
    Ok(Arc::new(Database::open(path, &[SCHEMA])?.0))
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

    async fn try_get(&self, kind: CacheKind, keys: &[String]) -> StoreResult<Vec<Option<Bytes>>> {
        let kind: &str = kind.into();
        let keys: Arc<[String]> = keys.into();
        let query = "SELECT value FROM entries WHERE shelf = ? AND key = ? AND expires > ?";
        let get = move |sql: &Sql| {
            keys.iter().map(|key| Ok(sql.value::<Vec<u8>>(query, (kind, key, now()))?.map(Bytes::from))).collect()
        };
        self.transact(TransactionBehavior::Deferred, get).await
    }

    async fn try_put(&self, kind: CacheKind, entries: Vec<(String, Bytes)>, ttl: Duration) -> StoreResult<()> {
        let kind: &str = kind.into();
        let cap = self.cap;
        let put = move |sql: &Sql| {
            for (key, value) in &entries {
                // REPLACE would not fire the trigger that keeps the total.
                sql.run("DELETE FROM entries WHERE shelf = ? AND key = ?", (kind, key))?;
                let row = (kind, key, now() + millis(ttl), (value.len() + ENTRY_OVERHEAD) as i64, &value[..]);
                sql.run("INSERT INTO entries VALUES (?, ?, ?, ?, ?)", row)?;
            }
            trim(sql, cap)
        };
        self.transact(TransactionBehavior::Immediate, put).await
    }

    async fn usage(&self, kind: CacheKind) -> StoreResult<CacheUsage> {
        let kind: &str = kind.into();
        let query = "SELECT count(*), coalesce(sum(size), 0) FROM entries WHERE shelf = ? AND expires > ?";
        let count = move |sql: &Sql| sql.first(query, (kind, now()));
        let (entries, bytes): (i64, i64) =
            self.transact(TransactionBehavior::Deferred, count).await?.unwrap_or_default();
        Ok(CacheUsage { entries: entries as u64, bytes: bytes as u64 })
    }

    async fn clear(&self, kind: CacheKind) -> StoreResult<()> {
        let _there_is_usually_none = fs::remove_file(self.beside(SET_ASIDE));
        let kind: &str = kind.into();
        let clear = move |sql: &Sql| sql.run("DELETE FROM entries WHERE shelf = ?", [kind]).and_then(|_| sql.shrink());
        match self.transact(TransactionBehavior::Immediate, clear).await {
            // Deleting rows takes room for SQLite's log, and deleting the file takes none.
            Err(StoreError::Unusable(_)) => {
                let used = self.database.read().clone().ok();
                self.replace(used, |path| fs::remove_file(path)).map(drop)
            }
            cleared => cleared,
        }
    }
}

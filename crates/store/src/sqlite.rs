//! The store in one SQLite file, which the processes of a machine share.

mod database;
mod documents;
mod journals;
mod quotas;

use std::path::Path;
use std::sync::Arc;

pub(crate) use database::{Database, Sql, lock_for_setup};

use crate::clock::{NOTED_EVERY, system_time};
use crate::{Clock, FORMAT_VERSION, StoreResult, check_format};

/// Each leads from one format version to the next, starting from an empty file.
const MIGRATIONS: [&str; FORMAT_VERSION as usize] =
    [include_str!("sqlite/format-1.sql"), include_str!("sqlite/format-2.sql")];

pub(crate) struct SqliteStore {
    database: Database,
    clock: Clock,
}

impl SqliteStore {
    pub fn open(path: &Path, clock: Option<Clock>) -> StoreResult<Self> {
        let (database, version) = Database::open(path, &MIGRATIONS)?;
        check_format(version)?;
        Ok(Self { database, clock: clock.unwrap_or_else(|| Arc::new(system_time)) })
    }

    /// `work` is also given the store's time.
    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Sql, i64) -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        let clock = self.clock.clone();
        let timed = move |sql: &Sql| {
            let (latest, offset) = noted_time(sql)?;
            work(sql, latest.max(clock() + offset))
        };
        self.database.read(timed).await
    }

    async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Sql, i64) -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        let clock = self.clock.clone();
        let timed = move |sql: &Sql| {
            let (latest, offset) = noted_time(sql)?;
            let machine = clock();
            let now = latest.max(machine + offset);
            if now >= latest + NOTED_EVERY || now > machine + offset {
                sql.run("UPDATE clock SET latest = ?, ahead = ?", (now, now - machine))?;
            }
            work(sql, now)
        };
        self.database.write(timed).await
    }
}

fn noted_time(sql: &Sql) -> StoreResult<(i64, i64)> {
    Ok(sql.first("SELECT latest, ahead FROM clock", ())?.unwrap_or_default())
}

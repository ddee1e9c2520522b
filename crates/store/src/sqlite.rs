//! The store in one SQLite file, which the processes of a machine share.

mod database;
mod documents;
mod journals;
mod quotas;

use std::path::Path;

pub(crate) use database::{Database, Sql};

use crate::{FORMAT_VERSION, StoreResult, check_format};

pub(crate) struct SqliteStore {
    database: Database,
}

impl SqliteStore {
    pub fn open(path: &Path) -> StoreResult<Self> {
        let (database, version) = Database::open(path, include_str!("sqlite/schema.sql"), FORMAT_VERSION)?;
        check_format(version)?;
        Ok(Self { database })
    }
}

pub(crate) fn now() -> i64 {
    tiara_core::unix_millis() as i64
}

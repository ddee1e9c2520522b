use std::fs::{self, File, OpenOptions};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, Params, Row, Transaction, TransactionBehavior};
use tokio::sync::Mutex;
use tokio_util::task::AbortOnDropHandle;

use crate::{StoreError, StoreResult};

/// One connection, used off the async threads.
pub(crate) struct Database {
    connection: Arc<Mutex<Connection>>,
    path: PathBuf,
}

impl Database {
    /// Runs the `migrations` that the file has not had. Also returns the version that it is then at.
    pub fn open(path: &Path, migrations: &[&str]) -> StoreResult<(Self, u32)> {
        let unusable = |error: std::io::Error| {
            StoreError::Unusable(format!("cannot open {}: {error}. TIARA_HOME chooses another folder", path.display()))
        };
        // SQLite does not wait when two processes turn a new file's log on together.
        let _setting_up = lock_for_setup(path).map_err(unusable)?;
        if !path.exists() {
            create_private(path).map_err(unusable)?;
        }
        let (connection, version) = connect(path, migrations).map_err(|error| about_file(error.into(), path))?;
        Ok((Self { connection: Arc::new(Mutex::new(connection)), path: path.to_owned() }, version))
    }

    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Sql) -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        self.transact(TransactionBehavior::Deferred, work).await
    }

    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Sql) -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        self.transact(TransactionBehavior::Immediate, work).await
    }

    pub async fn transact<T: Send + 'static>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Sql) -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        let connection = self.connection.clone();
        // The lock is fair. If the caller itself queued, and then stopped polling for a while, all behind it would hang.
        let in_turn = AbortOnDropHandle::new(tokio::spawn(async move {
            let mut connection = connection.lock_owned().await;
            let run = move || {
                let sql = Sql(connection.transaction_with_behavior(behavior)?);
                let value = work(&sql)?;
                sql.0.commit()?;
                Ok(value)
            };
            tokio::task::spawn_blocking(run).await
        }));
        let done = in_turn.await.flatten().map_err(|error| StoreError::Unusable(error.to_string()))?;
        done.map_err(|error| about_file(error, &self.path))
    }
}

/// Keeps other processes from creating, migrating or replacing the file until the lock is dropped.
pub(crate) fn lock_for_setup(path: &Path) -> std::io::Result<File> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let lock = File::create(path.with_extension("lock"))?;
    lock.lock().map(|()| lock)
}

fn connect(path: &Path, migrations: &[&str]) -> rusqlite::Result<(Connection, u32)> {
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(30))?;
    connection.set_prepared_statement_cache_capacity(64);
    let mut version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version == 0 {
        connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL")?;
    }
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;")?;
    for migration in migrations.iter().skip(version as usize) {
        version += 1;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", version)?;
        transaction.commit()?;
    }
    Ok((connection, version))
}

fn about_file(error: StoreError, path: &Path) -> StoreError {
    match error {
        StoreError::Damaged(cause) => StoreError::Damaged(format!("{} is damaged: {cause}", path.display())),
        StoreError::Unusable(cause) => StoreError::Unusable(format!("cannot use {}: {cause}", path.display())),
        other => other,
    }
}

fn create_private(path: &Path) -> std::io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}

/// A transaction whose statements are prepared once.
pub(crate) struct Sql<'a>(Transaction<'a>);

impl Sql<'_> {
    pub fn run(&self, sql: &str, params: impl Params) -> StoreResult<usize> {
        Ok(self.0.prepare_cached(sql)?.execute(params)?)
    }

    /// Each row as a tuple.
    pub fn all<T>(&self, sql: &str, params: impl Params) -> StoreResult<Vec<T>>
    where
        T: for<'r> TryFrom<&'r Row<'r>, Error = rusqlite::Error>,
    {
        Ok(self.0.prepare_cached(sql)?.query_map(params, |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    pub fn first<T>(&self, sql: &str, params: impl Params) -> StoreResult<Option<T>>
    where
        T: for<'r> TryFrom<&'r Row<'r>, Error = rusqlite::Error>,
    {
        Ok(self.all(sql, params)?.into_iter().next())
    }

    pub fn column<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> StoreResult<Vec<T>> {
        Ok(self.all(sql, params)?.into_iter().map(|(value,): (T,)| value).collect())
    }

    pub fn value<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> StoreResult<Option<T>> {
        Ok(self.column(sql, params)?.into_iter().next())
    }

    /// Gives freed pages back to the file system.
    pub fn shrink(&self) -> StoreResult<()> {
        Ok(self.0.pragma_query(None, "incremental_vacuum", |_| Ok(()))?)
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::Unavailable(error.to_string()),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged(error.to_string()),
            // SQLite reports a full disk as an I/O error when it cannot grow its shared memory.
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
                Self::Unusable(format!("{error}. If the disk is full, free some space, as `tiara cache clear` does"))
            }
            _ => Self::Unusable(format!("{error}. TIARA_HOME chooses another folder")),
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_caller_that_is_not_being_polled_holds_nobody_up() {
        let folder = tempfile::tempdir().unwrap();
        let (database, _) = Database::open(&folder.path().join("test.sqlite"), &["CREATE TABLE t (n);"]).unwrap();
        let busy = database.connection.lock().await;
        let mut neglected = Box::pin(database.read(|_| Ok(())));
        assert!((&mut neglected).now_or_never().is_none());
        drop(busy);
        let next = tokio::time::timeout(std::time::Duration::from_secs(60), database.read(|_| Ok(())));
        assert_eq!(next.await, Ok(Ok(())));
    }
}

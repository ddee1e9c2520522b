//! Reads journals, and keeps the latest few folded so that polling a search reads only what is new.

use std::sync::Arc;
use std::time::Duration;

use tiara_store::{Record, Store, StoreError, StoreResult};
use tokio::sync::{Mutex, OwnedMappedMutexGuard, OwnedMutexGuard};

use super::{Event, Progress, Versioned};
use crate::threads::Threads;

/// Entries in one read, so that a long journal does not hold the store up.
const CHUNK: u32 = 2048;
const KEPT: u64 = 64;
const KEPT_FOR: Duration = Duration::from_secs(60);

pub fn fold(events: &[Event]) -> StoreResult<Progress> {
    let mut progress = Progress::begin(events.first())?;
    events.iter().for_each(|event| progress.apply(event));
    Ok(progress)
}

/// One search's folded journal, which stays in memory while a clone of this does.
#[derive(Clone, Default)]
pub struct Reader(Arc<Mutex<Option<Progress>>>);

pub type Reading = OwnedMappedMutexGuard<Option<Progress>, Progress>;

pub struct Readers {
    store: Arc<dyn Store>,
    threads: Threads,
    recent: moka::sync::Cache<(u64, String), Reader>,
}

impl Readers {
    pub fn new(store: Arc<dyn Store>, threads: Threads) -> Self {
        Self { store, threads, recent: moka::sync::Cache::builder().max_capacity(KEPT).time_to_live(KEPT_FOR).build() }
    }

    pub async fn events(&self, id: &str, from: u32) -> StoreResult<Vec<Event>> {
        let mut events = Vec::new();
        loop {
            let entries = self.store.read(id, from + events.len() as u32, CHUNK).await?;
            let is_last = entries.len() < CHUNK as usize;
            let decode = move || entries.iter().map(|entry| Event::decode(entry)).collect::<StoreResult<Vec<_>>>();
            events.extend(self.threads.run(decode).await?);
            if is_last {
                return Ok(events);
            }
        }
    }

    pub fn reader(&self, record: &Record) -> Reader {
        self.recent.get_with((record.number, record.id.clone()), Reader::default)
    }

    /// The search's state, at least as far as the record goes.
    pub async fn read(&self, record: &Record) -> StoreResult<Reading> {
        self.catch_up(&self.reader(record), record).await
    }

    pub async fn catch_up(&self, reader: &Reader, record: &Record) -> StoreResult<Reading> {
        let mut folded = reader.0.clone().lock_owned().await;
        match &mut *folded {
            Some(progress) if progress.offset >= record.entries => {}
            Some(progress) => {
                let events = self.events(&record.id, progress.offset).await?;
                events.iter().for_each(|event| progress.apply(event));
            }
            None => {
                let events = self.events(&record.id, 0).await?;
                *folded = Some(self.threads.run(move || fold(&events)).await?);
            }
        }
        OwnedMutexGuard::try_map(folded, Option::as_mut).map_err(|_| StoreError::Fenced)
    }
}

//! Reads journals, and keeps the latest few folded so that polling a search reads only what is new.

use std::sync::Arc;
use std::time::Duration;

use tiara_store::{Record, Store, StoreError, StoreResult};
use tokio::sync::{Mutex, OwnedMappedMutexGuard, OwnedMutexGuard};

use crate::event::{Event, decode};
use crate::progress::Progress;
use crate::threads::off_thread;

/// Entries in one read, so that a long journal does not hold the store up.
const CHUNK: u32 = 2048;
const KEPT: u64 = 64;

pub async fn read_events(store: &dyn Store, id: &str, from: u32) -> StoreResult<Vec<Event>> {
    let mut events = Vec::new();
    loop {
        let entries = store.read(id, from + events.len() as u32, CHUNK).await?;
        let is_last = entries.len() < CHUNK as usize;
        events.extend(
            off_thread(move || entries.iter().map(|entry| decode(entry)).collect::<StoreResult<Vec<_>>>()).await?,
        );
        if is_last {
            return Ok(events);
        }
    }
}

pub fn fold(events: &[Event]) -> StoreResult<Progress> {
    let mut progress = Progress::begin(events.first())?;
    events.iter().for_each(|event| progress.apply(event));
    Ok(progress)
}

/// One search's folded journal.
#[derive(Clone, Default)]
pub struct Reader(Arc<Mutex<Option<Progress>>>);

pub type Reading = OwnedMappedMutexGuard<Option<Progress>, Progress>;

impl Reader {
    /// Catches up to at least the record.
    pub async fn read(&self, store: &dyn Store, record: &Record) -> StoreResult<Reading> {
        let mut folded = self.0.clone().lock_owned().await;
        match &mut *folded {
            Some(progress) if progress.offset >= record.entries => {}
            Some(progress) => {
                let events = read_events(store, &record.id, progress.offset).await?;
                events.iter().for_each(|event| progress.apply(event));
            }
            None => {
                let events = read_events(store, &record.id, 0).await?;
                *folded = Some(off_thread(move || fold(&events)).await?);
            }
        }
        OwnedMutexGuard::try_map(folded, Option::as_mut).map_err(|_| StoreError::Fenced)
    }
}

pub struct Readers(moka::sync::Cache<(u64, String), Reader>);

impl Default for Readers {
    fn default() -> Self {
        Self(moka::sync::Cache::builder().max_capacity(KEPT).time_to_live(Duration::from_secs(60)).build())
    }
}

impl Readers {
    pub fn of(&self, record: &Record) -> Reader {
        self.0.get_with((record.number, record.id.clone()), Reader::default)
    }
}

//! Records a search's events, and appends them in one fenced write before they take effect.

use std::sync::Arc;

use tiara_core::Usage;
use tiara_store::{Append, Lease, Release, Store, StoreError, StoreResult};

use super::{Assignment, Signals};
use crate::halt::Halt;
use crate::journal::{Event, Progress, Readers, Status, Stop, Versioned, Wait, fold};
use crate::outages::retry_outages;

pub struct Writer {
    store: Arc<dyn Store>,
    readers: Arc<Readers>,
    lease: Lease,
    signals: Arc<Signals>,
    pub progress: Progress,
    /// Events that the planner has not had yet: after a restart, all of them.
    pub unplanned: Vec<Event>,
    /// To be added to the ledger with the next append.
    pub usage: Usage,
    unwritten: Vec<Vec<u8>>,
    /// The wait that the stored status shows, once this owner has written one.
    shown: Option<Option<Wait>>,
    /// Why an append failed. Its entries are gone, so nothing may be written after them.
    failure: Option<StoreError>,
}

impl Writer {
    pub async fn open(store: Arc<dyn Store>, readers: Arc<Readers>, assignment: &Assignment) -> Result<Self, Halt> {
        let unplanned = retry_outages(|| readers.events(&assignment.lease.search, 0), |_| {}).await?;
        Ok(Self {
            store,
            readers,
            lease: assignment.lease.clone(),
            signals: assignment.signals.clone(),
            progress: fold(&unplanned)?,
            unplanned,
            usage: Usage::default(),
            unwritten: Vec::new(),
            shown: None,
            failure: None,
        })
    }

    pub fn record(&mut self, event: Event) {
        self.record_planned(&event);
        self.unplanned.push(event);
    }

    /// For what the planner itself has produced.
    pub fn record_planned(&mut self, event: &Event) {
        self.progress.apply(event);
        self.unwritten.push(event.encode());
    }

    /// Makes the whole journal unplanned, for a new planner.
    pub async fn rewind(&mut self) -> Result<(), Halt> {
        if self.unplanned.len() != self.progress.offset as usize {
            self.flush(None).await?;
            self.unplanned = retry_outages(|| self.readers.events(&self.lease.search, 0), |_| {}).await?;
        }
        Ok(())
    }

    /// `wait` is why the search is at a standstill, if it is.
    pub async fn flush(&mut self, wait: Option<Wait>) -> Result<(), Halt> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let is_shown = self.shown.as_ref().is_some_and(|shown| !Wait::differs_notably(shown.as_ref(), wait.as_ref()));
        if self.unwritten.is_empty() && is_shown {
            return Ok(());
        }
        let append = Append {
            offset: self.progress.offset - self.unwritten.len() as u32,
            entries: std::mem::take(&mut self.unwritten),
            status: Status::new(&self.progress, wait.clone()).encode(),
            usage: std::mem::take(&mut self.usage),
        };
        let appended = retry_outages(|| self.store.append(&self.lease, append.clone()), |_| {}).await;
        appended.inspect_err(|error| self.failure = Some(error.clone()))?;
        self.shown = Some(wait);
        self.signals.appended.send_replace(());
        Ok(())
    }

    pub async fn release(&self, how: Release) -> Result<bool, Halt> {
        Ok(retry_outages(|| self.store.release(&self.lease, how), |_| {}).await?)
    }
}

/// Marks a search as failed when its run cannot, so that it does not look as if it were running for ever.
pub async fn abandon(store: &dyn Store, lease: &Lease, stop: &Stop) -> StoreResult<()> {
    loop {
        let record = store.record(&lease.search).await?.ok_or(StoreError::Fenced)?;
        let status =
            Status { messages_read: record.messages, stop: Some(stop.clone()), ..Status::decode(&record.status)? };
        let entries = vec![Event::Stopped(stop.clone()).encode()];
        let append = Append { offset: record.entries, entries, status: status.encode(), usage: Usage::default() };
        store.append(lease, append).await?;
        if store.release(lease, Release::Rest { messages_read: record.messages }).await? {
            return Ok(());
        }
    }
}

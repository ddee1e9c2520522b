//! The owner's pen: records events, and appends them in one fenced write before they take effect.

use std::sync::Arc;

use tiara_core::{State, Usage};
use tiara_store::{Append, Lease, Release, Store, StoreError, StoreResult};

use super::{Assignment, Signals};
use crate::event::{Event, Status, decode, encode};
use crate::gateway::Wait;
use crate::outages::patiently;
use crate::progress::Progress;
use crate::readers::{fold, read_events};
use crate::stop::{Halt, Stop};

pub struct Journal {
    store: Arc<dyn Store>,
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
}

impl Journal {
    /// Also gives the search's tenant.
    pub async fn open(assignment: &Assignment) -> Result<(String, Self), Halt> {
        let (store, lease) = (assignment.services.parts.store.clone(), assignment.lease.clone());
        let record = patiently(|| store.record(&lease.search), |_| {}).await?.ok_or(Halt::Fenced)?;
        let unplanned = patiently(|| read_events(&*store, &lease.search, 0), |_| {}).await?;
        let (progress, signals) = (fold(&unplanned)?, assignment.signals.clone());
        let (usage, unwritten) = Default::default();
        Ok((record.tenant, Self { store, lease, signals, progress, unplanned, usage, unwritten, shown: None }))
    }

    pub fn record(&mut self, event: Event) {
        self.record_planned(&event);
        self.unplanned.push(event);
    }

    /// For what the planner itself has produced.
    pub fn record_planned(&mut self, event: &Event) {
        self.progress.apply(event);
        self.unwritten.push(encode(event));
    }

    /// `wait` is why the search is at a standstill, if it is.
    pub async fn flush(&mut self, wait: Option<Wait>) -> Result<(), Halt> {
        let is_shown = self.shown.as_ref().is_some_and(|shown| !Wait::is_news(shown.as_ref(), wait.as_ref()));
        if self.unwritten.is_empty() && is_shown {
            return Ok(());
        }
        let mut status = self.progress.status();
        if let Some(wait) = wait.clone() {
            let summary = &mut status.summary;
            (summary.state, summary.message, summary.waiting_until) = (State::Waiting, Some(wait.reason), wait.until);
        }
        let append = Append {
            offset: self.progress.offset - self.unwritten.len() as u32,
            entries: std::mem::take(&mut self.unwritten),
            status: encode(&status),
            usage: std::mem::take(&mut self.usage),
        };
        let appended = patiently(|| self.store.append(&self.lease, append.clone()), |_| {}).await;
        // These entries are gone from memory now, so nothing more may be written after them.
        appended.inspect_err(|_| self.lease.fence = 0)?;
        self.shown = Some(wait);
        self.signals.appended.send_replace(());
        Ok(())
    }

    pub async fn release(&self, how: Release) -> Result<bool, Halt> {
        Ok(patiently(|| self.store.release(&self.lease, how), |_| {}).await?)
    }
}

/// Marks a search as failed when its runner cannot, so that it does not look as if it were running for ever.
pub async fn abandon(store: &dyn Store, lease: &Lease, stop: &Stop) -> StoreResult<()> {
    loop {
        let record = store.record(&lease.search).await?.ok_or(StoreError::Fenced)?;
        let mut status = Status { messages_read: record.messages, ..decode(&record.status)? };
        let summary = &mut status.summary;
        (summary.state, summary.stop_reason, summary.message) = (stop.state, stop.reason, Some(stop.message.clone()));
        let entries = vec![encode(&Event::Stopped(stop.clone()))];
        store
            .append(lease, Append { offset: record.entries, entries, status: encode(&status), usage: Usage::default() })
            .await?;
        if store.release(lease, Release::Rest { messages_read: record.messages }).await? {
            return Ok(());
        }
    }
}

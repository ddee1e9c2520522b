//! Follows a journal. Any replica can do it, since it needs only the store.

use std::time::Duration;

use async_trait::async_trait;
use futures::stream::BoxStream;
use tiara_core::{ApiError, ApiResult, Summary, Update, Watcher};
use tiara_store::Record;
use tokio::time::{sleep, timeout};

use super::Session;
use crate::journal::{Reader, Status, Versioned};
use crate::scheduler::Role;

/// Updates come no faster than this.
const PACE: Duration = Duration::from_millis(80);
const POLL_ELSEWHERE: Duration = Duration::from_millis(200);
/// A search that runs here says when it has news, so polling is only for what happens to it from outside.
const POLL_HERE: Duration = Duration::from_secs(2);

struct Watch {
    session: Session,
    id: String,
    reader: Reader,
    offset: u32,
    told: Option<Summary>,
}

impl Session {
    pub(super) fn updates(&self, record: &Record, offset: u32) -> BoxStream<'static, ApiResult<Update>> {
        let reader = self.api.readers.reader(record);
        Watch { session: self.clone(), id: record.id.clone(), reader, offset, told: None }.until_the_search_ends()
    }
}

#[async_trait]
impl Watcher for Watch {
    async fn next_update(&mut self) -> ApiResult<Update> {
        if self.told.is_some() {
            sleep(PACE).await;
        }
        loop {
            let appended = self.session.api.scheduler.signals(&self.id).map(|signals| signals.appended.subscribe());
            match self.poll().await {
                Ok(Some(update)) => return Ok(update),
                Ok(None) | Err(ApiError::Unavailable(_)) => {}
                Err(error) => return Err(error),
            }
            match appended {
                Some(mut appended) => drop(timeout(POLL_HERE, appended.changed()).await),
                None => sleep(POLL_ELSEWHERE).await,
            }
        }
    }
}

impl Watch {
    async fn poll(&mut self) -> ApiResult<Option<Update>> {
        let record = self.session.record(&self.id).await?;
        let summary = self.session.summary(&record)?;
        let has_unread = Status::decode(&record.status)?.messages_read < record.messages;
        let scheduler = &self.session.api.scheduler;
        let has_owner = record.owned && scheduler.unrecorded_failure(&record).is_none();
        let will_be_read = has_owner || scheduler.signals(&self.id).is_some() || scheduler.role == Role::Replica;
        // A search that has ended with a command still unread may be about to go on.
        if self.told.as_ref() == Some(&summary) && self.offset >= record.entries
            || summary.state.has_ended() && has_unread && will_be_read
        {
            return Ok(None);
        }
        let progress = self.session.api.readers.catch_up(&self.reader, &record).await?;
        let is_new = |offset| (self.offset..record.entries).contains(&offset);
        let new = progress.candidates().filter(|(found, _)| is_new(found.offset));
        let scored = new.map(|(found, score)| progress.hit(found, score)).collect();
        self.offset = record.entries;
        self.told = Some(summary.clone());
        Ok(Some(Update { offset: self.offset, summary, scored }))
    }
}

//! What a user's commands do to a search's state.

use tiara_core::{Action, State, Tag};

use super::Run;
use crate::codec::decode;
use crate::halt::Halt;
use crate::journal::{Event, Message, Progress, Stop};
use crate::outages::retry_outages;

impl Run {
    /// Journals the new messages, and halts if they leave the search paused or cancelled.
    pub(super) async fn read_inbox(&mut self) -> Result<(), Halt> {
        let read = self.journal.progress.messages_read;
        let mut stop = None;
        // On a laptop, a search whose process has died goes on only when its user says so.
        let mut is_orphan = !self.has_begun && !self.assignment.hands_over;
        for message in retry_outages(|| self.runner.store.inbox(&self.assignment.lease, read), |_| {}).await? {
            let message: Message = decode(&message)?;
            let state = self.journal.progress.state();
            let is_resume = matches!(message, Message::Extend { .. });
            let goes_on = match message {
                Message::Extend { .. } => {
                    stop = None;
                    is_orphan = false;
                    state != State::Running
                }
                Message::Cancel if !matches!(state, State::Finished | State::Cancelled) => {
                    stop = Some(Stop::cancelled());
                    false
                }
                Message::Reject { .. } if is_orphan && state == State::Running => {
                    stop.get_or_insert_with(Stop::paused);
                    false
                }
                Message::Pause if !state.has_ended() => {
                    stop.get_or_insert_with(Stop::paused);
                    false
                }
                Message::Cancel | Message::Pause | Message::Reject { .. } => false,
                Message::AddTag(_) | Message::BlockTag(_) | Message::Rate { .. } => {
                    matches!(state, State::Finished | State::Waiting)
                }
            };
            self.journal.record(Event::Commanded(message));
            if goes_on {
                self.journal.record(Event::Resumed);
            }
            if is_resume && let Some(retry) = retry(&self.journal.progress) {
                self.journal.record(retry);
            }
        }
        stop.map_or(Ok(()), |stop| Err(Halt::Stop(stop)))
    }
}

/// All that failed for a cause that may have passed.
fn retry(progress: &Progress) -> Option<Event> {
    let is_open = |tag: &Tag| {
        progress.open.values().any(|action| matches!(action, Action::List { tag: listed, .. } if listed == tag))
    };
    let failed = progress.failures.tags.iter();
    let failed = failed.filter(|(_, failure)| failure.cause.may_pass() || progress.items.is_empty());
    let tags: Vec<_> = failed.map(|(tag, _)| tag).filter(|tag| !is_open(tag)).cloned().collect();
    let items: Vec<_> = progress.failures.deferred.keys().cloned().collect();
    (!tags.is_empty() || !items.is_empty()).then_some(Event::Retried { tags, items })
}

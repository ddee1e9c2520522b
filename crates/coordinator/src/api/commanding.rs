//! Sends a command to a search, wherever it runs, and waits for it to take effect.

use std::time::Duration;

use tiara_core::{ApiResult, Budget, Command, Summary, WantedBudget};
use tiara_store::Admission;
use tokio::time::{Instant, sleep};

use super::{Session, checks, missing};
use crate::codec::encode;
use crate::journal::{Message, Status, Versioned};
use crate::scheduler::{LEASE_TTL, Role};

/// Long enough for a dead owner's lease to lapse.
const TIMEOUT: Duration = LEASE_TTL.saturating_add(Duration::from_secs(2));
const FIRST_POLL: Duration = Duration::from_millis(5);
const SLOWEST_POLL: Duration = Duration::from_millis(200);

impl Session {
    pub(super) async fn send(&self, id: &str, mut command: Command) -> ApiResult<Summary> {
        let scheduler = &self.api.scheduler;
        let record = self.record(id).await?;
        if let Command::Extend { calls, images: images @ Some(Budget::ALL) } = &mut command {
            let (start, now) = self.api.readers.read(&record).await.map(|it| (it.start.clone(), it.budget))?;
            let spec = &start.spec;
            let source = self.gateway(&spec.source, spec.source_command.as_ref(), &spec.filter).await?.info;
            let whole = WantedBudget { calls: *calls, images: *images }.in_numbers(&source, &self.tenant.limits)?;
            (*calls, *images) = (whole.calls, whole.images.max(Some(now.images)));
        }
        checks::command(&command, &*self.api.readers.read(&record).await?, &self.tenant.limits)?;
        // Whoever resumes on a laptop takes the search over, so as not to wait out a killed process's lease.
        let is_resume = matches!(command, Command::Extend { .. });
        let takes_over = is_resume && scheduler.role == Role::Local && scheduler.signals(id).is_none();
        let lease = if takes_over { scheduler.take_over(id).await? } else { None };
        let only_stops = matches!(command, Command::Cancel | Command::Pause);
        let max_active = if only_stops { u32::MAX } else { self.tenant.limits.searches };
        let sent = self.api.store.send(id, encode(&Message::from(command)), max_active).await;
        if let Some(lease) = lease {
            scheduler.run(lease, None);
        }
        match sent? {
            Admission::Admitted(position) => self.wait_until_read(id, position).await,
            Admission::TooManyActive => Err(self.too_many_searches()),
            Admission::Missing | Admission::Exists => Err(missing(id)),
        }
    }

    async fn wait_until_read(&self, id: &str, position: u32) -> ApiResult<Summary> {
        let deadline = Instant::now() + TIMEOUT;
        let mut pause = FIRST_POLL;
        loop {
            let record = self.record(id).await?;
            if Status::decode(&record.status)?.messages_read >= position || Instant::now() > deadline {
                return self.summary(&record);
            }
            self.api.scheduler.wake(id).await?;
            sleep(pause).await;
            pause = (2 * pause).min(SLOWEST_POLL);
        }
    }
}

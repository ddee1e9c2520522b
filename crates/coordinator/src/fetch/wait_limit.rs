//! Bounds a request that a person is waiting on, and that no search's progress line explains.

use std::time::Duration;

use tiara_core::{ApiError, ApiResult, time_until};
use tokio::sync::watch;

use super::FetchError;
use crate::journal::Wait;

/// Enough for a request to time out on each of its tries.
const DEADLINE: Duration = Duration::from_secs(90);

pub struct WaitLimit {
    longest: Duration,
    wait: watch::Sender<Option<Wait>>,
}

impl WaitLimit {
    pub fn new(longest: Duration) -> Self {
        Self { longest, wait: watch::Sender::default() }
    }

    pub fn listener(&self) -> impl Fn(Option<Wait>) + Sync {
        |wait| drop(self.wait.send_replace(wait))
    }

    /// Gives up, with the reason, as soon as the listener hears of a wait that is too long.
    pub async fn run<T>(&self, work: impl Future<Output = Result<T, FetchError>>) -> ApiResult<T> {
        let mut waits = self.wait.subscribe();
        let is_too_long = |wait: &Option<Wait>| wait.as_ref().and_then(time_left) > Some(self.longest);
        let too_long = async { drop(waits.wait_for(is_too_long).await) };
        tokio::select! {
            done = work => Ok(done?),
            _ = tokio::time::timeout(DEADLINE, too_long) => Err(self.error()),
        }
    }

    /// A spent quota is not `Unavailable`, which a client would try again for minutes.
    fn error(&self) -> ApiError {
        let Some(wait) = self.wait.borrow().clone() else {
            return ApiError::Unavailable("the source did not answer in time".to_owned());
        };
        match time_left(&wait).map(humantime::format_duration) {
            Some(left) => ApiError::Exhausted(format!("try again in {left}: {}", wait.reason)),
            None => ApiError::Unavailable(format!("try again later: {}", wait.reason)),
        }
    }
}

fn time_left(wait: &Wait) -> Option<Duration> {
    wait.until.map(time_until)
}

//! Waiting for a part of the fleet to come back.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use tiara_core::{ApiError, OracleError, ScorerError};
use tiara_store::StoreError;

use crate::metrics::{METRICS, label};

/// An error that may mean only that a part of the fleet is away.
pub trait Outage {
    fn absent_part(&self) -> Option<&'static str>;
}

impl Outage for StoreError {
    fn absent_part(&self) -> Option<&'static str> {
        matches!(self, Self::Unavailable(_)).then_some("the store")
    }
}

impl Outage for ApiError {
    fn absent_part(&self) -> Option<&'static str> {
        matches!(self, Self::Unavailable(_)).then_some("the store")
    }
}

impl Outage for OracleError {
    fn absent_part(&self) -> Option<&'static str> {
        matches!(self, Self::Unavailable(_)).then_some("an oracle worker")
    }
}

impl Outage for ScorerError {
    fn absent_part(&self) -> Option<&'static str> {
        matches!(self, Self::Unavailable(_)).then_some("a scoring worker")
    }
}

/// Waits out an outage, however long, telling `waiting` what is away.
pub async fn retry_outages<T, E: Outage, F: Future<Output = Result<T, E>>>(
    attempt: impl FnMut() -> F,
    waiting: impl Fn(&'static str),
) -> Result<T, E> {
    let backoff = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(50))
        .with_max_delay(Duration::from_secs(1))
        .with_jitter()
        .without_max_times();
    let note = |error: &E, _| {
        if let Some(part) = error.absent_part() {
            METRICS.outages.add(1, &[label("part", part)]);
            waiting(part);
        }
    };
    attempt.retry(backoff).when(|error| error.absent_part().is_some()).notify(note).await
}

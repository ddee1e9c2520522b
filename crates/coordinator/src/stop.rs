//! The ways in which a search stops.

use serde::{Deserialize, Serialize};
use tiara_bandit::{Done, PlanError};
use tiara_core::{ApiError, Budget, OracleError, ScorerError, State, StopReason};
use tiara_store::StoreError;
use tokio::task::JoinError;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub state: State,
    pub reason: Option<StopReason>,
    pub message: String,
}

impl Stop {
    fn new(state: State, reason: Option<StopReason>, message: impl ToString) -> Self {
        Self { state, reason, message: message.to_string() }
    }

    pub fn done(done: Done, budget: Budget, images: u32) -> Self {
        let unspent = budget.images.saturating_sub(images);
        let message = match done {
            Done::Images => return Self::new(State::Finished, Some(StopReason::Images), "the image budget is spent"),
            Done::Attempts => format!("{} images were tried, twice the budget, and too many failed", budget.attempts()),
            Done::CallsSpent => {
                format!(
                    "the calls are spent and all that they listed was tried; more calls could fill {unspent} images"
                )
            }
            Done::SourceExhausted => {
                format!("every known tag is exhausted, with {unspent} images of the budget unspent")
            }
            Done::NoMatches => "no starting tag matched anything at this source: try other tags".to_owned(),
        };
        Self::new(State::Finished, Some(StopReason::Exhausted), message)
    }

    pub fn paused() -> Self {
        Self::new(State::Paused, None, "it was interrupted")
    }

    pub fn cancelled() -> Self {
        Self::new(State::Cancelled, Some(StopReason::Cancelled), "it was cancelled")
    }

    pub fn detached() -> Self {
        Self::new(State::Waiting, None, "waiting for its scorer to attach")
    }

    pub fn unrated() -> Self {
        Self::new(State::Waiting, None, "waiting for more ratings")
    }
}

/// Why a search cannot go on here.
#[derive(Clone, Debug, PartialEq)]
pub enum Halt {
    Stop(Stop),
    /// It has another owner, or was deleted.
    Fenced,
    /// This process is ending.
    Shutdown,
}

impl Halt {
    pub fn error(message: impl ToString) -> Self {
        Self::Stop(Stop::new(State::Failed, Some(StopReason::Error), message))
    }

    fn credential(message: String) -> Self {
        Self::Stop(Stop::new(State::Failed, Some(StopReason::Credential), message))
    }
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        if error == StoreError::Fenced { Self::Fenced } else { Self::error(error) }
    }
}

impl From<OracleError> for Halt {
    fn from(error: OracleError) -> Self {
        match error {
            OracleError::Credential(message) => Self::credential(message),
            other => Self::error(other),
        }
    }
}

impl From<ApiError> for Halt {
    fn from(error: ApiError) -> Self {
        match error {
            ApiError::Precondition(message) => Self::credential(message),
            other => Self::error(other),
        }
    }
}

impl From<ScorerError> for Halt {
    fn from(error: ScorerError) -> Self {
        Self::error(error)
    }
}

impl From<JoinError> for Halt {
    fn from(error: JoinError) -> Self {
        Self::error(format!("a step crashed: {error}"))
    }
}

impl From<PlanError> for Halt {
    fn from(error: PlanError) -> Self {
        Self::error(error)
    }
}

impl From<Halt> for ApiError {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Stop(stop) => Self::Precondition(stop.message),
            Halt::Fenced | Halt::Shutdown => Self::Unavailable("the coordinator is shutting down".to_owned()),
        }
    }
}

//! The ways in which a search stops.

use serde::{Deserialize, Serialize};
use tiara_core::{State, StopReason};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub kind: StopKind,
    /// For people only.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopKind {
    Images,
    Enough,
    Exhausted,
    Cancelled,
    Credential,
    Error,
    Paused,
    AwaitsScorer,
    AwaitsRatings,
}

impl StopKind {
    pub fn state(self) -> State {
        match self {
            Self::Images | Self::Enough | Self::Exhausted => State::Finished,
            Self::Cancelled => State::Cancelled,
            Self::Credential | Self::Error => State::Failed,
            Self::Paused => State::Paused,
            Self::AwaitsScorer | Self::AwaitsRatings => State::Waiting,
        }
    }

    pub fn reason(self) -> Option<StopReason> {
        match self {
            Self::Images => Some(StopReason::Images),
            Self::Enough => Some(StopReason::Enough),
            Self::Exhausted => Some(StopReason::Exhausted),
            Self::Cancelled => Some(StopReason::Cancelled),
            Self::Credential => Some(StopReason::Credential),
            Self::Error => Some(StopReason::Error),
            Self::Paused | Self::AwaitsScorer | Self::AwaitsRatings => None,
        }
    }
}

impl Stop {
    pub fn new(kind: StopKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string() }
    }

    pub fn paused() -> Self {
        Self::new(StopKind::Paused, "it was interrupted")
    }

    pub fn cancelled() -> Self {
        Self::new(StopKind::Cancelled, "it was cancelled")
    }

    pub fn awaits_scorer() -> Self {
        Self::new(StopKind::AwaitsScorer, "waiting for its scorer to attach")
    }

    pub fn awaits_ratings() -> Self {
        Self::new(StopKind::AwaitsRatings, "waiting for more ratings")
    }
}

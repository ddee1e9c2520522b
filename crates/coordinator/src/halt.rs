//! Why a search cannot go on in this process.

use tiara_bandit::PlanError;
use tiara_core::{ApiError, EmbedError, OracleError, ScorerError};
use tiara_store::StoreError;
use tokio::task::JoinError;

use crate::journal::{Stop, StopKind};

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
        Self::Stop(Stop::new(StopKind::Error, message))
    }

    pub fn model_changed() -> Self {
        Self::error(
            "the model has changed since this search began, or its preprocessing has: put that back and resume, or start \
             a new search. A registered model that had no `preprocessing.config` then needs it set to \"imagenet\"",
        )
    }

    fn credential(message: String) -> Self {
        Self::Stop(Stop::new(StopKind::Credential, message))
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

impl From<EmbedError> for Halt {
    fn from(error: EmbedError) -> Self {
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

use std::error::Error;

use tiara_core::ApiError;
use tonic::{Code, Status};

/// Seconds. It marks the one limit that passes by itself.
const RETRY_AFTER: &str = "retry-after";

pub fn to_status(error: ApiError) -> Status {
    let code = match error {
        ApiError::Invalid(_) => Code::InvalidArgument,
        ApiError::NotFound(_) => Code::NotFound,
        ApiError::AlreadyExists(_) => Code::AlreadyExists,
        ApiError::Unauthenticated(_) => Code::Unauthenticated,
        ApiError::Forbidden(_) => Code::PermissionDenied,
        ApiError::TooFast(_) | ApiError::Exhausted(_) => Code::ResourceExhausted,
        ApiError::Precondition(_) => Code::FailedPrecondition,
        ApiError::Unavailable(_) => Code::Unavailable,
        ApiError::Internal(_) => Code::Internal,
    };
    let mut status = Status::new(code, error.to_string());
    if matches!(error, ApiError::TooFast(_)) {
        status.metadata_mut().insert(RETRY_AFTER, 1.into());
    }
    status
}

pub fn from_status(status: Status) -> ApiError {
    // Only a status made on this side, for a connection that failed, has a source.
    if let Some(root) = std::iter::successors(status.source(), |&error| error.source()).last() {
        return ApiError::Unavailable(format!("the connection failed: {root}"));
    }
    let message = status.message().to_owned();
    match status.code() {
        Code::InvalidArgument | Code::OutOfRange => ApiError::Invalid(message),
        Code::NotFound => ApiError::NotFound(message),
        Code::AlreadyExists => ApiError::AlreadyExists(message),
        Code::Unauthenticated => ApiError::Unauthenticated(message),
        Code::PermissionDenied => ApiError::Forbidden(message),
        Code::ResourceExhausted if status.metadata().contains_key(RETRY_AFTER) => ApiError::TooFast(message),
        Code::ResourceExhausted => ApiError::Exhausted(message),
        Code::FailedPrecondition => ApiError::Precondition(message),
        Code::Unimplemented => {
            ApiError::Precondition("that address does not serve this call: check its role".to_owned())
        }
        Code::Unavailable | Code::DeadlineExceeded | Code::Cancelled | Code::Aborted => ApiError::Unavailable(message),
        _ => ApiError::Internal(message),
    }
}

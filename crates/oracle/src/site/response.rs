//! A reply from a site's API, and what its status means.

use std::time::Duration;

use bytes::Bytes;
use reqwest::StatusCode;
use serde_json::Value;
use tiara_core::{Cause, Failure, OracleError, Source};

pub struct ApiResponse {
    pub status: StatusCode,
    pub retry_after: Option<Duration>,
    pub body: Bytes,
}

impl ApiResponse {
    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    /// Fails unless the status is a success.
    pub fn check(&self, source: &Source) -> Result<(), OracleError> {
        let said = format!("{} answered {}", source.name, self.status);
        let keyed = source.settings.api_key.is_some();
        let check = |setting| format!("{said}: check {}", source.variable(setting));
        match self.status.as_u16() {
            200..300 => Ok(()),
            401 | 403 if keyed => Err(OracleError::Credential(check("api_key"))),
            401 | 403 => Err(OracleError::Credential(format!(
                "{said}: it may want to know who is asking, so set {} to your e-mail address or URL",
                source.variable("contact")
            ))),
            404 => Err(OracleError::Failed(Failure::new(Cause::NotFound, check("base_url")))),
            _ => Err(OracleError::Failed(Failure::new(Cause::Refused, format!("{said}: {}", self.text())))),
        }
    }

    /// The body of a successful reply.
    pub fn json(&self, source: &Source) -> Result<Value, OracleError> {
        self.check(source)?;
        serde_json::from_slice(&self.body).map_err(|_| self.unreadable())
    }

    /// Sites send error pages and half-written bodies with status 200, and then recover.
    pub fn unreadable(&self) -> OracleError {
        OracleError::Transient(Failure::new(Cause::Unreadable, format!("an unexpected reply: {}", self.text())))
    }
}

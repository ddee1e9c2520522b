use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

const LONGEST_PERIOD: Duration = Duration::from_secs(366 * 24 * 3600);

/// At most `requests` in any stretch of time of length `period`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub requests: u32,
    pub period: Duration,
}

/// Rolling windows that all hold at once, written `20/1m,200/1d`. With none, written `unlimited`, all may pass.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Quota(pub Vec<Window>);

#[derive(Debug, thiserror::Error)]
#[error(
    "\"{0}\" is not a quota: write requests/period, for up to a year, such as 3400/1h or 20/1m,200/1d, or \"unlimited\""
)]
pub struct QuotaError(String);

impl Quota {
    /// How many requests can start within `time`, if nobody else uses the quota.
    pub fn allows_within(&self, time: Duration) -> u32 {
        let allowed =
            |window: &Window| window.requests.saturating_mul(time.div_duration_f64(window.period).ceil() as u32);
        self.0.iter().map(allowed).min().unwrap_or(u32::MAX)
    }

    /// How long the last of `requests` must wait, if nobody else uses the quota.
    pub fn time_for(&self, requests: u32) -> Duration {
        let wait = |window: &Window| window.period.saturating_mul(requests.saturating_sub(1) / window.requests);
        self.0.iter().map(wait).max().unwrap_or_default()
    }
}

impl FromStr for Quota {
    type Err = QuotaError;

    fn from_str(text: &str) -> Result<Self, QuotaError> {
        if text.trim().eq_ignore_ascii_case("unlimited") {
            return Ok(Self::default());
        }
        let window = |part: &str| {
            let (requests, period) = part.split_once('/')?;
            let requests = requests.trim().parse().ok().filter(|requests| *requests > 0)?;
            let period = period.trim().to_lowercase();
            let count = if period.starts_with(char::is_alphabetic) { "1" } else { "" };
            let period = humantime::parse_duration(&format!("{count}{period}")).ok()?;
            (Duration::from_millis(1)..=LONGEST_PERIOD).contains(&period).then_some(Window { requests, period })
        };
        text.split(',').map(window).collect::<Option<_>>().map(Self).ok_or_else(|| QuotaError(text.to_owned()))
    }
}

impl fmt::Display for Quota {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let written = |window: &Window| format!("{}/{}", window.requests, humantime::format_duration(window.period));
        match self.0.as_slice() {
            [] => f.write_str("unlimited"),
            windows => f.write_str(&windows.iter().map(written).collect::<Vec<_>>().join(",")),
        }
    }
}

impl TryFrom<String> for Quota {
    type Error = QuotaError;

    fn try_from(text: String) -> Result<Self, QuotaError> {
        text.parse()
    }
}

impl From<Quota> for String {
    fn from(quota: Quota) -> Self {
        quota.to_string()
    }
}

/// All that restrains requests to one site credential or one image host.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    pub quota: Quota,
    /// Requests in flight at once.
    pub concurrency: Option<u32>,
}

//! What a stand-in saw, by its own clock.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A search, or signing in.
    Api,
    Image,
}

#[derive(Clone, Debug, Serialize)]
pub struct Request {
    pub kind: Kind,
    /// Counts from 0 within its kind.
    pub number: usize,
    /// When it arrived, since the stand-in started.
    #[serde(serialize_with = "seconds")]
    pub at: Duration,
    /// When its reply was due to begin.
    #[serde(serialize_with = "seconds")]
    pub until: Duration,
    pub path: String,
    /// Decoded, with a form's fields too.
    pub query: BTreeMap<String, String>,
    /// The key, `name:key` or token that came with it.
    pub key: Option<String>,
    pub user_agent: String,
    /// The tag that was asked for, in the site's form.
    pub tag: Option<String>,
    /// The site's id of the picture that was asked for.
    pub picture: Option<usize>,
    /// Whether an injected fault replaced the reply.
    pub faulted: bool,
}

fn seconds<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(time.as_secs_f64())
}

impl Request {
    /// Empty if it was not sent.
    pub fn param(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }

    pub(crate) fn numeric(&self, name: &str, default: usize) -> usize {
        self.param(name).parse().unwrap_or(default)
    }
}

/// The most of these requests that arrived within any one stretch of `period`.
pub fn busiest_window(requests: &[Request], period: Duration) -> usize {
    let within = |(first, start): (usize, &Request)| requests[first..].partition_point(|it| it.at < start.at + period);
    requests.iter().enumerate().map(within).max().unwrap_or(0)
}

/// The most of these requests that were waiting for their replies at one moment. It needs some latency to show.
pub fn most_at_once(requests: &[Request]) -> usize {
    let waiting = |now: &Request| requests.iter().filter(|it| it.at <= now.at && now.at < it.until).count();
    requests.iter().map(waiting).max().unwrap_or(0)
}

use std::time::{Duration, SystemTime};

/// Milliseconds since 1970, by this machine's clock.
pub fn unix_millis() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
}

/// Until a moment in milliseconds since 1970, in whole seconds, as people are told it.
pub fn time_until(moment: u64) -> Duration {
    Duration::from_secs(moment.saturating_sub(unix_millis()).div_ceil(1000))
}

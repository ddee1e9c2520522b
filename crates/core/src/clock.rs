use std::time::SystemTime;

/// Milliseconds since 1970, by this machine's clock.
pub fn unix_millis() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
}

//! What a process has used, from `/proc`.

use std::fs::read_to_string;

use tiara_testkit::Daemon;

/// The unit of times in `/proc`, which Linux fixes for every program.
const TICKS_PER_SECOND: f64 = 100.;

pub fn cpu_seconds(process: &Daemon) -> f64 {
    let stat = read_to_string(format!("/proc/{}/stat", process.id())).unwrap_or_default();
    let user_and_system = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(11).take(2);
    user_and_system.filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>() / TICKS_PER_SECOND
}

/// `VmRSS` is the memory in use, and `VmHWM` its peak.
pub fn mebibytes(process: &Daemon, field: &str) -> f64 {
    number_after(&read_to_string(format!("/proc/{}/status", process.id())).unwrap_or_default(), field) / 1024.
}

/// From a line such as `field: 12 kB`.
pub fn number_after(text: &str, field: &str) -> f64 {
    let value = text.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')?.split_whitespace().next());
    value.and_then(|value| value.parse().ok()).unwrap_or(0.)
}

use std::process::{Child, Command};

/// Sends a signal by its name, such as `KILL` or `STOP`.
pub fn signal(child: &Child, signal: &str) {
    let sent = Command::new("sh").arg("-c").arg(format!("kill -{signal} {}", child.id())).status();
    assert!(sent.is_ok_and(|status| status.success()), "the process could not be signalled");
}

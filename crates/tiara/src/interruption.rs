use std::process::ExitCode;

use anyhow::Result;

/// The conventional status of a process that was interrupted.
const INTERRUPTED: u8 = 130;

/// An interruption drops the work, so that it cleans up after itself.
pub async fn unless_interrupted(work: impl Future<Output = Result<ExitCode>>) -> Result<ExitCode> {
    tokio::select! {
        status = work => status,
        Ok(()) = interruption() => Ok(ExitCode::from(INTERRUPTED)),
    }
}

/// Ctrl-C, or the signal with which service managers stop a process.
pub async fn interruption() -> Result<()> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_close()?;
    tokio::select! {
        interrupt = tokio::signal::ctrl_c() => Ok(interrupt?),
        _ = terminate.recv() => Ok(()),
    }
}

use std::sync::LazyLock;

use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Runs heavy work off the async threads, a few pieces at a time.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    static THREADS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(2 * cores()));
    // Turns go in order. If the caller itself queued, and then stopped polling for a while, it would waste one.
    let in_turn = AbortOnDropHandle::new(tokio::spawn(async {
        let turn = THREADS.acquire().await;
        tokio::task::spawn_blocking(move || (work(), turn).0).await
    }));
    match in_turn.await.flatten().map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this task.
        Err(Err(_)) => std::future::pending().await,
    }
}

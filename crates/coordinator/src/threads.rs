use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Runs heavy work off the async threads, a few pieces at a time.
#[derive(Clone)]
pub struct Threads(Arc<Semaphore>);

impl Default for Threads {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(2 * cores())))
    }
}

impl Threads {
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let threads = self.0.clone();
        // Permits are given in order. If the caller itself queued, and then stopped polling, it would waste one.
        let queued = AbortOnDropHandle::new(tokio::spawn(async move {
            let permit = threads.acquire_owned().await;
            tokio::task::spawn_blocking(move || (work(), permit).0).await
        }));
        match queued.await.flatten().map_err(tokio::task::JoinError::try_into_panic) {
            Ok(value) => value,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is shutting down, and is about to drop this task.
            Err(Err(_)) => std::future::pending().await,
        }
    }
}

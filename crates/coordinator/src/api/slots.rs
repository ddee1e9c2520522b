use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Session;

/// A limit on what each tenant has going at once.
pub struct TenantSlots {
    each: usize,
    tenants: moka::sync::Cache<String, Arc<Semaphore>>,
}

impl TenantSlots {
    pub fn new(each: usize) -> Self {
        Self { each, tenants: moka::sync::Cache::builder().time_to_idle(Duration::from_secs(3600)).build() }
    }

    pub async fn take(&self, session: &Session) -> OwnedSemaphorePermit {
        let slots = self.tenants.get_with_by_ref(&session.tenant().name, || Arc::new(Semaphore::new(self.each)));
        slots.acquire_owned().await.expect("it is never closed")
    }
}

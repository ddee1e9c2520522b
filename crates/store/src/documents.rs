use async_trait::async_trait;

use crate::{Lease, StoreResult};

/// Small records in named tables: tenants, tokens, credentials and profiles.
#[async_trait]
pub trait Documents: Send + Sync {
    async fn document(&self, table: &str, key: &str) -> StoreResult<Option<Vec<u8>>>;

    /// All of a table, ordered by key.
    async fn documents(&self, table: &str) -> StoreResult<Vec<(String, Vec<u8>)>>;

    /// Writes the documents in one step, and says how many it wrote. Without `replace`, taken keys are left alone.
    async fn put_documents(&self, table: &str, documents: Vec<(String, Vec<u8>)>, replace: bool) -> StoreResult<u32>;

    /// The same, on behalf of a search. It is fenced like an append, so a deleted search writes nothing.
    async fn put_documents_fenced(
        &self,
        lease: &Lease,
        table: &str,
        documents: Vec<(String, Vec<u8>)>,
        replace: bool,
    ) -> StoreResult<()>;

    /// Says whether it was there.
    async fn remove_document(&self, table: &str, key: &str) -> StoreResult<bool>;

    async fn remove_table(&self, table: &str) -> StoreResult<()>;
}

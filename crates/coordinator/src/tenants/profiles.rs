//! What a tenant's searches with one objective have scored and delivered, kept for the next one.

use std::sync::Arc;

use tiara_core::{Score, Selection};
use tiara_store::{Lease, Store, StoreResult};

use crate::journal::{Found, Observation, Progress, Versioned};
use crate::outages::retry_outages;
use crate::threads::Threads;

/// A profile is a table with a key for each source and item, so searches that run at once merge by writing.
pub struct Profiles {
    store: Arc<dyn Store>,
}

/// Lists the tenant's profiles.
fn index(tenant: &str) -> String {
    format!("profiles:{tenant}")
}

fn table(tenant: &str, profile: &str) -> String {
    format!("profile:{tenant}:{profile}")
}

impl Profiles {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { store }
    }

    /// Each observation with the identity of its source.
    pub async fn load(
        &self,
        tenant: &str,
        profile: &str,
        threads: &Threads,
    ) -> StoreResult<Vec<(String, Observation)>> {
        let documents = self.store.documents(&table(tenant, profile)).await?;
        let decode = |(key, document): (String, Vec<u8>)| {
            let source = key.split('/').next().unwrap_or_default().to_owned();
            Ok((source, Observation::decode(&document)?))
        };
        threads.run(move || documents.into_iter().map(decode).collect()).await
    }

    /// Adds the search's scores to its profile, if it has one. With `delivers`, its results are marked as delivered.
    pub async fn save(&self, lease: &Lease, tenant: &str, progress: &Progress, delivers: bool) -> StoreResult<()> {
        let Some(profile) = progress.start.profile() else { return Ok(()) };
        let table = table(tenant, &profile);
        let document = |(found, score): (&Found, Score), delivered| {
            let observation =
                Observation { item: found.item.unpack(), score, picture: found.picture.clone(), delivered };
            (format!("{}/{}", progress.source_identity, found.item.id), observation.encode())
        };
        // Ratings move scores away from the objective that the profile is for.
        let scored = progress.candidates().filter(|(found, _)| found.images > 0 && progress.refitted.is_none());
        let scored: Vec<_> = scored.map(|found| document(found, false)).collect();
        let results = if delivers { progress.results(&Selection::default()) } else { Vec::new() };
        // One that was rejected must not come back either.
        let rejected = progress.candidates().filter(|(found, _)| progress.rejected.contains(&found.item.id));
        let results: Vec<_> = results.into_iter().chain(rejected).map(|found| document(found, true)).collect();
        let save = || async {
            self.store.put_documents_fenced(lease, &index(tenant), vec![(table.clone(), Vec::new())], false).await?;
            self.store.put_documents_fenced(lease, &table, scored.clone(), false).await?;
            self.store.put_documents_fenced(lease, &table, results.clone(), true).await
        };
        retry_outages(save, |_| {}).await
    }

    pub(super) async fn remove_all(&self, tenant: &str) -> StoreResult<()> {
        for (table, _) in self.store.documents(&index(tenant)).await? {
            self.store.remove_table(&table).await?;
        }
        self.store.remove_table(&index(tenant)).await
    }
}

//! What a search knows before its first call: its profile, and what the tenant's other objectives have seen.

use std::collections::HashSet;
use std::sync::Arc;

use futures::{FutureExt, StreamExt, stream};
use serde::{Deserialize, Serialize};
use tiara_core::{Goal, Item, ItemId, ModelInfo, Selection};
use tiara_store::StoreResult;

use crate::event::{Known, Status, decode, encode};
use crate::gateway::Gateway;
use crate::outages::patiently;
use crate::progress::{Found, Progress};
use crate::services::Services;
use crate::threads::off_thread;

/// The most pictures that teach a new search, besides those that a profile has delivered.
const MOST_KNOWN: usize = 2000;
/// How far back to look for searches on the same source, and how many of them to read.
const RECENT_SEARCHES: u32 = 200;
const JOURNALS_READ: usize = 16;
const FILES_CHECKED_AT_ONCE: usize = 16;

/// One picture in a profile. Searches that run at once merge by writing their own keys.
#[derive(Serialize, Deserialize)]
struct Observation {
    scope: String,
    known: Known,
}

/// Lists the tenant's profiles.
pub fn profile_index(tenant: &str) -> String {
    format!("profiles:{tenant}")
}

fn profile_table(tenant: &str, profile: &str) -> String {
    format!("profile:{tenant}:{profile}")
}

pub async fn gather(gateway: &Gateway, model: &ModelInfo, progress: &Progress) -> StoreResult<Vec<Known>> {
    let mut known = patiently(|| load_profile(gateway, progress), |_| {}).await?;
    let start = &progress.start;
    if !start.spec.cold && model.cacheable {
        let seen = patiently(|| seen_by_others(gateway, progress, &known), |_| {}).await?;
        let digests: Vec<&str> = seen.iter().map(|found| found.look.digest.as_str()).collect();
        let analyses = gateway.cached_features(model, &digests).await;
        let start = start.clone();
        let rescore = move || {
            let rescored = seen.into_iter().zip(analyses).filter_map(|(found, analysis)| {
                let score = start.objective.head.apply(&analysis?.output)?;
                Some(Known { item: found.item.open().into(), score, look: found.look, eligible: true })
            });
            rescored.collect::<Vec<_>>()
        };
        known.extend(off_thread(rescore).await);
    }
    let checks = known.into_iter().map(|known| still_holds(gateway, progress, known).boxed()).collect::<Vec<_>>();
    Ok(stream::iter(checks).buffered(FILES_CHECKED_AT_ONCE).collect::<Vec<_>>().await.into_iter().flatten().collect())
}

/// Drops a picture whose file has changed, and bars from the results one that this search would have left out.
async fn still_holds(gateway: &Gateway, progress: &Progress, mut known: Known) -> Option<Known> {
    if known.eligible && !gateway.is_unchanged(&known.item.url, &known.look).await {
        return None;
    }
    known.eligible &= progress.start.rejects(&known.item, &known.look).is_none();
    Some(known)
}

async fn load_profile(gateway: &Gateway, progress: &Progress) -> StoreResult<Vec<Known>> {
    let Some(profile) = progress.profile() else { return Ok(Vec::new()) };
    let documents = gateway.services.store().documents(&profile_table(&gateway.tenant, &profile)).await?;
    let start = progress.start.clone();
    off_thread(move || {
        let (scope, mut delivered, mut others) = (start.scope(), Vec::new(), Vec::new());
        for (key, document) in documents {
            let Observation { scope: origin, mut known } = decode(&document)?;
            if known.eligible && origin == scope {
                others.push(known);
            } else if known.eligible || !key.starts_with(&start.source.identity) {
                // Another source's pictures only teach, under ids that cannot clash with this one's.
                known.item = Arc::new(Item { id: key.into(), ..(*known.item).clone() });
                others.push(Known { eligible: false, ..known });
            } else {
                delivered.push(known);
            }
        }
        if others.len() > MOST_KNOWN {
            // The best half of the room, and an even sample of the rest, which tells what to avoid.
            let reward = |known: &Known| start.objective.reward(known.score.value);
            others.sort_by(|a, b| reward(b).total_cmp(&reward(a)));
            let rest = others.split_off(MOST_KNOWN / 2);
            let stride = rest.len().div_ceil(MOST_KNOWN / 2);
            others.extend(rest.into_iter().step_by(stride));
        }
        Ok(others.into_iter().chain(delivered).collect())
    })
    .await
}

/// Newest first. The same objective's searches are left to profiles, so that running a command again repeats its result.
async fn seen_by_others(gateway: &Gateway, progress: &Progress, known: &[Known]) -> StoreResult<Vec<Found>> {
    let (services, own) = (&gateway.services, progress.status());
    let is_useful = |status: Status| {
        let is_new = status.goal != own.goal || progress.start.spec.objective.goal == Goal::Rate;
        is_new && status.scope == own.scope && status.model == own.model && status.summary.images > 0
    };
    let records = services.store().records(&gateway.tenant, None, RECENT_SEARCHES).await?;
    let useful: Vec<_> =
        records.iter().filter(|record| decode(&record.status).is_ok_and(is_useful)).take(JOURNALS_READ).collect();
    let mut ids: HashSet<ItemId> = known.iter().map(|known| known.item.id.clone()).collect();
    let (room, mut seen) = (MOST_KNOWN.saturating_sub(known.len()), Vec::new());
    for record in useful {
        if seen.len() == room {
            break;
        }
        // It may have been deleted since it was listed.
        let Ok(earlier) = services.readers.of(record).read(services.store(), record).await else { continue };
        let own_work = earlier.candidates().map(|(found, _)| found).filter(|found| found.images > 0);
        let new = own_work.filter(|found| ids.insert(found.item.id.clone()));
        seen.extend(new.take(room - seen.len()).cloned());
    }
    Ok(seen)
}

pub async fn save_profile(services: &Services, tenant: &str, progress: &Progress, delivered: bool) -> StoreResult<()> {
    let Some(profile) = progress.profile() else { return Ok(()) };
    let (store, table, scope) = (services.store(), profile_table(tenant, &profile), progress.start.scope());
    let document = |(found, score): (&Found, _), eligible| {
        let known = Known { item: found.item.open().into(), score, look: found.look.clone(), eligible };
        (
            format!("{}/{}", progress.start.source.identity, found.item.id),
            encode(&Observation { scope: scope.clone(), known }),
        )
    };
    // Steering moves scores away from the objective that the profile is for.
    let observed = progress.candidates().filter(|(found, _)| found.images > 0 && progress.refitted.is_none());
    let observed: Vec<_> = observed.map(|found| document(found, true)).collect();
    let results = if delivered { progress.results(&Selection::default()) } else { Vec::new() };
    let results: Vec<_> = results.into_iter().map(|found| document(found, false)).collect();
    let save = || async {
        store.put_documents(&profile_index(tenant), vec![(table.clone(), Vec::new())], false).await?;
        store.put_documents(&table, observed.clone(), false).await?;
        store.put_documents(&table, results.clone(), true).await.map(drop)
    };
    patiently(save, |_| {}).await
}

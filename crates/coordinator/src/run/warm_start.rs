//! What a search knows before its first call: its profile, and what the tenant's other objectives have scored.

use std::collections::HashSet;
use std::sync::Arc;

use futures::{FutureExt, StreamExt, stream};
use tiara_core::{Item, ItemId, SourceInfo};
use tiara_store::StoreResult;

use super::Runner;
use super::context::StepContext;
use super::screen::Screen;
use crate::fetch::Gateway;
use crate::halt::Halt;
use crate::journal::{Found, KnownScore, Observation, Standing, Start, Status, Versioned};
use crate::outages::retry_outages;

/// The most pictures that teach a new search, besides those that a profile has delivered.
const MOST_KNOWN: usize = 2000;
/// How far back to look for searches on the same source, and how many of them to read.
const RECENT_SEARCHES: u32 = 200;
const JOURNALS_READ: usize = 16;
const FILES_CHECKED_AT_ONCE: usize = 16;

impl Runner {
    pub(super) async fn warm_start(&self, context: &StepContext, start: &Arc<Start>) -> Result<Vec<KnownScore>, Halt> {
        let gateway = &context.gateway;
        let mut known = retry_outages(|| self.known_to_profile(gateway, start), |_| {}).await?;
        if !start.spec.cold && context.model.info.cacheable {
            let seen = retry_outages(|| self.seen_by_others(gateway, start, &known), |_| {}).await?;
            known.extend(self.rescored(seen, context, start.clone()).await);
        }
        if gateway.info.collection.is_some() {
            known = as_listed_now(gateway, known).await?;
        }
        let checks: Vec<_> = known.into_iter().map(|known| if_unchanged(gateway, known).boxed()).collect();
        let known: Vec<_> = stream::iter(checks).buffered(FILES_CHECKED_AT_ONCE).collect().await;
        let start = start.clone();
        Ok(self.threads.run(move || screened(known.into_iter().flatten().collect(), start)).await)
    }

    async fn known_to_profile(&self, gateway: &Gateway, start: &Start) -> StoreResult<Vec<KnownScore>> {
        let Some(profile) = start.profile() else { return Ok(Vec::new()) };
        let mut observations = self.profiles.load(&gateway.tenant, &profile, &self.threads).await?;
        // If an item is there twice, its delivery counts.
        observations.sort_by_key(|(_, observation)| !observation.delivered);
        let mut ids = HashSet::new();
        let known = observations
            .into_iter()
            .map(|(source, observation)| observed_score(&source, observation, &gateway.info, start.is_black_box()));
        let (delivered, others): (Vec<_>, Vec<_>) = known
            .filter(|known| ids.insert(known.item.id.clone()))
            .partition(|known| known.standing == Standing::Delivered);
        Ok(thinned(others, start).into_iter().chain(delivered).collect())
    }

    /// Newest first. The same objective's searches are left to profiles, so that a command repeats its result.
    async fn seen_by_others(&self, gateway: &Gateway, start: &Start, known: &[KnownScore]) -> StoreResult<Vec<Found>> {
        let goal = start.goal();
        let is_useful = |status: Status| {
            let is_new = status.goal != goal || start.is_by_ratings();
            is_new
                && status.source_identity == gateway.info.identity
                && status.model == start.model
                && status.images > 0
        };
        let records = self.store.records(&gateway.tenant, None, RECENT_SEARCHES).await?;
        let useful = records.iter().filter(|record| Status::decode(&record.status).is_ok_and(is_useful));
        let useful: Vec<_> = useful.take(JOURNALS_READ).collect();
        let mut ids: HashSet<ItemId> = known.iter().map(|known| known.item.id.clone()).collect();
        let room = MOST_KNOWN.saturating_sub(known.len());
        let mut seen = Vec::new();
        for record in useful {
            if seen.len() == room {
                break;
            }
            // It may have been deleted since it was listed.
            let Ok(earlier) = self.readers.read(record).await else { continue };
            let own_work = earlier.candidates().map(|(found, _)| found).filter(|found| found.images > 0);
            let new = own_work.filter(|found| ids.insert(found.item.id.clone()));
            seen.extend(new.take(room - seen.len()).cloned());
        }
        Ok(seen)
    }

    /// Scores by this search's objective, for the pictures whose features are still cached.
    async fn rescored(&self, seen: Vec<Found>, context: &StepContext, start: Arc<Start>) -> Vec<KnownScore> {
        let digests: Vec<&str> = seen.iter().map(|found| found.picture.digest.as_str()).collect();
        let analyses = context.gateway.cached_analyses(&context.model.info, &digests).await;
        let rescore = move || {
            let rescored = seen.into_iter().zip(analyses).filter_map(|(found, analysis)| {
                let score = start.objective.head.apply(&analysis?.output)?;
                Some(KnownScore {
                    item: found.item.unpack(),
                    score,
                    picture: found.picture,
                    standing: Standing::Candidate,
                })
            });
            rescored.collect()
        };
        self.threads.run(rescore).await
    }
}

fn observed_score(source: &str, observation: Observation, own: &SourceInfo, is_black_box: bool) -> KnownScore {
    let Observation { mut item, score, picture, delivered } = observation;
    // Profiles of format 1 name a source by its listing.
    let is_own = source == own.identity || source == own.listing;
    let standing = match (delivered, is_own && !is_black_box) {
        (true, _) => Standing::Delivered,
        (false, true) => Standing::Candidate,
        (false, false) => Standing::Example,
    };
    if !is_own || standing == Standing::Example {
        rename(&mut item, source);
    }
    KnownScore { item, score, picture, standing }
}

/// Gives it an id that cannot clash with the source's own.
fn rename(item: &mut Item, origin: &str) {
    item.id = format!("{origin}/{}", item.id).into();
}

/// The best half of the room, and an even sample of the rest, which tells what to avoid.
fn thinned(mut known: Vec<KnownScore>, start: &Start) -> Vec<KnownScore> {
    if known.len() > MOST_KNOWN {
        let reward = |known: &KnownScore| start.objective.reward(known.score.value);
        known.sort_by(|a, b| reward(b).total_cmp(&reward(a)));
        let rest = known.split_off(MOST_KNOWN / 2);
        let stride = rest.len().div_ceil(MOST_KNOWN / 2);
        known.extend(rest.into_iter().step_by(stride));
    }
    known
}

/// Brings the candidates' licences, credits and tags up to date, and drops those that have left the collection.
async fn as_listed_now(gateway: &Gateway, mut known: Vec<KnownScore>) -> Result<Vec<KnownScore>, Halt> {
    let candidates = known.iter().filter(|known| known.standing == Standing::Candidate);
    let ids: Vec<_> = candidates.map(|known| known.item.id.clone()).collect();
    let mut items = gateway.look_up(&ids).await?;
    known.retain_mut(|known| {
        if known.standing != Standing::Candidate {
            return true;
        }
        let item = items.remove(&known.item.id).filter(|item| item.url == known.item.url);
        item.map(|item| known.item = item).is_some()
    });
    Ok(known)
}

/// A file that has changed is a new picture, and is scored like one.
async fn if_unchanged(gateway: &Gateway, mut known: KnownScore) -> Option<KnownScore> {
    if known.standing == Standing::Example || gateway.is_unchanged(&known.item.url, &known.picture).await {
        return Some(known);
    }
    rename(&mut known.item, &gateway.info.identity);
    (known.standing == Standing::Delivered).then_some(known)
}

/// A picture that this search would have left out only teaches.
fn screened(mut known: Vec<KnownScore>, start: Arc<Start>) -> Vec<KnownScore> {
    let delivered = known.iter().filter(|known| known.standing == Standing::Delivered);
    let screen = Screen::new(start.clone(), delivered.map(|known| known.picture.clone()).collect());
    let is_licensed = start.spec.filter.license_test();
    for known in known.iter_mut().filter(|known| known.standing == Standing::Candidate) {
        if !is_licensed(&known.item) || screen.rejects(&known.item, &known.picture).is_some() {
            known.standing = Standing::Example;
            rename(&mut known.item, &start.source.identity);
        }
    }
    known
}

//! A person's ratings: refits the head, rescores what was found, and chooses what to ask next.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use futures::{FutureExt, StreamExt, stream};
use tiara_core::{Goal, ItemId};

use super::Waits;
use super::equipment::Equipment;
use super::journal::Journal;
use crate::event::Event;
use crate::gateway::Miss;
use crate::progress::{Found, Progress};
use crate::stop::Halt;
use crate::threads::off_thread;

const QUESTIONS: usize = 4;
/// Images to choose the first questions from.
const FIRST_QUESTIONS_AFTER: u32 = 32;
/// With no ratings, a fifth of the images may be spent. This many release the rest.
const RATINGS_FOR_ALL_IMAGES: u32 = 24;
const REFETCHES_AT_ONCE: usize = 8;

type Features = Arc<[f32]>;

/// Where a person is the objective, scoring keeps pace with their ratings, so that the budget is not spent blind.
pub fn images_allowed(progress: &Progress) -> Option<u32> {
    let (images, ratings) = (u64::from(progress.budget.images), progress.ratings.len() as u64);
    let share = images / 5 + 4 * images * ratings / (5 * u64::from(RATINGS_FOR_ALL_IMAGES));
    // Half is kept for when there is something to look for, unless so much was turned down that more must be seen.
    let is_guessing = is_guessing(progress) && ratings < 2 * u64::from(RATINGS_FOR_ALL_IMAGES);
    let allowed = if is_guessing { share.min(images / 2) } else { share }.max(FIRST_QUESTIONS_AFTER.into());
    (is_rated_by_person(progress) && allowed < images).then_some(allowed as u32)
}

/// Whether the person has yet to want anything.
fn is_guessing(progress: &Progress) -> bool {
    is_rated_by_person(progress) && !progress.ratings.values().any(|liked| *liked)
}

fn is_rated_by_person(progress: &Progress) -> bool {
    progress.start.spec.objective.goal == Goal::Rate
}

#[derive(Default)]
pub struct Feedback {
    /// Kept only once ratings are in play.
    pub features: HashMap<ItemId, Features>,
    /// The ratings that the latest questions follow from.
    asked_after: Option<BTreeMap<ItemId, bool>>,
}

impl Feedback {
    pub fn remember(&mut self, progress: &Progress, item: &ItemId, features: Features) {
        if is_rated_by_person(progress) || !progress.ratings.is_empty() {
            self.features.insert(item.clone(), features);
        }
    }

    /// Call `recall` first.
    pub async fn refit(&self, journal: &mut Journal) {
        let (mut rated, unrated) = self.sorted(&journal.progress);
        // Refusals alone would send the policy after whatever is oddest. With level scores it looks widely.
        if is_guessing(&journal.progress) {
            rated.clear();
        }
        let scored = journal.progress.found.iter().filter(|found| found.score.is_some()).map(|found| &found.item.id);
        let all: Vec<_> = scored.map(|id| (id.clone(), self.features.get(id).cloned())).collect();
        let start = journal.progress.start.clone();
        let event = off_thread(move || {
            let unrated: Vec<Features> = unrated.into_iter().map(|(_, features)| features).collect();
            let head = tiara_objective::refit(&start.objective.head, start.objective.minimize, &rated, &unrated);
            let scores = all.into_iter().map(|(id, features)| (id, features.and_then(|f| head.score(&f)))).collect();
            Event::Rescored { head, scores }
        });
        journal.record(event.await);
    }

    /// After each rating, and when no more pictures are coming (`is_idle`).
    pub fn questions_are_due(&self, progress: &Progress, is_idle: bool) -> bool {
        let has_enough = progress.found.len() >= FIRST_QUESTIONS_AFTER as usize;
        let is_due = has_enough && self.asked_after.as_ref() != Some(&progress.ratings);
        is_rated_by_person(progress) && (is_due || is_idle)
    }

    /// Call `recall` first.
    pub async fn ask(&mut self, journal: &mut Journal) {
        let progress = &journal.progress;
        self.asked_after = Some(progress.ratings.clone());
        let ((rated, unrated), head) = (self.sorted(progress), progress.head().clone());
        let questions = off_thread(move || {
            let (ids, candidates): (Vec<ItemId>, Vec<Features>) = unrated.into_iter().unzip();
            let chosen = tiara_objective::most_informative(&head, &rated, &candidates, QUESTIONS);
            chosen.into_iter().map(|index| ids[index].clone()).collect()
        });
        journal.record(Event::Asked(questions.await));
    }

    #[expect(clippy::type_complexity)]
    fn sorted(&self, progress: &Progress) -> (Vec<(Features, bool)>, Vec<(ItemId, Features)>) {
        let (mut rated, mut unrated) = (Vec::new(), Vec::new());
        for id in progress.found.iter().filter(|found| found.score.is_some()).map(|found| &found.item.id) {
            match (self.features.get(id).cloned(), progress.ratings.get(id)) {
                (Some(features), Some(liked)) => rated.push((features, *liked)),
                (Some(features), None) => unrated.push((id.clone(), features)),
                (None, _) => {}
            }
        }
        (rated, unrated)
    }

    /// The pictures that have a score, and whose features are not at hand.
    pub fn lacking(&self, progress: &Progress) -> Vec<Found> {
        let lacks = |found: &&Found| found.score.is_some() && !self.features.contains_key(&found.item.id);
        progress.found.iter().filter(lacks).cloned().collect()
    }
}

/// Gets features from the cache, or by fetching again what it has forgotten.
pub async fn recall(
    lacking: Vec<Found>,
    equipment: Arc<Equipment>,
    waits: Waits,
) -> Result<Vec<(ItemId, Features)>, Halt> {
    let (Equipment { gateway, examiner, .. }, listener) = (&*equipment, &|wait| drop(waits.send_replace(wait)));
    let digests: Vec<&str> = lacking.iter().map(|found| found.look.digest.as_str()).collect();
    let (mut recalled, mut refetches) = (Vec::new(), Vec::new());
    for (found, cached) in lacking.iter().zip(gateway.cached_features(&examiner.info, &digests).await) {
        let id = found.item.id.clone();
        match cached {
            Some(analysis) => recalled.extend(analysis.output.features().map(|f| (id, f.clone()))),
            None => refetches
                .push(async move { (id, gateway.examine(&found.item.open().url, examiner, listener).await) }.boxed()),
        }
    }
    let mut refetched = stream::iter(refetches).buffer_unordered(REFETCHES_AT_ONCE);
    while let Some((id, examined)) = refetched.next().await {
        match examined {
            Ok(examined) => recalled.extend(examined.output.features().map(|f| (id, f.clone()))),
            Err(Miss::Halt(halt)) => return Err(halt),
            Err(Miss::Failed(_) | Miss::OutOfCalls) => {}
        }
    }
    Ok(recalled)
}

//! A person's ratings: refits the head, rescores what was found, and chooses what to ask next.

use std::collections::{BTreeMap, HashMap, HashSet};

use tiara_core::ItemId;

use super::recall::{Features, Recalled, Wanted};
use super::writer::Writer;
use crate::journal::{Event, Found, Progress, Standing};
use crate::threads::Threads;

const QUESTIONS: usize = 4;
/// Images to choose the first questions from.
const FIRST_QUESTIONS_AFTER: u32 = 32;
/// With no ratings, a fifth of the images may be spent. This many release the rest.
const RATINGS_FOR_ALL_IMAGES: u32 = 24;
/// A refit goes ahead if no more than one picture in this many could not be fetched again.
const PICTURES_FOR_EACH_FAILURE: usize = 10;

/// Where a person is the objective, scoring keeps pace with their ratings, so that the budget is not spent blind.
pub fn images_allowed(progress: &Progress) -> Option<u32> {
    let images = u64::from(progress.budget.images);
    let ratings = progress.ratings.len() as u64;
    let share = images / 5 + 4 * images * ratings / (5 * u64::from(RATINGS_FOR_ALL_IMAGES));
    // Half is kept for when there is something to look for, unless so much was turned down that more must be seen.
    let is_guessing = is_guessing(progress) && ratings < 2 * u64::from(RATINGS_FOR_ALL_IMAGES);
    let allowed = if is_guessing { share.min(images / 2) } else { share }.max(FIRST_QUESTIONS_AFTER.into());
    (progress.start.is_by_ratings() && allowed < images).then_some(allowed as u32)
}

/// Whether the person has yet to want anything.
fn is_guessing(progress: &Progress) -> bool {
    progress.start.is_by_ratings() && !progress.ratings.values().any(|liked| *liked)
}

pub struct Feedback {
    threads: Threads,
    /// Kept only once ratings are in play.
    features: HashMap<ItemId, Features>,
    /// Pictures whose features cannot be had again.
    gone: HashSet<ItemId>,
    /// The ratings that the latest questions follow from.
    asked_after: Option<BTreeMap<ItemId, bool>>,
}

/// The scored pictures whose features are at hand.
#[derive(Default)]
struct Examples {
    rated: Vec<(Features, bool)>,
    unrated: Vec<(ItemId, Features)>,
}

impl Feedback {
    pub fn new(threads: Threads) -> Self {
        Self { threads, features: HashMap::new(), gone: HashSet::new(), asked_after: None }
    }

    pub fn remember(&mut self, progress: &Progress, item: &ItemId, features: Features) {
        if progress.start.is_by_ratings() || !progress.ratings.is_empty() {
            self.features.insert(item.clone(), features);
        }
    }

    /// The pictures that have a score, and whose features are not at hand.
    pub fn wanted(&self, progress: &Progress) -> Wanted {
        let is_lacking =
            |found: &&Found| !self.features.contains_key(&found.item.id) && !self.gone.contains(&found.item.id);
        Wanted {
            pictures: scored(progress).filter(is_lacking).cloned().collect(),
            rated: progress.ratings.keys().cloned().collect(),
            failures_allowed: progress.found.len() / PICTURES_FOR_EACH_FAILURE,
            accepts_missing: progress.accepts_missing_pictures,
        }
    }

    pub fn add(&mut self, recalled: Recalled) {
        self.features.extend(recalled.features);
        self.gone.extend(recalled.gone);
    }

    /// Recall the `wanted` features first.
    pub async fn refit(&self, journal: &mut Writer) {
        let progress = &journal.progress;
        let Examples { mut rated, unrated } = self.examples(scored(progress), progress);
        // Refusals alone would send the policy after whatever is oddest. With level scores it looks widely.
        if is_guessing(progress) {
            rated.clear();
        }
        let with_features = |found: &Found| Some((found.item.id.clone(), self.features.get(&found.item.id)?.clone()));
        let all: Vec<_> = scored(progress).filter_map(with_features).collect();
        let start = progress.start.clone();
        let event = self.threads.run(move || {
            let unrated: Vec<Features> = unrated.into_iter().map(|(_, features)| features).collect();
            let head = tiara_objective::refit(&start.objective.head, start.objective.minimize, &rated, &unrated);
            let scores = all.into_iter().filter_map(|(id, features)| Some((id, head.score(&features)?))).collect();
            Event::Rescored { head, scores }
        });
        journal.record(event.await);
    }

    /// After each rating, and when no more pictures are coming (`is_idle`).
    pub fn questions_are_due(&self, progress: &Progress, is_idle: bool) -> bool {
        let has_enough = progress.found.len() >= FIRST_QUESTIONS_AFTER as usize;
        let is_due = has_enough && self.asked_after.as_ref() != Some(&progress.ratings);
        progress.start.is_by_ratings() && (is_due || is_idle)
    }

    /// Recall the `wanted` features first.
    pub async fn ask(&mut self, journal: &mut Writer) {
        let progress = &journal.progress;
        self.asked_after = Some(progress.ratings.clone());
        let showable = scored(progress).filter(|found| found.standing != Standing::Example);
        let Examples { rated, unrated } = self.examples(showable, progress);
        let head = progress.head().clone();
        let questions = self.threads.run(move || {
            let (ids, candidates): (Vec<ItemId>, Vec<Features>) = unrated.into_iter().unzip();
            let chosen = tiara_objective::most_informative(&head, &rated, &candidates, QUESTIONS);
            chosen.into_iter().map(|index| ids[index].clone()).collect()
        });
        journal.record(Event::Asked(questions.await));
    }

    fn examples<'a>(&self, pictures: impl Iterator<Item = &'a Found>, progress: &Progress) -> Examples {
        let mut examples = Examples::default();
        for id in pictures.map(|found| &found.item.id) {
            match (self.features.get(id).cloned(), progress.ratings.get(id)) {
                (Some(features), Some(liked)) => examples.rated.push((features, *liked)),
                (Some(features), None) => examples.unrated.push((id.clone(), features)),
                (None, _) => {}
            }
        }
        examples
    }
}

fn scored(progress: &Progress) -> impl Iterator<Item = &Found> {
    progress.found.iter().filter(|found| found.score.is_some())
}

//! Judges what a step brought back, and records it. A failure is never a score or an answer.

use std::collections::HashMap;

use tiara_core::{Cause, Failure, Item, ItemId, Page};

use super::feedback::Feedback;
use super::journal::Journal;
use super::steps::Outcome;
use crate::event::Event;
use crate::gateway::{Examined, Fetched, Miss, remote_url};
use crate::metrics::{METRICS, label};
use crate::progress::Progress;
use crate::stop::Halt;
use crate::stowed::Stowed;

/// Failures in a row after which the source is taken to be down, and the rest of the budget is kept for a resume.
const FAILED_PAGES: u32 = 5;
const FAILED_DOWNLOADS: u32 = 48;
/// Identical files are a placeholder once there are this many copies. One under unrelated tags counts double.
const PLACEHOLDER_EVIDENCE: usize = 4;

#[derive(Default)]
pub struct Outcomes {
    failed_pages: u32,
    failed_downloads: u32,
    /// The first item with each file's digest, for the first `indexed` pictures found.
    originals: HashMap<String, ItemId>,
    indexed: usize,
}

impl Outcomes {
    pub fn accept(&mut self, outcome: Outcome, journal: &mut Journal, feedback: &mut Feedback) -> Result<(), Halt> {
        match outcome {
            Outcome::Stalled(step) if has_other_work(&journal.progress, step) => {
                journal.record(Event::SetAside { step });
            }
            Outcome::Stalled(_) => {}
            Outcome::Listed(step, Fetched { page: Ok(page), calls }) => self.listed(step, page, calls, journal),
            Outcome::Listed(step, Fetched { page: Err(Miss::Failed(failure)), calls }) => {
                charge_collection(journal, calls);
                count(failure.cause);
                journal.record(Event::ListFailed { step, failure: failure.clone(), calls });
                let progress = &journal.progress;
                if progress.items.is_empty() && progress.calls >= progress.budget.calls {
                    return Err(Halt::error(format!(
                        "the calls are spent and nothing was listed; the last failed with {failure}. Resume with more --calls"
                    )));
                }
                return give_up_after(&mut self.failed_pages, FAILED_PAGES, "pages", &failure);
            }
            Outcome::Listed(step, Fetched { page: Err(Miss::OutOfCalls), .. })
            | Outcome::Examined(step, Err(Miss::OutOfCalls)) => journal.record(Event::OutOfCalls { step }),
            Outcome::Examined(step, Ok(examined)) => self.examined(step, examined, journal, feedback),
            Outcome::Examined(step, Err(Miss::Failed(failure))) => {
                use Cause::{Network, NotAnImage, Refused, ServerError, Timeout};
                let is_remote =
                    journal.progress.item_of(step).is_some_and(|item| remote_url(&item.open().url).is_some());
                fail(journal, step, failure.cause);
                if is_remote && matches!(failure.cause, Network | NotAnImage | Refused | ServerError | Timeout) {
                    return give_up_after(&mut self.failed_downloads, FAILED_DOWNLOADS, "downloads", &failure);
                }
            }
            Outcome::Listed(_, Fetched { page: Err(Miss::Halt(halt)), .. })
            | Outcome::Examined(_, Err(Miss::Halt(halt)))
            | Outcome::Crashed(halt) => return Err(halt),
        }
        Ok(())
    }

    fn listed(&mut self, step: u32, mut page: Page, requests: u32, journal: &mut Journal) {
        self.failed_pages = 0;
        let (progress, listed) = (&journal.progress, page.items.len());
        page.items.retain(|item| !item.size.is_some_and(|size| progress.start.is_too_small(size)));
        if page.items.len() < listed {
            page.skipped.insert(Cause::TooSmall, (listed - page.items.len()) as u32);
        }
        let cached = requests == 0;
        // Past their allowance, cached pages still cost no request, but they use up the policy's calls.
        let calls = if cached { u32::from(progress.cached_pages >= progress.budget.cached_pages()) } else { requests };
        charge_collection(journal, requests);
        journal.usage.cache_hits += u64::from(cached);
        journal.record(Event::Listed { step, page, calls, cached });
    }

    fn examined(&mut self, step: u32, examined: Examined, journal: &mut Journal, feedback: &mut Feedback) {
        let (progress, look) = (&journal.progress, examined.look);
        let Some(item) = progress.item_of(step).map(Stowed::open) else { return };
        self.failed_downloads = 0;
        journal.usage.cache_hits += u64::from(examined.from_cache);
        if let Some(cause) = progress.start.rejects(&item, &look) {
            return fail(journal, step, cause);
        }
        // Which copy comes first depends on timing, so a collection's own files are all scored, and fold in the results.
        if remote_url(&item.url).is_some()
            && let Some(original) = self.original(progress, &look.digest)
        {
            return copied(journal, step, original);
        }
        let Some(score) = progress.head().apply(&examined.output) else { return fail(journal, step, Cause::NoScore) };
        if let Some(features) = examined.output.features() {
            feedback.remember(progress, &item.id, features.clone());
        }
        METRICS.images.add(1, &[]);
        journal.usage.images += 1;
        journal.record(Event::Scored { step, score, look });
    }

    fn original(&mut self, progress: &Progress, digest: &str) -> Option<ItemId> {
        for found in &progress.found[self.indexed..] {
            self.originals.entry(found.look.digest.clone()).or_insert_with(|| found.item.id.clone());
        }
        self.indexed = progress.found.len();
        self.originals.get(digest).cloned()
    }
}

/// Going on without an image helps only if some are at another host. Otherwise the next ones would be chosen blind.
fn has_other_work(progress: &Progress, step: u32) -> bool {
    progress.item_of(step).is_none() || progress.has_several_hosts
}

fn copied(journal: &mut Journal, step: u32, original: ItemId) {
    count(Cause::Duplicate);
    journal.record(Event::Copied { step, original: original.clone() });
    let progress = &journal.progress;
    let Some(first) = progress.find(&original).filter(|found| found.score.is_some()) else { return };
    let tags = first.item.open().tags;
    let weigh = |copy: Item| {
        let shared = copy.tags.iter().filter(|tag| tags.contains(tag)).count();
        if 2 * shared > copy.tags.len().min(tags.len()) { 1 } else { 2 }
    };
    if progress.copies[&original].iter().map(Stowed::open).map(weigh).sum::<usize>() >= PLACEHOLDER_EVIDENCE {
        count(Cause::Placeholder);
        journal.record(Event::Withdrawn(original));
    }
}

/// A site's calls were charged with their permits. A collection's are charged with the page, so a crash repeats none.
fn charge_collection(journal: &mut Journal, calls: u32) {
    if journal.progress.start.source.api.is_none() {
        journal.usage.calls += u64::from(calls);
    }
}

fn fail(journal: &mut Journal, step: u32, cause: Cause) {
    count(cause);
    journal.record(Event::ScoreFailed { step, cause });
}

fn count(cause: Cause) {
    METRICS.failures.add(1, &[label("cause", cause)]);
}

fn give_up_after(failed: &mut u32, most: u32, what: &str, latest: &Failure) -> Result<(), Halt> {
    *failed += 1;
    if *failed < most {
        return Ok(());
    }
    Err(Halt::error(format!("{most} {what} in a row failed, the last with {latest}. Resume when the source is back")))
}

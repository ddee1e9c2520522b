//! Judges what a step brought back, and records it. A failure is never a score or an answer.

use std::collections::HashMap;

use tiara_core::{Cause, Failure, Item, ItemId, Page};

use super::feedback::Feedback;
use super::steps::Outcome;
use super::writer::Writer;
use crate::fetch::{Analysed, FetchError, Fetched};
use crate::halt::Halt;
use crate::journal::{Event, Found, PackedItem, Progress, Standing};
use crate::metrics::{METRICS, label};

/// Failures in a row after which the source is taken to be down, and the rest of the budget is kept for a resume.
const FAILED_PAGES: u32 = 5;
const FAILED_DOWNLOADS: usize = 48;
/// Identical files are a placeholder once there are this many copies. One under unrelated tags counts double.
const PLACEHOLDER_EVIDENCE: usize = 4;

#[derive(Default)]
pub struct Outcomes {
    failed_pages: u32,
    failed_downloads: usize,
    /// The items that seemed to be gone. If the source turns out to be down, they may not be.
    seemed_gone: Vec<(ItemId, Cause)>,
    /// Where each file's digest first stands in `Progress::found`, for the first `indexed` pictures there.
    originals: HashMap<String, usize>,
    indexed: usize,
}

impl Outcomes {
    pub fn accept(&mut self, outcome: Outcome, journal: &mut Writer, feedback: &mut Feedback) -> Result<(), Halt> {
        match outcome {
            Outcome::Stalled(step) if has_other_work(&journal.progress, step) => {
                journal.record(Event::SetAside { step });
            }
            Outcome::Stalled(_) => {}
            Outcome::Listed(step, Fetched { page: Ok(page), calls }) => self.listed(step, page, calls, journal),
            Outcome::Listed(step, Fetched { page: Err(FetchError::Failed(failure)), calls }) => {
                return self.list_failed(step, failure, calls, journal);
            }
            Outcome::Listed(step, Fetched { page: Err(FetchError::OutOfCalls), .. })
            | Outcome::Analysed(step, Err(FetchError::OutOfCalls)) => journal.record(Event::OutOfCalls { step }),
            Outcome::Analysed(step, Ok(analysed)) => return self.analysed(step, analysed, journal, feedback),
            Outcome::Analysed(step, Err(FetchError::Failed(failure))) => return self.failed(step, &failure, journal),
            Outcome::Listed(_, Fetched { page: Err(FetchError::Halt(halt)), .. })
            | Outcome::Analysed(_, Err(FetchError::Halt(halt)))
            | Outcome::Crashed(halt) => return Err(halt),
        }
        Ok(())
    }

    fn listed(&mut self, step: u32, mut page: Page, requests: u32, journal: &mut Writer) {
        self.failed_pages = 0;
        let progress = &journal.progress;
        progress.start.screen_page(&mut page);
        // A collection that has changed is read again from its beginning, and the user pays only for what is new.
        let is_known = !page.items.is_empty() && page.items.iter().all(|item| progress.items.contains_key(&item.id));
        let is_reread = is_known && progress.has_restarted && progress.start.source.api.is_none();
        let requests = if is_reread { 0 } else { requests };
        let cached = requests == 0;
        // Past their allowance, cached pages still cost no request, but they use up the policy's calls.
        let calls = if cached { u32::from(progress.cached_pages >= progress.budget.cached_pages()) } else { requests };
        charge_collection(journal, requests);
        journal.usage.cache_hits += u64::from(cached);
        journal.record(Event::Listed { step, page, calls, cached });
    }

    fn list_failed(&mut self, step: u32, failure: Failure, calls: u32, journal: &mut Writer) -> Result<(), Halt> {
        charge_collection(journal, calls);
        count(failure.cause);
        journal.record(Event::ListFailed { step, failure: failure.clone(), calls });
        self.failed_pages += 1;
        if self.failed_pages < FAILED_PAGES {
            Ok(())
        } else {
            Err(source_is_down(FAILED_PAGES as usize, "pages", &failure))
        }
    }

    fn analysed(
        &mut self,
        step: u32,
        Analysed { output, picture, from_cache }: Analysed,
        journal: &mut Writer,
        feedback: &mut Feedback,
    ) -> Result<(), Halt> {
        let progress = &journal.progress;
        let Some(item) = progress.item_of(step).map(PackedItem::unpack) else { return Ok(()) };
        journal.usage.cache_hits += u64::from(from_cache);
        // Which copy comes first depends on timing, so a collection's own files are all scored, and fold in the results.
        if item.is_remote()
            && let Some(original) = self.original(progress, &picture.digest)
        {
            if original.score.is_none() {
                let failure = Failure::new(Cause::Placeholder, "the host serves the same file for many items");
                return self.failed(step, &failure, journal);
            }
            self.copied(step, original.item.unpack(), journal);
            return Ok(());
        }
        self.failed_downloads = 0;
        let Some(score) = progress.head().apply(&output) else {
            return self.failed(step, &Failure::new(Cause::NoScore, "the objective gave none"), journal);
        };
        if let Some(features) = output.features() {
            feedback.remember(progress, &item.id, features.clone());
        }
        METRICS.images.add(1, &[]);
        journal.usage.images += 1;
        journal.record(Event::Scored { step, score, picture });
        Ok(())
    }

    fn failed(&mut self, step: u32, failure: &Failure, journal: &mut Writer) -> Result<(), Halt> {
        let cause = failure.cause;
        let Some(item) = journal.progress.item_of(step).map(PackedItem::unpack) else { return Ok(()) };
        count(cause);
        journal.record(Event::ScoreFailed { step, cause });
        let seems_gone = matches!(cause, Cause::NotFound | Cause::Placeholder);
        // One that is gone again says nothing new of the source, so resuming gets past a long run of those.
        if seems_gone && !journal.progress.failures.was_retried(&item.id) || item.is_remote() && cause.may_pass() {
            self.failed_downloads += 1;
        } else if cause.is_filter() && cause != Cause::Removed {
            self.failed_downloads = 0;
        }
        self.seemed_gone.extend(seems_gone.then_some((item.id, cause)));
        if self.failed_downloads < FAILED_DOWNLOADS {
            return Ok(());
        }
        if !self.seemed_gone.is_empty() {
            journal.record(Event::Deferred(std::mem::take(&mut self.seemed_gone)));
        }
        Err(source_is_down(FAILED_DOWNLOADS, "downloads", failure))
    }

    fn original<'a>(&mut self, progress: &'a Progress, digest: &str) -> Option<&'a Found> {
        for (position, found) in progress.found.iter().enumerate().skip(self.indexed) {
            if found.standing == Standing::Candidate {
                self.originals.entry(found.picture.digest.clone()).or_insert(position);
            }
        }
        self.indexed = progress.found.len();
        self.originals.get(digest).map(|position| &progress.found[*position])
    }

    fn copied(&mut self, step: u32, original: Item, journal: &mut Writer) {
        count(Cause::Duplicate);
        journal.record(Event::Copied { step, original: original.id.clone() });
        let weigh = |copy: Item| {
            let shared = copy.tags.iter().filter(|tag| original.tags.contains(tag)).count();
            if 2 * shared > copy.tags.len().min(original.tags.len()) { 1 } else { 2 }
        };
        let copies = &journal.progress.copies[&original.id];
        if copies.iter().map(PackedItem::unpack).map(weigh).sum::<usize>() >= PLACEHOLDER_EVIDENCE {
            count(Cause::Placeholder);
            self.failed_downloads += copies.len() + 1;
            self.seemed_gone.extend(copies.iter().map(|copy| (copy.id.clone(), Cause::Duplicate)));
            self.seemed_gone.push((original.id.clone(), Cause::Placeholder));
            journal.record(Event::Withdrawn(original.id));
        }
    }
}

/// Going on without an image helps only if some are at another host. Otherwise the next ones would be chosen blind.
fn has_other_work(progress: &Progress, step: u32) -> bool {
    progress.item_of(step).is_none() || progress.has_several_hosts
}

/// A site's calls were charged with their permits. A collection's are charged with the page, so a crash repeats none.
fn charge_collection(journal: &mut Writer, calls: u32) {
    if journal.progress.start.source.api.is_none() {
        journal.usage.calls += u64::from(calls);
    }
}

fn count(cause: Cause) {
    METRICS.failures.add(1, &[label("cause", cause)]);
}

fn source_is_down(failures: usize, what: &str, latest: &Failure) -> Halt {
    Halt::error(format!("{failures} {what} in a row failed, the last with {latest}. Resume when the source is back"))
}

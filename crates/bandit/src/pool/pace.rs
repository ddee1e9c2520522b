//! When to pay for a page, and how far decisions may run ahead of what has been learned.

use tiara_core::Budget;

use crate::ledger::Ledger;

const WIDEST_WINDOW: f32 = 16.0;
/// A search of a site keeps one step in flight for this many of its images, up to four.
const IMAGES_FOR_A_REMOTE_STEP: u32 = 25;
/// Pages are spread over this share of the images, so that the last ones can still be used.
const PAGED_SHARE: f32 = 0.94;
/// The opening has this many pages for the square root of all the pages: 5 of 50, and 3 of 12.
const OPENING: f32 = 0.7;

/// Pages are counted, not calls, so a search that is repeated on a warm cache takes the same steps for free.
pub struct Pace {
    is_remote: bool,
    pages: u32,
    scored_since_page: bool,
}

impl Pace {
    pub fn new(is_remote: bool) -> Self {
        Self { is_remote, pages: 0, scored_since_page: false }
    }

    /// How many steps may be in flight. One at a time, a small search of a site would mostly wait for the network.
    pub fn window(&self, ledger: &Ledger) -> u32 {
        let least = if self.is_remote { (ledger.budget.images / IMAGES_FOR_A_REMOTE_STEP).min(4) } else { 1 };
        window(ledger).max(least)
    }

    pub fn restart(&mut self) {
        *self = Self::new(self.is_remote);
    }

    pub fn count_page(&mut self) {
        self.pages += 1;
        self.scored_since_page = false;
    }

    pub fn count_score(&mut self) {
        self.scored_since_page = true;
    }

    /// A few pages go out together at the start. The rest are evenly spaced, each chosen with all that is known.
    pub fn page_due(&self, ledger: &Ledger) -> bool {
        let planned = ledger.budget.calls.min(ledger.budget.images.div_ceil(2)) as f32;
        let opening = (OPENING * planned.sqrt()).min(8.0);
        // A page is seen a window after it is asked for.
        let span = PAGED_SHARE - self.window(ledger) as f32 / ledger.budget.images.max(1) as f32;
        let due = opening + (planned - opening) * (progress(ledger) / span.max(0.5)).min(1.0);
        (self.pages as f32) < if self.scored_since_page { due } else { opening }
    }

    /// How many pages to choose from one ranking. Long searches rank less often, to keep the cost of a step level.
    pub fn page_batch(&self) -> usize {
        1 + self.pages as usize / 50
    }
}

/// The share of the images that has been spent.
pub fn progress(ledger: &Ledger) -> f32 {
    (ledger.images as f32 / ledger.budget.images.max(1) as f32).min(1.0)
}

/// Early scores change the most, so the window opens gradually, and the more slowly the fewer images there are.
fn window(ledger: &Ledger) -> u32 {
    let size = (ledger.budget.images as f32 / Budget::DEFAULT.images as f32).min(1.0);
    (4.0 * size + 0.25 * size.powi(3) * ledger.attempts as f32).clamp(1.0, WIDEST_WINDOW) as u32
}

/// How many items to choose from one ranking.
pub fn item_batch(ledger: &Ledger) -> usize {
    (window(ledger).div_ceil(4) + ledger.attempts.saturating_sub(Budget::DEFAULT.images) / 60) as usize
}

/// How many new scores call for a new fit.
pub fn refit_interval(ledger: &Ledger) -> usize {
    (2 * item_batch(ledger) - 1).min(1 + ledger.attempts as usize / 12)
}

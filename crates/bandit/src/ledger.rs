use tiara_core::Budget;

/// What a search has spent. A step in flight counts as spent until its outcome is seen, so no budget is overrun.
#[derive(Clone, Copy)]
pub struct Ledger {
    pub budget: Budget,
    pub calls: u32,
    pub images: u32,
    pub attempts: u32,
    pub lists_in_flight: u32,
    /// The store refused a charge, whatever our own count says.
    pub refused: bool,
}

impl Ledger {
    pub fn new(budget: Budget) -> Self {
        Self { budget, calls: 0, images: 0, attempts: 0, lists_in_flight: 0, refused: false }
    }

    pub fn set_budget(&mut self, budget: Budget) {
        self.refused &= budget.calls <= self.budget.calls;
        self.budget = budget;
    }

    pub fn calls_left(&self) -> u32 {
        if self.refused { 0 } else { self.budget.calls.saturating_sub(self.calls) }
    }

    pub fn images_left(&self) -> u32 {
        self.budget.images.saturating_sub(self.images).min(self.budget.attempts().saturating_sub(self.attempts))
    }

    pub fn begin_list(&mut self) {
        self.calls = self.calls.saturating_add(1);
        self.lists_in_flight += 1;
    }

    /// Replaces the one call that was reserved with those that were made.
    pub fn end_list(&mut self, calls: u32) {
        self.calls = self.calls.saturating_sub(1).saturating_add(calls);
        self.lists_in_flight -= 1;
    }

    pub fn begin_score(&mut self) {
        self.images += 1;
        self.attempts += 1;
    }

    pub fn score_failed(&mut self) {
        self.images -= 1;
    }

    pub fn refund_attempt(&mut self) {
        self.attempts = self.attempts.saturating_sub(1);
    }
}

//! Runs a policy within its budgets and its window.
//!
//! The state is a function of the calls that a journal holds. After each of them the planner sees just as many
//! outcomes, in step order, as the next decision needs. So neither the timing of reports nor a `decide` that only
//! waits can change what is decided.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use tiara_core::{Action, Budget, Decision, EmbedError, Embedder, Item, ItemId, Page, PolicyKind, Tag, TagEstimate};

use crate::arms::Arms;
use crate::catalog::{Catalog, Status, TagIndex};
use crate::ledger::Ledger;
use crate::opening::Opening;
use crate::policy::{Move, Policy, Room};
use crate::pool::Pool;
use crate::{PlanError, Setup};

/// Past this many images waiting for their hosts, more would only be chosen blind.
const SCORES_ASIDE: usize = 32;

/// What came of a step.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// `calls` is 0 for a page from the cache, and above 1 after retries.
    Listed { page: Page, calls: u32 },
    /// Never trains, and does not mean that the tag is empty.
    ListFailed { calls: u32 },
    /// The store refused the charge. Nothing more is listed until the budget's calls are raised.
    OutOfCalls,
    /// More is better. A reward is judged among those of its theme.
    Scored { reward: f64, theme: u16 },
    /// Never trains, and the item is not tried again unless `retry` names it.
    ScoreFailed,
    /// The picture is sound, and not wanted. It is not counted as an attempt.
    Filtered,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    Step(Decision),
    /// For an outcome in flight.
    Wait,
    /// Nothing is in flight, and nothing more can be done.
    Done(Done),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Done {
    /// As many good rewards have come as `want` asked for.
    Enough,
    Images,
    Attempts,
    /// Every listed item has been scored too.
    CallsSpent,
    SourceExhausted,
    NoMatches,
}

/// A call that is carried out by the next one that may block and fail.
enum Pending {
    Report(u32, Outcome),
    SetAside(u32),
    Budget(Budget),
    AddTag(Tag),
    Block(String, bool),
    Retry(Vec<Tag>, Vec<ItemId>),
    RestartListings,
    Want(Target),
}

/// How many more rewards of at least `threshold` are wanted.
#[derive(Clone, Copy)]
struct Target {
    threshold: f64,
    missing: u32,
}

/// A step whose outcome the policy has not seen.
struct OpenStep {
    step: Move,
    outcome: Option<Outcome>,
    aside: bool,
    /// Its cursor is from a listing that has since changed.
    stale: bool,
}

/// One search's decisions. Methods that return a `Result` may embed tags and so block; the others are instant.
/// After an embedding error every later call fails too: start a new planner and replay.
pub struct Planner {
    policy: Box<dyn Policy>,
    seed: u64,
    fixed_window: Option<u32>,
    catalog: Catalog,
    ledger: Ledger,
    pending: VecDeque<Pending>,
    open: BTreeMap<u32, OpenStep>,
    /// Tags that the user wants asked for next.
    requests: VecDeque<TagIndex>,
    steps: u32,
    /// Steps below this have been seen, or were set aside and will be seen as soon as they are reported.
    seen: u32,
    target: Option<Target>,
    fault: Option<EmbedError>,
}

impl Planner {
    pub fn new(setup: Setup, embedder: Arc<dyn Embedder>) -> Result<Self, PlanError> {
        setup.check()?;
        let opening = Opening::new(&setup, &*embedder)?;
        let mut catalog = Catalog::default();
        let policy: Box<dyn Policy> = match setup.policy.kind {
            PolicyKind::Pool => Box::new(Pool::new(&setup, &opening, &mut catalog, embedder)?),
            _ => Box::new(Arms::new(&setup.policy, &opening, &mut catalog, embedder)?),
        };
        Ok(Self {
            policy,
            seed: setup.seed,
            fixed_window: setup.policy.window,
            catalog,
            ledger: Ledger::new(setup.budget),
            pending: VecDeque::new(),
            open: BTreeMap::new(),
            requests: VecDeque::new(),
            steps: 0,
            seen: 0,
            target: None,
            fault: None,
        })
    }

    pub fn decide(&mut self) -> Result<Next, PlanError> {
        self.catch_up()?;
        if !self.ready() {
            return Ok(if self.open.is_empty() { Next::Done(self.ending()) } else { Next::Wait });
        }
        let room = self.room();
        self.policy.prepare(&self.catalog, &room);
        let requested = self.requests.iter().find(|&&tag| room.can_list && self.catalog.tags()[tag].askable());
        let mut chance = Pcg64Mcg::seed_from_u64(self.seed.rotate_left(32) ^ u64::from(self.steps));
        let step = requested
            .map(|&tag| Move::List(tag))
            .or_else(|| self.policy.choose(&self.catalog, &room, &mut chance))
            .expect("a policy has a move whenever there is room for one");
        let decision = Decision { step: self.steps, seen: self.seen, action: self.action(step) };
        self.commit(step)?;
        Ok(Next::Step(decision))
    }

    /// Leaves the state that deciding this left, without deciding again.
    pub fn replay(&mut self, decision: &Decision) -> Result<(), PlanError> {
        self.catch_up()?;
        let misfit = |reason| PlanError::Replay { step: decision.step, reason };
        if decision.step != self.steps {
            return Err(misfit("it is out of order"));
        }
        // Only a journal from a version with another window can have seen more than we have.
        while self.seen < decision.seen && self.guarded(Self::see_next)? {}
        let room = self.room();
        self.policy.prepare(&self.catalog, &room);
        let step = match &decision.action {
            Action::List { tag, .. } => Move::List(self.catalog.add_arm(tag)),
            Action::Score { item, tag } => Move::Score {
                item: self.catalog.find_item(item).ok_or(misfit("no page listed its item"))?,
                via: self.catalog.meet_tag(tag),
            },
        };
        self.commit(step)
    }

    /// Outcomes may come in any order. A second one for a step is ignored.
    pub fn report(&mut self, step: u32, outcome: Outcome) {
        self.pending.push_back(Pending::Report(step, outcome));
    }

    /// This step waits for quota or a paused host, so later decisions go on without it.
    pub fn set_aside(&mut self, step: u32) {
        self.pending.push_back(Pending::SetAside(step));
    }

    pub fn set_budget(&mut self, budget: Budget) {
        self.pending.push_back(Pending::Budget(budget));
    }

    /// Asks for this tag next.
    pub fn add_tag(&mut self, tag: Tag) {
        self.pending.push_back(Pending::AddTag(tag));
    }

    /// Never asks for this tag, nor scores items that carry it.
    pub fn block_tag(&mut self, text: &str) {
        self.pending.push_back(Pending::Block(text.to_owned(), true));
    }

    pub fn unblock_tag(&mut self, text: &str) {
        self.pending.push_back(Pending::Block(text.to_owned(), false));
    }

    /// Asks again for tags whose last call failed, and lets items that failed be chosen again.
    pub fn retry(&mut self, tags: Vec<Tag>, items: Vec<ItemId>) {
        self.pending.push_back(Pending::Retry(tags, items));
    }

    /// The source's pages have changed, so every tag is listed from its start again.
    pub fn restart_listings(&mut self) {
        self.pending.push_back(Pending::RestartListings);
    }

    /// Takes no further step once `count` more rewards of at least `threshold` have been seen.
    pub fn want(&mut self, threshold: f64, count: u32) {
        self.pending.push_back(Pending::Want(Target { threshold, missing: count }));
    }

    /// The pages that were replayed so far came from another search, and do not count towards this one's pace.
    pub fn restart_pace(&mut self) {
        self.policy.restart_pace();
    }

    /// Learns from items whose rewards and themes are known at no cost. They are never scored, and not charged.
    pub fn teach(&mut self, items: &[(Arc<Item>, f64, u16)]) -> Result<(), PlanError> {
        self.catch_up()?;
        let from = self.catalog.scored().len();
        for &(ref item, reward, theme) in items.iter().filter(|(_, reward, _)| reward.is_finite()) {
            let index = self.catalog.meet_item(item, None);
            if matches!(self.catalog.items()[index].status, Status::Listed | Status::Blocked) {
                self.catalog.set_reward(index, reward, theme);
                self.catalog.reveal(index);
            }
        }
        self.guarded(|planner| planner.policy.learn(&mut planner.catalog, from).and_then(|()| planner.settle()))
    }

    /// Changes or withdraws rewards that were reported or taught, and refits. A withdrawn one stays charged.
    pub fn replace_rewards(&mut self, rewards: &[(ItemId, Option<f64>)]) -> Result<(), PlanError> {
        self.catch_up()?;
        self.catalog.replace_rewards(rewards);
        self.guarded(|planner| planner.policy.learn(&mut planner.catalog, 0))
    }

    /// The best tags among those that scored pictures carry, best first.
    pub fn estimates(&mut self, count: usize) -> Result<Vec<TagEstimate>, PlanError> {
        self.catch_up()?;
        let tags = self.catalog.tags();
        let mut images = vec![0; self.catalog.tags().len()];
        for &item in self.catalog.scored() {
            self.catalog.items()[item].tags().for_each(|tag| images[tag] += 1);
        }
        let mut estimates = self.policy.estimates(&self.catalog);
        estimates.retain(|&(tag, _)| images[tag] > 0 && !tags[tag].blocked);
        estimates.sort_by(|a, b| b.1.total_cmp(&a.1));
        let explain = |(tag, estimate): (TagIndex, f64)| TagEstimate {
            tag: tags[tag].tag.text().to_owned(),
            estimate,
            images: images[tag],
        };
        Ok(estimates.into_iter().take(count).map(explain).collect())
    }

    /// Work that an embedding error can leave half done.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, EmbedError>) -> Result<T, PlanError> {
        let result = self.fault.take().map_or_else(|| work(self), Err);
        self.fault = result.as_ref().err().cloned();
        Ok(result?)
    }

    fn catch_up(&mut self) -> Result<(), PlanError> {
        self.guarded(|planner| {
            while let Some(change) = planner.pending.pop_front() {
                planner.carry_out(change)?;
                planner.settle()?;
            }
            Ok(())
        })
    }

    fn carry_out(&mut self, change: Pending) -> Result<(), EmbedError> {
        match change {
            Pending::Report(step, outcome) => return self.receive(step, outcome),
            Pending::SetAside(step) => self.open.get_mut(&step).into_iter().for_each(|open| open.aside = true),
            Pending::Budget(budget) => self.ledger.set_budget(budget),
            Pending::Block(text, blocked) => self.catalog.set_blocked(&text, blocked),
            Pending::Retry(tags, items) => return self.reopen(&tags, &items),
            Pending::Want(target) => self.target = Some(target),
            Pending::RestartListings => {
                self.open.values_mut().for_each(|open| open.stale = true);
                self.catalog.restart_listings(|_| true);
            }
            Pending::AddTag(tag) => {
                let tag = self.catalog.add_arm(&tag);
                self.requests.push_back(tag);
                self.policy.steer(&self.catalog, tag)?;
            }
        }
        Ok(())
    }

    fn reopen(&mut self, tags: &[Tag], items: &[ItemId]) -> Result<(), EmbedError> {
        // A failure that was seen only afterwards would undo its retry.
        let has_failed =
            |open: &OpenStep| matches!(open.outcome, Some(Outcome::ListFailed { .. } | Outcome::ScoreFailed));
        let failed: Vec<u32> = self.open.iter().filter(|(_, open)| has_failed(open)).map(|(&step, _)| step).collect();
        failed.into_iter().try_for_each(|step| self.see(step))?;
        for tag in tags {
            let tag = self.catalog.reopen_tag(tag);
            self.requests.push_back(tag);
        }
        for item in items {
            if let Some(item) = self.catalog.reopen_item(item) {
                self.ledger.refund_attempt();
                self.policy.reopen(&self.catalog, item);
            }
        }
        Ok(())
    }

    fn receive(&mut self, step: u32, mut outcome: Outcome) -> Result<(), EmbedError> {
        let Some(open) = self.open.get_mut(&step).filter(|open| open.outcome.is_none()) else {
            return Ok(());
        };
        if let (Move::Score { item, .. }, &Outcome::Scored { reward, theme }) = (open.step, &outcome) {
            if reward.is_finite() {
                self.catalog.set_reward(item, reward, theme);
            } else {
                outcome = Outcome::ScoreFailed;
            }
        }
        (open.outcome, open.aside) = (Some(outcome), false);
        if step < self.seen { self.see(step) } else { Ok(()) }
    }

    /// Sees outcomes until a decision can be made or the next one is missing.
    fn settle(&mut self) -> Result<(), EmbedError> {
        while !self.ready() && self.see_next()? {}
        Ok(())
    }

    fn see_next(&mut self) -> Result<bool, EmbedError> {
        let is_awaited = |open: &OpenStep| !open.aside && open.outcome.is_none();
        if self.seen == self.steps || self.open.get(&self.seen).is_some_and(is_awaited) {
            return Ok(false);
        }
        self.seen += 1;
        self.see(self.seen - 1).map(|()| true)
    }

    /// Shows the policy a step's outcome, if it has one.
    fn see(&mut self, step: u32) -> Result<(), EmbedError> {
        let Some(outcome) = self.open.get_mut(&step).and_then(|open| open.outcome.take()) else { return Ok(()) };
        let OpenStep { step, stale, .. } = self.open.remove(&step).expect("found above");
        match (step, outcome) {
            (Move::List(tag), Outcome::Listed { page, calls }) => {
                self.ledger.end_list(calls);
                let listing = self.catalog.add_page(tag, page);
                if stale {
                    self.catalog.restart_listings(|listed| listed == tag);
                }
                self.policy.see_page(&mut self.catalog, &listing)?;
            }
            (Move::List(tag), Outcome::OutOfCalls) => {
                self.ledger.end_list(0);
                self.ledger.refused = true;
                self.catalog.change_tag(tag, |tag| tag.in_flight = false);
            }
            (Move::List(tag), failure) => {
                self.ledger.end_list(if let Outcome::ListFailed { calls } = failure { calls } else { 1 });
                self.catalog.end_call(tag, false);
            }
            (Move::Score { item, .. }, Outcome::Scored { reward, .. }) => {
                if let Some(target) = self.target.as_mut().filter(|target| reward >= target.threshold) {
                    target.missing = target.missing.saturating_sub(1);
                }
                let from = self.catalog.scored().len();
                self.catalog.reveal(item);
                self.policy.learn(&mut self.catalog, from)?;
            }
            (Move::Score { .. }, Outcome::Filtered) => {
                self.ledger.score_failed();
                self.ledger.refund_attempt();
            }
            (Move::Score { .. }, _) => self.ledger.score_failed(),
        }
        Ok(())
    }

    fn has_enough(&self) -> bool {
        self.target.is_some_and(|target| target.missing == 0)
    }

    fn room(&self) -> Room {
        let aside = || self.open.values().filter(|open| open.aside);
        let wants_images = self.ledger.images_left() > 0 && !self.has_enough();
        let list_aside = aside().any(|open| matches!(open.step, Move::List(_)));
        let open = wants_images && aside().count() < SCORES_ASIDE;
        Room {
            can_list: open && !list_aside && self.ledger.calls_left() > 0 && self.catalog.askable() > 0,
            can_score: open && self.catalog.unscored() > 0,
            ledger: self.ledger,
        }
    }

    fn ready(&self) -> bool {
        let window = self.fixed_window.unwrap_or_else(|| self.policy.window(&self.ledger));
        let room = self.room();
        self.steps - self.seen < window
            && (room.can_list || room.can_score)
            && !self.policy.awaits_page(&self.catalog, &room)
    }

    fn ending(&self) -> Done {
        let out_of_calls = self.catalog.askable() > 0;
        let answered = self.catalog.tags().iter().any(|tag| tag.pages > 0);
        if self.has_enough() {
            Done::Enough
        } else if self.ledger.images >= self.ledger.budget.images {
            Done::Images
        } else if self.ledger.images_left() == 0 {
            Done::Attempts
        } else if !self.catalog.has_listed() && (answered || !out_of_calls) {
            Done::NoMatches
        } else if out_of_calls {
            Done::CallsSpent
        } else {
            Done::SourceExhausted
        }
    }

    fn action(&self, step: Move) -> Action {
        let tags = self.catalog.tags();
        match step {
            Move::List(tag) => Action::List { tag: tags[tag].tag.clone(), cursor: self.catalog.cursor(tag) },
            Move::Score { item, via } => {
                Action::Score { item: self.catalog.items()[item].id.clone(), tag: tags[via].tag.clone() }
            }
        }
    }

    fn commit(&mut self, step: Move) -> Result<(), PlanError> {
        match step {
            Move::List(tag) => {
                self.ledger.begin_list();
                self.catalog.change_tag(tag, |tag| tag.in_flight = true);
                self.requests.retain(|&request| request != tag);
            }
            Move::Score { item, via } => {
                self.ledger.begin_score();
                self.catalog.take_item(item, via);
            }
        }
        self.policy.commit(&self.catalog, step);
        self.open.insert(self.steps, OpenStep { step, outcome: None, aside: false, stale: false });
        self.steps += 1;
        self.guarded(Self::settle)
    }
}

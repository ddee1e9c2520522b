//! A search's state, as its journal gives it. Running, resuming, watching and reporting all fold events through here.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use tiara_core::{
    Action, Budget, Cause, Command, Head, Item, ItemId, ModelSpec, Page, Score, State, Summary, TagEstimate, digest,
    tag_name,
};
use tiara_store::{StoreError, StoreResult};

use crate::event::{Event, Look, Start, Status};
use crate::stop::Stop;
use crate::stowed::{Stowed, stow};

/// A picture with a score.
#[derive(Clone, Debug)]
pub struct Found {
    pub item: Stowed,
    /// `None` once it is void.
    pub score: Option<Score>,
    pub look: Look,
    pub eligible: bool,
    /// The journal entry that brought it.
    pub offset: u32,
    /// What the search had spent by then. No images means that it was known beforehand.
    pub calls: u32,
    pub images: u32,
}

#[derive(Clone, Debug)]
pub struct Progress {
    pub start: Arc<Start>,
    /// Events applied.
    pub offset: u32,
    pub budget: Budget,
    /// The head as ratings have left it, if there are any.
    pub refitted: Option<Head>,
    /// Whether there are ratings that the head does not know of.
    pub needs_refit: bool,
    pub taught: bool,
    pub stop: Option<Stop>,
    pub messages_read: u32,
    /// Steps with no outcome yet.
    pub open: BTreeMap<u32, Action>,
    pub items: HashMap<ItemId, Stowed>,
    /// Whether their pictures are at more than one host, and where the first is.
    pub has_several_hosts: bool,
    first_host: Option<String>,
    pub found: Vec<Found>,
    positions: HashMap<ItemId, usize>,
    /// Items with the same bytes as a scored one.
    pub copies: HashMap<ItemId, Vec<Stowed>>,
    pub calls: u32,
    pub cached_pages: u32,
    pub images: u32,
    pub failures: BTreeMap<Cause, u32>,
    pub skipped: BTreeMap<Cause, u32>,
    best: Option<f64>,
    tag: Option<String>,
    pub estimates: Vec<TagEstimate>,
    pub ratings: BTreeMap<ItemId, bool>,
    pub questions: Vec<ItemId>,
    /// As they were typed, by `tag_name`.
    pub blocked: BTreeMap<String, String>,
}

impl Progress {
    /// Starts from a journal's first event.
    pub fn begin(first: Option<&Event>) -> StoreResult<Self> {
        let start = match first {
            Some(Event::Started(start)) => start.clone(),
            Some(_) => return Err(StoreError::Unusable("the search's journal has lost its beginning".to_owned())),
            None => return Err(StoreError::Fenced),
        };
        Ok(Self {
            budget: start.spec.budget,
            start,
            offset: 0,
            refitted: None,
            needs_refit: false,
            taught: false,
            stop: None,
            messages_read: 0,
            open: BTreeMap::new(),
            items: HashMap::new(),
            has_several_hosts: false,
            first_host: None,
            found: Vec::new(),
            positions: HashMap::new(),
            copies: HashMap::new(),
            calls: 0,
            cached_pages: 0,
            images: 0,
            failures: BTreeMap::new(),
            skipped: BTreeMap::new(),
            best: None,
            tag: None,
            estimates: Vec::new(),
            ratings: BTreeMap::new(),
            questions: Vec::new(),
            blocked: BTreeMap::new(),
        })
    }

    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Started(_) | Event::SetAside { .. } => {}
            Event::Taught(known) => {
                self.taught = true;
                let items: Vec<&Item> = known.iter().map(|known| &*known.item).collect();
                for (known, item) in known.iter().zip(stow(&items)) {
                    self.add(item, known.score, known.look.clone(), known.eligible);
                }
            }
            Event::Decided(decision) => {
                let (Action::List { tag, .. } | Action::Score { tag, .. }) = &decision.action;
                self.tag = Some(tag.text().to_owned());
                self.open.insert(decision.step, decision.action.clone());
            }
            Event::Listed { step, page, calls, cached } => {
                self.open.remove(step);
                self.calls += if *cached { 0 } else { *calls };
                self.cached_pages += u32::from(*cached);
                self.list(page);
                for (cause, count) in &page.skipped {
                    *self.skipped.entry(*cause).or_default() += count;
                }
            }
            Event::ListFailed { step, failure, calls } => {
                self.open.remove(step);
                self.calls += calls;
                self.fail(failure.cause);
            }
            Event::OutOfCalls { step } => drop(self.open.remove(step)),
            Event::Scored { step, score, look } => {
                if let Some(item) = self.close(*step) {
                    self.images += 1;
                    self.add(item, *score, look.clone(), true);
                }
            }
            Event::ScoreFailed { step, cause } => {
                self.open.remove(step);
                self.fail(*cause);
            }
            Event::Copied { step, original } => {
                let copy = self.close(*step);
                self.copies.entry(original.clone()).or_default().extend(copy);
                self.fail(Cause::Duplicate);
            }
            Event::Withdrawn(item) => {
                self.rescore(&[(item.clone(), None)]);
                self.fail(Cause::Placeholder);
            }
            Event::Commanded(command) => self.obey(command),
            Event::Rescored { head, scores } => {
                (self.refitted, self.needs_refit) = (Some(head.clone()), false);
                self.rescore(scores);
            }
            Event::Estimated(estimates) => self.estimates.clone_from(estimates),
            Event::Asked(questions) => self.questions.clone_from(questions),
            Event::Stopped(stop) => self.stop = Some(stop.clone()),
            Event::Resumed => self.stop = None,
        }
        self.offset += 1;
    }

    fn list(&mut self, page: &Page) {
        let new: Vec<&Item> =
            page.items.iter().map(|item| &**item).filter(|item| !self.items.contains_key(&item.id)).collect();
        for item in &new {
            let host = item.url.split_once("://").and_then(|(_, rest)| rest.split('/').next()).unwrap_or_default();
            self.has_several_hosts |= self.first_host.get_or_insert_with(|| host.to_owned()) != host;
        }
        self.items.extend(stow(&new).into_iter().map(|item| (item.id.clone(), item)));
    }

    fn obey(&mut self, command: &Command) {
        self.messages_read += 1;
        match command {
            Command::Extend { calls, images } => self.budget = self.budget.raised(*calls, *images),
            Command::AddTag(tag) => drop(self.blocked.remove(&tag_name(tag))),
            Command::BlockTag(tag) => drop(self.blocked.insert(tag_name(tag), tag.to_lowercase())),
            Command::Rate { item, liked } => {
                self.needs_refit |= self.ratings.insert(item.clone(), *liked) != Some(*liked);
            }
            Command::Pause | Command::Cancel => {}
        }
    }

    fn close(&mut self, step: u32) -> Option<Stowed> {
        let item = self.item_of(step).cloned();
        self.open.remove(&step);
        item
    }

    fn fail(&mut self, cause: Cause) {
        *self.failures.entry(cause).or_default() += 1;
    }

    fn add(&mut self, item: Stowed, score: Score, look: Look, eligible: bool) {
        if eligible {
            self.best = self.better(self.best, score.value);
        }
        self.positions.insert(item.id.clone(), self.found.len());
        let (offset, calls, images) = (self.offset, self.calls, self.images);
        self.found.push(Found { item, score: Some(score), look, eligible, offset, calls, images });
    }

    fn rescore(&mut self, scores: &[(ItemId, Option<Score>)]) {
        for (item, score) in scores {
            if let Some(position) = self.positions.get(item) {
                self.found[*position].score = *score;
            }
        }
        self.best = self.candidates().fold(None, |best, (_, score)| self.better(best, score.value));
    }

    pub fn better(&self, best: Option<f64>, score: f64) -> Option<f64> {
        let reward = |score| self.start.objective.reward(score);
        best.filter(|best| reward(*best) >= reward(score)).or(Some(score))
    }

    /// The pictures that may be results, in the order that they were found.
    pub fn candidates(&self) -> impl Iterator<Item = (&Found, Score)> {
        self.found.iter().filter(|found| found.eligible).filter_map(|found| Some((found, found.score?)))
    }

    pub fn find(&self, item: &str) -> Option<&Found> {
        self.positions.get(item).map(|position| &self.found[*position])
    }

    /// The item that an open step is scoring.
    pub fn item_of(&self, step: u32) -> Option<&Stowed> {
        match self.open.get(&step)? {
            Action::Score { item, .. } => self.items.get(item),
            Action::List { .. } => None,
        }
    }

    pub fn head(&self) -> &Head {
        self.refitted.as_ref().unwrap_or(&self.start.objective.head)
    }

    /// Names the profile's table, if the search has one.
    pub fn profile(&self) -> Option<String> {
        let spec = &self.start.spec;
        Some(digest([spec.profile.as_deref()?, &self.start.goal(), spec.embedding.as_deref().unwrap_or_default()]))
    }

    pub fn status(&self) -> Status {
        let (start, stop) = (&self.start, self.stop.as_ref());
        let summary = Summary {
            id: start.id.clone(),
            state: stop.map_or(State::Running, |stop| stop.state),
            stop_reason: stop.and_then(|stop| stop.reason),
            message: stop.map(|stop| stop.message.clone()),
            waiting_until: None,
            calls: self.calls,
            cached_pages: self.cached_pages,
            images: self.images,
            failures: self.failures.clone(),
            budget: self.budget,
            best: self.best,
            tag: self.tag.clone(),
            source: start.spec.source.clone(),
            objective: start.objective.label.clone(),
            policy: start.spec.policy.kind,
            created: start.created,
            attached: matches!(start.objective.model, ModelSpec::Attached(_)),
            awaits_scorer: stop == Some(&Stop::detached()),
            by_ratings: start.spec.objective.goal == tiara_core::Goal::Rate,
        };
        let (scope, goal, model) = (start.scope(), start.goal(), start.model.clone());
        Status { summary, messages_read: self.messages_read, scope, goal, model }
    }
}

//! A search's state, as its journal gives it. Running, resuming, watching and reporting all fold events through here.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use tiara_core::{
    Action, Budget, Cause, CollectionInfo, Head, Item, ItemId, Page, Score, State, Tag, TagEstimate, tag_name,
};
use tiara_store::{StoreError, StoreResult};

use super::failures::Failures;
use super::packed::pack;
use super::{Event, Message, PackedItem, PictureInfo, Standing, Start, Stop};

/// A picture with a score.
#[derive(Clone, Debug)]
pub struct Found {
    pub item: PackedItem,
    /// `None` once it is withdrawn as a placeholder.
    pub score: Option<Score>,
    pub picture: PictureInfo,
    pub standing: Standing,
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
    /// As the source last described itself.
    pub source_identity: String,
    pub listing: String,
    pub collection: Option<CollectionInfo>,
    /// Whether the collection has changed since its known items were read.
    pub has_stale_items: bool,
    /// Items whose corrected licence is not among those asked for.
    pub unlicensed: HashSet<ItemId>,
    /// Whether its tags have had to be listed from their beginnings again.
    pub has_restarted: bool,
    /// The head as ratings have left it, if there are any.
    pub refitted: Option<Head>,
    /// Whether there are ratings that the head or some of the scores do not reflect.
    pub needs_refit: bool,
    /// Whether a refit goes on without the pictures that are gone, as it does once the user has resumed after a rating.
    pub accepts_missing_pictures: bool,
    /// Candidates whose scores are from an earlier head.
    pub outdated: HashSet<ItemId>,
    pub is_warm_started: bool,
    pub stop: Option<Stop>,
    pub messages_read: u32,
    /// Steps with no outcome yet.
    pub open: BTreeMap<u32, Action>,
    pub items: HashMap<ItemId, PackedItem>,
    /// Whether their pictures are at more than one host, and where the first is.
    pub has_several_hosts: bool,
    first_host: Option<String>,
    pub found: Vec<Found>,
    positions: HashMap<ItemId, usize>,
    /// Items with the same bytes as a scored one.
    pub copies: HashMap<ItemId, Vec<PackedItem>>,
    /// The digests of the files that were withdrawn.
    pub placeholders: Vec<String>,
    pub calls: u32,
    pub cached_pages: u32,
    pub images: u32,
    pub failures: Failures,
    pub skipped: BTreeMap<Cause, u32>,
    pub best: Option<f64>,
    /// The tag of the latest step.
    pub tag: Option<String>,
    pub estimates: Vec<TagEstimate>,
    pub ratings: BTreeMap<ItemId, bool>,
    pub rejected: BTreeSet<ItemId>,
    pub questions: Vec<ItemId>,
    /// As they were typed, by `tag_name`.
    pub blocked: BTreeMap<String, String>,
}

impl Progress {
    /// Starts from a journal's first event.
    pub fn begin(first: Option<&Event>) -> StoreResult<Self> {
        let start = match first {
            Some(Event::Started(start)) => start.clone(),
            Some(_) => return Err(StoreError::Damaged("the search's journal has lost its beginning".to_owned())),
            None => return Err(StoreError::Fenced),
        };
        Ok(Self {
            budget: start.spec.budget,
            source_identity: start.source.identity.clone(),
            listing: start.source.listing.clone(),
            collection: start.source.collection,
            has_stale_items: false,
            unlicensed: HashSet::new(),
            has_restarted: false,
            start,
            offset: 0,
            refitted: None,
            needs_refit: false,
            accepts_missing_pictures: false,
            outdated: HashSet::new(),
            is_warm_started: false,
            stop: None,
            messages_read: 0,
            open: BTreeMap::new(),
            items: HashMap::new(),
            has_several_hosts: false,
            first_host: None,
            found: Vec::new(),
            positions: HashMap::new(),
            copies: HashMap::new(),
            placeholders: Vec::new(),
            calls: 0,
            cached_pages: 0,
            images: 0,
            failures: Failures::default(),
            skipped: BTreeMap::new(),
            best: None,
            tag: None,
            estimates: Vec::new(),
            ratings: BTreeMap::new(),
            rejected: BTreeSet::new(),
            questions: Vec::new(),
            blocked: BTreeMap::new(),
        })
    }

    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Started(_) | Event::SetAside { .. } | Event::Retried { .. } | Event::Wanted(_) => {}
            Event::WarmStarted(known) => {
                self.is_warm_started = true;
                let items: Vec<&Item> = known.iter().map(|known| &known.item).collect();
                for (known, item) in known.iter().zip(pack(&items)) {
                    self.add(item, known.score, known.picture.clone(), known.standing);
                }
            }
            Event::Decided(decision) => {
                let (Action::List { tag, .. } | Action::Score { tag, .. }) = &decision.action;
                self.tag = Some(tag.text().to_owned());
                if let Action::Score { item, .. } = &decision.action {
                    self.failures.item_started(item);
                }
                self.open.insert(decision.step, decision.action.clone());
            }
            Event::Listed { step, page, calls, cached } => {
                self.close_listing(*step).and_then(|tag| self.failures.tags.remove(&tag));
                self.calls += if *cached { 0 } else { *calls };
                self.cached_pages += u32::from(*cached);
                self.list(page);
            }
            Event::ListFailed { step, failure, calls } => {
                let tag = self.close_listing(*step);
                self.failures.tags.extend(tag.map(|tag| (tag, failure.clone())));
                self.failures.count(failure.cause);
                self.calls += calls;
            }
            Event::OutOfCalls { step } => drop(self.open.remove(step)),
            Event::Scored { step, score, picture } => {
                if let Some(item) = self.close_scoring(*step) {
                    self.images += 1;
                    self.add(item, *score, picture.clone(), Standing::Candidate);
                }
            }
            Event::ScoreFailed { step, cause } => {
                if let Some(item) = self.close_scoring(*step) {
                    self.failures.item_failed(&item.unpack(), *cause);
                }
            }
            Event::Copied { step, original } => {
                let copy = self.close_scoring(*step);
                self.copies.entry(original.clone()).or_default().extend(copy);
                self.failures.count(Cause::Duplicate);
            }
            Event::Withdrawn(item) => self.withdraw(item),
            Event::Deferred(items) => self.failures.deferred.extend(items.iter().cloned()),
            Event::SourceChanged { identity, listing, restarts, collection } => {
                self.collection = *collection;
                self.has_stale_items |= *restarts && collection.is_some();
                self.source_identity.clone_from(identity);
                self.listing.clone_from(listing);
                self.has_restarted |= restarts;
                for action in self.open.values_mut().filter(|_| *restarts) {
                    if let Action::List { cursor, .. } = action {
                        *cursor = None;
                    }
                }
            }
            Event::Updated(items) => self.update(items),
            Event::Commanded(message) => self.read_message(message),
            Event::Rescored { head, scores } => self.rescore(head, scores),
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
        self.items.extend(pack(&new).into_iter().map(|item| (item.id.clone(), item)));
        for (cause, count) in &page.skipped {
            *self.skipped.entry(*cause).or_default() += count;
        }
    }

    fn update(&mut self, items: &[Item]) {
        self.has_stale_items = false;
        let is_licensed = self.start.spec.filter.license_test();
        for (item, packed) in items.iter().zip(pack(&Vec::from_iter(items))) {
            self.unlicensed.remove(&item.id);
            self.unlicensed.extend((!is_licensed(item)).then(|| item.id.clone()));
            if let Some(&position) = self.positions.get(&item.id) {
                // The score is for the file that was read then.
                if self.found[position].item.unpack().url == item.url {
                    self.found[position].item = packed.clone();
                }
            }
            self.items.entry(item.id.clone()).and_modify(|listed| *listed = packed);
        }
    }

    fn read_message(&mut self, message: &Message) {
        self.messages_read += 1;
        match message {
            Message::Extend { calls, images } => {
                self.budget = self.budget.raised(*calls, *images);
                self.needs_refit |= !self.outdated.is_empty();
                self.accepts_missing_pictures = true;
            }
            Message::AddTag(tag) => drop(self.blocked.remove(&tag_name(tag))),
            Message::BlockTag(tag) => drop(self.blocked.insert(tag_name(tag), tag.to_lowercase())),
            Message::Rate { item, liked } => {
                // Pictures that are already known to be missing do not stop each later rating.
                self.accepts_missing_pictures &= !self.outdated.is_empty();
                self.needs_refit |= self.ratings.insert(item.clone(), *liked) != Some(*liked);
            }
            Message::Reject { items, undo } => self.reject(items, *undo),
            Message::Pause | Message::Cancel => {}
        }
    }

    fn reject(&mut self, items: &[ItemId], undo: bool) {
        for item in items {
            if !undo {
                self.rejected.insert(item.clone());
                continue;
            }
            self.rejected.remove(item);
            // "Less like this" hides a picture too.
            if self.ratings.get(item) == Some(&false) {
                self.ratings.remove(item);
                self.needs_refit = true;
            }
        }
        self.update_best();
    }

    fn close_listing(&mut self, step: u32) -> Option<Tag> {
        match self.open.remove(&step)? {
            Action::List { tag, .. } => Some(tag),
            Action::Score { .. } => None,
        }
    }

    fn close_scoring(&mut self, step: u32) -> Option<PackedItem> {
        let item = self.item_of(step).cloned();
        self.open.remove(&step);
        item
    }

    fn add(&mut self, item: PackedItem, score: Score, picture: PictureInfo, standing: Standing) {
        if standing == Standing::Candidate {
            self.best = self.better(self.best, score.value);
        }
        self.positions.insert(item.id.clone(), self.found.len());
        let Self { offset, calls, images, .. } = *self;
        self.found.push(Found { item, score: Some(score), picture, standing, offset, calls, images });
    }

    fn withdraw(&mut self, item: &ItemId) {
        if let Some(&position) = self.positions.get(item) {
            self.found[position].score = None;
            self.placeholders.push(self.found[position].picture.digest.clone());
        }
        self.copies.remove(item);
        self.outdated.remove(item);
        self.failures.count(Cause::Placeholder);
        self.update_best();
    }

    fn rescore(&mut self, head: &Head, scores: &[(ItemId, Score)]) {
        self.refitted = Some(head.clone());
        self.needs_refit = false;
        self.outdated = self.candidates().map(|(found, _)| found.item.id.clone()).collect();
        for (item, score) in scores {
            self.outdated.remove(item);
            if let Some(&position) = self.positions.get(item) {
                self.found[position].score = Some(*score);
            }
        }
        self.update_best();
    }

    fn update_best(&mut self) {
        let kept = self.candidates().filter(|(found, _)| !self.rejected.contains(&found.item.id));
        self.best = kept.fold(None, |best, (_, score)| self.better(best, score.value));
    }

    pub fn better(&self, best: Option<f64>, score: f64) -> Option<f64> {
        let reward = |score| self.start.objective.reward(score);
        best.filter(|best| reward(*best) >= reward(score)).or(Some(score))
    }

    /// The pictures that may be results, in the order that they were found.
    pub fn candidates(&self) -> impl Iterator<Item = (&Found, Score)> {
        let candidates = self.found.iter().filter(|found| found.standing == Standing::Candidate);
        candidates.filter_map(|found| Some((found, found.score?)))
    }

    pub fn find(&self, item: &str) -> Option<&Found> {
        self.positions.get(item).map(|position| &self.found[*position])
    }

    /// The item that an open step is scoring.
    pub fn item_of(&self, step: u32) -> Option<&PackedItem> {
        match self.open.get(&step)? {
            Action::Score { item, .. } => self.items.get(item),
            Action::List { .. } => None,
        }
    }

    pub fn head(&self) -> &Head {
        self.refitted.as_ref().unwrap_or(&self.start.objective.head)
    }

    pub fn state(&self) -> State {
        self.stop.as_ref().map_or(State::Running, |stop| stop.kind.state())
    }
}

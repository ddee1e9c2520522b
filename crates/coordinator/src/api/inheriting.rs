//! What a search takes over from the one that it starts `from`: its pages and its hidden pictures, and no score.

use std::collections::HashMap;
use std::sync::Arc;

use tiara_core::{Action, ApiError, ApiResult, Cause, Decision, Fingerprint, Item, Page, SearchSpec, SourceInfo};

use super::Session;
use crate::journal::{Event, Progress, Start, fold};

pub struct Parent {
    events: Vec<Event>,
    progress: Progress,
}

impl Session {
    /// Also fills in the spec's source, if it names none.
    pub(super) async fn parent(&self, spec: &mut SearchSpec) -> ApiResult<Option<Parent>> {
        let Some(id) = &spec.from else { return Ok(None) };
        self.record(id).await?;
        let events = self.api.readers.events(id, 0).await?;
        let parent = self.api.threads.run(move || fold(&events).map(|progress| Parent { events, progress })).await?;
        if spec.source.is_empty() {
            spec.source.clone_from(&parent.progress.start.spec.source);
            spec.source_command.clone_from(&parent.progress.start.spec.source_command);
        }
        Ok(Some(parent))
    }
}

impl Parent {
    /// The pictures that were excluded, rejected or rated down.
    pub fn hidden(&self) -> impl Iterator<Item = Fingerprint> {
        let progress = &self.progress;
        let disliked = progress.ratings.iter().filter(|(_, liked)| !**liked).map(|(item, _)| item);
        let hidden = progress.rejected.iter().chain(disliked).filter_map(|item| progress.find(item));
        hidden.map(|found| &found.picture.fingerprint).chain(&progress.start.excluded).cloned()
    }

    /// Its pages, as steps that the new search has already taken at no cost.
    pub fn into_steps(self, start: &Start) -> ApiResult<Vec<Event>> {
        let Self { events, progress } = self;
        let source = &start.source;
        if start.spec.source != progress.start.spec.source && source.identity != progress.source_identity {
            let theirs = &progress.start.spec.source;
            return Err(ApiError::Invalid(format!("the earlier search was of {theirs}: leave --source out")));
        }
        let mut pages = pages(events);
        let reused = reused_items(&progress);
        let has_reused = !reused.is_empty();
        // They were on no page of its own, so they go under any tag, whose listing then has to start again.
        if let Some(tag) = reused.iter().find_map(|item| item.tags.first()).cloned() {
            pages.push((Action::List { tag, cursor: None }, Page { items: reused, ..Page::default() }));
        }
        let is_licensed = start.spec.filter.license_test();
        let mut steps = Vec::new();
        for ((action, mut page), step) in pages.into_iter().zip(0..) {
            let unlicensed = page.items.extract_if(.., |item| !is_licensed(item)).count() as u32;
            page.skipped = (unlicensed > 0).then_some((Cause::License, unlicensed)).into_iter().collect();
            start.screen_page(&mut page);
            steps.push(Event::Decided(Decision { step, seen: step, action }));
            steps.push(Event::Listed { step, page, calls: 0, cached: true });
        }
        let has_same_pages = progress.listing == source.listing && progress.start.spec.filter == start.spec.filter;
        if !has_same_pages || progress.has_restarted || has_reused {
            let SourceInfo { identity, listing, collection, .. } = source.clone();
            steps.push(Event::SourceChanged { identity, listing, restarts: true, collection });
        }
        Ok(steps)
    }
}

/// Each page with the request that brought it.
fn pages(events: Vec<Event>) -> Vec<(Action, Page)> {
    let mut requests = HashMap::new();
    let mut pages = Vec::new();
    for event in events {
        match event {
            Event::Decided(Decision { step, action: action @ Action::List { .. }, .. }) => {
                drop(requests.insert(step, action))
            }
            Event::Listed { step, page, .. } => pages.extend(requests.remove(&step).map(|action| (action, page))),
            _ => {}
        }
    }
    pages
}

/// The candidates that came from a profile or from other searches.
fn reused_items(progress: &Progress) -> Vec<Arc<Item>> {
    let items = progress.candidates().map(|(found, _)| &found.item);
    items.filter(|item| !progress.items.contains_key(&item.id)).map(|item| Arc::new(item.unpack())).collect()
}

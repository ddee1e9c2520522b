//! What a search takes over from the one that it starts `from`: its pages and its hidden pictures, and no score.

use std::collections::HashMap;

use tiara_core::{Action, ApiError, ApiResult, Cause, Decision, Fingerprint, SearchSpec};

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
        let is_licensed = start.spec.filter.license_test();
        let mut requests = HashMap::new();
        let mut steps = Vec::new();
        for event in events {
            match event {
                Event::Decided(Decision { step, action: action @ Action::List { .. }, .. }) => {
                    requests.insert(step, action);
                }
                Event::Listed { step, mut page, .. } => {
                    let Some(action) = requests.remove(&step) else { continue };
                    let unlicensed = page.items.extract_if(.., |item| !is_licensed(item)).count() as u32;
                    page.skipped = (unlicensed > 0).then_some((Cause::License, unlicensed)).into_iter().collect();
                    start.screen_page(&mut page);
                    let step = steps.len() as u32 / 2;
                    steps.push(Event::Decided(Decision { step, seen: step, action }));
                    steps.push(Event::Listed { step, page, calls: 0, cached: true });
                }
                _ => {}
            }
        }
        let has_same_pages = progress.listing == source.listing && progress.start.spec.filter == start.spec.filter;
        if !has_same_pages || progress.has_restarted {
            steps.push(Event::SourceChanged {
                identity: source.identity.clone(),
                listing: source.listing.clone(),
                restarts: true,
            });
        }
        Ok(steps)
    }
}

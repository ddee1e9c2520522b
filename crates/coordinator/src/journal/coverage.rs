//! How much of a collection a search has been through, and which of its files could not be used.

use std::collections::BTreeMap;

use tiara_core::{counted, some_of};

use super::{Progress, Standing, StopKind};

impl Progress {
    fn scored_items(&self) -> u32 {
        self.found.iter().filter(|found| found.standing == Standing::Candidate).count() as u32
    }

    /// Whether the source is a collection, and each of its items has a score or a cause for having none.
    pub fn has_tried_everything(&self) -> bool {
        let tried = || self.scored_items() + self.failures.counts.values().sum::<u32>();
        self.collection.is_some_and(|collection| tried() >= collection.items)
    }

    pub(super) fn collection_notices(&self) -> Vec<String> {
        let Some(collection) = self.collection else { return Vec::new() };
        let mut files = BTreeMap::<_, Vec<_>>::new();
        self.failures.files.values().for_each(|(name, cause)| files.entry(cause).or_default().push(name));
        let failed = files.into_iter().map(|(cause, names)| {
            let cause = cause.in_words();
            format!("{} could not be scored ({cause}): {}.", counted(names.len(), "file"), some_of(&names))
        });
        let part = self.stopped_early().then(|| {
            let remedy =
                if self.budget.covers(collection) { "" } else { " To score the rest, resume with --images all." };
            format!(
                "Only {} of the collection's {} pictures were scored.{remedy}",
                self.scored_items(),
                collection.items
            )
        });
        part.into_iter().chain(failed).collect()
    }

    fn stopped_early(&self) -> bool {
        let Some(stop) = &self.stop else { return false };
        // The starting tags list every item, so what they did not list was filtered out.
        let listed_everything =
            stop.kind == StopKind::Exhausted && self.calls < self.budget.calls && self.start.spec.tags.is_empty();
        stop.kind != StopKind::Enough && !listed_everything && !self.has_tried_everything()
    }
}

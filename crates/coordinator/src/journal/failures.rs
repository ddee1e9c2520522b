//! What went wrong in a search, and which of it a resume tries again.

use std::collections::{BTreeMap, HashSet};

use tiara_core::{Cause, Failure, Item, ItemId, Tag};

#[derive(Clone, Debug, Default)]
pub struct Failures {
    /// Failed calls, and the items that have no score.
    pub counts: BTreeMap<Cause, u32>,
    /// Items whose failure may pass.
    pub deferred: BTreeMap<ItemId, Cause>,
    /// Tags whose latest call failed.
    pub tags: BTreeMap<Tag, Failure>,
    /// A collection's own files that could not be used.
    pub files: BTreeMap<ItemId, (String, Cause)>,
    retried: HashSet<ItemId>,
}

impl Failures {
    /// The causes of the deferred items that the source still lists.
    pub fn undelivered(&self) -> Vec<Cause> {
        self.deferred.values().copied().filter(|cause| *cause != Cause::Removed).collect()
    }

    pub fn was_retried(&self, item: &str) -> bool {
        self.retried.contains(item)
    }

    pub(super) fn count(&mut self, cause: Cause) {
        *self.counts.entry(cause).or_default() += 1;
    }

    pub(super) fn item_failed(&mut self, item: &Item, cause: Cause) {
        self.count(cause);
        if !item.is_remote() && !cause.is_filter() {
            self.files.insert(item.id.clone(), (item.url.clone(), cause));
        }
        // A file may be on a drive that is away, or in a manifest that is being written. What it holds will not change by itself.
        let may_pass = if item.is_remote() {
            cause.may_pass()
        } else {
            matches!(cause, Cause::NotFound | Cause::Unreadable | Cause::Removed)
        };
        if may_pass {
            self.deferred.insert(item.id.clone(), cause);
        }
    }

    /// An item that is tried again no longer counts by its earlier failure.
    pub(super) fn item_started(&mut self, item: &ItemId) {
        let Some(cause) = self.deferred.remove(item) else { return };
        self.files.remove(item);
        self.retried.insert(item.clone());
        self.counts.entry(cause).and_modify(|count| *count -= 1);
        self.counts.retain(|_, count| *count > 0);
    }
}

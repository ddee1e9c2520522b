//! The entries of a journal and of a profile.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tiara_core::{
    Cause, CollectionInfo, Decision, Failure, Fingerprint, Head, Item, ItemId, Page, Score, Tag, TagEstimate,
};

use super::versions::{Migration, Versioned};
use super::{Message, Start, Stop, migrations};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Started(Arc<Start>),
    /// What was known before the first call. Every search has one, even if it is empty.
    WarmStarted(Vec<KnownScore>),
    Decided(Decision),
    /// The step waits for quota, and later steps do not wait for it.
    SetAside {
        step: u32,
    },
    /// `calls` is what the policy counts for the page.
    Listed {
        step: u32,
        page: Page,
        calls: u32,
        cached: bool,
    },
    ListFailed {
        step: u32,
        failure: Failure,
        calls: u32,
    },
    OutOfCalls {
        step: u32,
    },
    /// Scored with the head of the latest `Rescored`, or else the objective's own.
    Scored {
        step: u32,
        score: Score,
        picture: PictureInfo,
    },
    ScoreFailed {
        step: u32,
        cause: Cause,
    },
    /// The step's item has the very bytes of `original`.
    Copied {
        step: u32,
        original: ItemId,
    },
    /// So many unrelated items have this item's bytes that it is a site's placeholder. Its score is void.
    Withdrawn(ItemId),
    /// These failures looked final, but so many came in a row that the source was probably down.
    Deferred(Vec<(ItemId, Cause)>),
    /// These may be chosen again.
    Retried {
        tags: Vec<Tag>,
        items: Vec<ItemId>,
    },
    /// The source describes itself differently now. With `restarts`, its earlier cursors are void.
    SourceChanged {
        identity: String,
        listing: String,
        restarts: bool,
        collection: Option<CollectionInfo>,
    },
    /// After a collection has changed, the known items that it now describes differently.
    Updated(Vec<Item>),
    /// The search lacks this many results, and goes on until as many pictures have scored well enough.
    Wanted(u32),
    /// The next message of the inbox.
    Commanded(Message),
    /// Ratings changed the objective. A picture that is not listed could not be fetched again, and keeps its score.
    Rescored {
        head: Head,
        scores: Vec<(ItemId, Score)>,
    },
    Estimated(Vec<TagEstimate>),
    Asked(Vec<ItemId>),
    Stopped(Stop),
    Resumed,
}

impl Versioned for Event {
    const MIGRATIONS: [Migration; 1] = [migrations::event_to_format_2];
}

/// What is kept of a scored picture itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PictureInfo {
    /// Of the file's bytes.
    pub digest: String,
    pub size: (u32, u32),
    pub fingerprint: Fingerprint,
}

impl PictureInfo {
    /// Whether they are one file, or one picture in two sizes or encodings.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        self.digest == other.digest || self.fingerprint.matches(&other.fingerprint)
    }
}

/// What a scored picture is to its search. All of them teach the policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It may be a result.
    Candidate,
    /// The profile has delivered it before, so neither it nor a copy of it is a result.
    Delivered,
    /// It only teaches. Its id is not its source's, so the item itself can still be found and scored.
    Example,
}

/// A score that cost this search nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownScore {
    pub item: Item,
    pub score: Score,
    pub picture: PictureInfo,
    pub standing: Standing,
}

/// One picture in a profile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observation {
    pub item: Item,
    pub score: Score,
    pub picture: PictureInfo,
    pub delivered: bool,
}

impl Versioned for Observation {
    const MIGRATIONS: [Migration; 1] = [migrations::observation_to_format_2];
}

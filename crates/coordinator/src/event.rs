//! What a journal holds. These types are the stored format: see `FORMAT_VERSION` before changing them.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tiara_core::{
    Cause, Command, Decision, Failure, Fingerprint, Head, Item, ItemId, Objective, Page, Score, SearchSpec, SourceInfo,
    Summary, TagEstimate, digest,
};
use tiara_store::{StoreError, StoreResult};

use crate::stop::Stop;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Started(Arc<Start>),
    /// What was known before the first call. Every search has one, even if it is empty.
    Taught(Vec<Known>),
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
        look: Look,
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
    /// The next message of the inbox.
    Commanded(Command),
    /// Ratings changed the objective. These scores replace the earlier ones, and `None` voids one.
    Rescored {
        head: Head,
        scores: Vec<(ItemId, Option<Score>)>,
    },
    Estimated(Vec<TagEstimate>),
    Asked(Vec<ItemId>),
    Stopped(Stop),
    Resumed,
}

/// All that is settled when a search is created.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub id: String,
    pub created: u64,
    pub spec: SearchSpec,
    pub objective: Objective,
    /// The identity of the model's weights and preprocessing.
    pub model: String,
    pub ratable: bool,
    pub source: SourceInfo,
    pub excluded: Vec<Fingerprint>,
    /// The creator's trace, which the search's steps join.
    pub traceparent: Option<String>,
}

impl Start {
    /// Equal for searches that may return the same items.
    pub fn scope(&self) -> String {
        digest([&self.source.identity].into_iter().chain(&self.spec.filter.licenses))
    }

    pub fn is_too_small(&self, (width, height): (u32, u32)) -> bool {
        self.spec.shape.min_size.is_some_and(|least| width.min(height) < least)
    }

    /// Why the user does not want this picture, whatever its score.
    pub fn rejects(&self, item: &Item, look: &Look) -> Option<Cause> {
        let is_owned = self.excluded.iter().any(|owned| owned.matches(&look.fingerprint));
        self.is_too_small(item.size.unwrap_or(look.size))
            .then_some(Cause::TooSmall)
            .or(is_owned.then_some(Cause::Excluded))
    }

    /// Equal for searches that rank pictures alike.
    pub fn goal(&self) -> String {
        digest([self.objective.identity.as_bytes(), &[self.objective.minimize.into()]])
    }
}

/// What is kept of a scored picture itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Look {
    /// Of the file's bytes.
    pub digest: String,
    pub size: (u32, u32),
    pub fingerprint: Fingerprint,
}

/// A score that cost this search nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Known {
    pub item: Arc<Item>,
    pub score: Score,
    pub look: Look,
    /// Whether it may be a result. What a profile has already delivered only teaches.
    pub eligible: bool,
}

/// Stored beside the journal with each append, so that listing searches reads no journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub summary: Summary,
    pub messages_read: u32,
    pub scope: String,
    pub goal: String,
    pub model: String,
}

/// JSON, compressed with LZ4: pages repeat their URLs' beginnings and their tags.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    lz4_flex::block::compress_prepend_size(
        &serde_json::to_vec(value).expect("stored types have plain keys and UTF-8 paths"),
    )
}

pub fn decode<T: DeserializeOwned>(stored: &[u8]) -> StoreResult<T> {
    let damaged = |cause: String| StoreError::Unusable(format!("a stored record is damaged: {cause}"));
    let json = lz4_flex::block::decompress_size_prepended(stored).map_err(|error| damaged(error.to_string()))?;
    serde_json::from_slice(&json).map_err(|error| damaged(error.to_string()))
}

//! A digest of the journal that is stored with each append, so that listing searches reads no journal.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tiara_core::{Budget, Cause, ModelSpec, PolicyKind, State, Summary, unix_millis};

use super::versions::{Migration, Versioned};
use super::{Progress, Stop, StopKind, migrations};

/// Estimates jitter, and storing each small change would cost a write.
const NOTABLE_MILLISECONDS: u64 = 2000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub id: String,
    pub stop: Option<Stop>,
    pub wait: Option<Wait>,
    pub messages_read: u32,
    pub cached_pages: u32,
    pub images: u32,
    pub failures: BTreeMap<Cause, u32>,
    pub budget: Budget,
    pub best: Option<f64>,
    pub tag: Option<String>,
    pub source: String,
    pub objective: String,
    pub policy: PolicyKind,
    pub created: u64,
    pub attached: bool,
    pub by_ratings: bool,
    /// These three tell whether a new search can learn from this one.
    pub source_identity: String,
    pub goal: String,
    pub model: String,
}

impl Versioned for Status {
    const MIGRATIONS: [Migration; 1] = [migrations::status_to_format_2];
}

impl Status {
    pub fn new(progress: &Progress, wait: Option<Wait>) -> Self {
        let start = &progress.start;
        Self {
            id: start.id.clone(),
            stop: progress.stop.clone(),
            wait,
            messages_read: progress.messages_read,
            cached_pages: progress.cached_pages,
            images: progress.images,
            failures: progress.failures.counts.clone(),
            budget: progress.budget,
            best: progress.best,
            tag: progress.tag.clone(),
            source: start.spec.source.clone(),
            objective: start.objective.label.clone(),
            policy: start.spec.policy.kind,
            created: start.created,
            attached: matches!(start.objective.model, ModelSpec::Attached(_)),
            by_ratings: start.is_by_ratings(),
            source_identity: progress.source_identity.clone(),
            goal: start.goal(),
            model: start.model.clone(),
        }
    }

    pub fn state(&self) -> State {
        match (&self.stop, &self.wait) {
            (Some(stop), _) => stop.kind.state(),
            (None, Some(_)) => State::Waiting,
            (None, None) => State::Running,
        }
    }

    /// `calls` comes from the store, which charges them.
    pub fn into_summary(self, calls: u32) -> Summary {
        let kind = self.stop.as_ref().map(|stop| stop.kind);
        Summary {
            state: self.state(),
            stop_reason: kind.and_then(StopKind::reason),
            awaits_scorer: kind == Some(StopKind::AwaitsScorer),
            waiting_until: self.wait.as_ref().filter(|_| kind.is_none()).and_then(|wait| wait.until),
            message: self.stop.map(|stop| stop.message).or(self.wait.map(|wait| wait.reason)),
            id: self.id,
            calls,
            cached_pages: self.cached_pages,
            images: self.images,
            failures: self.failures,
            budget: self.budget,
            best: self.best,
            tag: self.tag,
            source: self.source,
            objective: self.objective,
            policy: self.policy,
            created: self.created,
            attached: self.attached,
            by_ratings: self.by_ratings,
        }
    }
}

/// Why work is held up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    pub reason: String,
    /// When a quota or a paused host should let it go on, in milliseconds since 1970.
    pub until: Option<u64>,
}

impl Wait {
    pub fn for_part(part: &str) -> Self {
        Self { reason: format!("waiting for {part}"), until: None }
    }

    pub fn lasting(reason: String, estimate: Duration) -> Self {
        Self { reason, until: Some(unix_millis().saturating_add(estimate.as_millis() as u64)) }
    }

    pub fn differs_notably(old: Option<&Self>, new: Option<&Self>) -> bool {
        match (old, new) {
            (Some(old), Some(new)) => {
                let shift = old.until.unwrap_or(0).abs_diff(new.until.unwrap_or(0));
                old.reason != new.reason || shift > NOTABLE_MILLISECONDS
            }
            (old, new) => old.is_some() != new.is_some(),
        }
    }
}

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Budget, Cause, Item, ItemId, PolicyKind, TagEstimate};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Running,
    Waiting,
    Paused,
    Finished,
    Cancelled,
    Failed,
}

impl State {
    /// Whether the search will go no further unless it is told to.
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Running | Self::Waiting)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum StopReason {
    Images,
    /// It has as many results as `until` asked for.
    Enough,
    Exhausted,
    Cancelled,
    Credential,
    Error,
}

/// How a search stands, without its results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub id: String,
    pub state: State,
    pub stop_reason: Option<StopReason>,
    /// Why it stopped or is waiting, in a sentence.
    pub message: Option<String>,
    /// When the wait should end, in milliseconds since 1970.
    pub waiting_until: Option<u64>,
    pub calls: u32,
    pub cached_pages: u32,
    pub images: u32,
    pub failures: BTreeMap<Cause, u32>,
    pub budget: Budget,
    pub best: Option<f64>,
    /// The tag of the latest step.
    pub tag: Option<String>,
    pub source: String,
    pub objective: String,
    pub policy: PolicyKind,
    /// In milliseconds since 1970.
    pub created: u64,
    /// Whether its scores come from the tenant's machine.
    pub attached: bool,
    /// Whether it is waiting for that machine to attach.
    pub awaits_scorer: bool,
    /// Whether a person's ratings are the objective.
    pub by_ratings: bool,
}

/// One scored picture.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hit {
    pub id: ItemId,
    pub score: f64,
    pub tags: Vec<String>,
    pub url: String,
    pub page_url: Option<String>,
    pub title: Option<String>,
    pub creator: Option<String>,
    /// A short code, such as `by-sa-4.0`.
    pub license: Option<String>,
    /// The licence's name, and what it asks of whoever uses the picture.
    pub license_in_words: Option<String>,
    pub credit: String,
    /// Of the file that an export saves. They are the source's word, unless that file is the one that was scored.
    pub width: u32,
    pub height: u32,
    /// The user's rating, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub liked: Option<bool>,
}

impl Hit {
    /// `decoded` is the size of the picture that was scored.
    pub fn new(item: &Item, score: f64, decoded: (u32, u32), liked: Option<bool>) -> Self {
        let (width, height) = item.size.filter(|_| item.large_url.is_some()).unwrap_or(decoded);
        Self {
            id: item.id.clone(),
            score,
            tags: item.tags.iter().map(|tag| tag.text().to_owned()).collect(),
            url: item.url.clone(),
            page_url: item.page_url.clone(),
            title: item.title.clone(),
            creator: item.creator.clone(),
            license: item.license.clone(),
            license_in_words: item.license_in_words(),
            credit: item.credit(),
            width,
            height,
            liked,
        }
    }
}

/// A moment at which the best score improved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub calls: u32,
    pub images: u32,
    pub score: f64,
    pub id: ItemId,
    pub credit: String,
}

/// A search with its results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    #[serde(flatten)]
    pub summary: Summary,
    /// Best first.
    pub results: Vec<Hit>,
    /// Best first, in the objective's own units.
    pub best_tags: Vec<TagEstimate>,
    pub curve: Vec<Checkpoint>,
    /// Items that were listed and left out, by cause.
    pub skipped: BTreeMap<Cause, u32>,
    /// Pictures whose scores came from earlier searches, at no cost.
    pub reused: u32,
    pub minimize: bool,
    /// For a prompt, how many of the results score as matches.
    pub matches: Option<u32>,
    pub notices: Vec<String>,
    /// The most results that the source's terms let one web page show.
    pub results_per_view: Option<u32>,
    /// Whether pictures can be rated: an objective that gives only a score has nothing to refit.
    pub ratable: bool,
    pub ratings: u32,
    /// The pictures whose ratings would teach most, where a person is the objective.
    pub questions: Vec<Hit>,
    pub blocked_tags: Vec<String>,
    /// The ids of the pictures that the user has rejected.
    pub rejected: Vec<ItemId>,
}

impl Report {
    /// What to tell where some of a prompt's first `shown` results are only the nearest that were found.
    pub fn match_notice(&self, shown: usize) -> Option<String> {
        self.matches.and_then(|_| crate::prompt::match_notice(self.results.iter().take(shown).map(|hit| hit.score)))
    }
}

/// Which results a report holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    /// `None` is the search's own `top`.
    pub top: Option<u32>,
    /// Only pictures with this tag.
    pub tag: Option<String>,
}

/// News of a watched search.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Update {
    /// Watch from here to miss nothing and see nothing twice.
    pub offset: u32,
    pub summary: Summary,
    /// Pictures scored since the previous update.
    pub scored: Vec<Hit>,
}

/// One page of a tenant's searches, newest first.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Listing {
    pub searches: Vec<Summary>,
    pub next: Option<u64>,
}

/// A source that can be searched by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct SourceOffer {
    pub name: String,
    pub quota: crate::Quota,
    /// For each host that serves its images.
    pub image_quota: crate::Quota,
    /// What a key or a contact would change.
    pub quota_advice: Option<String>,
    /// Why it cannot be searched now, such as a missing key.
    pub problem: Option<String>,
}

/// The first few of many names, for a sentence.
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    const NAMED: usize = 10;
    let named = names.iter().take(NAMED).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if names.len() > NAMED { format!("{named} and {} more", names.len() - NAMED) } else { named }
}

/// `1 picture`, or `2 pictures`.
pub fn counted(count: impl ToString, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

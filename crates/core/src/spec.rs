use serde::{Deserialize, Serialize};

use crate::{
    ApiError, ApiResult, Budget, Examples, Filter, MATCH_SCORE, ObjectiveSpec, Picture, PolicySpec, SourceCommand,
    SourceInfo, TenantLimits, WantedBudget,
};

/// Which of the scored pictures become results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    pub top: u32,
    pub per_creator: Option<u32>,
    /// Pixels on the shorter side.
    pub min_size: Option<u32>,
    /// The worst score that a result may have, which is the highest where lower is better.
    pub min_score: Option<f64>,
    /// Stop as soon as there are this many results.
    pub until: Option<u32>,
}

impl Default for Shape {
    fn default() -> Self {
        Self { top: 20, per_creator: None, min_size: None, min_score: None, until: None }
    }
}

/// A search as the user asked for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SearchSpec {
    /// A site, a configured name, or on the user's own machine a collection's path.
    pub source: String,
    /// Searched in place of `source`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_command: Option<SourceCommand>,
    pub objective: ObjectiveSpec,
    /// Settled from `NewSearch::budget` when the search is created.
    pub budget: Budget,
    pub policy: PolicySpec,
    /// `None` is the default model.
    pub embedding: Option<String>,
    pub tags: Vec<String>,
    pub filter: Filter,
    pub shape: Shape,
    pub profile: Option<String>,
    /// Start from all that this search listed. An empty `source` then means its source, and otherwise the default.
    pub from: Option<String>,
    /// Leaves aside what the tenant's earlier searches saw.
    pub cold: bool,
    pub seed: u64,
}

impl SearchSpec {
    /// The source that needs no key.
    pub const DEFAULT_SOURCE: &str = "openverse";

    /// A search with every default.
    pub fn new(source: impl Into<String>, objective: ObjectiveSpec) -> Self {
        Self {
            source: source.into(),
            source_command: None,
            objective,
            budget: Budget::DEFAULT,
            policy: PolicySpec::default(),
            embedding: None,
            tags: Vec::new(),
            filter: Filter::default(),
            shape: Shape::default(),
            profile: None,
            from: None,
            cold: false,
            seed: 0,
        }
    }
}

#[derive(Clone, Debug)]
pub struct NewSearch {
    pub spec: SearchSpec,
    pub budget: WantedBudget,
    pub examples: Examples,
    /// Pictures that the user already has.
    pub exclude: Vec<Picture>,
    /// A second request with the same key returns the first one's search.
    pub key: Option<String>,
}

impl NewSearch {
    /// Writes the defaults that depend on the source into the spec, so that a resume never decides them again.
    pub fn settle(&mut self, source: &SourceInfo, limits: &TenantLimits) -> ApiResult<()> {
        let mut budget = self.budget.in_numbers(source, limits)?;
        if let Some(until) = self.spec.shape.until {
            let shape = &mut self.spec.shape;
            shape.top = until;
            shape.min_score = shape.min_score.or(self.spec.objective.prompt().map(|_| MATCH_SCORE));
            budget = budget.for_results(until, source, limits);
        }
        self.spec.budget = budget.settle(source, limits);
        self.spec.filter.min_size = self.spec.shape.min_size;
        self.spec.filter.settle_licenses(source).map_err(|error| ApiError::Invalid(error.to_string()))
    }
}

/// What a user can tell a search after it has started.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Go on, with these totals where they are given.
    Extend {
        calls: Option<u32>,
        images: Option<u32>,
    },
    Pause,
    Cancel,
    AddTag(String),
    BlockTag(String),
    /// More or less like this picture.
    Rate {
        item: crate::ItemId,
        liked: bool,
    },
    /// Hides these pictures and their copies from the results, or with `undo` shows them again.
    Reject {
        items: Vec<crate::ItemId>,
        undo: bool,
    },
}

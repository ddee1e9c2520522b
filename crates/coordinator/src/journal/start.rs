use serde::{Deserialize, Serialize};
use tiara_core::{
    Budget, Cause, Filter, Fingerprint, Goal, Head, Objective, ObjectiveSpec, Orientation, Page, PolicySpec,
    SearchSpec, Shape, SourceCommand, SourceInfo, digest,
};

/// All that is settled when a search is created.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub id: String,
    pub created: u64,
    pub spec: Spec,
    pub objective: Objective,
    /// The model's `ModelInfo::weights`.
    pub model: String,
    pub ratable: bool,
    pub source: SourceInfo,
    pub excluded: Vec<Fingerprint>,
    /// The creator's trace, which the search's steps join.
    pub traceparent: Option<String>,
}

/// The request with its defaults filled in, so that a later release's defaults do not change a stored search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub source: String,
    pub source_command: Option<SourceCommand>,
    pub objective: ObjectiveSpec,
    pub budget: Budget,
    pub policy: PolicySpec,
    pub embedding: Option<String>,
    pub tags: Vec<String>,
    pub filter: Filter,
    pub shape: Shape,
    pub profile: Option<String>,
    pub from: Option<String>,
    pub cold: bool,
    pub seed: u64,
}

impl From<SearchSpec> for Spec {
    fn from(spec: SearchSpec) -> Self {
        let SearchSpec {
            source,
            source_command,
            objective,
            budget,
            policy,
            embedding,
            tags,
            filter,
            shape,
            profile,
            from,
            cold,
            seed,
        } = spec;
        Self {
            source,
            source_command,
            objective,
            budget,
            policy,
            embedding,
            tags,
            filter,
            shape,
            profile,
            from,
            cold,
            seed,
        }
    }
}

impl Start {
    /// Equal for searches that rank pictures alike.
    pub fn goal(&self) -> String {
        digest([self.objective.identity.as_bytes(), &[self.objective.minimize.into()]])
    }

    /// Names the search's profile among its tenant's, if it has one.
    pub fn profile(&self) -> Option<String> {
        let spec = &self.spec;
        Some(digest([spec.profile.as_deref()?, &self.goal(), spec.embedding.as_deref().unwrap_or_default()]))
    }

    /// Whether a person's ratings are the objective.
    pub fn is_by_ratings(&self) -> bool {
        self.spec.objective.goal == Goal::Rate
    }

    /// Whether scores come from the user's own command or machine, which may change without our knowing.
    pub fn is_black_box(&self) -> bool {
        self.objective.head == Head::Given
    }

    /// The least reward that a result may have.
    pub fn threshold(&self) -> f64 {
        self.spec.shape.min_score.map_or(f64::NEG_INFINITY, |score| self.objective.reward(score))
    }

    /// Leaves out the items whose stated size is not wanted, and counts them.
    pub fn screen_page(&self, page: &mut Page) {
        page.items.retain(|item| {
            let cause = item.size.and_then(|stated| self.rejects_size(stated));
            cause.inspect(|cause| *page.skipped.entry(*cause).or_default() += 1).is_none()
        });
    }

    /// Why a picture of this size is not wanted, if it is not.
    pub fn rejects_size(&self, size: (u32, u32)) -> Option<Cause> {
        if self.spec.shape.min_size.is_some_and(|least| size.0.min(size.1) < least) {
            return Some(Cause::TooSmall);
        }
        self.spec.filter.orientation.is_some_and(|wanted| wanted != Orientation::of(size)).then_some(Cause::Orientation)
    }
}

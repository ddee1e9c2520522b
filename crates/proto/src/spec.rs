//! A request for a search.

use tiara_core::{
    ApiError, ApiResult, Budget, Examples, Filter, Goal, ModelSpec, NewSearch, ObjectiveSpec, Orientation, Picture,
    PolicySpec, SearchSpec, Shape, SourceCommand, WantedBudget,
};

use crate::v1::objective::{self, Attached, Classes, Likeness, Output, Prompt, Ratings};
use crate::{all, required, v1};

/// An objective whose scores come from the tenant's machine.
pub fn attached(label: String, minimize: bool) -> ObjectiveSpec {
    ObjectiveSpec { goal: Goal::Output { index: None }, model: Some(ModelSpec::Attached(label)), minimize }
}

pub fn read_orientation(name: Option<String>) -> ApiResult<Option<Orientation>> {
    let unknown = |_| ApiError::Invalid("the orientation must be landscape, portrait or square".to_owned());
    name.map(|name| name.parse().map_err(unknown)).transpose()
}

impl From<v1::Picture> for Picture {
    fn from(v1::Picture { name, content }: v1::Picture) -> Self {
        Self::Upload { name, content }
    }
}

fn uploads(pictures: Vec<Picture>) -> ApiResult<Vec<v1::Picture>> {
    let upload = |picture| match picture {
        Picture::Upload { name, content } => Ok(v1::Picture { name, content }),
        Picture::File(_) => Err(ApiError::Invalid("a server cannot be given a path".to_owned())),
    };
    pictures.into_iter().map(upload).collect()
}

fn read_objective(objective: v1::Objective) -> ApiResult<(ObjectiveSpec, Examples)> {
    let mut examples = Examples::default();
    let goal = match required(objective.goal, "spec.objective.goal")? {
        objective::Goal::Classes(Classes { names }) => Goal::Classes(names),
        objective::Goal::Likeness(Likeness { like, unlike, sigma }) => {
            examples = Examples { like: all(like), unlike: all(unlike) };
            Goal::Like { sigma }
        }
        objective::Goal::Output(Output { index }) => Goal::Output { index: index.map(|index| index as usize) },
        objective::Goal::Prompt(Prompt { text, like, unlike }) => {
            examples = Examples { like: all(like), unlike: all(unlike) };
            Goal::Prompt(text)
        }
        objective::Goal::Ratings(Ratings {}) => Goal::Rate,
        objective::Goal::Attached(Attached { label }) => return Ok((attached(label, objective.minimize), examples)),
    };
    Ok((ObjectiveSpec { goal, model: objective.model.map(ModelSpec::Named), minimize: objective.minimize }, examples))
}

fn write_objective(spec: ObjectiveSpec, examples: Examples) -> ApiResult<v1::Objective> {
    let goal = match spec.goal {
        Goal::Classes(names) => objective::Goal::Classes(Classes { names }),
        Goal::Like { sigma } => objective::Goal::Likeness(Likeness {
            like: uploads(examples.like)?,
            unlike: uploads(examples.unlike)?,
            sigma,
        }),
        Goal::Output { index } => objective::Goal::Output(Output { index: index.map(|index| index as u32) }),
        Goal::Prompt(text) => {
            objective::Goal::Prompt(Prompt { text, like: uploads(examples.like)?, unlike: uploads(examples.unlike)? })
        }
        Goal::Rate => objective::Goal::Ratings(Ratings {}),
    };
    let (goal, model) = match spec.model {
        None => (goal, None),
        Some(ModelSpec::Named(name)) => (goal, Some(name)),
        Some(ModelSpec::Attached(label)) => (objective::Goal::Attached(Attached { label }), None),
        Some(ModelSpec::Onnx { .. } | ModelSpec::Exec { .. }) => {
            return Err(ApiError::Invalid("a server runs no tenant's model or command: attach it".to_owned()));
        }
    };
    Ok(v1::Objective { goal: Some(goal), model, minimize: spec.minimize })
}

impl TryFrom<v1::CreateSearchRequest> for NewSearch {
    type Error = ApiError;

    fn try_from(request: v1::CreateSearchRequest) -> ApiResult<Self> {
        let spec = required(request.spec, "spec")?;
        let (objective, examples) = read_objective(required(spec.objective, "spec.objective")?)?;
        let v1::Policy { name, alpha, lambda, epsilon, window } = spec.policy.unwrap_or_default();
        let unknown = |_| ApiError::Invalid(format!("there is no policy {name:?}: leave it empty for the default"));
        let kind = if name.is_empty() { Default::default() } else { name.parse().map_err(unknown)? };
        let budget = WantedBudget { calls: spec.calls, images: spec.images };
        let settled = SearchSpec {
            source: spec.source,
            source_command: None,
            objective,
            budget: Budget::DEFAULT,
            policy: PolicySpec { kind, alpha, lambda, epsilon, window },
            embedding: spec.embedding,
            tags: spec.tags,
            filter: Filter {
                licenses: spec.licenses,
                orientation: read_orientation(spec.orientation)?,
                ..Filter::default()
            },
            shape: Shape {
                top: spec.top.unwrap_or(Shape::default().top),
                per_creator: spec.per_creator,
                min_size: spec.min_size,
                min_score: spec.min_score,
                until: spec.until,
            },
            profile: spec.profile,
            from: spec.start_from,
            cold: spec.cold,
            seed: spec.seed,
        };
        Ok(Self { spec: settled, budget, examples, exclude: all(spec.exclude), key: request.idempotency_key })
    }
}

impl TryFrom<NewSearch> for v1::CreateSearchRequest {
    type Error = ApiError;

    fn try_from(NewSearch { spec, budget, examples, exclude, key }: NewSearch) -> ApiResult<Self> {
        if spec.source_command.is_some() {
            return Err(SourceCommand::refusal());
        }
        let PolicySpec { kind, alpha, lambda, epsilon, window } = spec.policy;
        let spec = v1::SearchSpec {
            source: spec.source,
            objective: Some(write_objective(spec.objective, examples)?),
            calls: budget.calls,
            images: budget.images,
            top: Some(spec.shape.top),
            tags: spec.tags,
            policy: Some(v1::Policy { name: kind.to_string(), alpha, lambda, epsilon, window }),
            embedding: spec.embedding,
            licenses: spec.filter.licenses,
            per_creator: spec.shape.per_creator,
            min_size: spec.shape.min_size,
            min_score: spec.shape.min_score,
            until: spec.shape.until,
            start_from: spec.from,
            exclude: uploads(exclude)?,
            profile: spec.profile,
            cold: spec.cold,
            seed: spec.seed,
            orientation: spec.filter.orientation.map(|wanted| wanted.to_string()),
        };
        Ok(Self { spec: Some(spec), idempotency_key: key })
    }
}

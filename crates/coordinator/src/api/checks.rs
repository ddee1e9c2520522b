//! Refuses what a search may not ask for, before any work is done.

use tiara_core::{ApiError, ApiResult, Command, Embedders, Goal, ModelSpec, NewSearch, Picture, TenantLimits};

use crate::journal::Progress;

const MOST_RESULTS: u32 = 20_000;
const MOST_TAGS: usize = 1000;
const LONGEST_NAME: usize = 200;
const MOST_EXCLUDED: usize = 100_000;
const MOST_COMMANDS: u32 = 20_000;

fn require(holds: bool, message: impl FnOnce() -> String) -> ApiResult<()> {
    if holds { Ok(()) } else { Err(ApiError::Invalid(message())) }
}

fn within(name: &str, value: u32, least: u32, most: u32) -> ApiResult<()> {
    require((least..=most).contains(&value), || format!("{name} must be from {least} to {most}, not {value}"))
}

fn name(what: &str, text: &str) -> ApiResult<()> {
    let length = text.trim().chars().count();
    require((1..=LONGEST_NAME).contains(&length), || format!("{what} must have 1 to {LONGEST_NAME} characters"))
}

pub fn top(top: u32) -> ApiResult<()> {
    within("top", top, 1, MOST_RESULTS)
}

pub fn search(search: &NewSearch, limits: &TenantLimits) -> ApiResult<()> {
    let spec = &search.spec;
    within("calls", spec.budget.calls, spec.from.is_none().into(), limits.calls)?;
    within("images", spec.budget.images, 1, limits.images)?;
    within("until", spec.shape.until.unwrap_or(1), 1, MOST_RESULTS)?;
    top(spec.shape.top)?;
    require(spec.shape.min_score.is_none_or(f64::is_finite), || "min-score must be a number".to_owned())?;
    require(spec.shape.until.is_none() || spec.shape.min_score.is_some(), || {
        "until needs to know what is good enough: give --min-score too".to_owned()
    })?;
    within("per-creator", spec.shape.per_creator.unwrap_or(1), 1, MOST_RESULTS)?;
    require(spec.tags.len() <= MOST_TAGS, || format!("a search starts from at most {MOST_TAGS} tags"))?;
    spec.tags.iter().try_for_each(|tag| name("a tag", tag))?;
    spec.profile.iter().try_for_each(|profile| name("a profile's name", profile))?;
    search.key.iter().try_for_each(|key| name("the request's key", key))?;
    require(search.exclude.len() <= MOST_EXCLUDED, || format!("at most {MOST_EXCLUDED} pictures can be excluded"))?;
    require(spec.objective.goal != Goal::Rate || !spec.objective.minimize, || {
        "ratings cannot be minimised".to_owned()
    })?;
    let uploaded: usize = pictures(search).filter_map(upload_size).sum();
    require(uploaded as u64 <= limits.upload_bytes, || {
        format!(
            "the pictures take {uploaded} bytes, and the limit is {}: send fewer or smaller ones",
            limits.upload_bytes
        )
    })?;
    tiara_bandit::check_policy(&spec.policy).map_err(|error| ApiError::Invalid(error.to_string()))
}

/// A tenant names only what the operator has registered, and never a path or a command.
pub fn names_only(search: &NewSearch, embedders: &dyn Embedders) -> ApiResult<()> {
    let is_own = matches!(search.spec.objective.model, Some(ModelSpec::Onnx { .. } | ModelSpec::Exec { .. }));
    require(!is_own, || "a server runs no tenant's model or command: attach it from your own machine".to_owned())?;
    require(pictures(search).all(|picture| upload_size(picture).is_some()), || "pictures must be uploaded".to_owned())?;
    if let Some(ModelSpec::Attached(label)) = &search.spec.objective.model {
        require(label.len() <= 10 * LONGEST_NAME, || "the attached scorer's label is too long".to_owned())?;
    }
    if let Goal::Classes(classes) = &search.spec.objective.goal {
        require(classes.len() <= MOST_TAGS, || format!("at most {MOST_TAGS} classes can be added up"))?;
        classes.iter().try_for_each(|class| name("a class", class))?;
    }
    require(search.spec.filter.licenses.len() <= MOST_TAGS, || "there are too many licences".to_owned())?;
    let offered = embedders.names();
    let embedding = search.spec.embedding.as_deref().and_then(|name| embedders.stored_name(name));
    require(embedding.is_none_or(|name| offered.contains(&name)), || {
        format!("this server has no such embedding; it has {}", offered.join(", "))
    })
}

fn pictures(search: &NewSearch) -> impl Iterator<Item = &Picture> {
    search.examples.like.iter().chain(&search.examples.unlike).chain(&search.exclude)
}

fn upload_size(picture: &Picture) -> Option<usize> {
    match picture {
        Picture::Upload { content, .. } => Some(content.len()),
        Picture::File(_) => None,
    }
}

pub fn command(command: &Command, progress: &Progress, limits: &TenantLimits) -> ApiResult<()> {
    let is_steering = !matches!(command, Command::Extend { .. } | Command::Pause | Command::Cancel);
    require(!is_steering || progress.messages_read < MOST_COMMANDS, || {
        format!("a search takes at most {MOST_COMMANDS} ratings, rejections and tags")
    })?;
    match command {
        Command::Extend { calls, images } => {
            let totals = [
                ("calls", calls, progress.budget.calls, limits.calls),
                ("images", images, progress.budget.images, limits.images),
            ];
            totals.into_iter().try_for_each(|(name, total, now, most)| {
                let Some(total) = *total else { return Ok(()) };
                require(total >= now, || format!("{name} is a new total, so it must be at least the present {now}"))?;
                within(name, total, now.min(1), most)
            })
        }
        Command::AddTag(tag) | Command::BlockTag(tag) => name("a tag", tag),
        Command::Rate { item, .. } => {
            require(progress.start.ratable, || {
                "this objective gives only a score, so ratings cannot refit it".to_owned()
            })?;
            scored(item, progress)
        }
        Command::Reject { items, .. } => {
            within("the number of items", items.len().try_into().unwrap_or(u32::MAX), 1, MOST_RESULTS)?;
            items.iter().try_for_each(|item| scored(item, progress))
        }
        Command::Pause | Command::Cancel => Ok(()),
    }
}

fn scored(item: &str, progress: &Progress) -> ApiResult<()> {
    require(progress.find(item).is_some(), || {
        format!("this search has not scored an item {item:?}: give the `id` of one of its results")
    })
}

//! Makes a bed of a collection, by scoring all of it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;
use tiara_bandit::Bed;
use tiara_coordinator::{Role, SourceScorer};
use tiara_core::{Failure, Item, Objective, digest};
use tiara_objective::{prepare, prepare_to_score};
use tiara_oracle::{Collection, LocalOracle};
use tiara_scorer::LocalScorer;
use tiara_store::{Cache, CacheKind};

use super::CompareArgs;
use super::bed_files::{Arena, Task};
use crate::settings::Settings;
use crate::{backend, output};

const PICTURES_AT_ONCE: usize = 64;
const SCORES_CHECKED: usize = 16;
const KEEP_SCORES_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

pub async fn score(source: &str, args: &CompareArgs, needs_hints: bool, settings: &Settings) -> Result<Arena> {
    ensure!(!args.objective.rate, "--rate has no scores to compare by: use --like and --unlike");
    let path = tiara_oracle::resolve(source, &settings.sources)?.settings.path;
    let path =
        path.with_context(|| format!("{source} is a site: comparing needs every score, so give a collection"))?;
    let (spec, examples) = args.objective.resolve()?;
    let collection = Collection::open(path)?;
    let items: Vec<_> = collection.items().map(Arc::new).collect();

    let scorer = Arc::new(LocalScorer::new(settings.models.clone()));
    let objective = match needs_hints {
        true => prepare(&*scorer, &spec, &examples).await?,
        false => prepare_to_score(&*scorer, &spec, &examples).await?,
    };
    let coordinator = backend::coordinator(settings, Arc::new(LocalOracle::new()), scorer, Role::Local).await?;
    let survey = Survey {
        scorer: coordinator.local_session().source_scorer(source, &objective.model).await?,
        cache: backend::cache(settings).await?,
        objective: &objective,
        collection: collection.identity(),
        rescore: args.rescore,
    };
    let scores = survey.score_all(&items).await;
    coordinator.shutdown().await;
    let mut task = Task::new(&objective.label, scores?.into_iter(), objective.minimize)?;
    task.hints = objective.hints;
    task.prompt = spec.prompt().map(str::to_owned);
    Ok(Arena { bed: Bed::new(items), tasks: vec![task] })
}

struct Survey<'a> {
    scorer: SourceScorer,
    cache: Arc<dyn Cache>,
    objective: &'a Objective,
    collection: &'a str,
    rescore: bool,
}

impl Survey<'_> {
    /// NaN for a picture that has no score.
    async fn score_all(&self, items: &[Arc<Item>]) -> Result<Vec<f64>> {
        let mut remembered = self.remembered(items).await;
        if !self.still_hold(items, &remembered).await? {
            remembered.fill(None);
        }
        if let count @ 1.. = remembered.iter().flatten().count() {
            output::note(format_args!("Using {count} scores that this command gave before. --rescore asks it again."));
        }
        let bar = ProgressBar::new(items.len() as u64);
        let score = async |index: usize| match remembered[index] {
            Some(score) => Ok(Ok(score)),
            None => self.score(&items[index]).await,
        };
        let answers = stream::iter(0..items.len()).map(score).buffered(PICTURES_AT_ONCE).inspect(|_| bar.inc(1));
        let answers: Vec<_> = answers.try_collect().await?;
        bar.finish_and_clear();

        let mut failures = BTreeMap::new();
        for failure in answers.iter().filter_map(|answer| answer.as_ref().err()) {
            *failures.entry(failure.cause).or_default() += 1;
        }
        if let Some(Err(first)) = answers.first().filter(|_| answers.iter().all(Result::is_err)) {
            bail!("no picture could be scored. The first was {}: {first}", items[0].id);
        }
        if !failures.is_empty() {
            output::note(format_args!("Not scored: {}", output::causes(&failures).join(", ")));
        }
        Ok(answers.into_iter().map(|answer| answer.unwrap_or(f64::NAN)).collect())
    }

    async fn score(&self, item: &Item) -> Result<Result<f64, Failure>> {
        let output = self.scorer.output(&item.url).await?;
        let score = output.and_then(|output| self.objective.score(&output));
        if let (Ok(score), false) = (&score, self.scorer.caches_features()) {
            self.cache
                .put(CacheKind::Features, &self.key(item), score.to_le_bytes().to_vec().into(), KEEP_SCORES_FOR)
                .await;
        }
        Ok(score)
    }

    /// The model behind a command may have been trained again, so it is asked about a sample of the pictures.
    async fn still_hold(&self, items: &[Arc<Item>], remembered: &[Option<f64>]) -> Result<bool> {
        let known: Vec<_> = items.iter().zip(remembered).filter_map(|(item, score)| Some((item, (*score)?))).collect();
        for (item, score) in known.iter().step_by(known.len().div_ceil(SCORES_CHECKED).max(1)) {
            let output = self.scorer.output(&item.url).await?;
            if output.and_then(|output| self.objective.score(&output)) != Ok(*score) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A model's features are cached by content already. A command's scores are kept here, by its text.
    async fn remembered(&self, items: &[Arc<Item>]) -> Vec<Option<f64>> {
        if self.rescore || self.scorer.caches_features() {
            return vec![None; items.len()];
        }
        let cached = self
            .cache
            .get_many(CacheKind::Features, &items.iter().map(|item| self.key(item)).collect::<Vec<_>>())
            .await;
        cached.iter().map(|bytes| bytes.as_deref()?.try_into().ok().map(f64::from_le_bytes)).collect()
    }

    fn key(&self, item: &Item) -> String {
        digest([&self.objective.identity, self.collection, &item.id])
    }
}

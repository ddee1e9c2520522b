//! What `pool` has learned of rewards, and what it expects of each known tag and item.

use tiara_core::{dot, evenly};

use super::model::{Fit, Model, share};
use super::relevance::Relevance;
use super::space::Space;
use super::targets;
use crate::catalog::{Catalog, ItemIndex, TagIndex};
use crate::simd::add_scaled;

/// The model holds no more observations than this, which bounds its memory and the time of a step.
const MOST_OBSERVATIONS: usize = 512;
/// When it is full it starts again from the best observations and an even sample of the others.
const BEST_KEPT: usize = 64;
const OTHERS_KEPT: usize = 128;

/// The target that is first expected of an item that means just what a hint does.
const LEANING: f32 = 3.0;
/// What is left of a hint's pull after each score.
const FADING: f32 = 0.985;
/// The prior mean of the target of an item whose tags say just what the prompt does.
const BY_RELEVANCE: f32 = 4.0;

/// Expected targets, less that of an average item.
#[derive(Default)]
pub struct Forecast {
    fit: Fit,
    /// Of an item that means just what the tag does.
    pub tags: Vec<f32>,
    pub items: Vec<f32>,
}

pub struct Belief {
    pub space: Space,
    model: Model,
    /// The length of the sum of each item's tag directions.
    lengths: Vec<f32>,
    /// Only a prompt's search has one.
    pub relevance: Option<Relevance>,
    /// Where hints and steering point, and how hard they still pull.
    leaning: Vec<f32>,
    pull: f32,
    forecast: Forecast,
    /// The theme that the forecast is for, and the scores seen since it was fitted. `None` when it is void.
    fitted: Option<(u16, usize)>,
}

impl Belief {
    pub fn new(noise: f32, space: Space, relevance: Option<Relevance>, expected_scores: usize) -> Self {
        let model = Model::new(noise, space.dimensions(), expected_scores.min(MOST_OBSERVATIONS));
        let leaning = vec![0.0; space.dimensions()];
        let forecast = Forecast::default();
        Self { space, model, lengths: Vec::new(), relevance, leaning, pull: 0.0, forecast, fitted: None }
    }

    /// Expects high rewards of what is like these tags, until scores say otherwise.
    pub fn lean_towards(&mut self, tags: &[TagIndex]) {
        let mut sum = self.space.sum(tags.iter().copied());
        let length = dot(&sum, &sum).sqrt().max(1.0);
        add_scaled(&mut sum, length * self.pull, &self.leaning);
        self.leaning = sum.iter().map(|value| value / length).collect();
        (self.pull, self.fitted) = (1.0, None);
    }

    /// Call once the tags of new items have had their chance to be embedded.
    pub fn measure_new_items(&mut self, catalog: &Catalog) {
        for item in &catalog.items()[self.lengths.len()..] {
            let sum = self.space.sum(item.tags());
            let without_vectors = item.tags().filter(|&tag| !self.space.is_embedded(tag)).count();
            self.lengths.push((dot(&sum, &sum) + without_vectors as f32).sqrt().max(1.0));
        }
        self.relevance.iter_mut().for_each(|relevance| relevance.measure(catalog, &self.space));
    }

    pub fn learn(&mut self, catalog: &Catalog, from: usize) {
        let scored = catalog.scored();
        let fresh = &catalog.scored()[from..];
        if from > 0 && self.model.items().len() + fresh.len() <= MOST_OBSERVATIONS {
            fresh.iter().for_each(|&item| self.model.observe(catalog, &self.space, item));
            self.pull = if self.pull < 1e-3 { 0.0 } else { self.pull * FADING };
            self.fitted = self.fitted.map(|(theme, age)| (theme, age + fresh.len()));
        } else {
            self.model.clear();
            let kept = if scored.len() <= MOST_OBSERVATIONS { scored.to_vec() } else { thinned(catalog) };
            kept.into_iter().for_each(|item| self.model.observe(catalog, &self.space, item));
            self.fitted = None;
        }
    }

    pub fn themes<'a>(&'a self, catalog: &'a Catalog) -> impl Iterator<Item = u16> {
        self.model.observed(catalog).map(|item| item.theme)
    }

    /// Makes the forecast cover every known tag and item. It is fitted afresh once it is behind by `refit_interval` scores.
    pub fn update(&mut self, catalog: &Catalog, theme: u16, refit_interval: usize) {
        let mut forecast = std::mem::take(&mut self.forecast);
        if self.fitted.is_none_or(|(fitted_theme, age)| fitted_theme != theme || age >= refit_interval) {
            let observed: Vec<_> = self.model.observed(catalog).collect();
            let mut fit = self.fit(catalog, targets::ranked(&observed, theme));
            add_scaled(&mut fit.direction, LEANING * self.pull, &self.leaning);
            forecast = Forecast { fit, ..Forecast::default() };
            self.fitted = Some((theme, 0));
        }
        self.forecast = self.extended(catalog, forecast);
    }

    pub fn forecast(&self) -> &Forecast {
        &self.forecast
    }

    /// Each known item's reward on the objective's own scale: its score if it has one, and otherwise a prediction.
    pub fn rewards(&self, catalog: &Catalog) -> Vec<f64> {
        let observed: Vec<_> = self.model.observed(catalog).map(|item| item.reward).collect();
        let (targets, mean, deviation) = targets::standardised(&observed);
        let fit = self.fit(catalog, targets);
        let Forecast { fit, items, .. } = self.extended(catalog, Forecast { fit, ..Forecast::default() });
        let mut rewards: Vec<_> = items.iter().map(|target| mean + deviation * f64::from(target + fit.level)).collect();
        catalog.scored().iter().for_each(|&item| rewards[item] = catalog.items()[item].reward);
        rewards
    }

    fn prior_mean(&self, item: ItemIndex) -> f32 {
        self.relevance.as_ref().map_or(0.0, |relevance| BY_RELEVANCE * relevance.of_item(item))
    }

    /// Fits what the prior means leave unexplained.
    fn fit(&self, catalog: &Catalog, mut targets: Vec<f32>) -> Fit {
        let priors: Vec<_> = self.model.items().iter().map(|&item| self.prior_mean(item)).collect();
        // Targets are relative to the scored items, however relevant those are.
        let typical = priors.iter().sum::<f32>() / priors.len().max(1) as f32;
        targets.iter_mut().zip(priors).for_each(|(target, prior)| *target -= prior - typical);
        let fit = self.model.fit(catalog, &self.space, targets);
        Fit { level: fit.level - typical, ..fit }
    }

    /// Adds the tags and items that the forecast does not cover yet.
    fn extended(&self, catalog: &Catalog, Forecast { mut fit, mut tags, mut items }: Forecast) -> Forecast {
        fit.own.resize(catalog.tags().len(), 0.0);
        tags.extend((tags.len()..catalog.tags().len()).map(self.space.along(&fit.direction)));
        items.extend(catalog.items().iter().zip(&self.lengths).enumerate().skip(items.len()).map(
            |(index, (item, length))| {
                let (meaning, own) =
                    item.tags().fold((0.0, 0.0), |sums, tag| (sums.0 + tags[tag], sums.1 + fit.own[tag]));
                meaning / length + own * share(item) + self.prior_mean(index)
            },
        ));
        Forecast { fit, tags, items }
    }
}

/// The best of each theme in turn, and an even sample of the rest.
fn thinned(catalog: &Catalog) -> Vec<ItemIndex> {
    let items = catalog.items();
    let mut scored = catalog.scored().to_vec();
    scored.sort_by(|&a, &b| items[a].theme.cmp(&items[b].theme).then(items[b].reward.total_cmp(&items[a].reward)));
    let themes = scored.chunk_by(|&a, &b| items[a].theme == items[b].theme);
    let mut ranked: Vec<_> = themes.flat_map(|theme| theme.iter().copied().enumerate()).collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    let (best, others) = ranked.split_at(BEST_KEPT);
    best.iter().chain(evenly(others, OTHERS_KEPT)).map(|&(_, item)| item).collect()
}

#[cfg(test)]
mod tests;

//! One scoring worker. A named model's first feature, like a command's score, is a picture's quality plus the version.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tiara_core::{Analysis, Failure, ModelInfo, ModelSpec, Output, Score, Scorer, ScorerError};
use tokio::time::{Instant, sleep};

use super::pictures;

const FORWARD_PASS: Duration = Duration::from_millis(20);
const RESTART: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct FakeScorer(pub Mutex<Worker>);

#[derive(Default)]
pub struct Worker {
    /// Of the weights behind every name.
    pub version: u32,
    /// Of Tiara's own decoder.
    pub decoder: u32,
    pub is_away: bool,
    /// These pictures kill it.
    pub poison: HashSet<u32>,
    pub deaths: u32,
    pub restarts_at: Option<Instant>,
    /// The pictures that it was given, in order.
    pub seen: Vec<u32>,
}

impl Worker {
    fn describe(&self, model: &ModelSpec) -> Result<ModelInfo, ScorerError> {
        if self.is_away || self.restarts_at.is_some_and(|moment| moment > Instant::now()) {
            return Err(ScorerError::Unavailable("none is ready".to_owned()));
        }
        let weights = match model {
            ModelSpec::Named(name) => format!("{name}-{}", self.version),
            ModelSpec::Attached(_) => String::new(),
            _ => "command".to_owned(),
        };
        let cacheable = matches!(model, ModelSpec::Named(_));
        let identity = format!("{weights}/{}", self.decoder).into();
        Ok(ModelInfo { weights, identity, cacheable, features: if cacheable { 3 } else { 0 }, classifier: None })
    }
}

#[async_trait]
impl Scorer for FakeScorer {
    async fn describe(&self, model: &ModelSpec) -> Result<Arc<ModelInfo>, ScorerError> {
        self.0.lock().describe(model).map(Arc::new)
    }

    async fn analyse(&self, model: &ModelSpec, picture: Bytes) -> Result<Result<Analysis, Failure>, ScorerError> {
        let number = pictures::number(&picture);
        let (info, version, deaths) = {
            let mut worker = self.0.lock();
            let info = worker.describe(model)?;
            worker.seen.push(number);
            (info, worker.version, worker.deaths)
        };
        let fingerprint = pictures::fingerprint(number).await;
        sleep(FORWARD_PASS).await;
        let mut worker = self.0.lock();
        if worker.deaths == deaths && worker.poison.contains(&number) {
            worker.deaths += 1;
            worker.restarts_at = Some(Instant::now() + RESTART);
        }
        if worker.deaths > deaths {
            return Err(ScorerError::WorkerLost("the connection broke".to_owned()));
        }
        let value = pictures::quality(number) + version as f32;
        let output = match info.cacheable {
            true => Output::Features([value, pictures::quality(number + 7), 1.].into()),
            false => Output::Score(Score { value: value.into(), theme: 0 }),
        };
        let side = pictures::side(number);
        Ok(Ok(Analysis { output, model: info.identity, size: (side, side), fingerprint }))
    }
}

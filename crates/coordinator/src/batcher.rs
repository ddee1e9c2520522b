//! Gathers the images that are ready at the same moment into one call to a scorer.

use std::sync::Arc;

use bytes::Bytes;
use futures::future::join_all;
use parking_lot::Mutex;
use tiara_core::{Analysis, Failure, ModelSpec, Scorer, ScorerError};
use tokio::sync::oneshot;
use tracing::{Instrument, Span};

use crate::metrics::METRICS;

const MOST_IMAGES: usize = 16;
/// A larger image travels alone.
const MOST_BYTES: usize = 3 << 20;
/// A batch answers all at once, so several must be in flight for the next steps to overlap with them.
const LEAST_BATCHES: usize = 4;

type Answer = Result<Result<Analysis, Failure>, ScorerError>;

struct Job {
    image: Bytes,
    span: Span,
    reply: oneshot::Sender<Answer>,
}

pub struct Batcher {
    scorer: Arc<dyn Scorer>,
    model: ModelSpec,
    ready: Mutex<Vec<Job>>,
}

impl Batcher {
    pub fn new(scorer: Arc<dyn Scorer>, model: ModelSpec) -> Arc<Self> {
        Arc::new(Self { scorer, model, ready: Mutex::default() })
    }

    pub async fn analyse(self: &Arc<Self>, image: Bytes) -> Answer {
        let (reply, answer) = oneshot::channel();
        {
            let mut ready = self.ready.lock();
            ready.push(Job { image, span: Span::current(), reply });
            if ready.len() == 1 {
                tokio::spawn(self.clone().dispatch());
            }
        }
        answer.await.unwrap_or_else(|_| Err(ScorerError::Broken("the scorer left an image unanswered".to_owned())))
    }

    async fn dispatch(self: Arc<Self>) {
        tokio::task::yield_now().await;
        let jobs = std::mem::take(&mut *self.ready.lock());
        let most = jobs.len().div_ceil(LEAST_BATCHES).min(MOST_IMAGES);
        let mut batches: Vec<Vec<Job>> = Vec::new();
        for job in jobs {
            let bytes = |batch: &[Job]| batch.iter().chain([&job]).map(|job| job.image.len()).sum::<usize>();
            match batches.last_mut() {
                Some(batch) if batch.len() < most && bytes(batch) <= MOST_BYTES => batch.push(job),
                _ => batches.push(vec![job]),
            }
        }
        join_all(batches.into_iter().map(|batch| self.send(batch))).await;
    }

    async fn send(&self, mut batch: Vec<Job>) {
        METRICS.batch_size.record(batch.len() as u64, &[]);
        let images = batch.iter().map(|job| job.image.clone()).collect();
        let analysing = self.scorer.analyse(&self.model, images).instrument(batch[0].span.clone());
        let answers: Vec<Answer> = tokio::select! {
            _ = join_all(batch.iter_mut().map(|job| job.reply.closed())) => return,
            answers = analysing => match answers {
                Ok(answers) => answers.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error); MOST_IMAGES],
            },
        };
        for (job, answer) in batch.into_iter().zip(answers) {
            drop(job.reply.send(answer));
        }
    }
}

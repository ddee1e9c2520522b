//! Gathers the pictures that are ready at the same moment into one message to a scorer.

use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use futures::future::{BoxFuture, join_all};
use opentelemetry::global;
use opentelemetry::metrics::Histogram;
use parking_lot::Mutex;
use tiara_core::{Analysis, AnalysisResult, Failure, ScorerError};
use tokio::sync::oneshot;
use tracing::{Instrument, Span};

const MOST_PICTURES: usize = 16;
/// A larger picture travels alone.
const MOST_BYTES: usize = 3 << 20;
/// Several small batches spread over the workers, and overlap with the steps that follow.
const LEAST_BATCHES: usize = 4;

static BATCH_SIZE: LazyLock<Histogram<u64>> = LazyLock::new(|| {
    let meter = global::meter("tiara");
    let histogram = meter.u64_histogram("tiara.batch.size");
    histogram.with_description("Images in one call to a scorer").with_boundaries(vec![1., 2., 4., 8., 16.]).build()
});

/// Takes the answer for the picture at an index of its batch.
pub type Deliver<'a> = &'a (dyn Fn(usize, Result<Analysis, Failure>) + Sync);

/// Sends one batch. An error goes to each picture that has had no answer.
pub trait SendBatch: Send + Sync + 'static {
    fn send<'a>(&'a self, pictures: Vec<Bytes>, deliver: Deliver<'a>) -> BoxFuture<'a, Result<(), ScorerError>>;
}

struct Job {
    picture: Bytes,
    span: Span,
    verdict: oneshot::Sender<AnalysisResult>,
}

pub struct Batcher<S> {
    sender: S,
    ready: Mutex<Vec<Job>>,
}

impl<S: SendBatch> Batcher<S> {
    pub fn new(sender: S) -> Arc<Self> {
        Arc::new(Self { sender, ready: Mutex::default() })
    }

    pub async fn analyse(self: &Arc<Self>, picture: Bytes) -> AnalysisResult {
        let (verdict, receiver) = oneshot::channel();
        {
            let mut ready = self.ready.lock();
            ready.push(Job { picture, span: Span::current(), verdict });
            if ready.len() == 1 {
                tokio::spawn(self.clone().dispatch());
            }
        }
        receiver.await.unwrap_or_else(|_| Err(ScorerError::Broken("the scorer left a picture unanswered".to_owned())))
    }

    async fn dispatch(self: Arc<Self>) {
        tokio::task::yield_now().await;
        let jobs = std::mem::take(&mut *self.ready.lock());
        let most = jobs.len().div_ceil(LEAST_BATCHES).min(MOST_PICTURES);
        let mut batches: Vec<Vec<Job>> = Vec::new();
        for job in jobs {
            let bytes = |batch: &[Job]| batch.iter().chain([&job]).map(|job| job.picture.len()).sum::<usize>();
            match batches.last_mut() {
                Some(batch) if batch.len() < most && bytes(batch) <= MOST_BYTES => batch.push(job),
                _ => batches.push(vec![job]),
            }
        }
        join_all(batches.into_iter().map(|batch| self.send(batch))).await;
    }

    async fn send(&self, batch: Vec<Job>) {
        BATCH_SIZE.record(batch.len() as u64, &[]);
        let pictures = batch.iter().map(|job| job.picture.clone()).collect();
        let span = batch[0].span.clone();
        let unanswered = Mutex::new(batch.into_iter().map(|job| Some(job.verdict)).collect::<Vec<_>>());
        let deliver = |index: usize, answer| {
            if let Some(verdict) = unanswered.lock().get_mut(index).and_then(Option::take) {
                let _caller_has_left = verdict.send(Ok(answer));
            }
        };
        let callers_have_left = std::future::poll_fn(|context| {
            let mut unanswered = unanswered.lock();
            let mut open = unanswered.iter_mut().flatten().peekable();
            // Once all are answered the call is left to end by itself, since cancelling it costs a reset.
            let all_left = open.peek().is_some() && open.all(|verdict| verdict.poll_closed(context).is_ready());
            if all_left { std::task::Poll::Ready(()) } else { std::task::Poll::Pending }
        });
        let sent = tokio::select! {
            biased;
            sent = self.sender.send(pictures, &deliver).instrument(span) => sent,
            () = callers_have_left => Ok(()),
        };
        if let Err(error) = sent {
            unanswered.into_inner().into_iter().flatten().for_each(|verdict| drop(verdict.send(Err(error.clone()))));
        }
    }
}

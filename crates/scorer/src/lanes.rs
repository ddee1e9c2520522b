//! Threads that take decoded pictures from one queue, whoever sent them, and run them through a model in batches.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use bytes::Bytes;
use crossbeam_channel::{Receiver, Sender};
use tiara_core::{Analysis, Cause, Failure, Fingerprint, Output, ScorerError};
use tokio::sync::oneshot;

pub(crate) type AnswerSender = oneshot::Sender<Result<Result<Analysis, Failure>, ScorerError>>;

pub(crate) struct Job {
    /// Framed pixels for a model, or the whole file for a command.
    pub input: Bytes,
    /// The identity of the model that will answer.
    pub model: Arc<str>,
    pub size: (u32, u32),
    pub fingerprint: Fingerprint,
    pub reply: AnswerSender,
}

impl Job {
    pub fn is_awaited(&self) -> bool {
        !self.reply.is_closed()
    }

    fn answer(self, output: Result<Output, ScorerError>) {
        let Self { model, size, fingerprint, reply, .. } = self;
        let analysis = output.map(|output| match is_usable(&output) {
            true => Ok(Analysis { output, model, size, fingerprint }),
            false => Err(Failure::new(Cause::NoScore, "the objective gave null, NaN or infinity")),
        });
        reply.send(analysis).ok();
    }
}

fn is_usable(output: &Output) -> bool {
    match output {
        Output::Score(score) => score.value.is_finite(),
        // One class's log-probability may be minus infinity, with the rest of use.
        Output::Features(values) => values.iter().all(|v| !v.is_nan()) && values.iter().any(|v| v.is_finite()),
    }
}

/// What the lanes run: a model, or the user's command.
pub(crate) trait Backend: Send + Sync + 'static {
    /// Called on the lane's own thread.
    fn worker(&self) -> Result<Box<dyn Worker + '_>, ScorerError>;
}

pub(crate) trait Worker {
    fn features(&self) -> usize;

    /// The output for each job, in order.
    fn run(&mut self, jobs: &[Job]) -> Result<Vec<Output>, ScorerError>;
}

#[derive(Clone, Copy)]
pub(crate) struct Plan {
    pub lanes: usize,
    /// The lanes that get ready at the start. The others wait for work, since a short job never needs them.
    pub warm_lanes: usize,
    pub batch: usize,
    /// How long a batch waits to be filled.
    pub linger: Duration,
    /// The jobs that may wait before decoding pauses.
    pub backlog: Option<usize>,
}

pub(crate) struct Lanes {
    pub queue: Sender<Job>,
    pub features: usize,
    /// Dropped after the queue, whose closing ends the threads.
    _threads: Threads,
}

/// Joined when dropped, so that no runtime is at work, and no command is left, when the process exits.
struct Threads(Vec<JoinHandle<()>>);

impl Drop for Threads {
    fn drop(&mut self) {
        self.0.drain(..).for_each(|thread| drop(thread.join()));
    }
}

impl Lanes {
    /// Blocks until the warm lanes are ready.
    pub fn start(backend: Arc<dyn Backend>, plan: Plan) -> Result<Self, ScorerError> {
        let (queue, jobs) = plan.backlog.map_or_else(crossbeam_channel::unbounded, crossbeam_channel::bounded);
        let mut lanes = Self { queue, features: 0, _threads: Threads(Vec::new()) };
        let (report, reports) = crossbeam_channel::unbounded();
        for lane in 0..plan.lanes {
            let backend = backend.clone();
            let jobs = jobs.clone();
            let report = (lane < plan.warm_lanes).then(|| report.clone());
            let thread =
                thread::Builder::new().name("model".into()).spawn(move || serve(&*backend, &jobs, plan, report));
            lanes
                ._threads
                .0
                .push(thread.map_err(|cause| ScorerError::Broken(format!("cannot start a thread: {cause}")))?);
        }
        for features in reports.iter().take(plan.warm_lanes) {
            lanes.features = features?;
        }
        Ok(lanes)
    }
}

fn serve(backend: &dyn Backend, queue: &Receiver<Job>, plan: Plan, report: Option<Sender<Result<usize, ScorerError>>>) {
    let mut worker = None;
    if let Some(report) = report {
        let started = guarded(|| backend.worker());
        report.send(started.map(|started| worker.insert(started).features())).ok();
    }
    while let Some(batch) = next_batch(queue, plan) {
        // A worker that fails is dropped, and the next batch starts another.
        let outcome = guarded(|| {
            let mut current = worker.take().map_or_else(|| backend.worker(), Ok)?;
            let outputs = current.run(&batch)?;
            worker = Some(current);
            Ok(outputs)
        });
        match outcome {
            Ok(outputs) => batch.into_iter().zip(outputs).for_each(|(job, output)| job.answer(Ok(output))),
            Err(error) => batch.into_iter().for_each(|job| job.answer(Err(error.clone()))),
        }
    }
}

/// `None` once the queue is closed. Jobs that nobody awaits are dropped.
fn next_batch(queue: &Receiver<Job>, plan: Plan) -> Option<Vec<Job>> {
    let first = queue.iter().find(Job::is_awaited)?;
    let deadline = Instant::now() + plan.linger;
    let others = std::iter::from_fn(|| queue.recv_deadline(deadline).ok()).filter(Job::is_awaited);
    Some(std::iter::once(first).chain(others).take(plan.batch).collect())
}

fn guarded<T>(work: impl FnOnce() -> Result<T, ScorerError>) -> Result<T, ScorerError> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(ScorerError::Broken("the model's runtime panicked".into())))
}

//! The steps in flight, each a task of its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use tiara_core::Action;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tracing::Instrument;

use super::context::StepContext;
use super::screen::Screen;
use crate::fetch::{Analysed, FetchError, Fetched, ImageUrls, PictureCheck};
use crate::halt::Halt;
use crate::journal::{PackedItem, PictureInfo, Progress, Wait};

pub enum Outcome {
    /// The step has to wait for a quota or a paused host.
    Stalled(u32),
    Listed(u32, Fetched),
    Analysed(u32, Result<Analysed, FetchError>),
    Crashed(Halt),
}

struct RunningStep {
    is_page: bool,
    wait: Option<Wait>,
}

pub struct Steps {
    context: Arc<StepContext>,
    screen: Arc<Screen>,
    tasks: JoinSet<Outcome>,
    running: HashMap<u32, RunningStep>,
    waits: mpsc::UnboundedReceiver<(u32, Option<Wait>)>,
    wait_sender: mpsc::UnboundedSender<(u32, Option<Wait>)>,
}

impl Steps {
    pub fn new(context: Arc<StepContext>, screen: Screen) -> Self {
        let (wait_sender, waits) = mpsc::unbounded_channel();
        Self { context, screen: Arc::new(screen), tasks: JoinSet::new(), running: HashMap::new(), waits, wait_sender }
    }

    /// Starts the open steps that are not in flight. After a restart, those are the ones that were.
    pub fn launch(&mut self, progress: &Progress) {
        self.context.max_calls.store(progress.budget.calls, Ordering::Relaxed);
        for (&step, action) in &progress.open {
            if self.running.contains_key(&step) {
                continue;
            }
            self.running.insert(step, RunningStep { is_page: matches!(action, Action::List { .. }), wait: None });
            let context = self.context.clone();
            let listener = self.listener(step);
            match action.clone() {
                Action::List { tag, cursor } => {
                    let span = tracing::info_span!("list", step, tag = tag.text());
                    let listing = async move {
                        let charge = Some((&context.lease, &context.max_calls));
                        Outcome::Listed(step, context.gateway.page(&tag, cursor.as_ref(), charge, &listener).await)
                    };
                    self.tasks.spawn(listing.instrument(span))
                }
                Action::Score { item, .. } => {
                    let span = tracing::info_span!("score", step, item = &*item);
                    let item = progress.item_of(step).map(PackedItem::unpack).unwrap_or_default();
                    let placeholders = progress.placeholders.clone();
                    let screen = self.screen.clone();
                    let scoring = async move {
                        let rejects = |picture: &PictureInfo| screen.rejects(&item, picture);
                        let check = PictureCheck {
                            rejects: screen.is_active().then_some(&rejects),
                            rejects_many: screen.is_by_shape(),
                            placeholders: &placeholders,
                        };
                        Outcome::Analysed(
                            step,
                            context.gateway.analyse(ImageUrls::of(&item), &context.model, check, &listener).await,
                        )
                    };
                    self.tasks.spawn(scoring.instrument(span))
                }
            };
        }
    }

    /// Passes a step's waits on to `next`, when they change notably.
    fn listener(&self, step: u32) -> impl Fn(Option<Wait>) + Send + Sync + use<> {
        let sender = self.wait_sender.clone();
        let told = Mutex::new(None);
        move |wait| {
            let mut told = told.lock();
            if Wait::differs_notably(told.as_ref(), wait.as_ref()) {
                told.clone_from(&wait);
                let _search_has_stopped = sender.send((step, wait));
            }
        }
    }

    /// Waits for news, and returns all that there is. It is empty if only a wait has changed.
    pub async fn next(&mut self) -> Vec<Outcome> {
        let mut ended = Vec::new();
        let mut news = Vec::new();
        tokio::select! {
            Some(task) = self.tasks.join_next() => ended.push(task),
            Some((step, wait)) = self.waits.recv() => news.extend(self.note_wait(step, wait)),
        }
        ended.extend(std::iter::from_fn(|| self.tasks.try_join_next()));
        while let Ok((step, wait)) = self.waits.try_recv() {
            news.extend(self.note_wait(step, wait));
        }
        for task in ended {
            let outcome = task.unwrap_or_else(|error| Outcome::Crashed(error.into()));
            if let Outcome::Listed(step, _) | Outcome::Analysed(step, _) = &outcome {
                self.running.remove(step);
            }
            news.push(outcome);
        }
        news
    }

    fn note_wait(&mut self, step: u32, wait: Option<Wait>) -> Option<Outcome> {
        let running = self.running.get_mut(&step)?;
        let is_for_quota = |wait: &Option<Wait>| wait.as_ref().is_some_and(|wait| wait.until.is_some());
        let stalls = is_for_quota(&wait) && !is_for_quota(&running.wait);
        running.wait = wait;
        stalls.then_some(Outcome::Stalled(step))
    }

    /// The wait that ends first, if every open step is waiting.
    pub fn wait(&self, progress: &Progress) -> Option<Wait> {
        let waits = progress.open.keys().map(|step| self.running.get(step)?.wait.as_ref());
        waits.collect::<Option<Vec<_>>>()?.into_iter().min_by_key(|wait| wait.until).cloned()
    }

    pub fn expects_a_page(&self) -> bool {
        self.running.values().any(|step| step.is_page && step.wait.is_none())
    }
}

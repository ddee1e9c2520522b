//! The steps in flight, each a task of its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use tiara_core::Action;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tracing::Instrument;

use super::equipment::Equipment;
use crate::gateway::{Examined, Fetched, Miss, Wait};
use crate::progress::Progress;
use crate::stop::Halt;

pub enum Outcome {
    /// The step has to wait for a quota or a paused host.
    Stalled(u32),
    Listed(u32, Fetched),
    Examined(u32, Result<Examined, Miss>),
    Crashed(Halt),
}

struct Flight {
    is_page: bool,
    wait: Option<Wait>,
}

pub struct Steps {
    equipment: Arc<Equipment>,
    tasks: JoinSet<Outcome>,
    flights: HashMap<u32, Flight>,
    waits: mpsc::UnboundedReceiver<(u32, Option<Wait>)>,
    wait_sender: mpsc::UnboundedSender<(u32, Option<Wait>)>,
}

impl Steps {
    pub fn new(equipment: Arc<Equipment>) -> Self {
        let (wait_sender, waits) = mpsc::unbounded_channel();
        Self { equipment, tasks: JoinSet::new(), flights: HashMap::new(), waits, wait_sender }
    }

    /// Starts the open steps that are not in flight. After a restart, those are the ones that were.
    pub fn launch(&mut self, progress: &Progress) {
        self.equipment.max_calls.store(progress.budget.calls, Ordering::Relaxed);
        for (&step, action) in &progress.open {
            if self.flights.contains_key(&step) {
                continue;
            }
            self.flights.insert(step, Flight { is_page: matches!(action, Action::List { .. }), wait: None });
            let (equipment, sender, told) = (self.equipment.clone(), self.wait_sender.clone(), Mutex::new(None));
            let listener = move |wait: Option<Wait>| {
                let mut told = told.lock();
                if Wait::is_news(told.as_ref(), wait.as_ref()) {
                    told.clone_from(&wait);
                    let _search_has_stopped = sender.send((step, wait));
                }
            };
            match action.clone() {
                Action::List { tag, cursor } => {
                    let span = tracing::info_span!("list", step, tag = tag.text());
                    let listing = async move {
                        let charge = Some((&equipment.lease, &equipment.max_calls));
                        Outcome::Listed(step, equipment.gateway.page(&tag, cursor.as_ref(), charge, &listener).await)
                    };
                    self.tasks.spawn(listing.instrument(span))
                }
                Action::Score { item, .. } => {
                    let url = progress.item_of(step).map(|item| item.open().url).unwrap_or_default();
                    let scoring = async move {
                        Outcome::Examined(step, equipment.gateway.examine(&url, &equipment.examiner, &listener).await)
                    };
                    self.tasks.spawn(scoring.instrument(tracing::info_span!("score", step, item = &*item)))
                }
            };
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
            if let Outcome::Listed(step, _) | Outcome::Examined(step, _) = &outcome {
                self.flights.remove(step);
            }
            news.push(outcome);
        }
        news
    }

    fn note_wait(&mut self, step: u32, wait: Option<Wait>) -> Option<Outcome> {
        let flight = self.flights.get_mut(&step)?;
        let is_for_quota = |wait: &Option<Wait>| wait.as_ref().is_some_and(|wait| wait.until.is_some());
        let stalls = is_for_quota(&wait) && !is_for_quota(&flight.wait);
        flight.wait = wait;
        stalls.then_some(Outcome::Stalled(step))
    }

    /// The wait that ends first, if every open step is waiting.
    pub fn wait(&self, progress: &Progress) -> Option<Wait> {
        let waits = progress.open.keys().map(|step| self.flights.get(step)?.wait.as_ref());
        waits.collect::<Option<Vec<_>>>()?.into_iter().min_by_key(|wait| wait.until).cloned()
    }

    pub fn expects_a_page(&self) -> bool {
        self.flights.values().any(|flight| flight.is_page && flight.wait.is_none())
    }
}

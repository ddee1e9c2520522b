//! Stays with a search until it ends or the user interrupts, then delivers its results.

use std::ffi::OsStr;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use futures::TryStreamExt;
use tiara_core::{Budget, Command, Report, Selection, State, StopReason, Summary, counted};
use tiara_export::{Export, OutFolder};

use crate::backend::Backend;
use crate::interruption::{interruption, unless_interrupted};
use crate::own_scorer::OwnScorer;
use crate::progress::ProgressLine;
use crate::settings::Settings;
use crate::{output, ui};

#[derive(clap::Args)]
pub struct Delivery {
    /// Write the top images, their results as JSON lines and CSV, CREDITS.md and report.html to this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print one JSON object in place of the table
    #[arg(long)]
    pub json: bool,
}

impl Delivery {
    pub fn folder(&self, source: &str, settings: &Settings) -> Result<Option<OutFolder>> {
        self.out.as_deref().map(|path| out_folder(path, source, settings)).transpose()
    }
}

/// An export into the source's own folder would replace its pictures, or be taken for its manifest.
pub fn out_folder(path: &Path, source: &str, settings: &Settings) -> Result<OutFolder> {
    let source = tiara_oracle::resolve(source, &settings.sources).ok().and_then(|source| source.settings.path);
    let is_export_table =
        |source: &Path| ["results", "metadata"].map(OsStr::new).map(Some).contains(&source.file_stem());
    let source = source
        .map(|source| if source.is_file() && is_export_table(&source) { source.with_file_name("") } else { source });
    let is_source = source
        .and_then(|source| source.canonicalize().ok())
        .is_some_and(|source| path.canonicalize().is_ok_and(|out| out == source));
    ensure!(
        !is_source,
        "{} is the source of this search: choose another folder for --out, such as one inside it",
        path.display()
    );
    Ok(OutFolder::open(path)?)
}

/// What to deliver when the search ends.
pub struct Ending {
    pub json: bool,
    pub folder: Option<OutFolder>,
    pub top: Option<u32>,
}

pub enum Interest {
    /// Ctrl-C pauses the search, or leaves it waiting for its scorer.
    Owner(Option<Box<OwnScorer>>),
    /// Ctrl-C only stops looking.
    Onlooker,
}

pub async fn follow(
    backend: &Backend,
    id: &str,
    interest: Interest,
    ending: Ending,
    settings: &Settings,
) -> Result<ExitCode> {
    let mut serves_rater = false;
    if matches!(interest, Interest::Owner(_))
        && backend.searches().get(id, Selection::default()).await?.summary.by_ratings
    {
        ui::invite_to_rate(backend, id, settings).await?;
        serves_rater = matches!(backend, Backend::Local(..));
    }
    let mut line = ProgressLine::new();
    let watching = async {
        let mut updates = backend.searches().watch(id, 0).await?;
        while let Some(update) = updates.try_next().await? {
            line.show(&update.summary);
        }
        anyhow::Ok(())
    };
    let scoring = async {
        match (&interest, backend) {
            (Interest::Owner(Some(scorer)), Backend::Server(client)) => scorer.attach(client, id).await,
            _ => std::future::pending().await,
        }
    };
    let (watched, was_interrupted) = tokio::select! {
        watched = watching => (watched, false),
        failure = scoring => (Err(failure), false),
        signal = interruption() => (signal, true),
    };
    drop(line);
    // Ending now would take the page away from under the person who is rating on it.
    if serves_rater && watched.is_ok() && !was_interrupted && std::io::stdin().is_terminal() {
        output::note("The search has stopped, and the page stays open for more ratings. Ctrl-C delivers the results.");
        interruption().await?;
    }
    let delivering = async {
        backend.close().await;
        watched?;
        if was_interrupted && matches!((&interest, backend), (Interest::Owner(None), Backend::Server(_))) {
            backend.searches().command(id, Command::Pause).await?;
        }
        deliver(backend, id, ending).await
    };
    unless_interrupted(delivering).await
}

async fn deliver(backend: &Backend, id: &str, ending: Ending) -> Result<ExitCode> {
    let report = backend.searches().get(id, Selection { top: ending.top, tag: None }).await?;
    // A reader that closes the pipe early, as `head` does, must not cost the export.
    let printed = output::report(&report, ending.json);
    let state = report.summary.state;
    if state == State::Failed {
        output::note(format_args!("error: {}", report.summary.message.as_deref().unwrap_or_default()));
    }
    // This comes before the export, which may wait for quota and be interrupted.
    if matches!(state, State::Paused | State::Failed) || report.summary.attached && !state.has_ended() {
        output::note(format_args!("Continue with: {}", backend.command("resume", id)));
    }
    if let Some(folder) = &ending.folder {
        export(backend, &report, folder, state == State::Finished).await?;
    }
    if let Some(totals) = larger_totals(backend, &report.summary).await {
        output::note(format_args!("To search further: {} {totals}", backend.command("resume", id)));
    }
    printed?;
    Ok(ExitCode::from(if state == State::Failed { crate::TROUBLE } else { report.results.is_empty().into() }))
}

/// The flags for as much again, if it was the budget that ended the search and the tenant may raise it. A search of
/// a whole collection has all the calls that the tenant may make.
async fn larger_totals(backend: &Backend, search: &Summary) -> Option<String> {
    let Budget { calls, images } = search.budget;
    let has_enough = search.stop_reason == Some(StopReason::Enough);
    if search.state != State::Finished || has_enough || (search.images < images && search.calls < calls) {
        return None;
    }
    let limits = backend.searches().account().await.ok()?.tenant.limits;
    let doubled = |total: u32, most| (total < most).then(|| total.saturating_mul(2).min(most));
    let calls = if calls == 0 { Budget::DEFAULT.calls / 2 } else { calls };
    Some(format!("--calls {} --images {}", doubled(calls, limits.calls)?, doubled(images, limits.images)?))
}

/// Without `replaces_others`, an export of another search stays.
pub async fn export(backend: &Backend, report: &Report, folder: &OutFolder, replaces_others: bool) -> Result<()> {
    let locked = folder.lock().await?;
    let id = &report.summary.id;
    let path = folder.path().display();
    if let Some(earlier) = locked.earlier.search_with_pictures() {
        if report.results.is_empty() && (earlier != id || report.rejected.is_empty()) {
            output::note(format_args!("There are no results, so the export in {path} stays"));
            return Ok(());
        }
        if earlier != id && !replaces_others {
            let command = backend.command("export", id);
            output::note(format_args!("This search has not finished, so the export in {path} stays"));
            output::note(format_args!("Write its results so far with: {command} --out DIR"));
            return Ok(());
        }
    }
    let mut export = Export::new(backend.searches(), report);
    locked.write(&mut export).await?;
    export.problems.iter().for_each(|problem| output::note(format_args!("warning: {problem}")));
    ensure!(!export.has_failed(), "{path} lists the results, but no picture came");
    let pictures = counted(report.results.len() - export.problems.len(), "picture");
    output::note(format_args!("Wrote {pictures} to {path}"));
    Ok(())
}

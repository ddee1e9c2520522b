//! Stays with a search until it ends or the user interrupts, then delivers its results.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use futures::TryStreamExt;
use futures::future::OptionFuture;
use tiara_core::{Budget, Command, Report, Selection, State, Summary};
use tiara_export::{Export, OutFolder};

use crate::backend::Backend;
use crate::interruption::interruption;
use crate::own_scorer::OwnScorer;
use crate::progress::ProgressLine;
use crate::settings::Settings;
use crate::{output, ui};

/// The conventional status of a process that was interrupted.
const INTERRUPTED: i32 = 130;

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
    pub fn folder(&self) -> Result<Option<OutFolder>> {
        Ok(self.out.as_deref().map(OutFolder::open).transpose()?)
    }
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
    tokio::spawn(async {
        if interruption().await.is_ok() {
            std::process::exit(INTERRUPTED);
        }
    });
    backend.close().await;
    watched?;
    if was_interrupted && matches!((&interest, backend), (Interest::Owner(None), Backend::Server(_))) {
        backend.searches().command(id, Command::Pause).await?;
    }

    let report = backend.searches().get(id, Selection { top: ending.top, tag: None }).await?;
    // A reader that closes the pipe early, as `head` does, must not cost the export.
    let printed = output::report(&report, ending.json);
    let exported = OptionFuture::from(ending.folder.as_ref().map(|folder| export(backend, &report, folder))).await;
    let state = report.summary.state;
    if state == State::Failed {
        output::note(format_args!("error: {}", report.summary.message.as_deref().unwrap_or_default()));
    }
    if matches!(state, State::Paused | State::Failed) || report.summary.attached && !state.has_ended() {
        output::note(format_args!("Continue with: {}", backend.command("resume", id)));
    } else if let Some(totals) = larger_totals(&report.summary) {
        output::note(format_args!("To search further: {} {totals}", backend.command("resume", id)));
    }
    exported.transpose().and(printed)?;
    Ok(ExitCode::from(if state == State::Failed { crate::TROUBLE } else { report.results.is_empty().into() }))
}

/// The flags for as much again, if it was the budget that ended the search.
fn larger_totals(search: &Summary) -> Option<String> {
    let Budget { calls, images } = search.budget;
    let is_spent = search.state == State::Finished && (search.images >= images || search.calls >= calls);
    let [calls, images] = [calls.checked_mul(2)?, images.checked_mul(2)?];
    is_spent.then(|| format!("--calls {calls} --images {images}"))
}

pub async fn export(backend: &Backend, report: &Report, folder: &OutFolder) -> Result<()> {
    if report.results.is_empty() && folder.has_pictures() {
        output::note(format_args!("There are no results, so the export in {} stays", folder.path().display()));
        return Ok(());
    }
    let mut export = Export::new(backend.searches(), report);
    folder.write(&mut export).await?;
    export.problems.iter().for_each(|problem| output::note(format_args!("warning: {problem}")));
    ensure!(!export.has_failed(), "{} lists the results, but no picture came", folder.path().display());
    let pictures = report.results.len() - export.problems.len();
    output::note(format_args!("Wrote {pictures} pictures to {}", folder.path().display()));
    Ok(())
}

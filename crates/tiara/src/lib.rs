//! Tiara as a library: its settings, the wiring that turns them into a [`Backend`] that runs searches, and the commands.

mod backend;
mod cache;
mod cli;
mod compare;
mod doctor;
mod embedders;
mod follow;
mod interruption;
mod key;
mod manage;
mod objective_args;
mod output;
mod own_scorer;
mod pictures;
mod progress;
mod score;
mod search;
mod serve;
mod settings;
mod telemetry;
mod tenant;
mod ui;

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use tracing::{Instrument, Span};

pub use crate::backend::{Backend, Place};
use crate::cli::{Cli, Command};
pub use crate::settings::Settings;
use crate::telemetry::Telemetry;

const TROUBLE: u8 = 2;

/// Runs a command line, whose first word is the name of the program.
pub fn run_command(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let cli = Cli::parse_from(arguments);
    let ended = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let ended = runtime.block_on(run(cli));
        // Model runs and downloads that nobody awaits must not hold the exit up.
        runtime.shutdown_timeout(std::time::Duration::from_millis(500));
        ended
    });
    match ended {
        Ok(code) => code,
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            output::note(format_args!("error: {error:#}"));
            ExitCode::from(TROUBLE)
        }
    }
}

async fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let (settings, mut mistakes) = Settings::load(cli.config.as_deref())?;
    let role = if let Command::Serve(args) = &cli.command { Some(args.role) } else { None };
    if let Some(role) = role {
        mistakes.extend(serve::mistakes(role, &settings).await);
    }
    anyhow::ensure!(mistakes.is_empty(), "the settings have mistakes:\n  {}", mistakes.join("\n  "));
    let telemetry = Telemetry::start(&settings, role)?;
    // A server's calls each join their caller's trace, and a client's all belong to one.
    let span = if role.is_some() { Span::none() } else { tracing::info_span!("tiara") };
    let ended = dispatch(cli.command, settings, &telemetry).instrument(span).await;
    telemetry.flush().await;
    ended
}

async fn dispatch(command: Command, settings: Settings, telemetry: &Telemetry) -> anyhow::Result<ExitCode> {
    match command {
        Command::Search(args) => search::run(*args, settings).await,
        Command::Resume(args) => manage::resume(args, settings).await,
        Command::List(args) => manage::list(args, settings).await,
        Command::Show(args) => manage::show(args, settings).await,
        Command::Watch(args) => manage::watch(args, settings).await,
        Command::Cancel(args) => manage::cancel(args, settings).await,
        Command::Reject(args) => manage::reject(args, settings).await,
        Command::Delete(args) => manage::delete(args, settings).await,
        Command::Export(args) => manage::export(args, settings).await,
        Command::Score(args) => score::run(*args, settings).await,
        Command::Compare(args) => compare::run(*args, settings).await,
        Command::Cache(args) => cache::run(args, settings).await,
        Command::Doctor(args) => doctor::run(args, settings).await,
        Command::Ui(args) => ui::run(args, settings).await,
        Command::Serve(args) => serve::run(args, settings, telemetry).await,
        Command::Tenant(args) => tenant::run(args, settings).await,
        Command::Usage(args) => tenant::usage(args, settings).await,
        Command::Key(args) => key::run(args, settings).await,
        Command::Models { all } => {
            let files = tokio::task::spawn_blocking(move || tiara_models::prefetch(&settings.models, all)).await??;
            files.iter().try_for_each(|file| output::print(format_args!("{}\n", file.display())))?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tiara", &mut script);
            output::print(String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
        }
    }
}

//! The commands for searches that exist.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use tiara_core::{Command, Selection, Summary, counted};

use crate::backend::{Backend, Place};
use crate::follow::{self, Delivery, Ending, Interest, follow};
use crate::interruption::unless_interrupted;
use crate::output;
use crate::own_scorer::OwnScorer;
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Named {
    /// The search's id, as `tiara list` shows it
    id: String,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  tiara resume 3fa94c1e07b2 --calls 100 --images 1000")]
pub struct ResumeArgs {
    #[command(flatten)]
    search: Named,
    /// A new total of calls
    #[arg(long, value_name = "N")]
    calls: Option<u32>,
    /// A new total of images, or all of a collection
    #[arg(long, value_name = "N|all", value_parser = crate::search::images_or_all)]
    images: Option<u32>,
    #[command(flatten)]
    delivery: Delivery,
}

#[derive(clap::Args)]
pub struct ListArgs {
    /// Show only the newest few
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Print a line of JSON for each search
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
pub struct ShowArgs {
    #[command(flatten)]
    search: Named,
    /// How many results to show [default: the search's own]
    #[arg(long, value_name = "N")]
    top: Option<u32>,
    /// Print one JSON object in place of the table
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct ExportArgs {
    #[command(flatten)]
    search: Named,
    /// The folder. An earlier export there is replaced
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How many results to write [default: the search's own]
    #[arg(long, value_name = "N")]
    top: Option<u32>,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  tiara reject 3fa94c1e07b2 52731 88104 && tiara export 3fa94c1e07b2 --out best")]
pub struct RejectArgs {
    #[command(flatten)]
    search: Named,
    /// The pictures' ids, as `show --json` and an export's results.csv give them
    #[arg(required = true, value_name = "ITEM")]
    items: Vec<String>,
    /// Show them again
    #[arg(long)]
    undo: bool,
}

pub async fn resume(args: ResumeArgs, settings: Settings) -> Result<ExitCode> {
    let id = &args.search.id;
    let backend = Backend::open(&args.search.place, &settings).await?;
    let folder = args.delivery.folder(&backend.source_of(id).await?, &settings)?;
    let search = backend.searches().command(id, Command::Extend { calls: args.calls, images: args.images }).await?;
    let own_scorer = search.attached.then(|| OwnScorer::load(&search, &settings)).transpose()?;
    output::note(format_args!("Search {id}"));
    follow(
        &backend,
        id,
        Interest::Owner(own_scorer.map(Box::new)),
        Ending { json: args.delivery.json, folder, top: None },
        &settings,
    )
    .await
}

pub async fn watch(args: ShowArgs, settings: Settings) -> Result<ExitCode> {
    let backend = Backend::open(&args.search.place, &settings).await?;
    follow(
        &backend,
        &args.search.id,
        Interest::Onlooker,
        Ending { json: args.json, folder: None, top: args.top },
        &settings,
    )
    .await
}

pub async fn show(args: ShowArgs, settings: Settings) -> Result<ExitCode> {
    let backend = Backend::open(&args.search.place, &settings).await?;
    let report = backend.searches().get(&args.search.id, Selection { top: args.top, tag: None }).await?;
    output::report(&report, args.json)?;
    Ok(ExitCode::from(u8::from(report.results.is_empty() && report.summary.state.has_ended())))
}

pub async fn export(args: ExportArgs, settings: Settings) -> Result<ExitCode> {
    let backend = Backend::open(&args.search.place, &settings).await?;
    let report = backend.searches().get(&args.search.id, Selection { top: args.top, tag: None }).await?;
    unless_interrupted(async {
        follow::export(&backend, &report, &follow::out_folder(&args.out, &report.summary.source, &settings)?, true)
            .await?;
        Ok(ExitCode::from(u8::from(report.results.is_empty())))
    })
    .await
}

pub async fn cancel(args: Named, settings: Settings) -> Result<ExitCode> {
    let backend = Backend::open(&args.place, &settings).await?;
    let summary = backend.searches().command(&args.id, Command::Cancel).await?;
    backend.close().await;
    output::note(format_args!("Search {} is {}", summary.id, summary.state));
    Ok(ExitCode::SUCCESS)
}

pub async fn reject(args: RejectArgs, settings: Settings) -> Result<ExitCode> {
    let RejectArgs { search, items, undo } = args;
    let backend = Backend::open(&search.place, &settings).await?;
    let pictures = counted(items.len(), "picture");
    let command = Command::Reject { items: items.into_iter().map(Into::into).collect(), undo };
    backend.searches().command(&search.id, command).await?;
    backend.close().await;
    let done = if undo { "Restored" } else { "Rejected" };
    let export = backend.command("export", &search.id);
    output::note(format_args!("{done} {pictures}. To bring an export up to date: {export} --out DIR"));
    Ok(ExitCode::SUCCESS)
}

pub async fn delete(args: Named, settings: Settings) -> Result<ExitCode> {
    Backend::open(&args.place, &settings).await?.searches().delete(&args.id).await?;
    OwnScorer::forget(&args.id, &settings)?;
    output::note(format_args!("Deleted search {}", args.id));
    Ok(ExitCode::SUCCESS)
}

pub async fn list(args: ListArgs, settings: Settings) -> Result<ExitCode> {
    let backend = Backend::open(&args.place, &settings).await?;
    let mut searches = Vec::new();
    let mut from = None;
    let limit = args.limit.unwrap_or(usize::MAX);
    while searches.len() < limit {
        let page = backend.searches().list(from, (limit - searches.len()).min(1000) as u32).await?;
        searches.extend(page.searches);
        from = page.next;
        if from.is_none() {
            break;
        }
    }
    if args.json {
        searches.iter().try_for_each(output::print_json)?;
    } else if searches.is_empty() {
        output::note("No searches yet: `tiara search --help` shows how to start one");
    } else {
        let header = ["id", "started", "state", "calls", "images", "best", "objective", "source"];
        output::print_table(header, searches.into_iter().map(row))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn row(search: Summary) -> [String; 8] {
    let started = humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_millis(search.created));
    [
        search.id.clone(),
        started.to_string(),
        search.state.to_string(),
        output::calls(&search),
        format!("{}/{}", search.images, search.budget.images),
        search.best.map(output::score).unwrap_or_default(),
        search.objective,
        search.source,
    ]
}

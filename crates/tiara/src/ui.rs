//! `tiara ui`, and the same page for a search that a person rates.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::http::StatusCode;
use tiara_coordinator::Session;
use tiara_core::{Filter, Oracle, Secret};
use tiara_oracle::LocalOracle;
use tiara_web::{Audience, Hosts};
use tokio::net::TcpListener;

use crate::backend::{self, Backend};
use crate::interruption::interruption;
use crate::output;
use crate::settings::Settings;

const ANY_PORT: &str = "127.0.0.1:0";
/// Long enough for a browser to start.
const LAUNCH_FILE_KEPT: Duration = Duration::from_secs(60);

/// Paths by name.
type Collections = BTreeMap<String, String>;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tiara ui\n  tiara ui --source examples/clipart.zip")]
pub struct UiArgs {
    /// Offer this collection on the page, under its file's name. Repeat it for more
    #[arg(long, value_name = "PATH")]
    source: Vec<PathBuf>,
    /// An address on loopback. Port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = ANY_PORT)]
    listen: SocketAddr,
    /// Only print the link
    #[arg(long)]
    no_open: bool,
}

pub async fn run(args: UiArgs, settings: Settings) -> Result<ExitCode> {
    ensure!(args.listen.ip().is_loopback(), "`tiara ui` is for this machine alone: to serve others, use `tiara serve`");
    let collections = name_collections(&args.source, &settings).await?;
    let coordinator = backend::local_coordinator(&settings).await?;
    let link = serve(coordinator.local_session(), collections, args.listen, &settings, "").await?;
    output::print(format_args!("{link}\n"))?;
    output::note("The link is yours alone. Ctrl-C stops the page, and pauses its searches.");
    if !args.no_open {
        open_browser(&link);
    }
    interruption().await?;
    coordinator.shutdown().await;
    Ok(ExitCode::SUCCESS)
}

/// Gives each collection a name of its own, since the page can name no path.
async fn name_collections(paths: &[PathBuf], settings: &Settings) -> Result<Collections> {
    let mut collections = Collections::new();
    for path in paths {
        let path = path.canonicalize().with_context(|| format!("cannot open the collection {}", path.display()))?;
        let source = tiara_oracle::resolve(&path.to_string_lossy(), &settings.sources)?;
        LocalOracle::new().describe(&source, &Filter::default()).await?;
        let is_taken = |name: &str| {
            collections.contains_key(name)
                || settings.sources.contains_key(name)
                || tiara_oracle::site_names().contains(&name)
        };
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let mut names = std::iter::once(stem.to_string()).chain((2..).map(|number| format!("{stem}-{number}")));
        let name = names.find(|name| !is_taken(name)).expect("the numbers have no end");
        collections.insert(name, source.name);
    }
    Ok(collections)
}

/// Leads the user to the page of a search that waits for their ratings.
pub async fn invite_to_rate(backend: &Backend, id: &str, settings: &Settings) -> Result<()> {
    let link = match backend {
        Backend::Local(_, session) => {
            serve(session.clone(), Collections::new(), ANY_PORT.parse()?, settings, &format!("search={id}&")).await?
        }
        Backend::Server(_) => way_to_rate(backend, id),
    };
    output::note(format_args!("Rate pictures at {link}"));
    if std::io::stderr().is_terminal() {
        open_browser(&link);
    }
    Ok(())
}

/// For a search that this process does not stay with.
pub fn way_to_rate(backend: &Backend, id: &str) -> String {
    match backend {
        Backend::Local(..) => "tiara ui".to_owned(),
        Backend::Server(client) => format!("{}/#search={id}", client.address.origin().ascii_serialization()),
    }
}

/// Serves until the process ends, and returns the link that signs in. `view` goes into its fragment.
async fn serve(
    session: Session,
    collections: Collections,
    address: SocketAddr,
    settings: &Settings,
    view: &str,
) -> Result<String> {
    let listener = TcpListener::bind(address).await;
    let listener = listener.with_context(|| format!("cannot listen on {address}: choose another with --listen"))?;
    // Browsers send a cookie to every port of a host, other users' too. This path, which they lack, confines ours.
    let path = format!("/{:016x}/", rand::random::<u64>());
    let key = hex::encode(rand::random::<[u8; 16]>());
    let link = format!("http://{}{path}#{view}key={key}", listener.local_addr()?);
    let audience = Audience::Owner { session, key: Secret::new(key), collections };
    let page = tiara_web::router(audience, Hosts::Only(settings.web.hosts.clone()), settings.models.names());
    let elsewhere = (StatusCode::NOT_FOUND, "Open the whole link that Tiara printed in your terminal.\n");
    tokio::spawn(axum::serve(listener, Router::new().nest(&path, page).fallback(elsewhere)).into_future());
    Ok(link)
}

/// Other users can read a command's arguments, so the browser is given a private file that leads to the link.
fn open_browser(link: &str) {
    let launch = || {
        let mut file = tempfile::Builder::new().prefix("tiara-").suffix(".html").tempfile()?;
        let page =
            maud::html! { meta http-equiv="refresh" content={ "0;url=" (link) }; a href=(link) { "Open Tiara" } };
        file.write_all(page.into_string().as_bytes())?;
        open::that_detached(file.path()).map(|()| file)
    };
    match launch() {
        Ok(file) => drop(tokio::spawn(async move {
            tokio::time::sleep(LAUNCH_FILE_KEPT).await;
            drop(file);
        })),
        Err(error) => output::note(format_args!("No browser could be started ({error}): open the link yourself.")),
    }
}

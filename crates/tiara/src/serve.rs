//! `tiara serve`.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tiara_coordinator::{Access, Role};
use tiara_core::{Filter, Oracle, OracleError, Scorer, Secret};
use tiara_oracle::LocalOracle;
use tiara_rpc::{RemoteOracle, RemoteScorer, Server, Tokens};
use tiara_scorer::LocalScorer;
use tiara_web::{Audience, Hosts};
use tokio::net::TcpListener;
use tokio::sync::Notify;

use crate::interruption::interruption;
use crate::settings::Settings;
use crate::telemetry::Telemetry;
use crate::{backend, objective_args, output};

/// How long calls in flight may take once searches have been handed over.
const LAST_CALLS: Duration = Duration::from_secs(15);

const EXAMPLES: &str = "\
Examples:
  tiara serve
  TIARA_WORKER_TOKEN=... tiara serve --role scorer --device cuda --listen 0.0.0.0:7700";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ServeArgs {
    /// What this process is. A coordinator needs TIARA_WORKERS__ORACLES and TIARA_WORKERS__SCORERS
    #[arg(long, value_enum, default_value_t)]
    pub role: ServeRole,
    /// The address for gRPC, the web page and /metrics. Port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7700")]
    listen: String,
    /// Where models run: cpu or cuda [default: cpu]
    #[arg(long, value_parser = objective_args::device)]
    device: Option<tiara_models::Device>,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ServeRole {
    #[default]
    All,
    Coordinator,
    Oracle,
    Scorer,
}

pub async fn run(args: ServeArgs, mut settings: Settings, telemetry: &Telemetry) -> Result<ExitCode> {
    let role = args.role;
    settings.models.device = args.device.unwrap_or(settings.models.device);
    // Huge pages speed models up a little, and cost a coordinator, which runs none of the large ones, a fifth more memory.
    #[cfg(target_os = "linux")]
    if role == ServeRole::Coordinator {
        let _kernel_may_lack_them = rustix::thread::disable_transparent_huge_pages(true);
    }
    let is_worker = matches!(role, ServeRole::Oracle | ServeRole::Scorer);
    let token_file =
        (!is_worker && settings.admin_token.is_none()).then(|| own_admin_token(&mut settings)).transpose()?;
    settings.sealing_key = settings.sealing_key.or(settings.admin_token.clone());
    let tokens = Tokens {
        admin: settings.admin_token.clone(),
        worker: settings.worker_token.clone(),
        metrics: settings.metrics_token.clone(),
    };

    let scorer = Arc::new(LocalScorer::new(settings.models.clone()));
    if role == ServeRole::Scorer || role == ServeRole::All && settings.models.device != tiara_models::Device::Cpu {
        scorer.warm_up().await?;
    }
    let listener = TcpListener::bind(&args.listen).await;
    let listener =
        listener.with_context(|| format!("cannot listen on {}: choose another with --listen", args.listen))?;
    let (server, access) = match role {
        ServeRole::Oracle => (Server::oracle(Arc::new(LocalOracle::new())), None),
        ServeRole::Scorer => (Server::scorer(scorer), None),
        ServeRole::All | ServeRole::Coordinator => {
            let access = Arc::new(coordinator(&settings, &tokens, scorer).await?);
            (Server::coordinator(access.clone()), Some(access))
        }
    };
    let address = listener.local_addr()?;
    let page = access.clone().map(|access| {
        tiara_web::router(Audience::Tenants(access), Hosts::of_server(address, &settings.web), settings.models.names())
    });
    announce(role, address, &settings, token_file)?;

    let drained = Notify::new();
    let stop = async {
        if let Err(error) = interruption().await {
            tracing::error!(%error, "signals cannot be heard");
        }
        tracing::info!("draining");
        if let Some(access) = &access {
            access.coordinator.shutdown().await;
        }
        drained.notify_one();
    };
    let overdue = async {
        drained.notified().await;
        tokio::time::sleep(LAST_CALLS).await;
    };
    tokio::select! {
        served = server.serve(listener, &settings.tls, tokens, (telemetry.page(), page.unwrap_or_default()), stop) => served?,
        () = overdue => tracing::warn!("some calls were still open"),
    }
    Ok(ExitCode::SUCCESS)
}

/// All that is wrong for this role, so that an operator mends it in one go.
pub async fn mistakes(role: ServeRole, settings: &Settings) -> Vec<String> {
    let workers =
        [("TIARA_WORKERS__ORACLES", &settings.workers.oracles), ("TIARA_WORKERS__SCORERS", &settings.workers.scorers)];
    let mut mistakes: Vec<String> = settings.tls.server_tls().err().iter().map(ToString::to_string).collect();
    if matches!(role, ServeRole::Oracle | ServeRole::Scorer) {
        let has_token = settings.worker_token.is_some() || settings.admin_token.is_some();
        mistakes.extend((!has_token).then(|| "a worker needs the coordinators' TIARA_WORKER_TOKEN".to_owned()));
        return mistakes;
    }
    if settings.admin_token.is_none() && (role == ServeRole::Coordinator || settings.store.url.is_some()) {
        mistakes.push("a fleet needs TIARA_ADMIN_TOKEN, the same for every coordinator".to_owned());
    }
    for (name, addresses) in workers {
        let each = addresses.iter().flat_map(|addresses| addresses.split(','));
        mistakes.extend(each.filter_map(|address| Some(format!("{name}: {}", settings.tls.address(address).err()?))));
        let is_missing = addresses.is_none() && role == ServeRole::Coordinator;
        mistakes.extend(is_missing.then(|| format!("a coordinator needs {name}: its workers' URLs, parted by commas")));
    }
    for (name, source) in &settings.sources {
        // A collection need only be where the oracle workers are, and a key can be stored later.
        let is_elsewhere = source.path.is_some() && settings.workers.oracles.is_some();
        let check = async {
            LocalOracle::new().describe(&tiara_oracle::resolve(name, &settings.sources)?, &Filter::default()).await
        };
        if !is_elsewhere && let Err(OracleError::Invalid(mistake)) = check.await {
            mistakes.push(format!("the source {name}: {mistake}"));
        }
    }
    mistakes
}

/// A server on its own makes its admin token once, and keeps it where only its user can read it.
fn own_admin_token(settings: &mut Settings) -> Result<PathBuf> {
    let folder = settings.data_folder()?;
    let path = folder.join("admin-token");
    if !path.exists() {
        std::fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        writeln!(file, "tiara_{}", hex::encode(rand::random::<[u8; 24]>()))?;
        let _another_server_was_first = file.persist_noclobber(&path);
    }
    let token = std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(!token.trim().is_empty(), "{} is empty: delete it, or set TIARA_ADMIN_TOKEN", path.display());
    settings.admin_token = Some(Secret::new(token.trim()));
    Ok(path)
}

async fn coordinator(settings: &Settings, tokens: &Tokens, own_scorer: Arc<LocalScorer>) -> Result<Access> {
    let (admin, worker) = tokens.admin.clone().zip(tokens.for_workers()).context("set TIARA_ADMIN_TOKEN")?;
    let oracle: Arc<dyn Oracle> = match &settings.workers.oracles {
        Some(addresses) => Arc::new(RemoteOracle::new(addresses, &settings.tls, &worker)?),
        None => Arc::new(LocalOracle::new()),
    };
    let scorer: Arc<dyn Scorer> = match &settings.workers.scorers {
        Some(addresses) => Arc::new(RemoteScorer::new(addresses, &settings.tls, &worker)?),
        None => own_scorer,
    };
    Ok(Access::new(backend::coordinator(settings, oracle, scorer, Role::Replica).await?, admin))
}

fn announce(role: ServeRole, address: SocketAddr, settings: &Settings, token_file: Option<PathBuf>) -> Result<()> {
    let url = format!("{}://{address}", if settings.tls.cert.is_some() { "https" } else { "http" });
    tracing::info!(%role, url, version = env!("CARGO_PKG_VERSION"), "serving");
    if role != ServeRole::All {
        return Ok(());
    }
    let admin = token_file.map_or("...".to_owned(), |path| format!("$(cat '{}')", path.display()));
    output::print(format_args!(
        "Tiara is serving at {url}. To connect:\n\n  export TIARA_SERVER={url}\n  export TIARA_ADMIN_TOKEN={admin}\n  \
         export TIARA_TOKEN=$(tiara tenant add me)\n  tiara search --class \"sports car\"\n\n\
         Or open {url} in a browser, and sign in with either token.\n\n"
    ))
}

//! `tiara doctor`: uses each part once, as a search would, and says what is wrong.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use bytes::Bytes;
use bytesize::ByteSize;
use tiara_coordinator::{Coordinator, Probe};
use tiara_core::{ModelSpec, Scorer, SearchSpec, WindowUse};
use tiara_models::BuiltIn;
use tiara_scorer::LocalScorer;
use tiara_store::{CacheKind, Lock, open_store};

use crate::settings::Settings;
use crate::{backend, output};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tiara doctor\n  tiara doctor --source flickr --model dinov2")]
pub struct DoctorArgs {
    /// The site or collection to check. A site is asked for a page or two, within its quota
    #[arg(long, default_value = SearchSpec::DEFAULT_SOURCE)]
    source: String,
    /// The model to check. It is downloaded if need be
    #[arg(long, value_name = "NAME", default_value_t = BuiltIn::Resnet18.to_string())]
    model: String,
}

#[derive(Default)]
struct Findings {
    has_trouble: bool,
}

impl Findings {
    fn tell(&mut self, part: &str, finding: Result<String>) -> Result<()> {
        self.has_trouble |= finding.is_err();
        let (verdict, words) = finding.map_or_else(|error| ("FAILED", format!("{error:#}")), |words| ("ok", words));
        output::print(format_args!("{verdict:<7}{part:<8}{}\n", output::printable(&words)))
    }
}

pub async fn run(args: DoctorArgs, settings: Settings) -> Result<ExitCode> {
    let mut findings = Findings::default();
    findings.tell("store", store(&settings).await)?;
    findings.tell("cache", cache(&settings).await)?;
    let mut picture = None;
    if findings.has_trouble {
        findings.tell("source", Err(anyhow::anyhow!("not asked, because that needs the store and the cache")))?;
    } else {
        let coordinator = backend::local_coordinator(&settings).await?;
        match coordinator.local_session().probe(&args.source).await {
            Ok(probe) => {
                findings.tell("source", source(&coordinator, &args.source, &probe).await)?;
                let size =
                    probe.picture.as_ref().map(|bytes| format!("fetched one of {}", ByteSize(bytes.len() as u64)));
                findings.tell("picture", size.map_err(|error| error.clone().into()))?;
                picture = probe.picture.ok();
            }
            Err(error) => findings.tell("source", Err(error.into()))?,
        }
        coordinator.shutdown().await;
    }
    findings.tell("model", model(&settings, args.model, picture).await)?;
    findings.tell("tags", embedder(&settings).await)?;
    Ok(if findings.has_trouble { crate::TROUBLE.into() } else { ExitCode::SUCCESS })
}

async fn store(settings: &Settings) -> Result<String> {
    let folder = settings.data_folder()?;
    let store = open_store(&settings.store, &folder).await?;
    store.lock(&Lock { name: "doctor".to_owned(), holder: "doctor".to_owned(), ttl: Duration::ZERO }).await?;
    Ok(if settings.store.url.is_some() { "Redis".to_owned() } else { format!("SQLite, in {}", folder.display()) })
}

async fn cache(settings: &Settings) -> Result<String> {
    let cache = backend::cache(settings).await?;
    let key = "doctor".to_owned();
    let value = Bytes::from("kept");
    cache.try_put(CacheKind::Tags, vec![(key.clone(), value.clone())], Duration::from_secs(30)).await?;
    let kept = cache.try_get(CacheKind::Tags, &[key]).await?;
    ensure!(kept == [Some(value)], "it does not keep what it is given: raise TIARA_CACHE__SIZE, or Redis's maxmemory");
    Ok(match settings.cache.url {
        Some(_) => "Redis".to_owned(),
        None => format!("up to {}, in {}", settings.cache.size, settings.cache_folder()?.display()),
    })
}

async fn source(coordinator: &Arc<Coordinator>, name: &str, probe: &Probe) -> Result<String> {
    let listed = format!("{name} listed {} pictures for {:?}", probe.listed, probe.tag.text());
    let quota = coordinator.quotas().await?.into_iter().find(|quota| quota.source.eq_ignore_ascii_case(name));
    let usage = |window: WindowUse| {
        let period = humantime::format_duration(Duration::from_secs_f64(window.period_seconds));
        format!("; {} of {}/{period} used", window.used, window.limit)
    };
    Ok([listed].into_iter().chain(quota.into_iter().flat_map(|quota| quota.windows).map(usage)).collect())
}

async fn model(settings: &Settings, name: String, picture: Option<Bytes>) -> Result<String> {
    let scorer = LocalScorer::new(settings.models.clone());
    let model = ModelSpec::Named(name.clone());
    scorer.describe(&model).await?;
    let Some(picture) = picture else { return Ok(format!("{name} loaded")) };
    scorer.analyse(&model, picture).await??;
    Ok(format!("{name} ran on that picture, on the {}", settings.models.device))
}

async fn embedder(settings: &Settings) -> Result<String> {
    let models = settings.models.clone();
    let embed = move || anyhow::Ok(tiara_models::open_embedder(None, &models)?.embed(&["black swan"])?);
    tokio::task::spawn_blocking(embed).await??;
    Ok("minilm embedded a tag".to_owned())
}

//! `tiara cache`.

use std::process::ExitCode;

use anyhow::Result;
use bytesize::ByteSize;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::{VariantArray, VariantNames};
use tiara_store::CacheKind;

use crate::settings::Settings;
use crate::{backend, output};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tiara cache\n  tiara cache clear\n  tiara cache clear pages images")]
pub struct CacheArgs {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print one JSON object in place of the table
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show what is cached (the default)
    Show,
    /// Empty the cache, or some of it. Searches and quotas are not touched
    Clear {
        #[arg(value_parser = PossibleValuesParser::new(<CacheKind as VariantNames>::VARIANTS).try_map(|name| name.parse::<CacheKind>()))]
        kinds: Vec<CacheKind>,
    },
}

pub async fn run(args: CacheArgs, settings: Settings) -> Result<ExitCode> {
    let cache = backend::cache(&settings).await?;
    let mut kinds = Vec::new();
    for &kind in <CacheKind as VariantArray>::VARIANTS {
        if matches!(&args.action, Some(Action::Clear { kinds }) if kinds.is_empty() || kinds.contains(&kind)) {
            cache.clear(kind).await?;
            if let Some(indexes) =
                backend::folder_indexes(&settings).ok().filter(|path| kind == CacheKind::Pages && path.exists())
            {
                std::fs::remove_dir_all(indexes)?;
            }
        }
        kinds.push((kind.to_string(), cache.usage(kind).await?));
    }
    if args.json {
        output::print_json(&kinds.into_iter().collect::<std::collections::BTreeMap<_, _>>())?;
    } else {
        let rows =
            kinds.into_iter().map(|(name, used)| [name, used.entries.to_string(), ByteSize(used.bytes).to_string()]);
        output::print_table(["cache", "entries", "size"], rows)?;
        if settings.cache.url.is_none() {
            output::note(format_args!("In {}, up to {}", settings.cache_folder()?.display(), settings.cache.size));
        }
    }
    Ok(ExitCode::SUCCESS)
}

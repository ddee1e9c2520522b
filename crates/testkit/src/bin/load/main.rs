//! Measures a coordinator under load, with Redis, a stand-in site and a scorer that costs next to nothing. Linux only.

mod paced;
mod process;
mod rig;
mod soak;
mod throughput;

use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;

#[derive(Parser)]
struct Args {
    /// A bed or a collection, whose tags the site serves with small made-up pictures
    tags: PathBuf,
    #[arg(long, default_value_t = 1000, global = true)]
    searches: usize,
    #[arg(long, default_value_t = 200, global = true)]
    tenants: usize,
    /// The binary to measure [default: the one beside this]
    #[arg(long, global = true)]
    tiara: Option<PathBuf>,
    #[command(subcommand)]
    trial: Trial,
}

#[derive(clap::Subcommand)]
enum Trial {
    /// Runs default searches all at once to their end, and reports the coordinators' CPU and memory
    Throughput {
        #[arg(long, default_value_t = 1)]
        coordinators: usize,
        /// Cache no page, picture or features, so that every reward costs a download and a forward pass
        #[arg(long)]
        uncached: bool,
    },
    /// Times create and get while a quota paces the searches, then measures searches that only wait
    Paced,
    /// Keeps searches coming while processes are killed and frozen, the site fails, the store fills and a model changes
    Soak {
        #[arg(long, default_value = "20m", value_parser = humantime::parse_duration)]
        duration: Duration,
        #[arg(long, default_value_t = rand::random::<u32>().into())]
        seed: u64,
    },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    match args.trial {
        Trial::Throughput { coordinators, uncached } => throughput::run(&args, coordinators, uncached).await,
        Trial::Paced => paced::run(&args).await,
        Trial::Soak { duration, seed } => soak::run(&args, duration, seed).await,
    }
}

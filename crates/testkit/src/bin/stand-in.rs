//! Runs a stand-in site until it is killed, for benchmarks and for trying Tiara without a network.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use tiara_testkit::{Fault, Protocol, StandIn};

/// Serves a collection through a site's protocol.
///
/// Prints the settings that point Tiara at it, one NAME=VALUE a line, and then an empty line. GET /log gives every
/// request so far as JSON.
#[derive(Parser)]
struct Args {
    site: Protocol,
    collection: PathBuf,
    #[arg(long, default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    /// Milliseconds to delay every reply
    #[arg(long, default_value_t = 0)]
    latency_ms: u64,
    /// The percentage of requests that fail
    #[arg(long, default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=100))]
    fail_percent: u32,
    /// Answer 429 beyond the site's published limits, and leave Tiara at its default ones
    #[arg(long)]
    limits: bool,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let site = StandIn::listen(args.site, &args.collection, args.listen)?;
    site.set_latency(Duration::from_millis(args.latency_ms));
    let mut random = Pcg64::seed_from_u64(0);
    site.inject(move |request| random.random_ratio(args.fail_percent, 100).then(|| Fault::passing(request.number)));
    let mut settings = site.env();
    if args.limits {
        site.enforce_limits();
        settings.retain(|(name, _)| !name.ends_with("QUOTA") && !name.ends_with("CONCURRENCY"));
    }
    settings.iter().for_each(|(name, value)| println!("{name}={value}"));
    println!();
    loop {
        std::thread::park();
    }
}

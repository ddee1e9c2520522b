use std::time::Instant;

use anyhow::{Result, ensure};
use tiara_core::{Budget, Searches, StopReason};
use tiara_testkit::Kind;

use crate::Args;
use crate::process::{cpu_seconds, mebibytes};
use crate::rig::Rig;

pub async fn run(args: &Args, coordinators: usize, uncached: bool) -> Result<()> {
    let no_cache = [("TIARA_SOURCES__FLICKR__KEEP_FOR", "0s")];
    let rig = Rig::new(args, (coordinators, 1), if uncached { &no_cache } else { &[] }).await?;
    let began = Instant::now();
    rig.create(args.searches).await?;
    let most_active = rig.until_all_have_ended().await?;
    let elapsed = began.elapsed();
    let cpu = rig.fleet.coordinators.iter().map(cpu_seconds).collect::<Vec<_>>();

    let mut finished = 0;
    for tenant in &rig.tenants {
        for search in tenant.list(None, 1000).await?.searches {
            ensure!(search.calls <= Budget::DEFAULT.calls, "a budget was passed: {search:?}");
            finished += usize::from(matches!(search.stop_reason, Some(StopReason::Images | StopReason::Exhausted)));
        }
    }
    let rewards: u64 = rig.accounts().await?.iter().map(|account| account.usage.images).sum();
    println!("{finished} of {} searches finished in {elapsed:.0?}, with {most_active} active at once", args.searches);
    println!(
        "{rewards} rewards, {:.0} for each CPU-second of the coordinators",
        rewards as f64 / cpu.iter().sum::<f64>()
    );
    println!(
        "the site saw {} calls and {} downloads",
        rig.site.requests(Kind::Api).len(),
        rig.site.requests(Kind::Image).len()
    );
    for (coordinator, cpu) in rig.fleet.coordinators.iter().zip(cpu) {
        println!("coordinator: {cpu:.1} CPU-s, at most {:.0} MiB", mebibytes(coordinator, "VmHWM"));
    }
    let others = [
        ("oracle", &rig.fleet.oracles[0]),
        ("scorer", &rig.fleet.scorers[0]),
        ("store", &rig.store.daemon),
        ("cache", &rig.cache.daemon),
    ];
    for (name, process) in others {
        println!("{name}: {:.1} CPU-s, at most {:.0} MiB", cpu_seconds(process), mebibytes(process, "VmHWM"));
    }
    ensure!(finished == args.searches, "some searches did not finish");
    Ok(())
}

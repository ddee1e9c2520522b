use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tiara_core::{Searches, Selection, State};
use tokio::time::sleep;

use crate::Args;
use crate::process::{cpu_seconds, mebibytes};
use crate::rig::{Rig, search};

const PROBES: usize = 500;
const BETWEEN_PROBES: Duration = Duration::from_millis(80);
const WATCHED: Duration = Duration::from_secs(20);

/// Cached pages would let searches past the quota.
async fn rig(args: &Args, quota: &str) -> Result<(Rig, Vec<String>)> {
    let rig =
        Rig::new(args, (1, 1), &[("TIARA_SOURCES__FLICKR__QUOTA", quota), ("TIARA_SOURCES__FLICKR__KEEP_FOR", "0s")])
            .await?;
    let ids = rig.create(args.searches).await?;
    sleep(WATCHED).await;
    Ok((rig, ids))
}

pub async fn run(args: &Args) -> Result<()> {
    answers(args).await?;
    waiting(args).await
}

async fn answers(args: &Args) -> Result<()> {
    let (rig, ids) = rig(args, "3/1s").await?;
    let mut creates = Vec::new();
    let mut gets = Vec::new();
    for probe in 0..PROBES {
        let number = rand::random_range(0..ids.len());
        let tenant = rig.tenant_of(number);
        let began = Instant::now();
        let made = tenant.create(search(ids.len() + probe)).await?;
        creates.push(began.elapsed());
        sleep(BETWEEN_PROBES).await;
        let began = Instant::now();
        tenant.get(&ids[number], Selection::default()).await?;
        gets.push(began.elapsed());
        tenant.delete(&made.id).await?;
    }
    let rewards: u64 = rig.accounts().await?.iter().map(|account| account.usage.images).sum();
    println!("{} searches on 3 calls a second, with {rewards} rewards so far", ids.len());
    for (name, mut times) in [("create", creates), ("get", gets)] {
        times.sort();
        println!("{name}: median {:.1?}, 99th percentile {:.1?}", times[PROBES / 2], times[PROBES * 99 / 100]);
    }
    Ok(())
}

async fn waiting(args: &Args) -> Result<()> {
    let (rig, ids) = rig(args, "1/1h").await?;
    for tenant in &rig.tenants {
        ensure!(
            tenant.list(None, 1000).await?.searches.iter().all(|search| search.state == State::Waiting),
            "not all are waiting"
        );
    }
    let coordinator = &rig.fleet.coordinators[0];
    let store = &rig.store.daemon;
    let before = [coordinator, store].map(cpu_seconds);
    sleep(WATCHED).await;
    let percent = |process, before| 100. * (cpu_seconds(process) - before) / WATCHED.as_secs_f64();
    println!(
        "{} waiting searches: {:.1}% of a core and {:.0} MiB in the coordinator, and {:.1}% in the store",
        ids.len(),
        percent(coordinator, before[0]),
        mebibytes(coordinator, "VmRSS"),
        percent(store, before[1]),
    );
    Ok(())
}

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::TryStreamExt;
use futures::future::try_join_all;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use tiara_core::{Budget, Command, Searches, State, Update};
use tiara_rpc::Client;
use tiara_testkit::{Daemon, Fault, Kind, busiest_window};
use tokio::time::sleep;

use crate::Args;
use crate::process::mebibytes;
use crate::rig::{Rig, search};

const USERS: usize = 24;
const BUDGET: Budget = Budget { calls: 10, images: 100 };
const QUOTA: usize = 20;
const PERIOD: Duration = Duration::from_secs(4);
const SITE_FAULTS_PERCENT: u32 = 5;
const REPORT_EVERY: Duration = Duration::from_secs(120);

#[derive(Default)]
struct Totals {
    searches: Cell<u64>,
    calls: Cell<u64>,
    images: Cell<u64>,
}

pub async fn run(args: &Args, duration: Duration, seed: u64) -> Result<()> {
    println!("seed {seed}");
    let quota = format!("{QUOTA}/{}s", PERIOD.as_secs());
    let settings = [
        ("TIARA_SOURCES__FLICKR__QUOTA", &*quota),
        ("TIARA_SOURCES__FLICKR__KEEP_FOR", "5s"),
        ("TIARA_COORDINATOR__KEEP_SEARCHES", "90s"),
    ];
    let rig = Rig::new(args, (2, 2), &settings).await?;
    let mut random = Pcg64::seed_from_u64(seed);
    rig.site
        .inject(move |request| random.random_ratio(SITE_FAULTS_PERCENT, 100).then(|| Fault::passing(request.number)));

    let (end, totals, tenants) = (Instant::now() + duration, Totals::default(), rig.tenants.clone());
    let users = try_join_all((0..USERS).map(|user| keep_searching(&tenants[user % tenants.len()], user, end, &totals)));
    let rig = RefCell::new(rig);
    tokio::try_join!(users, keep_breaking(&rig, Pcg64::seed_from_u64(seed), end, &totals))?;

    let rig = rig.into_inner();
    let (calls, accounts) = (rig.site.requests(Kind::Api), rig.accounts().await?);
    let ledger =
        accounts.iter().fold((0, 0), |sum, account| (sum.0 + account.usage.calls, sum.1 + account.usage.images));
    let busiest = busiest_window(&calls, PERIOD);
    println!("{} searches; the ledger has {ledger:?} calls and images", totals.searches.get());
    println!("the site saw {} calls, at most {busiest} in a window of {QUOTA}", calls.len());
    ensure!(busiest <= QUOTA && calls.len() as u64 <= ledger.0, "the site saw requests without permits");
    ensure!(ledger == (totals.calls.get(), totals.images.get()), "the ledger and the searches disagree");
    Ok(())
}

async fn keep_searching(tenant: &Client, user: usize, end: Instant, totals: &Totals) -> Result<()> {
    for number in (user..).step_by(USERS).take_while(|_| Instant::now() < end) {
        let mut request = search(number);
        (request.budget, request.spec.cold) = (BUDGET.into(), true);
        let id = tenant.create(request).await?.id;
        let (mut offset, mut scored) = (0, Vec::new());
        let summary = loop {
            let mut updates: Vec<Update> = tenant.watch(&id, offset).await?.try_collect().await?;
            scored.extend(updates.iter().flat_map(|update| &update.scored).map(|hit| hit.id.clone()));
            let last = updates.pop().expect("a watch has a first update");
            // A run of the site's faults stops a search until its user resumes it.
            if last.summary.state != State::Failed
                || !last.summary.message.as_ref().is_some_and(|why| why.contains("in a row"))
            {
                break last.summary;
            }
            offset = last.offset;
            tenant.command(&id, Command::Extend { calls: None, images: None }).await?;
        };
        ensure!(summary.state == State::Finished, "a search did not finish: {summary:?}");
        ensure!(summary.calls <= BUDGET.calls && summary.images <= BUDGET.images, "a budget was passed: {summary:?}");
        let distinct = scored.iter().collect::<HashSet<_>>().len();
        ensure!([scored.len(), distinct] == [summary.images as usize; 2], "a reward was lost or doubled: {summary:?}");
        totals.searches.update(|searches| searches + 1);
        totals.calls.update(|calls| calls + u64::from(summary.calls));
        totals.images.update(|images| images + u64::from(summary.images));
    }
    Ok(())
}

/// The first coordinator is only ever frozen, so that its memory shows the whole run.
async fn keep_breaking(rig: &RefCell<Rig>, mut random: Pcg64, end: Instant, totals: &Totals) -> Result<()> {
    let (mut faults, mut reported) = (0, Instant::now());
    while Instant::now() < end {
        let (index, pause) =
            (random.random_range(0..PROCESSES), Duration::from_millis(random.random_range(500..10_000)));
        let kills = index > 0 && random.random();
        victim(&mut rig.borrow_mut(), index).signal(if kills { "KILL" } else { "STOP" });
        sleep(pause).await;
        if kills {
            victim(&mut rig.borrow_mut(), index).restart()
        } else {
            victim(&mut rig.borrow_mut(), index).signal("CONT")
        }
        faults += 1;
        sleep(Duration::from_millis(random.random_range(3000..15_000))).await;
        if reported.elapsed() > REPORT_EVERY {
            reported = Instant::now();
            let rig = rig.borrow();
            let (memory, store) = (mebibytes(&rig.fleet.coordinators[0], "VmRSS"), rig.store_mebibytes());
            println!(
                "{faults} faults, {} searches: coordinator {memory:.0} MiB, store {store:.1} MiB",
                totals.searches.get()
            );
        }
    }
    Ok(())
}

const PROCESSES: usize = 8;

fn victim(rig: &mut Rig, index: usize) -> &mut Daemon {
    let own = rig.fleet.coordinators.iter_mut().chain(&mut rig.fleet.oracles).chain(&mut rig.fleet.scorers);
    own.chain([&mut rig.store.daemon, &mut rig.cache.daemon]).nth(index).expect("there are that many processes")
}

mod faults;

use std::cell::Cell;
use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use backon::{ConstantBuilder, Retryable};
use futures::TryStreamExt;
use futures::future::try_join_all;
use tiara_core::{ApiResult, Budget, Command, Hit, Searches, State, Summary, Update};
use tiara_rpc::Client;
use tiara_testkit::fleet::OTHER_MODELS_SCORES;
use tiara_testkit::{Kind, busiest_window};
use tokio::sync::RwLock;
use tokio::time::sleep;

use self::faults::{Faults, is_placeholder};
use crate::Args;
use crate::rig::{Rig, search};

const USERS: usize = 24;
const BUDGET: Budget = Budget { calls: 10, images: 100 };
const QUOTA: usize = 20;
const PERIOD: Duration = Duration::from_secs(4);
/// A search or a request that fails this often, a second apart, has outlasted any of the faults.
const MOST_TRIES: usize = 60;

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
    let mut rig = Rig::new(args, (2, 2), &settings).await?;
    let end = Instant::now() + duration;
    let totals = Totals::default();
    let tenants = rig.tenants.clone();
    let usual_model = RwLock::new(());
    let user =
        |number: usize| User { client: &tenants[number % tenants.len()], usual_model: &usual_model, totals: &totals };
    let users = try_join_all((0..USERS).map(|number| user(number).keep_searching(number, end)));
    let faults = Faults::new(&mut rig, seed, &usual_model).keep_breaking(end, &totals.searches);
    tokio::try_join!(users, faults)?;

    let calls = rig.site.requests(Kind::Api);
    let accounts = rig.accounts().await?;
    let ledger =
        accounts.iter().fold((0, 0), |sum, account| (sum.0 + account.usage.calls, sum.1 + account.usage.images));
    let busiest = busiest_window(&calls, PERIOD);
    println!("{} searches; the ledger has {ledger:?} calls and images", totals.searches.get());
    println!("the site saw {} calls, at most {busiest} in a window of {QUOTA}", calls.len());
    ensure!(busiest <= QUOTA && calls.len() as u64 <= ledger.0, "the site saw requests without permits");
    ensure!(ledger == (totals.calls.get(), totals.images.get()), "the ledger and the searches disagree");
    Ok(())
}

struct User<'a> {
    client: &'a Client,
    /// Held while a search is created, since it keeps to the model that it finds.
    usual_model: &'a RwLock<()>,
    totals: &'a Totals,
}

impl User<'_> {
    async fn keep_searching(self, first: usize, end: Instant) -> Result<()> {
        for number in (first..).step_by(USERS).take_while(|_| Instant::now() < end) {
            let mut request = search(number);
            request.budget = BUDGET.into();
            request.spec.cold = true;
            request.key = Some(number.to_string());
            let id = {
                let _usual_model = self.usual_model.read().await;
                retried(|| self.client.create(request.clone())).await?.id
            };
            let (summary, shown) = self.until_finished(&id).await?;
            check_scores(&summary, &shown)?;
            let summary = match shown.first().filter(|_| number % 3 == 0) {
                Some(hit) => {
                    retried(|| self.client.command(&id, Command::Rate { item: hit.id.clone(), liked: true })).await?;
                    self.until_finished(&id).await?.0
                }
                None => summary,
            };
            let (_, kept) = self.watch(&id, 0).await?;
            let kept: HashSet<_> = kept.iter().map(|hit| &hit.id).collect();
            let is_accounted_for = |hit: &Hit| kept.contains(&hit.id) || is_placeholder(hit);
            ensure!(shown.iter().all(is_accounted_for), "a score that was shown is lost: {summary:?}");
            self.totals.searches.update(|searches| searches + 1);
            self.totals.calls.update(|calls| calls + u64::from(summary.calls));
            self.totals.images.update(|images| images + u64::from(summary.images));
        }
        Ok(())
    }

    /// Resumes it whenever it fails. Also returns each picture that it showed on the way.
    async fn until_finished(&self, id: &str) -> Result<(Summary, Vec<Hit>)> {
        let mut offset = 0;
        let mut shown = Vec::new();
        for tries in 1.. {
            let (last, scored) = self.watch(id, offset).await?;
            shown.extend(scored);
            let summary = last.summary;
            let budget = summary.budget;
            ensure!(
                summary.calls <= budget.calls && summary.images <= budget.images,
                "a budget was passed: {summary:?}"
            );
            if summary.state == State::Finished {
                return Ok((summary, shown));
            }
            ensure!(summary.state == State::Failed && tries < MOST_TRIES, "a search did not finish: {summary:?}");
            offset = last.offset;
            sleep(Duration::from_secs(1)).await;
            let calls = (summary.calls == budget.calls).then_some(budget.calls + BUDGET.calls);
            retried(|| self.client.command(id, Command::Extend { calls, images: None })).await?;
        }
        unreachable!("the tries are limited")
    }

    /// The last update, and the pictures scored from `offset` on.
    async fn watch(&self, id: &str, offset: u32) -> Result<(Update, Vec<Hit>)> {
        let watch = || async { self.client.watch(id, offset).await?.try_collect().await };
        let mut updates: Vec<Update> = retried(watch).await?;
        let scored = updates.iter().flat_map(|update| update.scored.clone()).collect();
        Ok((updates.pop().expect("a watch has a first update"), scored))
    }
}

/// A full store refuses requests with an error that a client does not try again by itself.
async fn retried<T, F: Future<Output = ApiResult<T>>>(request: impl FnMut() -> F) -> ApiResult<T> {
    request.retry(ConstantBuilder::new().with_max_times(MOST_TRIES)).await
}

/// A placeholder costs one image, and may be withdrawn before a watch shows it.
fn check_scores(summary: &Summary, shown: &[Hit]) -> Result<()> {
    ensure!(shown.iter().all(|hit| hit.score < OTHER_MODELS_SCORES), "a score is another model's: {summary:?}");
    let real: Vec<_> = shown.iter().filter(|hit| !is_placeholder(hit)).map(|hit| &hit.id).collect();
    let is_each_once = real.iter().collect::<HashSet<_>>().len() == real.len();
    let images = summary.images as usize;
    ensure!(
        is_each_once && (real.len()..=real.len() + 1).contains(&images),
        "a reward was lost or doubled: {summary:?}"
    );
    Ok(())
}

//! Two replicas run searches while faults and commands come at random. The rules are checked after each.
//!
//! `TIARA_SIMULATION_SEEDS=0..500 cargo test simulation` runs more seeds than the few below.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tiara_coordinator::{Role, Session};
use tiara_core::{Command, Hit, OracleError, Report, Searches, State};
use tokio::time::{sleep, timeout};

use crate::budgets::busiest;
use crate::fakes::{FakeSite, Link, PictureFault, pictures};
use crate::world::{Process, Steps, World, limits, request};

const ITEMS: u32 = 150;
const IMAGES: u32 = 40;
const EVENTS: usize = 40;

struct Simulation {
    world: World,
    random: Pcg64Mcg,
    replicas: Vec<Process>,
    /// Reads through a connection that never breaks.
    observer: Session,
    searches: Vec<Search>,
    /// What has happened, for the message of a failure.
    log: Vec<String>,
}

struct Search {
    id: String,
    /// The results that it has shown, and that the user has not hidden.
    shown: BTreeSet<u32>,
    hidden: BTreeSet<u32>,
    is_rated: bool,
}

impl Simulation {
    async fn start(seed: u64) -> Self {
        let world = World::new(ITEMS).await;
        world.site.0.lock().api_limits = limits("3/4s");
        world.site.0.lock().image_limits = limits("6/1s");
        let replicas = vec![world.start(Role::Replica).await, world.start(Role::Replica).await];
        let observer = world.start(Role::Local).await.session().await;
        let log = vec![format!("seed {seed}")];
        let mut simulation =
            Self { world, random: Pcg64Mcg::seed_from_u64(seed), replicas, observer, searches: Vec::new(), log };
        for (kind, source) in ["site", "site", "folder"].into_iter().enumerate() {
            let mut request = request(source, 12, IMAGES / 2);
            request.spec.tags = vec![format!("kind{kind}")];
            let id = simulation.session_at(kind % 2).begin(request).await;
            simulation.searches.push(Search { id, shown: BTreeSet::new(), hidden: BTreeSet::new(), is_rated: false });
        }
        simulation
    }

    fn session_at(&self, replica: usize) -> Session {
        self.replicas[replica].coordinator.session(self.observer.tenant().clone())
    }

    fn heal(&self) {
        let mut site = self.world.site.0.lock();
        site.page_error = None;
        site.is_folder_missing = false;
        site.fail_all_pictures(None);
        let mut worker = self.world.scorer.0.lock();
        worker.is_away = false;
        worker.version = 0;
        self.replicas.iter().for_each(|replica| replica.set_link(Link::Up));
    }

    fn break_the_source(&mut self) -> String {
        let mut site = self.world.site.0.lock();
        match self.random.random_range(0..8) {
            0 => {
                let throttled = OracleError::Throttled { retry_after: Some(Duration::from_secs(2)) };
                site.page_error = [FakeSite::server_error(), throttled].choose(&mut self.random).cloned();
                format!("pages answer {:?}", site.page_error)
            }
            1..=4 => {
                let faults = [PictureFault::ServerError, PictureFault::NotFound, PictureFault::Placeholder];
                let fault = faults.choose(&mut self.random).copied();
                let one_in = self.random.random_range(1..=2);
                site.picture_fault = Box::new(move |number| fault.filter(|_| number % one_in == 0));
                format!("one picture in {one_in} answers {fault:?}")
            }
            5 => {
                site.is_folder_missing = true;
                "the folder is missing".to_owned()
            }
            6 => {
                site.page_size = self.random.random_range(10..50);
                format!("pages hold {}", site.page_size)
            }
            _ => format!("item {} leaves the manifest", site.items.remove(0)),
        }
    }

    async fn break_the_fleet(&mut self) -> String {
        let replica = self.random.random_range(0..2);
        match self.random.random_range(0..9) {
            0 | 1 => {
                let link = *[Link::Away, Link::LosesAnswers, Link::DiskFull].choose(&mut self.random).unwrap();
                self.replicas[replica].set_link(link);
                format!("replica {replica}'s store is {link:?}")
            }
            2 => {
                self.replicas[replica].set_link(Link::Dead);
                self.replicas[replica] = self.world.start(Role::Replica).await;
                format!("replica {replica} is killed")
            }
            3 => {
                self.replicas[replica].coordinator.shutdown().await;
                self.replicas[replica].set_link(Link::Dead);
                self.replicas[replica] = self.world.start(Role::Replica).await;
                format!("replica {replica} restarts")
            }
            4 => {
                self.world.cache.forget_all();
                "the cache is lost".to_owned()
            }
            5 => {
                self.world.scorer.0.lock().is_away = true;
                "the scoring workers are away".to_owned()
            }
            6 => {
                self.world.scorer.0.lock().version = 1;
                "the workers have another model".to_owned()
            }
            7 => {
                let number = self.random.random_range(0..ITEMS);
                self.world.scorer.0.lock().poison.insert(number);
                format!("picture {number} kills workers")
            }
            _ => {
                self.world.clock_shift.fetch_sub(3_600_000, Ordering::Relaxed);
                "the clock goes back".to_owned()
            }
        }
    }

    async fn send_command(&mut self) -> String {
        let replica = self.random.random_range(0..2);
        let session = self.session_at(replica);
        let index = self.random.random_range(0..self.searches.len());
        let search = &mut self.searches[index];
        let shown: Vec<u32> = search.shown.iter().copied().collect();
        let command = match (self.random.random_range(0..8), shown.choose(&mut self.random)) {
            (0, _) => Command::Pause,
            (1, _) => Command::Cancel,
            (2, _) => Command::AddTag("all".to_owned()),
            // The first search is never rated, so that its scores can be checked to the end.
            (3 | 4, Some(&number)) if index > 0 => {
                let liked: bool = self.random.random();
                search.is_rated = true;
                search.hidden.extend((!liked).then_some(number));
                Command::Rate { item: number.to_string().into(), liked }
            }
            _ => Command::Extend { calls: None, images: Some(IMAGES) },
        };
        let told = format!("search {index} is sent {command:?}");
        let _the_store_may_be_away = timeout(Duration::from_secs(1), session.command(&search.id, command)).await;
        told
    }

    async fn check_rules(&mut self) {
        let log = self.log.join("\n");
        let calls = self.world.site.0.lock().calls.len();
        let mut charged = 0;
        for search in &mut self.searches {
            let report = self.observer.whole(&search.id).await;
            let summary = &report.summary;
            assert!(summary.calls <= summary.budget.calls && summary.images <= summary.budget.images, "{log}");
            charged += if summary.source == "site" { summary.calls } else { 0 };
            let real = real_pictures(&report, search.is_rated, &log);
            search.shown.retain(|number| !search.hidden.contains(number));
            let present: BTreeSet<u32> = report.results.iter().map(number).collect();
            assert!(present.is_superset(&search.shown), "{:?} lost\n{log}", search.shown.difference(&present));
            search.shown.extend(real);
        }
        let site = self.world.site.0.lock();
        assert!(calls <= charged as usize, "a call was not charged\n{log}");
        assert!(busiest(&site.calls, Duration::from_secs(4)) <= 3, "{log}");
        assert!(busiest(&site.downloads, Duration::from_secs(1)) <= 6, "{log}");
    }

    async fn run(mut self) {
        for _ in 0..EVENTS {
            let event = match self.random.random_range(0..10) {
                0 | 1 => self.break_the_source(),
                2..=4 => self.break_the_fleet().await,
                5..=7 => self.send_command().await,
                _ => {
                    self.heal();
                    "all is well".to_owned()
                }
            };
            self.log.push(event);
            sleep(Duration::from_millis(self.random.random_range(10..1200))).await;
            self.check_rules().await;
        }
        self.heal();
        self.world.scorer.0.lock().poison.clear();
        sleep(Duration::from_secs(10)).await;
        let session = self.session_at(0);
        let more = Command::Extend { calls: Some(200), images: Some(IMAGES + 5) };
        for search in &self.searches {
            let summary = session.run_after(&search.id, more.clone()).await.summary;
            assert_eq!(
                (summary.state, summary.images),
                (State::Finished, IMAGES + 5),
                "{summary:?}\n{}",
                self.log.join("\n")
            );
        }
        self.check_rules().await;
    }
}

fn number(hit: &Hit) -> u32 {
    hit.id.parse().unwrap()
}

/// The results that are known to be no placeholder. Until a search is rated, each must have its own score or that one's.
fn real_pictures(report: &Report, is_rated: bool, log: &str) -> Vec<u32> {
    let has_score_of = |hit: &Hit, number| hit.score as f32 == pictures::quality(number);
    let is_true = |hit: &Hit| has_score_of(hit, number(hit)) || has_score_of(hit, pictures::PLACEHOLDER);
    assert!(is_rated || report.results.iter().all(is_true), "a score is wrong\n{log}");
    let placeholder = pictures::side(pictures::PLACEHOLDER);
    report.results.iter().filter(|hit| hit.width != placeholder).map(number).collect()
}

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("TIARA_SIMULATION_SEEDS") else { return 0..4 };
    let (first, end) = range.split_once("..").expect("TIARA_SIMULATION_SEEDS is a range, such as 0..500");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn the_rules_hold_under_random_faults_and_commands() {
    for seed in seeds() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        runtime.block_on(async { Simulation::start(seed).await.run().await });
    }
}

//! Breaks one thing at a time, for some seconds each, while a share of the site's requests always fails.

use std::cell::Cell;
use std::io::Cursor;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use image::{ImageFormat, Rgb, RgbImage};
use parking_lot::Mutex;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use tiara_core::Hit;
use tiara_testkit::{Daemon, Fault, Kind};
use tokio::sync::RwLock;
use tokio::time::sleep;

use crate::process::mebibytes;
use crate::rig::Rig;

const SITE_FAULTS_PERCENT: u32 = 5;
const REPORT_EVERY: Duration = Duration::from_secs(120);
const PROCESSES: usize = 8;

/// The placeholder is white, and scores above every real picture in each colour.
pub fn is_placeholder(hit: &Hit) -> bool {
    hit.score > 2.2
}

fn placeholder() -> Vec<u8> {
    let mut png = Cursor::new(Vec::new());
    RgbImage::from_pixel(8, 8, Rgb([255; 3])).write_to(&mut png, ImageFormat::Png).expect("memory takes it");
    png.into_inner()
}

pub struct Faults<'a> {
    rig: &'a mut Rig,
    random: Pcg64,
    usual_model: &'a RwLock<()>,
    /// The answer that every request of one kind gets just now.
    site_outage: Arc<Mutex<Option<(Kind, Fault)>>>,
}

impl<'a> Faults<'a> {
    pub fn new(rig: &'a mut Rig, seed: u64, usual_model: &'a RwLock<()>) -> Self {
        let site_outage = Arc::new(Mutex::new(None::<(Kind, Fault)>));
        let outage = site_outage.clone();
        let mut random = Pcg64::seed_from_u64(seed);
        rig.site.inject(move |request| match &*outage.lock() {
            Some((kind, fault)) if *kind == request.kind => Some(fault.clone()),
            _ => random.random_ratio(SITE_FAULTS_PERCENT, 100).then(|| Fault::passing(request.number)),
        });
        Self { rig, random: Pcg64::seed_from_u64(seed), usual_model, site_outage }
    }

    pub async fn keep_breaking(mut self, end: Instant, searches: &Cell<u64>) -> Result<()> {
        let mut reported = Instant::now();
        for faults in (1..).take_while(|_| Instant::now() < end) {
            let duration = Duration::from_millis(self.random.random_range(500..10_000));
            match self.random.random_range(0..10) {
                0..=3 => self.stop_a_process(duration).await,
                4..=6 => self.fail_the_site(duration).await,
                7 => self.fill_the_store(duration).await,
                8 => self.change_a_workers_model(duration).await,
                _ => drop(self.rig.cache.ask(&["FLUSHALL"])),
            }
            sleep(Duration::from_millis(self.random.random_range(2000..10_000))).await;
            if reported.elapsed() > REPORT_EVERY {
                reported = Instant::now();
                let memory = mebibytes(&self.rig.fleet.coordinators[0], "VmRSS");
                let store = self.rig.store_mebibytes();
                println!(
                    "{faults} faults, {} searches: coordinator {memory:.0} MiB, store {store:.1} MiB",
                    searches.get()
                );
            }
        }
        Ok(())
    }

    /// The first coordinator is only ever frozen, so that its memory shows the whole run.
    async fn stop_a_process(&mut self, duration: Duration) {
        let index = self.random.random_range(0..PROCESSES);
        let kills = index > 0 && self.random.random();
        let process = process(self.rig, index);
        process.signal(if kills { "KILL" } else { "STOP" });
        sleep(duration).await;
        if kills { process.restart() } else { process.signal("CONT") }
    }

    async fn fail_the_site(&mut self, duration: Duration) {
        let outages = [
            (Kind::Api, Fault::status(500)),
            (Kind::Image, Fault::status(503)),
            (Kind::Image, Fault::status(404)),
            (Kind::Image, Fault::reply(200, placeholder())),
        ];
        *self.site_outage.lock() = outages.choose(&mut self.random).cloned();
        sleep(duration).await;
        *self.site_outage.lock() = None;
    }

    async fn fill_the_store(&mut self, duration: Duration) {
        self.rig.store.ask(&["CONFIG", "SET", "maxmemory", "1"]);
        sleep(duration).await;
        self.rig.store.ask(&["CONFIG", "SET", "maxmemory", "0"]);
    }

    async fn change_a_workers_model(&mut self, duration: Duration) {
        let _no_new_searches = self.usual_model.write().await;
        self.rig.fleet.restart_scorer(true);
        sleep(duration).await;
        self.rig.fleet.restart_scorer(false);
    }
}

fn process(rig: &mut Rig, index: usize) -> &mut Daemon {
    let own = rig.fleet.coordinators.iter_mut().chain(&mut rig.fleet.oracles).chain(&mut rig.fleet.scorers);
    own.chain([&mut rig.store.daemon, &mut rig.cache.daemon]).nth(index).expect("there are that many processes")
}

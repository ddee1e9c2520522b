//! Breaks one part after another in mid-search, and then checks the same promises.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use futures::TryStreamExt;
use serde_json::json;
use tiara_core::{PolicyKind, Searches, StopReason, Update};
use tiara_proto::v1::Terms;
use tiara_rpc::Client;
use tiara_testkit::redis::{PASSWORD, Redis};
use tiara_testkit::{Kind, busiest_window, eventually, synthetic};
use tokio::time::sleep;

use super::{Setting, metric};
use crate::harness::Tiara;
use crate::server::{add_tenant, connect, reddest};

const SEARCHES: usize = 4;
const PICTURES_EACH: usize = 500;
const QUOTA: usize = 50;
const CALLS: u32 = 130;

/// Searches that a slow site keeps busy for as long as a test needs. They are reached through the second coordinator.
struct Trial {
    setting: Setting,
    client: Client,
    ids: Vec<String>,
}

impl Trial {
    async fn begin(store: &[(&str, &str)]) -> Self {
        let pictures = Tiara::new();
        let items =
            (0..SEARCHES * PICTURES_EACH).map(|id| json!({ "id": id, "tags": [format!("s{}", id % SEARCHES)] }));
        synthetic::collection_of(&pictures.path("pictures"), items);
        let quota = format!("{QUOTA}/1s");
        let site = [("TIARA_SOURCES__FLICKR__QUOTA", &*quota), ("TIARA_SOURCES__FLICKR__PAGE_SIZE", "5")];
        let setting = Setting::new(pictures, &[store, &site].concat());
        setting.site.set_latency(Duration::from_millis(700));
        let replica = &setting.fleet.coordinators[1];
        let client = connect(replica, &add_tenant(replica, "us", Terms::default()).await);
        let mut ids = Vec::new();
        for index in 0..SEARCHES {
            let mut search = reddest("flickr", CALLS, PICTURES_EACH as u32);
            (search.spec.tags, search.spec.policy.kind, search.spec.policy.window) =
                (vec![format!("s{index}")], PolicyKind::Random, Some(4));
            ids.push(client.create(search).await.unwrap().id);
        }
        let trial = Self { setting, client, ids };
        trial.every_search_goes_on("the start").await;
        trial
    }

    async fn images(&self) -> Vec<u32> {
        self.client.list(None, 100).await.unwrap().searches.iter().map(|search| search.images).collect()
    }

    async fn every_search_goes_on(&self, after: &str) {
        let began = Instant::now();
        let before = self.images().await;
        while self.images().await.iter().zip(&before).any(|(now, before)| *now < before + 6) {
            assert!(
                began.elapsed() < Duration::from_secs(120),
                "stuck after {after}: {:?}",
                self.client.list(None, 9).await
            );
            sleep(Duration::from_millis(100)).await;
        }
        println!("every search had scored six more pictures {:.1?} after {after}", began.elapsed());
    }

    /// Lets the searches finish, and checks each one's counts against the site's log. Returns the calls charged.
    async fn finish(&self) -> u64 {
        let client = &self.client;
        let site = &self.setting.site;
        assert!(
            self.images().await.iter().all(|images| (*images as usize) < PICTURES_EACH),
            "a fault came too late to count"
        );
        site.set_latency(Duration::ZERO);
        let mut calls_charged = 0;
        for (index, id) in self.ids.iter().enumerate() {
            let updates: Vec<Update> = client.watch(id, 0).await.unwrap().try_collect().await.unwrap();
            let summary = &updates.last().unwrap().summary;
            assert!(summary.stop_reason == Some(StopReason::Images) && summary.failures.is_empty(), "{summary:?}");
            // The budget is the whole of the tag, so a lost or doubled reward would show.
            let scored: Vec<_> = updates.iter().flat_map(|update| &update.scored).map(|hit| &hit.id).collect();
            assert_eq!((scored.len(), scored.iter().collect::<HashSet<_>>().len()), (PICTURES_EACH, PICTURES_EACH));
            let calls =
                site.requests(Kind::Api).into_iter().filter(|call| call.tag == Some(format!("s{index}"))).count();
            assert!(calls <= summary.calls as usize && summary.calls <= CALLS);
            calls_charged += u64::from(summary.calls);
        }
        calls_charged
    }

    /// Also checks the ledger and the quota.
    async fn end(self) {
        let calls_charged = self.finish().await;
        let client = &self.client;
        let site = &self.setting.site;
        let usage = client.account().await.unwrap().usage;
        assert_eq!((usage.calls, usage.images), (calls_charged, (SEARCHES * PICTURES_EACH) as u64));
        assert!(busiest_window(&site.requests(Kind::Api), Duration::from_secs(1)) <= QUOTA);
    }
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_coordinator_is_killed_frozen_and_drained() {
    let store = Redis::start("");
    for signal in ["KILL", "STOP", "TERM"] {
        let mut trial = Trial::begin(&[("TIARA_STORE__URL", &store.url())]).await;
        assert!(metric(&trial.setting.fleet.coordinators[0], "tiara_images_total", "").await > 0.);
        trial.setting.fleet.coordinators[0].signal(signal);
        trial.every_search_goes_on(&format!("SIG{signal} to a coordinator")).await;
        let victim = &mut trial.setting.fleet.coordinators[0];
        match signal {
            "STOP" => {
                victim.signal("CONT");
                eventually("it finds that it is fenced", || victim.log().contains("has another owner"));
            }
            _ => assert_eq!(victim.wait().success(), signal == "TERM"),
        }
        trial.end().await;
        store.ask(&["FLUSHALL"]);
    }
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn each_kind_of_worker_is_killed_and_frozen() {
    let store = Redis::start("");
    let mut trial = Trial::begin(&[("TIARA_STORE__URL", &store.url())]).await;
    for kind in ["an oracle", "a scoring"] {
        for (index, signal) in [(0, "KILL"), (1, "STOP")] {
            let fleet = &trial.setting.fleet;
            (if kind == "an oracle" { &fleet.oracles } else { &fleet.scorers })[index].signal(signal);
            trial.every_search_goes_on(&format!("SIG{signal} to {kind} worker")).await;
            let fleet = &mut trial.setting.fleet;
            let victim = &mut (if kind == "an oracle" { &mut fleet.oracles } else { &mut fleet.scorers })[index];
            if signal == "KILL" { victim.restart() } else { victim.signal("CONT") }
        }
    }
    trial.end().await;
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn redis_restarts_and_freezes_and_no_request_is_made_while_it_is_away() {
    let mut store = Redis::start("");
    let trial = Trial::begin(&[("TIARA_STORE__URL", &store.url())]).await;
    for signal in ["KILL", "STOP"] {
        store.daemon.signal(signal);
        // A permit from just before may still be used.
        sleep(tiara_store::PERMIT_LIFETIME / 2).await;
        let requests = trial.setting.site.log().len();
        sleep(tiara_store::PERMIT_LIFETIME * 2 / 3).await;
        assert_eq!(trial.setting.site.log().len(), requests);
        if signal == "KILL" {
            store.daemon.restart()
        } else {
            store.daemon.signal("CONT")
        }
        trial.every_search_goes_on(&format!("Redis came back from SIG{signal}")).await;
    }
    trial.end().await;
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn the_end_of_each_journal_is_lost() {
    let store = Redis::start("");
    let trial = Trial::begin(&[("TIARA_STORE__URL", &store.url())]).await;
    for id in &trial.ids {
        let journal = &format!("tiara:journal:{id}");
        assert!(store.ask(&["LLEN", journal]).trim().parse::<u32>().unwrap() > 5);
        store.ask(&["LTRIM", journal, "0", "-6"]);
    }
    trial.every_search_goes_on("the loss").await;
    // The ledger was not cut back with the journals, so only the rewards are checked.
    trial.finish().await;
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn sentinel_fails_over() {
    let mut primary = Redis::start("");
    let _replica = primary.replica();
    let sentinel = primary.sentinel();
    let url = format!("redis://:{PASSWORD}@primary");
    let trial = Trial::begin(&[("TIARA_STORE__URL", &url), ("TIARA_STORE__SENTINELS", &sentinel.url())]).await;
    primary.daemon.kill();
    trial.every_search_goes_on("the failover").await;
    assert!(trial.setting.fleet.processes().all(|process| !process.log().contains(PASSWORD)));
    trial.end().await;
}

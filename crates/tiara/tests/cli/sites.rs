//! Searches of stand-in sites, judged by the stand-ins' own logs.

mod caching;
mod defaults;
mod doctor;
mod exports;
mod failures;
mod fallback;
mod findings;
pub mod keys;
mod opt_outs;
mod own_source;
mod pictures;
mod quotas;
mod replies;
mod sizes;

use serde_json::{Value, json};
use tiara_testkit::{Kind, Protocol, StandIn, synthetic};

use crate::harness::{BY_SIZE, Tiara, assert_says};

/// Takes one step at a time, and asks for no tag but `bird`.
const ONLY_BIRDS: [&str; 4] = ["--tags", "bird", "--policy", "ucb"];

/// A stand-in with the limits lifted, and a Tiara that points at it.
struct Scene {
    tiara: Tiara,
    site: StandIn,
    name: String,
}

impl Scene {
    fn new(protocol: Protocol, count: usize) -> Self {
        Self::of(protocol, (0..count).map(synthetic::item))
    }

    fn of_birds(protocol: Protocol, count: usize) -> Self {
        Self::of(protocol, (0..count).map(|n| tagged(n, &["bird"])))
    }

    fn of(protocol: Protocol, items: impl IntoIterator<Item = Value>) -> Self {
        let mut tiara = Tiara::new();
        synthetic::collection_of(&tiara.path("pictures"), items);
        let site = StandIn::start(protocol, tiara.path("pictures"));
        tiara.set_all(site.env());
        Self { tiara, site, name: protocol.to_string() }
    }

    /// One of the source's own settings.
    fn with(mut self, setting: &str, value: impl ToString) -> Self {
        self.tiara.set(&self.site.source().variable(setting), value);
        self
    }

    /// Holds both sides to the site's published limits.
    fn with_real_quotas(mut self) -> Self {
        self.site.enforce_limits();
        self.tiara.unset(|name| name.ends_with("QUOTA") || name.ends_with("CONCURRENCY"));
        self
    }

    fn search<'a>(&'a self, flags: &[&'a str]) -> Vec<&'a str> {
        [&["search", "--source", &self.name, "--exec", BY_SIZE], flags].concat()
    }

    fn search_birds<'a>(&'a self, flags: &[&'a str]) -> Vec<&'a str> {
        self.search(&[&ONLY_BIRDS, flags].concat())
    }

    fn report(&self, flags: &[&str]) -> Value {
        self.tiara.json(&self.search(flags))
    }

    fn birds(&self, flags: &[&str]) -> Value {
        self.tiara.json(&self.search_birds(flags))
    }

    /// The rows of the export in the folder `best`.
    fn exported(&self) -> Vec<Value> {
        let rows = std::fs::read_to_string(self.tiara.path("best/results.jsonl")).unwrap();
        rows.lines().map(|row| row.parse().unwrap()).collect()
    }

    fn calls(&self) -> usize {
        self.site.requests(Kind::Api).len()
    }

    fn downloads(&self) -> usize {
        self.site.requests(Kind::Image).len()
    }

    fn tags_asked(&self) -> Vec<String> {
        self.site.log().into_iter().filter_map(|request| request.tag).collect()
    }
}

fn tagged(n: usize, tags: &[&str]) -> Value {
    json!({ "id": format!("item-{n}"), "tags": tags })
}

fn results(report: &Value) -> &[Value] {
    report["results"].as_array().unwrap()
}

use std::sync::LazyLock;

use opentelemetry::metrics::{Counter, Gauge, Histogram};
use opentelemetry::{KeyValue, global};

pub struct Metrics {
    pub calls: Counter<u64>,
    pub images: Counter<u64>,
    pub failures: Counter<u64>,
    pub cache_lookups: Counter<u64>,
    pub stops: Counter<u64>,
    pub outages: Counter<u64>,
    pub quota_wait: Histogram<f64>,
    pub quota_use: Gauge<f64>,
    pub queue_depth: Gauge<u64>,
    pub searches: Gauge<u64>,
}

pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| {
    let meter = global::meter("tiara");
    let counter = |name: &'static str, help: &'static str| meter.u64_counter(name).with_description(help).build();
    let gauge = |name: &'static str, help: &'static str| meter.u64_gauge(name).with_description(help).build();
    Metrics {
        calls: counter("tiara.calls", "Requests to sites' APIs, by source"),
        images: counter("tiara.images", "Images scored"),
        failures: counter("tiara.failures", "Pages and images that could not be used, by cause"),
        cache_lookups: counter("tiara.cache.lookups", "Cache look-ups, by kind of entry and result"),
        stops: counter("tiara.stops", "Searches that stopped, by reason"),
        outages: counter("tiara.outages", "Calls that found the store or every worker away, by part"),
        quota_wait: meter
            .f64_histogram("tiara.quota.wait")
            .with_unit("s")
            .with_description("Time from wanting a permit to having it, by source and kind of request")
            .with_boundaries(vec![0.01, 0.1, 1., 10., 60., 600., 3600.])
            .build(),
        quota_use: meter
            .f64_gauge("tiara.quota.use")
            .with_description("The used fraction of the fullest window of the operator's key, by source")
            .build(),
        queue_depth: gauge("tiara.queue.depth", "Waiting for a permit, for memory or for scoring, by queue"),
        searches: gauge("tiara.searches", "Searches that this coordinator runs"),
    }
});

/// An alert on a rise sees nothing in a series that first appears at 1.
pub fn start_counters_at_zero() {
    METRICS.images.add(0, &[]);
    for reason in ["credential", "error"] {
        METRICS.stops.add(0, &[label("reason", reason)]);
    }
    METRICS.outages.add(0, &[label("part", "the store")]);
}

pub fn label(name: &'static str, value: impl ToString) -> KeyValue {
    KeyValue::new(name, value.to_string())
}

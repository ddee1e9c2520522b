//! Both ends of the seams between a coordinator and its workers.

mod oracle;
mod pool;
mod scorer;

use std::sync::LazyLock;

use opentelemetry::metrics::Counter;
use opentelemetry::{KeyValue, global};
pub use oracle::{OracleWorker, RemoteOracle};
pub use scorer::{RemoteScorer, ScorerWorker};

fn count_work(kind: &'static str, amount: usize) {
    static WORK: LazyLock<Counter<u64>> = LazyLock::new(|| {
        let help = "Pages listed, images fetched and images analysed by this worker, by kind";
        global::meter("tiara").u64_counter("tiara.worker.work").with_description(help).build()
    });
    WORK.add(amount as u64, &[KeyValue::new("kind", kind)]);
}

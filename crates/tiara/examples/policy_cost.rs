//! Measures what choosing and learning cost, on one thread.
//!
//!     cargo run --release --example policy_cost -- BED GLOVE_FILE

#[path = "../src/compare/bed_files.rs"]
#[allow(dead_code, reason = "the command uses the rest")]
mod bed_files;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cpu_time::{ProcessTime, ThreadTime};
use tiara_bandit::{Next, Outcome, Planner, Setup, Trial};
use tiara_core::{Budget, Embedder, Item, Page, PolicyKind, PolicySpec, Tag};
use tiara_models::ModelSettings;
use tiara_store::{CacheSettings, CachedEmbedder, open_cache};

use self::bed_files::Arena;

const RUNS: usize = 4;

fn main() -> Result<()> {
    let [_, bed, glove] = &std::env::args().collect::<Vec<_>>()[..] else { bail!("give a bed and a GloVe file") };
    let arena = bed_files::read(Path::new(bed), &[], false)?;
    let runtime = tokio::runtime::Runtime::new()?;
    let folder = tempfile::tempdir()?;
    let cache = runtime.block_on(open_cache(&CacheSettings::default(), folder.path()))?;
    let open = |name| tiara_models::open_embedder(name, &ModelSettings::default());
    let cached = |name| -> Result<Arc<dyn Embedder>> {
        let model = open(name)?;
        Ok(runtime.block_on(async { Arc::new(CachedEmbedder::new(model, cache.clone())) }))
    };
    let minilm = cached(None)?;
    let glove = cached(Some(glove))?;

    println!("| Policy | Vectors | Calls | Images | ms an image | Peak memory |\n|---|---|---|---|---|---|");
    for (kind, vectors, embedder, calls, images) in [
        (PolicyKind::Pool, "MiniLM", &minilm, Some(50), 500),
        (PolicyKind::Pool, "MiniLM", &minilm, Some(500), 5000),
        (PolicyKind::Tiara, "MiniLM", &minilm, None, 500),
        (PolicyKind::Tiara, "MiniLM", &minilm, None, 5000),
        (PolicyKind::Tiara, "GloVe", &glove, None, 500),
    ] {
        let budget = Budget { calls: calls.unwrap_or(u32::MAX), images };
        let policy = PolicySpec { kind, ..PolicySpec::default() };
        let (time, bytes) = measure(
            &arena,
            &Trial { policy, seed: 0, budget, page_size: 50, hints: Vec::new(), prompt: None },
            embedder,
        )?;
        let calls = calls.map_or("no cap".to_owned(), |calls| calls.to_string());
        let milliseconds = time.as_secs_f64() * 1e3;
        let megabytes = bytes as f64 / 1e6;
        println!("| `{kind}` | {vectors} | {calls} | {images} | {milliseconds:.3} | {megabytes:.2} MB |");
    }
    let held_up = cold_page(&arena, open(None)?)?.as_secs_f64();
    println!("\nA page of 500 items with 15 new tags each takes {held_up:.2} s of CPU with no vectors cached.");
    Ok(())
}

/// The mean CPU time for an image and the highest peak of memory, once the vectors are cached.
fn measure(arena: &Arena, trial: &Trial, embedder: &Arc<dyn Embedder>) -> Result<(Duration, u64)> {
    let mut time = Duration::ZERO;
    let mut images = 0;
    let mut peak = 0;
    for task in arena.tasks.iter().take(RUNS) {
        let run = || trial.run(&arena.bed, &task.rewards, embedder.clone());
        images += run()?.finds.len() as u32;
        let started = ThreadTime::now();
        peak = peak.max(allocation_counter::measure(|| drop(run())).bytes_max);
        time += started.elapsed();
    }
    Ok((time / images, peak))
}

/// The tags are pairs of the bed's own, glued together as Flickr does.
fn cold_page(arena: &Arena, embedder: Arc<dyn Embedder>) -> Result<Duration> {
    let words = || arena.bed.tags().iter().take(100).map(Tag::text);
    let tags: Vec<_> =
        words().flat_map(|first| words().map(move |second| Tag::new(&[first, second].concat()))).collect();
    let item = |(id, tags): (usize, &[Tag])| {
        Arc::new(Item { id: id.to_string().into(), tags: tags.to_vec(), ..Item::default() })
    };
    let page = Page { items: tags.chunks(15).take(500).enumerate().map(item).collect(), ..Page::default() };
    let setup = Setup {
        policy: PolicySpec::default(),
        seed: 0,
        budget: Budget::DEFAULT,
        page_size: 500,
        tags: vec![tags.first().context("the bed has no tags")?.clone()],
        source_tags: Vec::new(),
        hints: Vec::new(),
        prompt: None,
        tags_at_once: 1,
        open_vocabulary: true,
        is_remote: false,
    };
    let mut planner = Planner::new(setup, embedder)?;
    let Next::Step(listing) = planner.decide()? else { bail!("the search did not start") };
    let started = ProcessTime::now();
    planner.report(listing.step, Outcome::Listed { page, calls: 1 });
    planner.decide()?;
    Ok(started.elapsed())
}

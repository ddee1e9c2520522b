use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use tiara_core::{EmbedError, Embedder, Vector, bytes_to_floats, digest, floats_to_bytes};
use tokio::runtime::Handle;

use super::{Cache, CacheKind};

const KEEP_FOR: Duration = Duration::from_secs(365 * 24 * 3600);
/// About 300 MB of MiniLM's vectors.
const MOST_IN_MEMORY: usize = 200_000;

/// Embeds each text once: the searches of a process share one copy in memory, and later processes find it cached.
pub struct CachedEmbedder {
    model: Arc<dyn Embedder>,
    memory: RwLock<FxHashMap<Box<str>, Vector>>,
    /// Held while loading or computing, because searches that start together want the same tags.
    turn: Mutex<()>,
    cache: Arc<dyn Cache>,
    runtime: Handle,
}

impl CachedEmbedder {
    /// Call this inside the async runtime, and `embed` outside it.
    pub fn new(model: Arc<dyn Embedder>, cache: Arc<dyn Cache>) -> Self {
        Self { model, memory: RwLock::default(), turn: Mutex::default(), cache, runtime: Handle::current() }
    }

    fn remembered(&self, texts: &[&str]) -> Vec<Option<Vector>> {
        let memory = self.memory.read();
        texts.iter().map(|text| memory.get(*text).cloned()).collect()
    }

    fn load_or_compute(&self, texts: &[&str]) -> Result<Vec<Vector>, EmbedError> {
        let keys: Vec<String> = texts.iter().map(|text| digest([self.identity(), text])).collect();
        let cached = self.runtime.block_on(self.cache.get_many(CacheKind::Tags, &keys));
        let found = cached.iter().map(|bytes| bytes.as_deref().map(bytes_to_floats)).collect();
        fill_gaps(found, |gaps| {
            let vectors = self.model.embed(&gaps.iter().map(|&index| texts[index]).collect::<Vec<_>>())?;
            let entries = gaps.iter().zip(&vectors).map(|(&index, v)| (keys[index].clone(), floats_to_bytes(v).into()));
            self.runtime.block_on(self.cache.put_many(CacheKind::Tags, entries.collect(), KEEP_FOR));
            Ok(vectors)
        })
    }
}

fn fill_gaps(
    found: Vec<Option<Vector>>,
    supply: impl FnOnce(&[usize]) -> Result<Vec<Vector>, EmbedError>,
) -> Result<Vec<Vector>, EmbedError> {
    let gaps: Vec<usize> = (0..found.len()).filter(|&index| found[index].is_none()).collect();
    let mut supplied = if gaps.is_empty() { Vec::new() } else { supply(&gaps)? }.into_iter();
    Ok(found.into_iter().filter_map(|vector| vector.or_else(|| supplied.next())).collect())
}

impl Embedder for CachedEmbedder {
    fn identity(&self) -> &str {
        self.model.identity()
    }

    fn dimensions(&self) -> usize {
        self.model.dimensions()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vector>, EmbedError> {
        if let Some(vectors) = self.remembered(texts).into_iter().collect() {
            return Ok(vectors);
        }
        // The model runs on rayon's threads too, so one of those that waited here could wait for itself.
        let _turn = rayon::current_thread_index().is_none().then(|| self.turn.lock());
        fill_gaps(self.remembered(texts), |gaps| {
            let texts: Vec<&str> = gaps.iter().map(|&index| texts[index]).collect();
            let vectors = self.load_or_compute(&texts)?;
            let mut memory = self.memory.write();
            if memory.len() > MOST_IN_MEMORY {
                memory.clear();
            }
            Ok(texts.iter().zip(vectors).map(|(text, v)| memory.entry((*text).into()).or_insert(v).clone()).collect())
        })
    }
}

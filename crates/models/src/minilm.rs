//! Sentence vectors from all-MiniLM-L6-v2: the mean of its token vectors, at unit length.

use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;
use rten::{Model, ModelOptions, Value};
use tiara_core::{EmbedError, Embedder, Vector};
use tokenizers::{EncodeOptions, Override, Tokenizer, TruncationParams};

use crate::catalogue::{MINILM, MINILM_TOKENIZER, locate};
use crate::thread::on_own_thread;
use crate::{ModelError, ModelSettings};

const DIMENSIONS: usize = 384;
/// Tags are a few words long. The rest of a longer text is dropped, which bounds its cost.
const MAX_TOKENS: usize = 32;
/// Enough rows to keep the matrix products efficient, and few enough to stay in the CPU's cache.
const TOKENS_IN_BATCH: usize = 256;
/// The vocabulary's markers (start, end, unknown and so on) all come before its first real piece.
const FIRST_PIECE: u32 = 999;

pub(crate) struct MiniLm {
    settings: ModelSettings,
    loaded: Mutex<Option<Arc<Loaded>>>,
}

struct Loaded {
    tokenizer: Tokenizer,
    model: Model,
}

impl MiniLm {
    pub fn new(settings: ModelSettings) -> Self {
        Self { settings, loaded: Mutex::default() }
    }

    fn loaded(&self) -> Result<Arc<Loaded>, ModelError> {
        let mut slot = self.loaded.lock();
        if let Some(loaded) = &*slot {
            return Ok(loaded.clone());
        }
        let path = locate(&MINILM_TOKENIZER, &self.settings)?;
        let tokenizer = tokenizers::from_file(&path).map_err(|cause| ModelError::unreadable(&path, cause))?;
        let path = locate(&MINILM, &self.settings)?;
        // rten goes by a file's extension, and a fresh download in the hub's cache has none.
        let file = std::fs::read(&path).map_err(|cause| ModelError::unreadable(&path, cause))?;
        // A caller on another rayon pool would take on that pool's next tasks while it waited for rten's. Those may need
        // this lock, or embed in turn until the stack overflows.
        let model = on_own_thread(|| ModelOptions::with_all_ops().prepack_weights(true).load(file))
            .map_err(|cause| ModelError::unreadable(&path, cause))?;
        Ok(slot.insert(Arc::new(Loaded { tokenizer, model })).clone())
    }
}

impl Embedder for MiniLm {
    fn identity(&self) -> &str {
        "minilm-l6-v2"
    }

    fn dimensions(&self) -> usize {
        DIMENSIONS
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vector>, EmbedError> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let loaded = self.loaded()?;
        let mut known = Vec::new();
        for (position, text) in texts.iter().enumerate() {
            let tokens = loaded.tokens(text)?;
            if tokens.iter().any(|&token| token >= FIRST_PIECE) {
                known.push((position, tokens));
            }
        }
        // Only texts of one length share a batch: with no padding, each goes through the same arithmetic as alone.
        known.sort_by_key(|(_, tokens)| tokens.len());
        let batches: Vec<_> = known
            .chunk_by(|(_, a), (_, b)| a.len() == b.len())
            .flat_map(|alike| alike.chunks(TOKENS_IN_BATCH / alike[0].1.len()))
            .collect();
        let run_all = || batches.par_iter().map(|batch| loaded.run(batch)).collect();
        let embedded: Vec<_> = on_own_thread(|| rten::thread_pool().run(run_all));
        let mut vectors = vec![Vector::from([0.0; DIMENSIONS]); texts.len()];
        for (batch, embedded) in batches.iter().zip(embedded) {
            for ((position, _), vector) in batch.iter().zip(embedded?) {
                vectors[*position] = vector;
            }
        }
        Ok(vectors)
    }
}

impl Loaded {
    fn tokens(&self, text: &str) -> Result<Vec<u32>, ModelError> {
        let mut options = EncodeOptions::default();
        options.padding = Override::Off;
        options.truncation = TruncationParams::new(MAX_TOKENS).into();
        let encodings = self.tokenizer.encode(text, &options).wait().map_err(ModelError::failed)?;
        Ok(encodings.iter().flat_map(|encoding| encoding.ids()).copied().collect())
    }

    fn run(&self, batch: &[(usize, Vec<u32>)]) -> Result<Vec<Vector>, ModelError> {
        let length = batch[0].1.len();
        let ids: Vec<i32> = batch.iter().flat_map(|(_, tokens)| tokens).map(|&token| token as i32).collect();
        let mut inputs = Vec::new();
        for (name, values) in
            [("attention_mask", vec![1; ids.len()]), ("token_type_ids", vec![0; ids.len()]), ("input_ids", ids)]
        {
            let value = Value::from_shape([batch.len(), length], values).map_err(ModelError::failed)?;
            inputs.push((self.model.node_id(name).map_err(ModelError::failed)?, value.into()));
        }
        let [output] = self.model.run_n(inputs, [self.model.output_ids()[0]], None).map_err(ModelError::failed)?;
        let (_, states) = output.into_shape_vec::<f32, 3>().map_err(ModelError::failed)?;
        Ok(states.chunks(length * DIMENSIONS).map(unit_mean).collect())
    }
}

fn unit_mean(token_vectors: &[f32]) -> Vector {
    let mut sum = [0.0; DIMENSIONS];
    for vector in token_vectors.chunks(DIMENSIONS) {
        sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += value);
    }
    tiara_core::unit(&sum).into()
}

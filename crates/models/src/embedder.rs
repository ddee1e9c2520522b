use std::path::Path;
use std::sync::Arc;

use tiara_core::{EmbedError, Embedder};

use crate::ModelSettings;
use crate::glove::Glove;
use crate::minilm::MiniLm;

/// MiniLM, which loads at its first use, or the word vectors in a text file, which are read now.
pub fn open_embedder(name_or_path: Option<&str>, settings: &ModelSettings) -> Result<Arc<dyn Embedder>, EmbedError> {
    match name_or_path.filter(|name| !names_minilm(name)) {
        None => Ok(Arc::new(MiniLm::new(settings.clone()))),
        Some(path) if Path::new(path).is_file() => Ok(Arc::new(Glove::open(Path::new(path))?)),
        Some(other) => Err(EmbedError(format!(
            "the embedding \"{other}\" is neither a model nor a file: give minilm, or the path of a GloVe text file"
        ))),
    }
}

/// Whether this is a name of the built-in embedder, and so no path.
pub fn names_minilm(name: &str) -> bool {
    ["minilm", "all-minilm-l6-v2", "xenova/all-minilm-l6-v2", "sentence-transformers/all-minilm-l6-v2"]
        .contains(&name.to_lowercase().as_str())
}

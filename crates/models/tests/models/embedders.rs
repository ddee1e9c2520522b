use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use tiara_core::{EmbedError, Embedder, dot, norm};
use tiara_models::{ModelSettings, open_embedder};

fn word_vectors(content: impl AsRef<[u8]>) -> Result<Arc<dyn Embedder>, EmbedError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    open_embedder(file.path().to_str(), &ModelSettings::default())
}

const WORDS: &str = "black 1 0\nswan 0 0.5\n, 9 9\ncafé -1 2e0\n";

#[test]
fn minilm_gives_meaningful_unit_vectors_whatever_the_batch() {
    let embedder = open_embedder(None, &ModelSettings::default()).unwrap();
    let long = "word ".repeat(1000);
    let mut texts = vec!["sports car", "automobile", "banana", "чёрный лебедь", "猫", &long, "", "🙂"];
    texts.extend(["red fox", "tree"].repeat(70));
    let vectors = embedder.embed(&texts).unwrap();
    assert!(dot(&vectors[0], &vectors[1]) > dot(&vectors[0], &vectors[2]) + 0.2);
    for (text, vector) in texts.iter().zip(&vectors).take(10) {
        assert_eq!(embedder.embed(&[text]).unwrap()[0], *vector, "{text}");
        let length = if ["", "🙂", "猫"].contains(text) { 0.0 } else { 1.0 };
        assert!((norm(vector) - length).abs() < 1e-5, "{text}");
    }
}

#[test]
fn a_caller_on_a_thread_pool_starts_no_other_task_while_minilm_embeds() {
    let embedder = open_embedder(None, &ModelSettings::default()).unwrap();
    let unfinished = AtomicUsize::new(0);
    let task = |_| {
        let others = unfinished.fetch_add(1, Ordering::Relaxed);
        embedder.embed(&["dog"]).unwrap();
        unfinished.fetch_sub(1, Ordering::Relaxed);
        others
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    assert_eq!(pool.install(|| (0..8).into_par_iter().map(task).max()), Some(0));
}

#[test]
fn minilm_needs_no_files_until_it_embeds() {
    let folder = tempfile::tempdir().unwrap();
    let settings = ModelSettings { folder: Some(folder.path().into()), ..ModelSettings::default() };
    let embedder = open_embedder(Some("MiniLM"), &settings).unwrap();
    assert_eq!(embedder.dimensions(), 384);
    assert!(embedder.embed(&["cat"]).unwrap_err().0.contains("tiara models"));
}

#[test]
fn a_tag_is_the_mean_of_its_known_words() {
    let vectors = word_vectors(WORDS).unwrap().embed(&["Black_swan(2)", "black unheard", "Café", "42,"]).unwrap();
    let vectors: Vec<&[f32]> = vectors.iter().map(|vector| &**vector).collect();
    assert_eq!(vectors, [[0.5, 0.25], [1.0, 0.0], [-1.0, 2.0], [0.0, 0.0]]);
}

#[test]
fn word_vectors_read_alike_however_they_were_saved() {
    let clean = word_vectors(WORDS).unwrap();
    let utf16 = format!("\u{feff}{WORDS}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for variant in [
        format!("4 2\n{WORDS}").into_bytes(),
        format!("\u{feff}{}", WORDS.replace('\n', " \r\n\r\n")).into_bytes(),
        format!("My word vectors\n{}", WORDS.replace(' ', "\t")).into_bytes(),
        utf16,
    ] {
        assert_eq!(word_vectors(variant).unwrap().identity(), clean.identity());
    }
    assert_ne!(word_vectors(WORDS.replace("0.5", "0.6")).unwrap().identity(), clean.identity());
}

#[test]
fn a_bad_line_of_word_vectors_is_named() {
    for (content, cause) in [
        ("a 1 2\nb 1\n", "line 2 has 1 numbers"),
        ("a 1 2\n\nb 0,5 1\n", "line 3 holds \"0,5\""),
        ("a 1 nan\n", "line 1 holds \"nan\""),
        ("a,1,2\n", "no word vectors"),
    ] {
        let error = word_vectors(content).err().unwrap().0;
        assert!(error.contains(cause), "{error}");
    }
}

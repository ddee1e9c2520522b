//! Word vectors from a text file, as GloVe, word2vec and fastText write them: a word and its numbers on each line.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use rayon::prelude::*;
use tiara_core::{EmbedError, Embedder, Vector, floats_to_bytes};

use crate::ModelError;

/// The policies keep a square matrix of this size for each search.
const MAX_DIMENSIONS: usize = 1024;
/// The largest published GloVe file has 5.3 GiB.
const MAX_FILE_BYTES: u64 = 8 << 30;
const MAX_LINE_BYTES: u64 = 1 << 16;
/// Far above any trained vector's values, and far below those whose squares overflow.
const MAX_VALUE: f32 = 1e6;
const LINES_AT_ONCE: usize = 1024;

pub(crate) struct Glove {
    identity: String,
    dimensions: usize,
    words: HashMap<String, Vec<f32>>,
}

impl Glove {
    pub fn open(path: &Path) -> Result<Self, ModelError> {
        Self::read(path).map_err(|cause| {
            let layout = "each line holds a word and its numbers, parted by spaces, as in glove.6B.100d.txt";
            ModelError::unreadable(path, format!("{cause} ({layout})"))
        })
    }

    fn read(path: &Path) -> Result<Self, String> {
        let file = File::open(path).map_err(|cause| cause.to_string())?;
        if file.metadata().is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
            return Err(format!("it is over {} GiB: keep its first lines, the commonest words", MAX_FILE_BYTES >> 30));
        }
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
        let mut lines = (1..).zip(bounded_lines(BufReader::with_capacity(1 << 20, text))).peekable();
        let mut glove = Self { identity: String::new(), dimensions: 0, words: HashMap::new() };
        let mut hasher = blake3::Hasher::new();
        while lines.peek().is_some() {
            let chunk: Vec<(usize, _)> = lines.by_ref().take(LINES_AT_ONCE).collect();
            let parse =
                |(number, line): (_, Result<Vec<u8>, String>)| (number, line.and_then(|line| parse_line(&line)));
            for (number, entry) in chunk.into_par_iter().map(parse).collect::<Vec<_>>() {
                let on_line = |cause| format!("line {number} {cause}");
                let Some((word, vector)) = entry.map_err(on_line)? else { continue };
                hasher.update(word.as_bytes()).update(b" ").update(&floats_to_bytes(&vector));
                glove.insert(word, vector).map_err(on_line)?;
            }
        }
        if glove.words.is_empty() {
            return Err("it holds no word vectors".into());
        }
        glove.identity = format!("words-{}", &hasher.finalize().to_hex()[..32]);
        Ok(glove)
    }

    fn insert(&mut self, word: String, vector: Vec<f32>) -> Result<(), String> {
        if vector.len() > MAX_DIMENSIONS {
            return Err(format!("has {} numbers, and the limit is {MAX_DIMENSIONS}", vector.len()));
        }
        if self.words.is_empty() {
            self.dimensions = vector.len();
        }
        if vector.len() != self.dimensions {
            return Err(format!("has {} numbers, where the lines before have {}", vector.len(), self.dimensions));
        }
        // Tags are read in lower case. "Paris" stands in for "paris" only where the file lacks that.
        let lower = word.to_lowercase();
        if lower == word || !self.words.contains_key(&lower) {
            self.words.insert(lower, vector);
        }
        Ok(())
    }

    /// The paper's rule: split on what is not a letter, and take the mean of the known words' vectors.
    fn mean(&self, text: &str) -> Vector {
        let text = text.to_lowercase();
        let known: Vec<_> = text.split(|c: char| !c.is_alphabetic()).filter_map(|word| self.words.get(word)).collect();
        let count = known.len().max(1) as f32;
        (0..self.dimensions).map(|axis| known.iter().fold(0.0, |sum, vector| sum + vector[axis]) / count).collect()
    }
}

fn bounded_lines(mut text: impl BufRead) -> impl Iterator<Item = Result<Vec<u8>, String>> {
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        match text.by_ref().take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line) {
            Ok(0) => None,
            Ok(length) if length as u64 <= MAX_LINE_BYTES => Some(Ok(line)),
            Ok(_) => Some(Err(format!("is longer than {} KiB", MAX_LINE_BYTES >> 10))),
            Err(cause) => Some(Err(format!("cannot be read: {cause}"))),
        }
    })
}

/// `None` for what no tag can look up: empty lines, the header of counts, titles, phrases and punctuation.
fn parse_line(line: &[u8]) -> Result<Option<(String, Vec<f32>)>, String> {
    let Ok(line) = str::from_utf8(line) else { return Ok(None) };
    let mut fields = line.split_ascii_whitespace();
    let Some(word) = fields.next().filter(|word| word.chars().all(char::is_alphabetic)) else { return Ok(None) };
    let mut fields = fields.peekable();
    if !fields.peek().is_some_and(|first| looks_numeric(first)) {
        return Ok(None);
    }
    let number = |field: &str| {
        let value = field.parse().ok().filter(|value: &f32| value.abs() <= MAX_VALUE);
        value.ok_or_else(|| {
            format!(
                "holds {:?}, which is not a number between ±{MAX_VALUE}",
                field.chars().take(30).collect::<String>()
            )
        })
    };
    let mut vector = fields.map(number).collect::<Result<Vec<_>, _>>()?;
    vector.shrink_to_fit();
    Ok(Some((word.to_owned(), vector)))
}

/// A decimal comma counts, so that it is reported and not passed over.
fn looks_numeric(field: &str) -> bool {
    field.replace(',', ".").parse::<f32>().is_ok()
}

impl Embedder for Glove {
    fn identity(&self) -> &str {
        &self.identity
    }

    fn dimensions(&self) -> usize {
        self.dimensions
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vector>, EmbedError> {
        Ok(texts.iter().map(|text| self.mean(text)).collect())
    }
}

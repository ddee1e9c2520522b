//! The tags that a search starts from.

use tiara_core::{EmbedError, Embedder, Tag};

use crate::Setup;
use crate::vectors::cosine;

/// How many of the source's tags a hint brings forward.
const HINTED_TAGS: usize = 4;

pub struct Opening {
    /// Tags that probably lead to high scores: the user's own, or the hints and the source's tags nearest to them.
    pub favoured: Vec<Tag>,
    /// The source's tags, those nearest the hints first. Empty if the user gave tags.
    pub others: Vec<Tag>,
}

impl Opening {
    pub fn new(setup: &Setup, embedder: &dyn Embedder) -> Result<Self, EmbedError> {
        if !setup.tags.is_empty() || setup.hints.is_empty() {
            let others = if setup.tags.is_empty() { setup.source_tags.clone() } else { Vec::new() };
            return Ok(Self { favoured: setup.tags.clone(), others });
        }
        let others = nearest_first(&setup.source_tags, &setup.hints, embedder)?;
        let asked = setup.hints.iter().filter(|_| setup.open_vocabulary).map(|hint| Tag::new(&hint.to_lowercase()));
        let favoured = asked.chain(others.iter().cloned()).take(HINTED_TAGS.max(setup.hints.len())).collect();
        Ok(Self { favoured, others })
    }
}

fn nearest_first(tags: &[Tag], hints: &[String], embedder: &dyn Embedder) -> Result<Vec<Tag>, EmbedError> {
    let hints = embedder.embed(&hints.iter().map(String::as_str).collect::<Vec<_>>())?;
    let vectors = embedder.embed(&tags.iter().map(Tag::text).collect::<Vec<_>>())?;
    let nearness = |vector: &[f32]| hints.iter().map(|hint| cosine(hint, vector)).fold(f32::MIN, f32::max);
    let mut ranked: Vec<_> = tags.iter().zip(&vectors).map(|(tag, vector)| (tag, nearness(vector))).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok(ranked.into_iter().map(|(tag, _)| tag.clone()).collect())
}

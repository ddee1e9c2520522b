//! The tags that a search starts from.

use tiara_core::{EmbedError, Embedder, Tag};

use crate::Setup;
use crate::simd::cosine;

pub struct Opening {
    /// The user's own tags, or else the hints, if the source may be asked for any word.
    pub favoured: Vec<Tag>,
    /// The source's tags, those nearest the hints first. Empty if the user gave tags.
    pub others: Vec<Tag>,
    /// Whether `others` are in order of nearness to hints.
    pub hinted: bool,
}

impl Opening {
    pub fn new(setup: &Setup, embedder: &dyn Embedder) -> Result<Self, EmbedError> {
        if !setup.tags.is_empty() || setup.hints.is_empty() {
            let others = if setup.tags.is_empty() { setup.source_tags.clone() } else { Vec::new() };
            return Ok(Self { favoured: setup.tags.clone(), others, hinted: false });
        }
        Ok(Self {
            favoured: if setup.open_vocabulary { setup.hints.clone() } else { Vec::new() },
            others: nearest_first(&setup.source_tags, &setup.hints, embedder)?,
            hinted: true,
        })
    }
}

fn nearest_first(tags: &[Tag], hints: &[Tag], embedder: &dyn Embedder) -> Result<Vec<Tag>, EmbedError> {
    let hints = embedder.embed(&hints.iter().map(Tag::text).collect::<Vec<_>>())?;
    let vectors = embedder.embed(&tags.iter().map(Tag::text).collect::<Vec<_>>())?;
    let nearness = |vector: &[f32]| hints.iter().map(|hint| cosine(hint, vector)).fold(f32::MIN, f32::max);
    let mut ranked: Vec<_> = tags.iter().zip(&vectors).map(|(tag, vector)| (tag, nearness(vector))).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok(ranked.into_iter().map(|(tag, _)| tag.clone()).collect())
}

//! The tags that a search starts from.

use tiara_core::{EmbedError, Embedder, PolicyKind, Tag};

use crate::Setup;
use crate::simd::cosine;

pub struct Opening {
    /// The user's own tags, or else the hints if the source may be asked for any word, or a prompt's words together.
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
        let words = if setup.open_vocabulary { setup.hints.clone() } else { Vec::new() };
        let (favoured, others) = match (&setup.prompt, setup.policy.kind) {
            (Some(prompt), PolicyKind::Keyword | PolicyKind::Pool) => {
                let together = &setup.hints[..setup.hints.len().min(setup.tags_at_once as usize)];
                // `pool` orders the words by their weight, and loosens them itself.
                let is_typed = setup.policy.kind == PolicyKind::Keyword && together.len() > 1;
                let others = nearest_first(
                    &[&words[..], &setup.source_tags].concat(),
                    &[Tag::new(&prompt.to_lowercase())],
                    embedder,
                )?;
                (is_typed.then(|| Tag::all_of(together)).into_iter().collect(), others)
            }
            _ => (words, nearest_first(&setup.source_tags, &setup.hints, embedder)?),
        };
        Ok(Self { favoured, others, hinted: true })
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

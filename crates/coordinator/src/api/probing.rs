//! Sees whether a source works, within its quota.

use std::time::Duration;

use bytes::Bytes;
use tiara_core::{ApiError, ApiResult, Filter, Tag};

use super::Session;
use crate::fetch::{ImageUrls, WaitLimit};

const TAGS_TRIED: usize = 2;
/// One picture may be gone without anything being wrong.
const PICTURES_TRIED: usize = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(3);

pub struct Probe {
    pub tag: Tag,
    /// Usable items on the tag's first page.
    pub listed: usize,
    pub picture: ApiResult<Bytes>,
}

impl Session {
    /// Lists a starting tag and fetches one of its pictures.
    pub async fn probe(&self, source: &str) -> ApiResult<Probe> {
        let mut gateway = self.gateway(source, None, &Filter::default()).await?;
        // A page from the cache would make a revoked key look healthy.
        gateway.info.keep_for = Duration::ZERO;
        let limit = WaitLimit::new(LONGEST_WAIT);
        let listener = &limit.listener();
        let tags = || gateway.info.starting_tags.iter().take(TAGS_TRIED);
        for tag in tags() {
            let page = limit.run(async { gateway.page(tag, None, None, listener).await.page }).await?;
            let mut picture = None;
            for item in page.items.iter().take(PICTURES_TRIED) {
                let fetched = picture.insert(limit.run(gateway.image(ImageUrls::of(item), None, listener)).await);
                if !matches!(fetched, Err(ApiError::NotFound(_))) {
                    break;
                }
            }
            if let Some(picture) = picture {
                return Ok(Probe { tag: tag.clone(), listed: page.items.len(), picture });
            }
        }
        let tags: Vec<_> = tags().map(Tag::text).collect();
        Err(ApiError::Precondition(format!("{source} answered, but listed nothing usable for the tags {tags:?}")))
    }
}

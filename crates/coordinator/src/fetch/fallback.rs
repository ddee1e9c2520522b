//! Takes a picture from its second host when the first cannot give it.

use std::time::Duration;

use tiara_core::{Item, time_until};
use tiara_store::CacheKind;
use tokio::sync::Notify;

use super::images::Download;
use super::requests::RETRIES;
use super::{FetchError, Gateway, Listener};
use crate::journal::Wait;

/// A minute's quota is waited for, because the first host's pictures are the smaller ones. A day's is not.
const LONGEST_WAIT: Duration = Duration::from_secs(70);

/// Where a picture can be had.
#[derive(Clone, Copy)]
pub struct ImageUrls<'a> {
    pub first: &'a str,
    pub fallback: Option<&'a str>,
}

impl<'a> ImageUrls<'a> {
    pub fn only(url: &'a str) -> Self {
        Self { first: url, fallback: None }
    }

    /// Those of the size that is scored.
    pub fn of(item: &'a Item) -> Self {
        Self { first: &item.url, fallback: item.fallback_url.as_deref() }
    }
}

impl Gateway {
    /// Call `finish` once it is known whether the bytes are sound.
    pub(super) async fn download(
        &self,
        ImageUrls { first, fallback }: ImageUrls<'_>,
        use_cache: bool,
        listener: Listener<'_>,
    ) -> Result<Download, FetchError> {
        let Some(fallback) = fallback else { return self.download_from(first, use_cache, RETRIES, listener).await };
        let has_fallen_back = use_cache && !self.has_image(first).await && self.has_image(fallback).await;
        if !has_fallen_back && let Some(outcome) = self.try_first(first, use_cache, listener).await {
            return outcome;
        }
        self.download_from(fallback, use_cache, RETRIES, listener).await
    }

    /// `None` if the other host should be asked. That takes the place of a retry, which would spend scarcer quota.
    async fn try_first(
        &self,
        url: &str,
        use_cache: bool,
        listener: Listener<'_>,
    ) -> Option<Result<Download, FetchError>> {
        let quota_is_spent = Notify::new();
        let short_waits = |wait: Option<Wait>| match wait.as_ref().and_then(|wait| wait.until) {
            Some(until) if time_until(until) > LONGEST_WAIT => quota_is_spent.notify_one(),
            _ => listener(wait),
        };
        tokio::select! {
            outcome = self.download_from(url, use_cache, 0, &short_waits) => match outcome {
                Err(FetchError::Failed(failure)) if failure.cause.may_pass() => None,
                outcome => Some(outcome),
            },
            () = quota_is_spent.notified() => None,
        }
    }

    async fn has_image(&self, url: &str) -> bool {
        self.cached(CacheKind::Images, &self.image_key(url)).await.is_some()
    }
}

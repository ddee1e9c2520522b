//! From an item's URL to what a model makes of it, paying for each forward pass once.

use std::time::Duration;

use tiara_core::{Analysis, Cause, Failure, ModelInfo, Output, digest, remote_url};
use tiara_store::CacheKind;
use tokio::time::{Instant, sleep};

use super::images::Download;
use super::requests::LOCK_POLL;
use super::{FetchError, Gateway, ImageUrls, Listener, Model, count_lookup};
use crate::halt::Halt;
use crate::journal::{PictureInfo, Wait};

/// How long to ask again while workers answer with another model, as they do during a rolling restart.
const WRONG_MODEL_WAIT: Duration = Duration::from_secs(60);
const WRONG_MODEL_PAUSE: Duration = Duration::from_millis(500);

pub struct Analysed {
    pub output: Output,
    pub picture: PictureInfo,
    pub from_cache: bool,
}

impl Analysed {
    fn new(analysis: Analysis, digest: String, from_cache: bool) -> Self {
        let Analysis { output, size, fingerprint, .. } = analysis;
        Self { output, picture: PictureInfo { digest, size, fingerprint }, from_cache }
    }
}

/// Says why a picture is not wanted, if it is not.
type Rejects<'a> = &'a (dyn Fn(&PictureInfo) -> Option<Cause> + Sync);

/// What a search knows of a picture before it is scored.
#[derive(Clone, Copy, Default)]
pub struct PictureCheck<'a> {
    pub rejects: Option<Rejects<'a>>,
    /// Whether so many may be rejected that it pays to decode each picture once more before the model runs.
    pub rejects_many: bool,
    /// Digests of the site's placeholders. One from the cache is fetched again, in case the picture is back.
    pub placeholders: &'a [String],
}

impl PictureCheck<'_> {
    fn apply(&self, picture: &PictureInfo) -> Result<(), FetchError> {
        let cause = self.rejects.and_then(|rejects| rejects(picture));
        cause.map_or(Ok(()), |cause| Err(FetchError::Failed(Failure::new(cause, "it is not wanted"))))
    }
}

impl Gateway {
    pub async fn analyse(
        &self,
        urls: ImageUrls<'_>,
        model: &Model,
        check: PictureCheck<'_>,
        listener: Listener<'_>,
    ) -> Result<Analysed, FetchError> {
        let is_file = remote_url(urls.first).is_none();
        let version = if is_file { self.fetcher.oracle.version(&self.source, urls.first).await } else { None };
        if let Some(digest) = self.known_digest(version.as_deref()).await
            && let Some(analysis) = self.cached_analysis(&model.info, &digest).await
        {
            let analysed = Analysed::new(analysis, digest, false);
            return check.apply(&analysed.picture).map(|()| analysed);
        }
        let mut download = self.download(urls, true, listener).await?;
        if download.from_cache && check.placeholders.contains(&download.digest) {
            drop(download);
            download = self.download(urls, false, listener).await?;
        }
        if let Some(version) = &version {
            self.fetcher.cache.put_file_digest(version, &download.digest, self.info.keep_for).await;
        }
        if (model.info.cacheable && !check.rejects_many) || check.rejects.is_none() {
            let analysed = self.analyse_download(download, model, listener).await?;
            return check.apply(&analysed.picture).map(|()| analysed);
        }
        // The user's own scorer may be slow or cost money, so it never sees a picture that is not wanted.
        let inspected = download.inspect().await;
        let is_sound = inspected.is_ok();
        if let Err(error) = inspected.map_err(FetchError::Failed).and_then(|picture| check.apply(&picture)) {
            self.finish(&download, is_sound).await;
            return Err(error);
        }
        self.analyse_download(download, model, listener).await
    }

    /// For a picture whose features the cache has forgotten. It fails if the source now serves another picture.
    pub async fn analyse_again(
        &self,
        urls: ImageUrls<'_>,
        scored: &PictureInfo,
        model: &Model,
        listener: Listener<'_>,
    ) -> Result<Analysed, FetchError> {
        let download = self.verified_download(urls, Some(scored), listener).await?;
        self.analyse_download(download, model, listener).await
    }

    /// What the cache holds for files with these digests.
    pub async fn cached_analyses(&self, model: &ModelInfo, digests: &[&str]) -> Vec<Option<Analysis>> {
        self.fetcher.cache.analyses(model, digests).await
    }

    async fn cached_analysis(&self, model: &ModelInfo, digest: &str) -> Option<Analysis> {
        let analysis = self.cached_analyses(model, &[digest]).await.pop()??;
        count_lookup(CacheKind::Features, true);
        Some(analysis)
    }

    async fn analyse_download(
        &self,
        download: Download,
        model: &Model,
        listener: Listener<'_>,
    ) -> Result<Analysed, FetchError> {
        let analysis = match model.info.cacheable {
            true => self.analyse_once(&download, model, listener).await,
            false => model.analyse(&self.tenant, &download.bytes, listener).await,
        };
        self.finish(&download, analysis.is_ok()).await;
        Ok(Analysed::new(analysis?, download.digest, download.from_cache))
    }

    /// Searches that want the same features at the same time wait for one of them to make them.
    async fn analyse_once(
        &self,
        download: &Download,
        model: &Model,
        listener: Listener<'_>,
    ) -> Result<Analysis, FetchError> {
        let key = digest([&*model.info.identity, &download.digest]);
        // The lock on a fresh download already holds the others back.
        let lock = self.lock(&key).filter(|_| download.fresh.is_none());
        loop {
            if let Some(analysis) = self.cached_analysis(&model.info, &download.digest).await {
                return Ok(analysis);
            }
            match &lock {
                Some(lock) if self.fetcher.store.lock(lock).await == Ok(false) => sleep(LOCK_POLL).await,
                _ => break,
            }
        }
        count_lookup(CacheKind::Features, false);
        let analysis = self.analyse_with_right_model(download, model, listener).await;
        if lock.is_some() {
            self.unlock(&key, analysis.is_ok()).await;
        }
        analysis
    }

    async fn analyse_with_right_model(
        &self,
        download: &Download,
        model: &Model,
        listener: Listener<'_>,
    ) -> Result<Analysis, FetchError> {
        let deadline = Instant::now() + WRONG_MODEL_WAIT;
        loop {
            let analysis = model.analyse(&self.tenant, &download.bytes, listener).await?;
            self.fetcher.cache.put_analysis(&download.digest, &analysis, self.info.keep_for).await;
            if model.has_made(&analysis).await {
                return Ok(analysis);
            }
            if Instant::now() > deadline {
                return Err(FetchError::Halt(Halt::model_changed()));
            }
            listener(Some(Wait::for_part("a scoring worker that has this search's model")));
            sleep(WRONG_MODEL_PAUSE).await;
        }
    }
}

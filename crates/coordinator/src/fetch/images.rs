//! From an item's URL to its file, paying for each download once.

use bytes::Bytes;
use futures::FutureExt;
use tiara_core::{Cause, Failure, digest, remote_url};
use tiara_store::CacheKind;
use url::{Position, Url};

use super::rate_limits::RateLimit;
use super::requests::{Request, Resolved};
use super::{FetchError, Gateway, ImageUrls, Listener, count_lookup};
use crate::fair::Share;
use crate::journal::{PictureInfo, Wait};
use crate::outages::retry_outages;

const REDIRECTS: usize = 5;
/// Set aside for an image until its size is known.
const USUAL_IMAGE: usize = 256 << 10;

pub(super) struct Download {
    pub bytes: Bytes,
    pub digest: String,
    /// The key whose lock we hold, if the bytes are new. They are cached only once they have proved to be sound.
    pub fresh: Option<String>,
    pub from_cache: bool,
    _memory: Option<Share>,
}

impl Download {
    fn new(bytes: Bytes, fresh: Option<String>, from_cache: bool, mut memory: Option<Share>) -> Self {
        memory.iter_mut().for_each(|memory| memory.resize(bytes.len()));
        Self { digest: digest([&bytes]), bytes, fresh, from_cache, _memory: memory }
    }

    /// Decodes it, without a model.
    pub async fn inspect(&self) -> Result<PictureInfo, Failure> {
        let (size, fingerprint) = tiara_pictures::inspect_bytes(self.bytes.clone()).await?;
        Ok(PictureInfo { digest: self.digest.clone(), size, fingerprint })
    }
}

impl Gateway {
    /// An image's file. With `scored`, it is refused unless it shows the picture that was scored.
    pub async fn image(
        &self,
        urls: ImageUrls<'_>,
        scored: Option<&PictureInfo>,
        listener: Listener<'_>,
    ) -> Result<Bytes, FetchError> {
        let download = self.verified_download(urls, scored, listener).await?;
        self.finish(&download, true).await;
        Ok(download.bytes)
    }

    /// Whether the file at `url` is still the one that was scored. A user may edit a collection's files.
    pub async fn is_unchanged(&self, url: &str, scored: &PictureInfo) -> bool {
        if remote_url(url).is_some() {
            return true;
        }
        let version = self.fetcher.oracle.version(&self.source, url).await;
        if let Some(digest) = self.known_digest(version.as_deref()).await {
            return digest == scored.digest;
        }
        self.download(ImageUrls::only(url), true, &|_| {}).await.is_ok_and(|file| file.digest == scored.digest)
    }

    /// The digest that a collection's file had when it last had this size and time.
    pub(super) async fn known_digest(&self, version: Option<&str>) -> Option<String> {
        self.fetcher.cache.file_digest(version?).await
    }

    pub(super) async fn verified_download(
        &self,
        urls: ImageUrls<'_>,
        scored: Option<&PictureInfo>,
        listener: Listener<'_>,
    ) -> Result<Download, FetchError> {
        let mut use_cache = true;
        loop {
            let download = self.download(urls, use_cache, listener).await?;
            let Err(failure) = verify(&download, scored).await else { return Ok(download) };
            self.finish(&download, false).await;
            // The cache may hold what the host served while it was out of order.
            if !download.from_cache {
                return Err(FetchError::Failed(failure));
            }
            use_cache = false;
        }
    }

    /// What was fetched without heeding its host's opt-out must not serve those who do heed it.
    pub(super) fn image_key(&self, url: &str) -> String {
        digest([url].into_iter().chain(self.source.settings.ignore_opt_outs.then_some("ignoring opt-outs")))
    }

    pub(super) async fn download_from(
        &self,
        url: &str,
        use_cache: bool,
        retries: usize,
        listener: Listener<'_>,
    ) -> Result<Download, FetchError> {
        let Some(mut address) = remote_url(url) else { return self.read_file(url, listener).await };
        let key = &self.image_key(url);
        for _ in 0..=REDIRECTS {
            let target = &address;
            let request = Request {
                rate_limit: self.host_rate_limit(target),
                key,
                charge: None,
                memory: USUAL_IMAGE,
                retries,
                listener,
                cached: &|| async { if use_cache { self.cached(CacheKind::Images, key).await } else { None } }.boxed(),
                send: &|| self.fetcher.oracle.fetch(&self.source, target.as_str()),
            };
            let download = match self.request(&request, &mut 0).await? {
                Resolved::Cached(bytes, memory) => Download::new(bytes, None, true, memory),
                Resolved::Fresh(bytes, memory) => Download::new(bytes, Some(key.clone()), false, memory),
                Resolved::Moved(next) => {
                    let blocked = || Failure::new(Cause::BlockedAddress, "redirected away from the web");
                    address = remote_url(&next).ok_or_else(blocked).map_err(FetchError::Failed)?;
                    continue;
                }
            };
            count_lookup(CacheKind::Images, download.from_cache);
            return Ok(download);
        }
        Err(FetchError::Failed(Failure::new(Cause::TooManyRedirects, format!("more than {REDIRECTS} redirects"))))
    }

    async fn read_file(&self, path: &str, listener: Listener<'_>) -> Result<Download, FetchError> {
        let weight = self.fetcher.tenants.weight(&self.tenant).await;
        let memory = self.fetcher.memory.acquire(&self.tenant, weight, USUAL_IMAGE).await;
        let read = || self.fetcher.oracle.fetch(&self.source, path);
        let bytes = retry_outages(read, |part| listener(Some(Wait::for_part(part)))).await?;
        Ok(Download::new(bytes, None, false, Some(memory)))
    }

    /// Caches a new download if it is sound, and lets those who wait for it go on.
    pub(super) async fn finish(&self, download: &Download, is_sound: bool) {
        if let Some(key) = &download.fresh {
            if is_sound {
                self.fetcher.cache.put(CacheKind::Images, key, download.bytes.clone(), self.info.keep_for).await;
            }
            self.unlock(key, is_sound).await;
        }
    }

    fn host_rate_limit(&self, url: &Url) -> RateLimit {
        let address = &url[Position::BeforeHost..Position::AfterPort];
        let (host, limits) = self.info.image_host(address);
        let api = self.info.api.as_ref();
        // A host that is sent the credential counts the download against it, and not against this machine.
        let name = match api.filter(|api| api.signed_in_host.as_deref() == Some(address)) {
            Some(api) => format!("host:{host}:{}", api.account),
            None => format!("host:{host}"),
        };
        let advice = api.and_then(|api| api.quota_advice.clone());
        RateLimit { name, title: format!("the image host {host}"), kind: "images", limits: limits.clone(), advice }
    }
}

async fn verify(download: &Download, scored: Option<&PictureInfo>) -> Result<(), Failure> {
    if scored.map_or(download.from_cache, |scored| scored.digest == download.digest) {
        return Ok(());
    }
    let picture = download.inspect().await?;
    if scored.is_some_and(|scored| !scored.is_copy_of(&picture)) {
        return Err(Failure::new(Cause::Removed, "another picture has taken the place of the one that was scored"));
    }
    Ok(())
}

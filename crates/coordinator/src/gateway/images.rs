//! From an item's URL to its features, paying for each download and each forward pass once.

use std::sync::Arc;

use bytes::Bytes;
use futures::FutureExt;
use tiara_core::{
    Analysis, Cause, Failure, ModelInfo, ModelSpec, Output, Scorer, ScorerError, bytes_to_floats, digest,
    floats_to_bytes,
};
use tiara_store::CacheKind;
use url::Url;

use super::permits::Gate;
use super::requests::{LOCK_POLL, Reply, Request};
use super::{Gateway, Listener, Miss, Wait, count_lookup};
use crate::event::Look;
use crate::fair::Share;
use crate::outages::patiently;
use crate::stop::{Halt, Stop};
use crate::threads::off_thread;

const REDIRECTS: usize = 5;
/// Set aside for an image until its size is known.
const USUAL_IMAGE: usize = 256 << 10;

/// A model, with the way to it.
pub struct Examiner {
    pub info: Arc<ModelInfo>,
    pub scorer: Arc<dyn Scorer>,
    pub model: ModelSpec,
    /// A tenant's own machine takes none of the fleet's capacity, and is not waited for when it is away.
    pub is_attached: bool,
}

pub struct Examined {
    pub output: Output,
    pub look: Look,
    pub from_cache: bool,
}

struct Download {
    bytes: Bytes,
    /// The key whose lock we hold, if the bytes are new. They are cached only once they have proved to be an image.
    fresh: Option<String>,
    from_cache: bool,
    _memory: Option<Share>,
}

pub fn remote_url(url: &str) -> Option<Url> {
    Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

impl Gateway {
    pub async fn examine(&self, url: &str, examiner: &Examiner, listener: Listener<'_>) -> Result<Examined, Miss> {
        let download = self.download(url, listener).await?;
        let digest = digest([&download.bytes]);
        let analysed = self.analyse_once(&download, &digest, examiner, listener).await;
        self.finish(&download, analysed.is_ok()).await;
        let Analysis { output, size, fingerprint, .. } = analysed?;
        Ok(Examined { output, look: Look { digest, size, fingerprint }, from_cache: download.from_cache })
    }

    /// An image's file, checked by decoding it if it is new.
    pub async fn image(&self, url: &str, listener: Listener<'_>) -> Result<Bytes, Miss> {
        let download = self.download(url, listener).await?;
        let (bytes, is_known) = (download.bytes.clone(), download.from_cache);
        let check = move || if is_known { Ok(()) } else { tiara_pictures::thumbnail(&bytes, 16).map(drop) };
        let checked = off_thread(check).await;
        self.finish(&download, checked.is_ok()).await;
        checked.map(|()| download.bytes).map_err(Miss::Failed)
    }

    /// Features that are in the cache, for files with these digests.
    pub async fn cached_features(&self, model: &ModelInfo, digests: &[&str]) -> Vec<Option<Analysis>> {
        if !model.cacheable {
            return vec![None; digests.len()];
        }
        let keys: Vec<String> = digests.iter().map(|file| features_key(model, file)).collect();
        let cached = self.services.parts.cache.get_many(CacheKind::Features, &keys).await;
        cached.iter().map(|bytes| unpack(model, bytes.as_deref()?)).collect()
    }

    /// Whether the file at `url` is still the one that was scored. A user may edit a collection's files.
    pub async fn is_unchanged(&self, url: &str, look: &Look) -> bool {
        remote_url(url).is_some()
            || self.download(url, &|_| {}).await.is_ok_and(|file| digest([file.bytes]) == look.digest)
    }

    async fn download(&self, url: &str, listener: Listener<'_>) -> Result<Download, Miss> {
        let oracle = &self.services.parts.oracle;
        let Some(mut address) = remote_url(url) else {
            let weight = self.services.tenants.weight(&self.tenant).await;
            let mut memory = self.services.memory.acquire(&self.tenant, weight, USUAL_IMAGE).await;
            let bytes =
                patiently(|| oracle.fetch(&self.source, url), |part| listener(Some(Wait::for_part(part)))).await?;
            memory.settle(bytes.len());
            return Ok(Download { bytes, fresh: None, from_cache: false, _memory: Some(memory) });
        };
        let key = &digest([url]);
        for _ in 0..=REDIRECTS {
            let target = &address;
            let request = Request {
                gate: self.host_gate(target),
                key,
                charge: None,
                memory: USUAL_IMAGE,
                listener,
                cached: &|| self.cached(CacheKind::Images, key).boxed(),
                send: &|| oracle.fetch(&self.source, target.as_str()),
            };
            let (bytes, mut memory, from_cache) = match self.request(&request, &mut 0).await? {
                Reply::Cached(bytes, memory) => (bytes, memory, true),
                Reply::Fresh(bytes, memory) => (bytes, memory, false),
                Reply::Moved(next) => {
                    let blocked = || Miss::Failed(Failure::new(Cause::BlockedAddress, "redirected away from the web"));
                    address = remote_url(&next).ok_or_else(blocked)?;
                    continue;
                }
            };
            count_lookup(CacheKind::Images, from_cache);
            memory.iter_mut().for_each(|memory| memory.settle(bytes.len()));
            return Ok(Download { bytes, fresh: (!from_cache).then(|| key.clone()), from_cache, _memory: memory });
        }
        Err(Miss::Failed(Failure::new(Cause::TooManyRedirects, format!("more than {REDIRECTS} redirects"))))
    }

    async fn finish(&self, download: &Download, is_image: bool) {
        if let Some(key) = &download.fresh {
            if is_image {
                self.services.parts.cache.put(CacheKind::Images, key, download.bytes.clone(), self.info.keep_for).await;
            }
            self.unlock(key, is_image).await;
        }
    }

    fn host_gate(&self, url: &Url) -> Gate {
        let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
        let (name, title) = (format!("host:{host}"), format!("the image host {host}"));
        let advice = self.info.api.as_ref().and_then(|api| api.quota_advice.clone());
        Gate { name, title, kind: "images", limits: self.info.image_limits.clone(), advice }
    }

    async fn analyse_once(
        &self,
        download: &Download,
        file: &str,
        examiner: &Examiner,
        listener: Listener<'_>,
    ) -> Result<Analysis, Miss> {
        if !examiner.info.cacheable {
            return self.analyse(&download.bytes, examiner, listener).await;
        }
        let key = features_key(&examiner.info, file);
        // The lock on a fresh download already holds the others back.
        let lock = self.lock(&key).filter(|_| download.fresh.is_none());
        loop {
            if let Some(analysis) = self.cached_features(&examiner.info, &[file]).await.pop().flatten() {
                count_lookup(CacheKind::Features, true);
                return Ok(analysis);
            }
            match &lock {
                Some(lock) if self.services.store().lock(lock).await == Ok(false) => {
                    tokio::time::sleep(LOCK_POLL).await
                }
                _ => break,
            }
        }
        count_lookup(CacheKind::Features, false);
        let analysed = self.analyse(&download.bytes, examiner, listener).await;
        if let Ok(analysis) = &analysed {
            self.services.parts.cache.put(CacheKind::Features, &key, pack(analysis), self.info.keep_for).await;
        }
        if lock.is_some() {
            self.unlock(&key, analysed.is_ok()).await;
        }
        analysed
    }

    async fn analyse(&self, image: &Bytes, examiner: &Examiner, listener: Listener<'_>) -> Result<Analysis, Miss> {
        let attempt = || examiner.scorer.analyse(&examiner.model, image.clone());
        let answer = if examiner.is_attached {
            attempt().await
        } else {
            let in_turn = || async {
                let weight = self.services.tenants.weight(&self.tenant).await;
                let _slot = self.services.scoring.acquire(&self.tenant, weight, 1).await;
                attempt().await
            };
            patiently(in_turn, |part| listener(Some(Wait::for_part(part)))).await
        };
        match answer {
            Ok(analysed) => analysed.map_err(Miss::Failed),
            Err(ScorerError::Unavailable(_)) => Err(Miss::Halt(Halt::Stop(Stop::detached()))),
            Err(error) => Err(Miss::Halt(error.into())),
        }
    }
}

/// By content, so that a changed file is scored anew and one picture by two routes is scored once.
fn features_key(model: &ModelInfo, file: &str) -> String {
    digest([&*model.identity, file])
}

/// A line of JSON, then the features.
fn pack(analysis: &Analysis) -> Bytes {
    let line = serde_json::to_vec(&(analysis.size, &analysis.fingerprint)).unwrap_or_default();
    [line, vec![b'\n'], analysis.output.features().map(|f| floats_to_bytes(f)).unwrap_or_default()].concat().into()
}

fn unpack(model: &ModelInfo, packed: &[u8]) -> Option<Analysis> {
    let (line, features) = packed.split_at(packed.iter().position(|byte| *byte == b'\n')? + 1);
    let (size, fingerprint) = serde_json::from_slice(line).ok()?;
    Some(Analysis {
        output: Output::Features(bytes_to_floats(features)),
        model: model.identity.clone(),
        size,
        fingerprint,
    })
}

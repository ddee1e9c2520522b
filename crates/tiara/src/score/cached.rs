//! A scorer that shares the searches' cache of features, and knows unchanged files by their size and time.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use tiara_core::{Analysis, Failure, ModelInfo, ModelSpec, Picture, Scorer, ScorerError, TextAnalysis, digest};
use tiara_pictures::{MemoryLimit, file_version};
use tiara_scorer::LocalScorer;
use tiara_store::Cache;

/// As long as a collection's features are kept.
const KEEP_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
/// Enough to fill a GPU's batches.
const PICTURES_AT_ONCE: usize = 256;

type Answer = Result<Result<Analysis, Failure>, ScorerError>;

pub struct CachedScorer {
    pub scorer: LocalScorer,
    pub cache: Arc<dyn Cache>,
}

impl CachedScorer {
    /// One answer for each file, in order, as they come. Only a bounded number of files is in memory.
    pub fn analyse_files<'a>(&'a self, model: &'a ModelSpec, files: &'a [Picture]) -> impl Stream<Item = Answer> + 'a {
        let memory = MemoryLimit::default();
        stream::iter(files).map(move |file| self.analyse_file(model, file, memory.clone())).buffered(PICTURES_AT_ONCE)
    }

    async fn analyse_file(&self, model: &ModelSpec, file: &Picture, memory: MemoryLimit) -> Answer {
        let info = self.describe(model).await?;
        let version = match file {
            Picture::File(path) if info.cacheable => file_version(path),
            _ => None,
        };
        if let Some(version) = &version
            && let Some(digest) = self.cache.file_digest(version).await
            && let Some(analysis) = self.cached(&info, &digest).await
        {
            return Ok(Ok(analysis));
        }
        let (content, _permit) = match memory.read(file).await {
            Ok(read) => read,
            Err(failure) => return Ok(Err(failure)),
        };
        let digest = digest([&content]);
        if let Some(version) = &version {
            self.cache.put_file_digest(version, &digest, KEEP_FOR).await;
        }
        self.analyse_once(model, content, &digest).await
    }

    async fn cached(&self, info: &ModelInfo, digest: &str) -> Option<Analysis> {
        self.cache.analyses(info, &[digest]).await.pop()?
    }

    async fn analyse_once(&self, model: &ModelSpec, content: Bytes, digest: &str) -> Answer {
        if let Some(analysis) = self.cached(&*self.describe(model).await?, digest).await {
            return Ok(Ok(analysis));
        }
        let answer = self.scorer.analyse(model, content).await?;
        if let Ok(analysis) = &answer {
            self.cache.put_analysis(digest, analysis, KEEP_FOR).await;
        }
        Ok(answer)
    }
}

#[async_trait]
impl Scorer for CachedScorer {
    async fn describe(&self, model: &ModelSpec) -> Result<Arc<ModelInfo>, ScorerError> {
        self.scorer.describe(model).await
    }

    async fn analyse(&self, model: &ModelSpec, picture: Bytes) -> Answer {
        let digest = digest([&picture]);
        self.analyse_once(model, picture, &digest).await
    }

    async fn analyse_text(&self, model: &ModelSpec, text: &str) -> Result<TextAnalysis, ScorerError> {
        self.scorer.analyse_text(model, text).await
    }
}

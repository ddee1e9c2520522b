//! A scorer that shares the searches' cache of features, and knows unchanged files by their size and time.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use tiara_core::{
    Analysis, AnalysisResult, Failure, ModelInfo, ModelSpec, Picture, Scorer, ScorerError, TextAnalysis, digest,
};
use tiara_pictures::{MemoryLimit, file_version};
use tiara_scorer::LocalScorer;
use tiara_store::Cache;
use tokio::sync::OwnedSemaphorePermit;

/// As long as a collection's features are kept.
const KEEP_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
/// Enough to fill a GPU's batches.
const PICTURES_AT_ONCE: usize = 256;

/// A file's answer, or what the next stage needs to find it.
type Stage<T> = ControlFlow<Result<Analysis, Failure>, T>;

struct Unread<'a> {
    file: &'a Picture,
    version: Option<String>,
}

struct Unseen {
    content: Bytes,
    digest: String,
    _permit: Option<OwnedSemaphorePermit>,
}

pub struct CachedScorer {
    pub scorer: LocalScorer,
    pub cache: Arc<dyn Cache>,
}

impl CachedScorer {
    /// One answer for each file, in order, as they come. Only a bounded number of files is in memory.
    pub fn analyse_files<'a>(
        &'a self,
        model: &'a ModelSpec,
        files: &'a [Picture],
    ) -> impl Stream<Item = AnalysisResult> + 'a {
        let memory = MemoryLimit::default();
        let looked_up = stream::iter(files).map(move |file| self.look_up(model, file)).buffered(PICTURES_AT_ONCE);
        // Files are read one after another, so that the model takes them in order and the first answer comes soon.
        let read = looked_up.and_then(move |stage| self.read(model, stage, memory.clone()));
        read.map_ok(move |stage| self.finish(model, stage)).try_buffered(PICTURES_AT_ONCE)
    }

    async fn look_up<'a>(&self, model: &ModelSpec, file: &'a Picture) -> Result<Stage<Unread<'a>>, ScorerError> {
        let info = self.describe(model).await?;
        let version = match file {
            Picture::File(path) if info.cacheable => file_version(path),
            _ => None,
        };
        if let Some(version) = &version
            && let Some(digest) = self.cache.file_digest(version).await
            && let Some(analysis) = self.cached(&info, &digest).await
        {
            return Ok(Break(Ok(analysis)));
        }
        Ok(Continue(Unread { file, version }))
    }

    async fn read(
        &self,
        model: &ModelSpec,
        stage: Stage<Unread<'_>>,
        memory: MemoryLimit,
    ) -> Result<Stage<Unseen>, ScorerError> {
        let Unread { file, version } = match stage {
            Break(answer) => return Ok(Break(answer)),
            Continue(unread) => unread,
        };
        let (content, permit) = match memory.read(file).await {
            Ok(read) => read,
            Err(failure) => return Ok(Break(Err(failure))),
        };
        let digest = digest([&content]);
        if let Some(version) = &version {
            self.cache.put_file_digest(version, &digest, KEEP_FOR).await;
        }
        let cached = self.cached(&*self.describe(model).await?, &digest).await;
        Ok(cached.map_or(Continue(Unseen { content, digest, _permit: permit }), |analysis| Break(Ok(analysis))))
    }

    async fn finish(&self, model: &ModelSpec, stage: Stage<Unseen>) -> AnalysisResult {
        match stage {
            Break(answer) => Ok(answer),
            Continue(unseen) => self.analyse_and_keep(model, unseen.content.clone(), &unseen.digest).await,
        }
    }

    async fn cached(&self, info: &ModelInfo, digest: &str) -> Option<Analysis> {
        self.cache.analyses(info, &[digest]).await.pop()?
    }

    async fn analyse_and_keep(&self, model: &ModelSpec, content: Bytes, digest: &str) -> AnalysisResult {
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

    async fn analyse(&self, model: &ModelSpec, picture: Bytes) -> AnalysisResult {
        let digest = digest([&picture]);
        match self.cached(&*self.describe(model).await?, &digest).await {
            Some(analysis) => Ok(Ok(analysis)),
            None => self.analyse_and_keep(model, picture, &digest).await,
        }
    }

    async fn analyse_text(&self, model: &ModelSpec, text: &str) -> Result<TextAnalysis, ScorerError> {
        self.scorer.analyse_text(model, text).await
    }
}

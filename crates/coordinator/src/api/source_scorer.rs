//! Scores a source's pictures outside any search, with the same limits and caches.

use tiara_core::{ApiResult, Failure, Filter, ModelSpec, Output};

use super::Session;
use crate::fetch::{FetchError, Gateway, ImageUrls, Model, PictureCheck};

pub struct SourceScorer {
    gateway: Gateway,
    model: Model,
}

impl Session {
    pub async fn source_scorer(&self, source: &str, model: &ModelSpec) -> ApiResult<SourceScorer> {
        let model = self.api.scoring.model(model).await?;
        Ok(SourceScorer { gateway: self.gateway(source, None, &Filter::default()).await?, model })
    }
}

impl SourceScorer {
    pub fn caches_features(&self) -> bool {
        self.model.info.cacheable
    }

    /// The inner error is this picture's alone.
    pub async fn output(&self, url: &str) -> ApiResult<Result<Output, Failure>> {
        match self.gateway.analyse(ImageUrls::only(url), &self.model, PictureCheck::default(), &|_| {}).await {
            Ok(analysed) => Ok(Ok(analysed.output)),
            Err(FetchError::Failed(failure)) => Ok(Err(failure)),
            Err(error) => Err(error.into()),
        }
    }
}

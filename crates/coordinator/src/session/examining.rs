//! Scores a source's pictures outside any search, with the same limits and caches.

use tiara_core::{ApiResult, Failure, Filter, ModelSpec, Output};

use super::Session;
use crate::gateway::{Examiner, Gateway, Miss};

pub struct Examination {
    gateway: Gateway,
    examiner: Examiner,
}

impl Session {
    pub async fn examination(&self, source: &str, model: &ModelSpec) -> ApiResult<Examination> {
        let info = self.services().parts.scorer.describe(model).await?;
        let examiner =
            Examiner { info, scorer: self.services().parts.scorer.clone(), model: model.clone(), is_attached: false };
        Ok(Examination { gateway: self.gateway(source, Filter::default()).await?, examiner })
    }
}

impl Examination {
    pub fn caches_features(&self) -> bool {
        self.examiner.info.cacheable
    }

    /// The inner error is this picture's alone.
    pub async fn output(&self, url: &str) -> ApiResult<Result<Output, Failure>> {
        match self.gateway.examine(url, &self.examiner, &|_| {}).await {
            Ok(examined) => Ok(Ok(examined.output)),
            Err(Miss::Failed(failure)) => Ok(Err(failure)),
            Err(miss) => Err(miss.into()),
        }
    }
}

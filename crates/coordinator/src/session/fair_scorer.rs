use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use tiara_core::{Analysis, Failure, ModelInfo, ModelSpec, Scorer, ScorerError};

use super::Session;

/// The scorer for a tenant's example pictures, which take their turn like any others.
pub struct FairScorer<'a>(pub &'a Session);

#[async_trait]
impl Scorer for FairScorer<'_> {
    async fn describe(&self, model: &ModelSpec) -> Result<Arc<ModelInfo>, ScorerError> {
        self.0.services().parts.scorer.describe(model).await
    }

    async fn analyse(
        &self,
        model: &ModelSpec,
        images: Vec<Bytes>,
    ) -> Result<Vec<Result<Analysis, Failure>>, ScorerError> {
        let (services, tenant) = (self.0.services(), self.0.tenant());
        let _slots = services.scoring.acquire(&tenant.name, tenant.weight, images.len()).await;
        services.parts.scorer.analyse(model, images).await
    }
}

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

    async fn analyse(&self, model: &ModelSpec, picture: Bytes) -> Result<Result<Analysis, Failure>, ScorerError> {
        let (services, tenant) = (self.0.services(), self.0.tenant());
        let _slot = services.scoring.acquire(&tenant.name, tenant.weight, 1).await;
        services.parts.scorer.analyse(model, picture).await
    }

    async fn analyse_text(&self, model: &ModelSpec, text: &str) -> Result<tiara_core::TextAnalysis, ScorerError> {
        self.0.services().parts.scorer.analyse_text(model, text).await
    }
}

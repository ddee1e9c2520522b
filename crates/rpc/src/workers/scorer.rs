use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use backon::{ConstantBuilder, Retryable};
use bytes::Bytes;
use tiara_core::{Analysis, ApiError, ApiResult, Failure, ModelInfo, ModelSpec, Scorer, ScorerError, Secret};
use tiara_proto::v1::scorer_service_client::ScorerServiceClient;
use tiara_proto::v1::scorer_service_server::{SERVICE_NAME, ScorerService};
use tiara_proto::v1::{AnalyseImagesRequest, AnalyseImagesResponse, DescribeModelRequest, DescribeModelResponse};
use tonic::Request;

use super::count_work;
use super::pool::Pool;
use crate::api::{Answer, answer};
use crate::client::Wire;
use crate::connection::Transport;
use crate::roomy;

/// Long enough to download a model. A worker that is frozen is noticed far sooner, by its health.
const DEADLINE: Duration = Duration::from_secs(600);
const DESCRIPTIONS_KEPT: Duration = Duration::from_secs(30);

/// Runs models only by the names that its operator has given them.
pub struct ScorerWorker(pub Arc<dyn Scorer>);

#[async_trait]
impl ScorerService for ScorerWorker {
    async fn describe_model(&self, request: Request<DescribeModelRequest>) -> Answer<DescribeModelResponse> {
        answer(async { Ok((&*self.0.describe(&ModelSpec::Named(request.into_inner().model)).await?).into()) }).await
    }

    async fn analyse_images(&self, request: Request<AnalyseImagesRequest>) -> Answer<AnalyseImagesResponse> {
        answer(async {
            let AnalyseImagesRequest { model, images } = request.into_inner();
            let answers = self.0.analyse(&ModelSpec::Named(model), images).await?;
            count_work("analyses", answers.len());
            Ok(AnalyseImagesResponse { answers: answers.into_iter().map(Into::into).collect() })
        })
        .await
    }
}

/// The scoring workers, as a coordinator sees them.
pub struct RemoteScorer {
    pool: Arc<Pool>,
    /// A classifier's last layer is megabytes, and every search asks for it.
    descriptions: moka::future::Cache<String, Arc<ModelInfo>>,
}

impl RemoteScorer {
    pub fn new(addresses: &str, transport: &Transport, token: &Secret) -> ApiResult<Self> {
        let descriptions = moka::future::Cache::builder().time_to_live(DESCRIPTIONS_KEPT).build();
        Ok(Self { pool: Pool::new(SERVICE_NAME, addresses, transport, token)?, descriptions })
    }

    /// Tries a second worker if the first fails: scoring twice does no harm.
    async fn call<T, F>(&self, call: impl Fn(ScorerServiceClient<Wire>) -> F) -> Result<T, ScorerError>
    where
        F: Future<Output = Answer<T>>,
    {
        let attempt = || self.pool.call(DEADLINE, |wire| call(roomy!(ScorerServiceClient::new(wire))));
        let once_more = ConstantBuilder::new().with_delay(Duration::ZERO).with_max_times(1);
        let answer = attempt.retry(once_more).when(|error| matches!(error, ApiError::Unavailable(_))).await;
        answer.map_err(|error| match error {
            ApiError::Unavailable(cause) => ScorerError::Unavailable(cause),
            ApiError::Invalid(message) => ScorerError::Invalid(message),
            other => ScorerError::Broken(format!("a scoring worker failed: {other}")),
        })
    }
}

fn name(model: &ModelSpec) -> Result<&String, ScorerError> {
    match model {
        ModelSpec::Named(name) => Ok(name),
        _ => Err(ScorerError::Invalid("scoring workers run only the models that the operator has named".to_owned())),
    }
}

#[async_trait]
impl Scorer for RemoteScorer {
    async fn describe(&self, model: &ModelSpec) -> Result<Arc<ModelInfo>, ScorerError> {
        let model = name(model)?;
        let ask = self.call(|mut worker| async move {
            worker.describe_model(DescribeModelRequest { model: model.clone() }).await
        });
        let described =
            self.descriptions.try_get_with_by_ref(model, async { ask.await.map(|info| Arc::new(info.into())) });
        described.await.map_err(|error| ScorerError::clone(&error))
    }

    async fn analyse(
        &self,
        model: &ModelSpec,
        images: Vec<Bytes>,
    ) -> Result<Vec<Result<Analysis, Failure>>, ScorerError> {
        let request = &AnalyseImagesRequest { model: name(model)?.clone(), images };
        let reply = self.call(|mut worker| async move { worker.analyse_images(request.clone()).await }).await?;
        Ok(reply.answers.into_iter().map(Into::into).collect())
    }
}

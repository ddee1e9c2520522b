use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use backon::{ConstantBuilder, Retryable};
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::{BoxStream, FuturesUnordered};
use futures::{FutureExt, StreamExt};
use tiara_core::{
    AnalysisResult, ApiError, ApiResult, ModelInfo, ModelSpec, Scorer, ScorerError, Secret, TextAnalysis,
};
use tiara_proto::to_status;
use tiara_proto::v1::scoring_worker_service_client::ScoringWorkerServiceClient;
use tiara_proto::v1::scoring_worker_service_server::{SERVICE_NAME, ScoringWorkerService};
use tiara_proto::v1::{
    AnalyseImagesRequest, AnalyseImagesResponse, AnalyseTextRequest, AnalyseTextResponse, DescribeModelRequest,
    DescribeModelResponse,
};
use tonic::{Request, Response, Status};

use super::count_work;
use super::pool::Pool;
use crate::api::{Answer, answer};
use crate::batcher::{Batcher, Deliver, SendBatch};
use crate::client::Wire;
use crate::connection::Transport;
use crate::roomy;

/// Long enough to download a model. A worker that is frozen is noticed far sooner, by its health.
const DEADLINE: Duration = Duration::from_secs(600);

/// Runs models only by the names that its operator has given them.
pub struct ScorerWorker(pub Arc<dyn Scorer>);

#[async_trait]
impl ScoringWorkerService for ScorerWorker {
    type AnalyseImagesStream = BoxStream<'static, Result<AnalyseImagesResponse, Status>>;

    async fn describe_model(&self, request: Request<DescribeModelRequest>) -> Answer<DescribeModelResponse> {
        answer(async {
            let DescribeModelRequest { model, known_identity } = request.into_inner();
            let info = self.0.describe(&ModelSpec::Named(model)).await?;
            Ok(match *info.identity == known_identity {
                true => DescribeModelResponse { identity: known_identity, ..Default::default() },
                false => (&*info).into(),
            })
        })
        .await
    }

    async fn analyse_images(&self, request: Request<AnalyseImagesRequest>) -> Answer<Self::AnalyseImagesStream> {
        let AnalyseImagesRequest { model, images } = request.into_inner();
        let model = ModelSpec::Named(model);
        // Loaded before the stream opens, so that a worker which dies of loading is not blamed on a picture.
        self.0.describe(&model).await.map_err(|error| to_status(error.into()))?;
        let analyse = |(index, picture)| {
            let scorer = self.0.clone();
            let model = model.clone();
            async move {
                let answer = scorer.analyse(&model, picture).await.map_err(|error| to_status(error.into()))?;
                count_work("analyses", 1);
                Ok(AnalyseImagesResponse::new(index, answer))
            }
        };
        Ok(Response::new((0..).zip(images).map(analyse).collect::<FuturesUnordered<_>>().boxed()))
    }

    async fn analyse_text(&self, request: Request<AnalyseTextRequest>) -> Answer<AnalyseTextResponse> {
        answer(async {
            let AnalyseTextRequest { model, text } = request.into_inner();
            let TextAnalysis { features, model } = self.0.analyse_text(&ModelSpec::Named(model), &text).await?;
            Ok(AnalyseTextResponse { features: features.to_vec(), model_identity: model.to_string() })
        })
        .await
    }
}

/// The scoring workers, as a coordinator sees them.
pub struct RemoteScorer {
    pool: Arc<Pool>,
    /// A classifier's last layer is megabytes, and every search asks for it.
    descriptions: moka::sync::Cache<String, Arc<ModelInfo>>,
    /// All the searches that use a model share its batches.
    batchers: moka::sync::Cache<String, Arc<Batcher<RemoteModel>>>,
}

struct RemoteModel {
    pool: Arc<Pool>,
    name: String,
}

impl RemoteScorer {
    pub fn new(addresses: &str, transport: &Transport, token: &Secret) -> ApiResult<Self> {
        Ok(Self {
            pool: Pool::new(SERVICE_NAME, addresses, transport, token)?,
            descriptions: moka::sync::Cache::builder().time_to_idle(DEADLINE).build(),
            batchers: moka::sync::Cache::builder().time_to_idle(DEADLINE).build(),
        })
    }
}

/// Tries a second worker if the first is unavailable and `may_repeat` allows it.
async fn call<T, F: Future<Output = Answer<T>>>(
    pool: &Pool,
    may_repeat: impl Fn() -> bool,
    call: impl Fn(ScoringWorkerServiceClient<Wire>) -> F,
) -> Result<T, ScorerError> {
    let attempt = || pool.call(DEADLINE, |wire| call(roomy!(ScoringWorkerServiceClient::new(wire))));
    let once_more = ConstantBuilder::new().with_delay(Duration::ZERO).with_max_times(1);
    let answer = attempt.retry(once_more).when(|error| matches!(error, ApiError::Unavailable(_)) && may_repeat()).await;
    answer.map_err(|error| match error {
        ApiError::Unavailable(cause) if may_repeat() => ScorerError::Unavailable(cause),
        ApiError::Unavailable(cause) => ScorerError::WorkerLost(cause),
        ApiError::Invalid(message) => ScorerError::Invalid(message),
        other => ScorerError::Broken(format!("a scoring worker failed: {other}")),
    })
}

impl SendBatch for RemoteModel {
    fn send<'a>(&'a self, images: Vec<Bytes>, deliver: Deliver<'a>) -> BoxFuture<'a, Result<(), ScorerError>> {
        async move {
            let request = &AnalyseImagesRequest { model: self.name.clone(), images };
            // A worker that dies after it has taken the pictures may have died of one, so the caller must hear of it.
            let was_taken = &AtomicBool::new(false);
            let stream_answers = |mut worker: ScoringWorkerServiceClient<Wire>| async move {
                let mut answers = worker.analyse_images(request.clone()).await?.into_inner();
                was_taken.store(true, Ordering::Relaxed);
                while let Some(answer) = answers.message().await? {
                    deliver(answer.index as usize, answer.into());
                }
                Ok(Response::new(()))
            };
            call(&self.pool, || !was_taken.load(Ordering::Relaxed), stream_answers).await
        }
        .boxed()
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
        let known = self.descriptions.get(model);
        let known_identity = known.as_ref().map(|known| known.identity.to_string()).unwrap_or_default();
        // A worker is asked each time, since it may have been restarted with another file behind the name.
        let request = &DescribeModelRequest { model: model.clone(), known_identity };
        let describe =
            |mut worker: ScoringWorkerServiceClient<Wire>| async move { worker.describe_model(request.clone()).await };
        let answer = call(&self.pool, || true, describe).await?;
        let info = known.filter(|known| *known.identity == answer.identity).unwrap_or_else(|| Arc::new(answer.into()));
        self.descriptions.insert(model.clone(), info.clone());
        Ok(info)
    }

    async fn analyse(&self, model: &ModelSpec, picture: Bytes) -> AnalysisResult {
        let name = name(model)?;
        let new_batcher = || Batcher::new(RemoteModel { pool: self.pool.clone(), name: name.clone() });
        self.batchers.get_with_by_ref(name, new_batcher).analyse(picture).await
    }

    async fn analyse_text(&self, model: &ModelSpec, text: &str) -> Result<TextAnalysis, ScorerError> {
        let request = &AnalyseTextRequest { model: name(model)?.clone(), text: text.to_owned() };
        let analyse =
            |mut worker: ScoringWorkerServiceClient<Wire>| async move { worker.analyse_text(request.clone()).await };
        let answer = call(&self.pool, || true, analyse).await?;
        Ok(TextAnalysis { features: answer.features.into(), model: answer.model_identity.into() })
    }
}

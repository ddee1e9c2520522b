//! A tenant's own scorer at the far end of a stream, behind the same seam as any other.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::{BoxFuture, join_all};
use futures::{FutureExt, Stream, StreamExt};
use tiara_coordinator::Session;
use tiara_core::{
    Analysis, AnalysisResult, ApiError, ApiResult, ModelInfo, ModelSpec, Output, Score, Scorer, ScorerError,
};
use tiara_proto::v1::attach_scorer_request::{Message, Reward};
use tiara_proto::v1::{AttachScorerRequest, AttachScorerResponse};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Streaming;

use crate::batcher::{Batcher, Deliver, SendBatch};

const FIRST_MESSAGE_TIMEOUT: Duration = Duration::from_secs(10);
/// A scorer that is this slow counts as away, and gives back the memory that its pictures hold.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(900);
const LONGEST_ERROR: usize = 4000;
const THEMES: u32 = 64;

type RewardSender = oneshot::Sender<Result<Vec<Reward>, ScorerError>>;

struct Attachment {
    batches: mpsc::Sender<(AttachScorerResponse, RewardSender)>,
    next_batch: AtomicU64,
}

/// Takes the search to this replica, and returns the batches to send.
pub async fn attach(
    session: Session,
    mut messages: Streaming<AttachScorerRequest>,
) -> ApiResult<impl Stream<Item = ApiResult<AttachScorerResponse>> + Send + 'static> {
    let Ok(Ok(Some(AttachScorerRequest { message: Some(Message::SearchId(id)) }))) =
        timeout(FIRST_MESSAGE_TIMEOUT, messages.message()).await
    else {
        return Err(ApiError::Invalid("the stream's first message must be a search_id".to_owned()));
    };
    let (batches, mut asked) = mpsc::channel(1);
    let (sender, outgoing) = mpsc::channel(4);
    let scorer = AttachedScorer(Batcher::new(Attachment { batches, next_batch: AtomicU64::new(1) }));
    let stopped = session.attach(&id, Arc::new(scorer)).await?;
    tokio::spawn(async move {
        let mut open = HashMap::<u64, RewardSender>::new();
        loop {
            tokio::select! {
                Some((batch, reply)) = asked.recv() => {
                    open.insert(batch.batch, reply);
                    if sender.send(batch).await.is_err() {
                        break;
                    }
                }
                message = messages.next() => match message.and_then(|message| message.ok()?.message) {
                    Some(Message::Rewards(answer)) => drop(open.remove(&answer.batch).map(|reply| reply.send(Ok(answer.rewards)))),
                    Some(Message::Error(error)) => {
                        let error = ScorerError::Broken(error.chars().take(LONGEST_ERROR).collect());
                        open.drain().for_each(|(_, reply)| drop(reply.send(Err(error.clone()))));
                    }
                    Some(Message::SearchId(_)) | None => break,
                },
                () = sender.closed() => break,
            }
        }
    });
    Ok(ReceiverStream::new(outgoing).take_until(stopped).map(Ok))
}

impl Attachment {
    async fn rewards(&self, images: Vec<Bytes>) -> Result<Vec<Reward>, ScorerError> {
        let count = images.len();
        let (reply, rewards) = oneshot::channel();
        let batch = AttachScorerResponse { batch: self.next_batch.fetch_add(1, Ordering::Relaxed), images };
        let exchange = async {
            self.batches.send((batch, reply)).await.ok()?;
            rewards.await.ok()
        };
        let away = || ScorerError::Unavailable("the tenant's scorer is away".to_owned());
        let rewards = timeout(ANSWER_TIMEOUT, exchange).await.ok().flatten().ok_or_else(away)??;
        if rewards.len() != count {
            return Err(ScorerError::Broken(format!("the scorer gave {} rewards for {count} pictures", rewards.len())));
        }
        Ok(rewards)
    }
}

impl SendBatch for Attachment {
    /// We decode each picture ourselves: what is cached for all tenants must not rest on one tenant's word.
    fn send<'a>(&'a self, images: Vec<Bytes>, deliver: Deliver<'a>) -> BoxFuture<'a, Result<(), ScorerError>> {
        async move {
            let mut decoded = Vec::new();
            for (index, inspected) in
                join_all(images.iter().cloned().map(tiara_pictures::inspect_bytes)).await.into_iter().enumerate()
            {
                match inspected {
                    Ok((size, fingerprint)) => decoded.push((index, size, fingerprint)),
                    Err(failure) => deliver(index, Err(failure)),
                }
            }
            if decoded.is_empty() {
                return Ok(());
            }
            let rewards = self.rewards(decoded.iter().map(|(index, ..)| images[*index].clone()).collect()).await?;
            for ((index, size, fingerprint), Reward { score, theme }) in decoded.into_iter().zip(rewards) {
                let score = Score { value: score.unwrap_or(f64::NAN), theme: (theme % THEMES) as u16 };
                deliver(index, Ok(Analysis { output: Output::Score(score), model: Arc::default(), size, fingerprint }));
            }
            Ok(())
        }
        .boxed()
    }
}

struct AttachedScorer(Arc<Batcher<Attachment>>);

#[async_trait]
impl Scorer for AttachedScorer {
    /// A black box has no identity.
    async fn describe(&self, _: &ModelSpec) -> Result<Arc<ModelInfo>, ScorerError> {
        let (weights, identity) = Default::default();
        Ok(Arc::new(ModelInfo { weights, identity, cacheable: false, features: 0, classifier: None }))
    }

    async fn analyse(&self, _: &ModelSpec, picture: Bytes) -> AnalysisResult {
        self.0.analyse(picture).await
    }
}

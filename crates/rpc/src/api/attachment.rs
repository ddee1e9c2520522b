//! A tenant's own scorer at the far end of a stream, behind the same seam as any other.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::join_all;
use futures::{Stream, StreamExt};
use tiara_coordinator::Session;
use tiara_core::{Analysis, ApiError, ApiResult, Failure, ModelInfo, ModelSpec, Picture, Score, Scorer, ScorerError};
use tiara_proto::v1::attach_scorer_request::{Message, Reward};
use tiara_proto::v1::{AttachScorerRequest, AttachScorerResponse};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Streaming;

const GREETING: Duration = Duration::from_secs(10);
/// A scorer that is this slow counts as away, and gives back the memory that its pictures hold.
const PATIENCE: Duration = Duration::from_secs(900);
const LONGEST_ERROR: usize = 4000;
const THEMES: u32 = 64;

type Reply = oneshot::Sender<Result<Vec<Reward>, ScorerError>>;

struct Attachment {
    batches: mpsc::Sender<(AttachScorerResponse, Reply)>,
    next_batch: AtomicU64,
}

/// Takes the search to this replica, and returns the batches to send.
pub async fn attach(
    session: Session,
    mut messages: Streaming<AttachScorerRequest>,
) -> ApiResult<impl Stream<Item = ApiResult<AttachScorerResponse>> + Send + 'static> {
    let Ok(Ok(Some(AttachScorerRequest { message: Some(Message::SearchId(id)) }))) =
        timeout(GREETING, messages.message()).await
    else {
        return Err(ApiError::Invalid("the stream's first message must be a search_id".to_owned()));
    };
    let ((batches, mut asked), (sender, outgoing)) = (mpsc::channel(1), mpsc::channel(4));
    let stopped = session.attach(&id, Arc::new(Attachment { batches, next_batch: AtomicU64::new(1) })).await?;
    tokio::spawn(async move {
        let mut open = HashMap::<u64, Reply>::new();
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
        let (count, (reply, rewards)) = (images.len(), oneshot::channel());
        let batch = AttachScorerResponse { batch: self.next_batch.fetch_add(1, Ordering::Relaxed), images };
        let exchange = async {
            self.batches.send((batch, reply)).await.ok()?;
            rewards.await.ok()
        };
        let away = || ScorerError::Unavailable("the tenant's scorer is away".to_owned());
        let rewards = timeout(PATIENCE, exchange).await.ok().flatten().ok_or_else(away)??;
        if rewards.len() != count {
            return Err(ScorerError::Broken(format!("the scorer gave {} rewards for {count} pictures", rewards.len())));
        }
        Ok(rewards)
    }
}

#[async_trait]
impl Scorer for Attachment {
    async fn describe(&self, _: &ModelSpec) -> Result<Arc<ModelInfo>, ScorerError> {
        Ok(Arc::new(ModelInfo {
            identity: String::new(),
            cacheable: false,
            features: Score::FEATURES,
            classifier: None,
        }))
    }

    /// We decode each picture ourselves: what is cached for all tenants must not rest on one tenant's word.
    async fn analyse(&self, _: &ModelSpec, images: Vec<Bytes>) -> Result<Vec<Result<Analysis, Failure>>, ScorerError> {
        let pictures: Vec<_> =
            images.iter().map(|image| Picture::Upload { name: String::new(), content: image.clone() }).collect();
        let glances = join_all(pictures.iter().map(tiara_scorer::glance)).await;
        let sound: Vec<Bytes> =
            images.into_iter().zip(&glances).filter(|(_, glance)| glance.is_ok()).map(|pair| pair.0).collect();
        let mut rewards = if sound.is_empty() { Vec::new() } else { self.rewards(sound).await? }.into_iter();
        let mut analysis = |(size, fingerprint)| {
            let Reward { score, theme } = rewards.next().unwrap_or_default();
            let score = Score { value: score.unwrap_or(f64::NAN), theme: (theme % THEMES) as u16 };
            Analysis { features: score.as_features(), size, fingerprint }
        };
        Ok(glances.into_iter().map(|glance| glance.map(&mut analysis)).collect())
    }
}

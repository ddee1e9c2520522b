//! Scores a server's batches on this machine.

use std::convert::Infallible;
use std::time::Duration;

use futures::future::try_join_all;
use futures::stream::FuturesUnordered;
use futures::{StreamExt, TryStreamExt};
use tiara_core::{Analysis, ApiError, ApiResult, Failure, Objective, Scorer, Searches};
use tiara_proto::from_status;
use tiara_proto::v1::attach_scorer_request::{Message, Reward, Rewards};
use tiara_proto::v1::{AttachScorerRequest, AttachScorerResponse};
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;

use super::Client;

const REATTACH_PAUSE: Duration = Duration::from_millis(300);

impl Client {
    /// Attaches now, and again whenever the search has lost its scorer. A newer attachment is left alone.
    pub async fn keep_attached(&self, id: &str, scorer: &dyn Scorer, objective: &Objective) -> ApiResult<Infallible> {
        loop {
            match self.attach(id, scorer, objective).await {
                Ok(()) => self.until_it_awaits_a_scorer(id).await?,
                Err(ApiError::Unavailable(_) | ApiError::TooFast(_)) => {}
                Err(error) => return Err(error),
            }
            tokio::time::sleep(REATTACH_PAUSE).await;
        }
    }

    async fn until_it_awaits_a_scorer(&self, id: &str) -> ApiResult<()> {
        let mut updates = self.watch(id, u32::MAX).await?;
        while let Some(update) = updates.try_next().await? {
            if update.summary.awaits_scorer {
                return Ok(());
            }
        }
        std::future::pending().await
    }

    async fn attach(&self, id: &str, scorer: &dyn Scorer, objective: &Objective) -> ApiResult<()> {
        let (sender, outgoing) = mpsc::unbounded_channel();
        let send = |message| drop(sender.send(AttachScorerRequest { message: Some(message) }));
        send(Message::SearchId(id.to_owned()));
        let mut batches =
            self.unpack(self.search_service().attach_scorer(UnboundedReceiverStream::new(outgoing)).await)?;
        let mut scoring = FuturesUnordered::new();
        loop {
            tokio::select! {
                batch = batches.message() => match batch.map_err(from_status)? {
                    Some(batch) => scoring.push(score(batch, scorer, objective)),
                    None => return Ok(()),
                },
                Some(message) = scoring.next() => send(message),
            }
        }
    }
}

async fn score(
    AttachScorerResponse { batch, images }: AttachScorerResponse,
    scorer: &dyn Scorer,
    objective: &Objective,
) -> Message {
    let reward = |answer: Result<Analysis, Failure>| {
        let score = answer.ok().and_then(|analysis| objective.head.apply(&analysis.output));
        Reward { score: score.map(|score| score.value), theme: score.map_or(0, |score| score.theme.into()) }
    };
    match try_join_all(images.into_iter().map(|image| scorer.analyse(&objective.model, image))).await {
        Ok(answers) => Message::Rewards(Rewards { batch, rewards: answers.into_iter().map(reward).collect() }),
        Err(error) => Message::Error(error.to_string()),
    }
}

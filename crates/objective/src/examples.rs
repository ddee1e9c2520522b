//! Analyses the user's own pictures, a few at a time.

use std::sync::Arc;

use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use tiara_core::{Analysis, Cause, Failure, ModelInfo, ModelSpec, Picture, Scorer, ScorerError};
use tiara_pictures::MemoryLimit;

/// Enough to fill a GPU's batches.
const PICTURES_AT_ONCE: usize = 256;

/// Each picture's features, in order, all from the model that `info` describes.
pub(crate) async fn features_of(
    scorer: &dyn Scorer,
    (model, info): (&ModelSpec, &ModelInfo),
    pictures: &[Picture],
) -> Result<Vec<Result<Arc<[f32]>, Failure>>, ScorerError> {
    let features = |answer: Result<Analysis, Failure>| match answer {
        Ok(analysis) if analysis.model != info.identity => {
            Err(ScorerError::Unavailable("the workers hold different versions of the model".to_owned()))
        }
        Ok(analysis) => {
            Ok(analysis.output.features().cloned().ok_or_else(|| Failure::new(Cause::NoScore, "it has no features")))
        }
        Err(failure) => Ok(Err(failure)),
    };
    analyse_in_turn(scorer, model, pictures).map(|answer| features(answer?)).try_collect().await
}

/// One answer for each picture, in order, as they come. Only a bounded number of files is in memory.
fn analyse_in_turn<'a>(
    scorer: &'a dyn Scorer,
    model: &'a ModelSpec,
    pictures: &'a [Picture],
) -> BoxStream<'a, Result<Result<Analysis, Failure>, ScorerError>> {
    let memory = MemoryLimit::default();
    // Files are read one after another, so that work starts in order and the first answer comes soon.
    let files = stream::iter(pictures).then(move |picture| memory.clone().read(picture));
    let analyse = move |file: Result<(Bytes, _), Failure>| async move {
        match file {
            Ok((content, _permit)) => scorer.analyse(model, content).await,
            Err(failure) => Ok(Err(failure)),
        }
    };
    files.map(analyse).buffered(PICTURES_AT_ONCE).boxed()
}

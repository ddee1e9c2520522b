//! Analyses the user's own pictures, a few at a time.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use tiara_core::{Analysis, Cause, Failure, Fingerprint, ModelSpec, Picture, Scorer, ScorerError};
use tokio::sync::Semaphore;

use crate::decode::with_pixels;
use crate::resize::fingerprint;

const MAX_FILE_MEBIBYTES: u32 = 256;
const KIBIBYTES_AT_ONCE: u32 = 2 * MAX_FILE_MEBIBYTES * 1024;
/// Enough to fill a GPU's batches.
const PICTURES_AT_ONCE: usize = 256;

/// One answer for each picture, in order.
pub async fn analyse_pictures(
    scorer: &dyn Scorer,
    model: &ModelSpec,
    pictures: &[Picture],
) -> Result<Vec<Result<Analysis, Failure>>, ScorerError> {
    analyse_in_turn(scorer, model, pictures).try_collect().await
}

/// The same answers, as they come. Only a bounded number of files is in memory.
pub fn analyse_in_turn<'a>(
    scorer: &'a dyn Scorer,
    model: &'a ModelSpec,
    pictures: &'a [Picture],
) -> BoxStream<'a, Result<Result<Analysis, Failure>, ScorerError>> {
    let memory = Arc::new(Semaphore::new(KIBIBYTES_AT_ONCE as usize));
    // Files are read one after another, so that work starts in order and the first answer comes soon.
    let files = stream::iter(pictures).then(move |picture| load(picture, memory.clone()));
    let analyse = move |file: Result<(Bytes, _), Failure>| async move {
        let (content, _held) = match file {
            Ok(file) => file,
            Err(failure) => return Ok(Err(failure)),
        };
        let answer = scorer.analyse(model, vec![content]).await?.pop();
        answer.ok_or_else(|| ScorerError::Broken("the scorer left a picture unanswered".into()))
    };
    files.map(analyse).buffered(PICTURES_AT_ONCE).boxed()
}

/// A picture's upright size and its fingerprint, for which no model is needed.
pub async fn glance(picture: &Picture) -> Result<((u32, u32), Fingerprint), Failure> {
    let (content, _) = load(picture, Arc::new(Semaphore::new(KIBIBYTES_AT_ONCE as usize))).await?;
    let look = move || with_pixels(&content, |image| Ok((image.dimensions(), fingerprint(image)?)));
    tokio::task::spawn_blocking(look).await.map_err(|error| Failure::new(Cause::Corrupt, error))?
}

type Held = Option<tokio::sync::OwnedSemaphorePermit>;

async fn load(picture: &Picture, memory: Arc<Semaphore>) -> Result<(Bytes, Held), Failure> {
    match picture {
        Picture::Upload { content, .. } => Ok((content.clone(), None)),
        Picture::File(path) => {
            let held = memory.acquire_many_owned(kibibytes(path).await?).await.ok();
            Ok((tokio::fs::read(path).await.map_err(unreadable)?.into(), held))
        }
    }
}

async fn kibibytes(path: &Path) -> Result<u32, Failure> {
    let size = u32::try_from(tokio::fs::metadata(path).await.map_err(unreadable)?.len() / 1024).ok();
    let too_large = || Failure::new(Cause::TooLarge, format!("the file is over the limit of {MAX_FILE_MEBIBYTES} MiB"));
    size.filter(|size| *size <= MAX_FILE_MEBIBYTES * 1024).ok_or_else(too_large)
}

fn unreadable(error: std::io::Error) -> Failure {
    Failure::new(if error.kind() == ErrorKind::NotFound { Cause::NotFound } else { Cause::Unreadable }, error)
}

//! Gets back the features of pictures that were scored earlier, so that ratings can rescore them.

use std::collections::HashSet;
use std::sync::Arc;

use futures::{FutureExt, StreamExt, stream};
use tiara_core::{Failure, ItemId};

use super::context::StepContext;
use crate::fetch::{FetchError, ImageUrls, Listener};
use crate::halt::Halt;
use crate::journal::{Found, Standing};

const REFETCHES_AT_ONCE: usize = 8;

pub type Features = Arc<[f32]>;

pub struct Wanted {
    pub pictures: Vec<Found>,
    /// Without one of these, its rating would have no effect.
    pub rated: HashSet<ItemId>,
    /// How many others may fail, and keep their earlier scores until the next try.
    pub failures_allowed: usize,
    /// Whether pictures that seem to be gone are passed over. If not, they count as failures, since a source that is
    /// down can look the same.
    pub accepts_missing: bool,
}

#[derive(Default)]
pub struct Recalled {
    pub features: Vec<(ItemId, Features)>,
    /// It is no use asking for these again.
    pub gone: Vec<ItemId>,
}

/// From the cache, or by fetching again what it has forgotten.
pub async fn features(wanted: Wanted, context: &StepContext, listener: Listener<'_>) -> Result<Recalled, Halt> {
    let StepContext { gateway, model, .. } = context;
    let digests: Vec<&str> = wanted.pictures.iter().map(|found| found.picture.digest.as_str()).collect();
    let mut recalled = Recalled::default();
    let mut refetches = Vec::new();
    for (found, cached) in wanted.pictures.iter().zip(gateway.cached_analyses(&model.info, &digests).await) {
        let id = found.item.id.clone();
        match cached {
            Some(analysis) => recalled.features.extend(analysis.output.features().map(|f| (id, f.clone()))),
            // One that only teaches is not worth a download, and may be from another source.
            None if found.standing != Standing::Candidate => recalled.gone.push(id),
            None => {
                let refetch = async move {
                    let item = found.item.unpack();
                    (id, gateway.analyse_again(ImageUrls::of(&item), &found.picture, model, listener).await)
                };
                refetches.push(refetch.boxed());
            }
        }
    }
    let mut failures = 0;
    let mut refetched = stream::iter(refetches).buffer_unordered(REFETCHES_AT_ONCE);
    while let Some((id, analysed)) = refetched.next().await {
        match analysed {
            Ok(analysed) => recalled.features.extend(analysed.output.features().map(|f| (id, f.clone()))),
            Err(FetchError::Halt(halt)) => return Err(halt),
            Err(FetchError::Failed(failure)) if failure.cause.may_pass() || !wanted.accepts_missing => {
                failures += 1;
                if failures > wanted.failures_allowed || wanted.rated.contains(&id) {
                    return Err(postponed(&failure));
                }
                recalled.gone.extend((!failure.cause.may_pass()).then_some(id));
            }
            Err(FetchError::Failed(_) | FetchError::OutOfCalls) => recalled.gone.push(id),
        }
    }
    Ok(recalled)
}

fn postponed(failure: &Failure) -> Halt {
    let or_else = if failure.cause.may_pass() { "" } else { ", or now to go on without those pictures" };
    Halt::error(format!(
        "the ratings could not be applied, because pictures had to be fetched again and did not come ({failure}). \
         The results and ratings are kept: resume when the source is back{or_else}"
    ))
}

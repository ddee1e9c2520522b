//! How a search stops when its planner has nothing more to do. It is not called finished if failures cut it short.

use tiara_bandit::Done;
use tiara_core::counted;

use crate::journal::{Progress, Stop, StopKind};

const WHOLE: &str = "every picture of the collection was tried";

pub fn stop_for(done: Done, progress: &Progress) -> Stop {
    let budget = progress.budget;
    let unspent = counted(budget.images.saturating_sub(progress.images), "image");
    let message = match done {
        Done::Enough => {
            let results = counted(progress.start.spec.shape.top, "picture");
            return Stop::new(StopKind::Enough, format!("it found {results} with a good enough score"));
        }
        Done::Images if progress.has_tried_everything() => return Stop::new(StopKind::Images, WHOLE),
        Done::Images => return Stop::new(StopKind::Images, "the image budget is spent"),
        Done::Attempts => format!("{} images were tried, twice the budget, and too many failed", budget.attempts()),
        _ if progress.has_tried_everything() => WHOLE.to_owned(),
        Done::CallsSpent => {
            format!("the calls are spent and all that they listed was tried; more calls could fill {unspent}")
        }
        Done::SourceExhausted => format!("every known tag is exhausted, with {unspent} of the budget unspent"),
        Done::NoMatches if !progress.skipped.is_empty() => {
            "all that the starting tags listed was left out: loosen --license, --min-size or --orientation, or try other tags".to_owned()
        }
        Done::NoMatches => "no starting tag matched anything at this source: try other tags".to_owned(),
    };
    if let Some(cause) = failed_listing(done, progress).or_else(|| failed_downloads(progress)) {
        return Stop::new(StopKind::Error, cause);
    }
    let retry = match progress.failures.undelivered().len() {
        0 => String::new(),
        deferred => format!(". Resuming asks again for {} that did not come", counted(deferred, "picture")),
    };
    Stop::new(StopKind::Exhausted, message + &retry)
}

/// A tag that could not be listed is not known to be empty.
fn failed_listing(done: Done, progress: &Progress) -> Option<String> {
    let listed_nothing = progress.items.is_empty();
    let says_exhausted = matches!(done, Done::SourceExhausted | Done::NoMatches);
    let mut failed = progress.failures.tags.iter();
    let (tag, failure) = failed.find(|(_, failure)| listed_nothing || says_exhausted && failure.cause.may_pass())?;
    Some(if listed_nothing && progress.calls >= progress.budget.calls {
        format!("the calls are spent and nothing was listed; one failed with {failure}. Resume with more --calls")
    } else {
        format!("the tag {:?} could not be listed ({failure}). Resume when the source is back", tag.text())
    })
}

fn failed_downloads(progress: &Progress) -> Option<String> {
    let deferred = progress.failures.undelivered();
    let cause = deferred.first().filter(|_| deferred.len() > progress.images as usize)?;
    let pictures = counted(deferred.len(), "picture");
    let cause = cause.in_words();
    Some(format!("{pictures} did not come ({cause}). Resume once the cause has passed or is mended"))
}

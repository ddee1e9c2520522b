//! How a search stands, and what it found.

use tiara_core::{Budget, Checkpoint, Hit, Report, SourceOffer, State, StopReason, Summary, TagEstimate, Update};

use crate::v1::{self, list_sources_response};
use crate::{all, name_causes, read_causes, timestamp, unix_millis};

const STATES: [(State, v1::State); 6] = [
    (State::Running, v1::State::Running),
    (State::Waiting, v1::State::Waiting),
    (State::Paused, v1::State::Paused),
    (State::Finished, v1::State::Finished),
    (State::Cancelled, v1::State::Cancelled),
    (State::Failed, v1::State::Failed),
];

const STOP_REASONS: [(StopReason, v1::StopReason); 6] = [
    (StopReason::Images, v1::StopReason::Images),
    (StopReason::Enough, v1::StopReason::Enough),
    (StopReason::Exhausted, v1::StopReason::Exhausted),
    (StopReason::Cancelled, v1::StopReason::Cancelled),
    (StopReason::Credential, v1::StopReason::Credential),
    (StopReason::Error, v1::StopReason::Error),
];

fn number<A: Copy + PartialEq, B: Copy + Into<i32>>(pairs: &[(A, B)], value: Option<A>) -> i32 {
    pairs.iter().find(|pair| Some(pair.0) == value).map_or(0, |pair| pair.1.into())
}

fn value<A: Copy, B: Copy + Into<i32>>(pairs: &[(A, B)], number: i32) -> Option<A> {
    pairs.iter().find(|pair| pair.1.into() == number).map(|pair| pair.0)
}

impl From<Summary> for v1::Search {
    fn from(search: Summary) -> Self {
        Self {
            id: search.id,
            state: number(&STATES, Some(search.state)),
            stop_reason: number(&STOP_REASONS, search.stop_reason),
            message: search.message,
            waiting_until: search.waiting_until.map(timestamp),
            calls: search.calls,
            images: search.images,
            cached_pages: search.cached_pages,
            failures: name_causes(search.failures),
            call_budget: search.budget.calls,
            image_budget: search.budget.images,
            best_score: search.best,
            tag: search.tag,
            source: search.source,
            objective: search.objective,
            policy: search.policy.to_string(),
            created: Some(timestamp(search.created)),
            attached: search.attached,
            awaits_scorer: search.awaits_scorer,
            by_ratings: search.by_ratings,
        }
    }
}

impl From<v1::Search> for Summary {
    fn from(search: v1::Search) -> Self {
        Self {
            id: search.id,
            state: value(&STATES, search.state).unwrap_or(State::Waiting),
            stop_reason: value(&STOP_REASONS, search.stop_reason),
            message: search.message,
            waiting_until: search.waiting_until.map(unix_millis),
            calls: search.calls,
            images: search.images,
            cached_pages: search.cached_pages,
            failures: read_causes(search.failures),
            budget: Budget { calls: search.call_budget, images: search.image_budget },
            best: search.best_score,
            tag: search.tag,
            source: search.source,
            objective: search.objective,
            policy: search.policy.parse().unwrap_or_default(),
            created: search.created.map_or(0, unix_millis),
            attached: search.attached,
            awaits_scorer: search.awaits_scorer,
            by_ratings: search.by_ratings,
        }
    }
}

impl From<Hit> for v1::Hit {
    fn from(
        Hit { id, score, tags, url, page_url, title, creator, license, credit, liked, license_in_words, width, height }: Hit,
    ) -> Self {
        Self {
            id: id.to_string(),
            score,
            tags,
            url,
            page_url,
            title,
            creator,
            license,
            credit,
            liked,
            license_in_words,
            width,
            height,
        }
    }
}

impl From<v1::Hit> for Hit {
    fn from(
        v1::Hit {
            id,
            score,
            tags,
            url,
            page_url,
            title,
            creator,
            license,
            credit,
            liked,
            license_in_words,
            width,
            height,
        }: v1::Hit,
    ) -> Self {
        Self {
            id: id.into(),
            score,
            tags,
            url,
            page_url,
            title,
            creator,
            license,
            credit,
            liked,
            license_in_words,
            width,
            height,
        }
    }
}

impl From<Report> for v1::GetSearchResponse {
    fn from(report: Report) -> Self {
        let estimate = |TagEstimate { tag, estimate, images }| v1::TagEstimate { tag, estimate, images };
        let point = |Checkpoint { calls, images, score, id, credit }| v1::Checkpoint {
            calls,
            images,
            score,
            item_id: id.to_string(),
            credit,
        };
        Self {
            search: Some(report.summary.into()),
            results: all(report.results),
            best_tags: report.best_tags.into_iter().map(estimate).collect(),
            curve: report.curve.into_iter().map(point).collect(),
            skipped: name_causes(report.skipped),
            reused: report.reused,
            minimize: report.minimize,
            matches: report.matches,
            notices: report.notices,
            results_per_view: report.results_per_view,
            ratable: report.ratable,
            ratings: report.ratings,
            questions: all(report.questions),
            blocked_tags: report.blocked_tags,
            rejected: report.rejected.iter().map(ToString::to_string).collect(),
        }
    }
}

impl From<v1::GetSearchResponse> for Report {
    fn from(report: v1::GetSearchResponse) -> Self {
        let estimate = |v1::TagEstimate { tag, estimate, images }| TagEstimate { tag, estimate, images };
        let point = |v1::Checkpoint { calls, images, score, item_id, credit }| Checkpoint {
            calls,
            images,
            score,
            id: item_id.into(),
            credit,
        };
        Self {
            summary: report.search.unwrap_or_default().into(),
            results: all(report.results),
            best_tags: report.best_tags.into_iter().map(estimate).collect(),
            curve: report.curve.into_iter().map(point).collect(),
            skipped: read_causes(report.skipped),
            reused: report.reused,
            minimize: report.minimize,
            matches: report.matches,
            notices: report.notices,
            results_per_view: report.results_per_view,
            ratable: report.ratable,
            ratings: report.ratings,
            questions: all(report.questions),
            blocked_tags: report.blocked_tags,
            rejected: all(report.rejected),
        }
    }
}

impl From<Update> for v1::WatchSearchResponse {
    fn from(Update { offset, summary, scored }: Update) -> Self {
        Self { offset, search: Some(summary.into()), scored: all(scored) }
    }
}

impl From<v1::WatchSearchResponse> for Update {
    fn from(v1::WatchSearchResponse { offset, search, scored }: v1::WatchSearchResponse) -> Self {
        Self { offset, summary: search.unwrap_or_default().into(), scored: all(scored) }
    }
}

impl From<SourceOffer> for list_sources_response::Source {
    fn from(SourceOffer { name, quota, image_quota, quota_advice, problem }: SourceOffer) -> Self {
        Self { name, quota: quota.to_string(), image_quota: image_quota.to_string(), quota_advice, problem }
    }
}

impl From<list_sources_response::Source> for SourceOffer {
    fn from(
        list_sources_response::Source { name, quota, image_quota, quota_advice, problem }: list_sources_response::Source,
    ) -> Self {
        Self {
            name,
            quota: quota.parse().unwrap_or_default(),
            image_quota: image_quota.parse().unwrap_or_default(),
            quota_advice,
            problem,
        }
    }
}

//! What passes between the coordinator and its workers.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tiara_core::{Analysis, ApiError, ApiResult, Classifier, Failure, Fingerprint, Item, ModelInfo, OracleError, Page};
use tiara_core::{Output, Secret, Source, SourceSettings, Tag};

use crate::v1::oracle_error::{Again, Kind, Throttled};
use crate::v1::{self, describe_model_response};
use crate::{all, name_causes, read_cause, read_causes};

impl From<&Source> for v1::SourceConfig {
    fn from(source: &Source) -> Self {
        Self {
            name: source.name.clone(),
            settings_json: serde_json::to_string(&source.settings).unwrap_or_default(),
            api_key: source.settings.api_key.as_ref().map(|key| key.expose().to_owned()),
        }
    }
}

impl TryFrom<v1::SourceConfig> for Source {
    type Error = ApiError;

    fn try_from(source: v1::SourceConfig) -> ApiResult<Self> {
        let settings = serde_json::from_str(&source.settings_json)
            .map_err(|error| ApiError::Invalid(format!("the worker cannot read the source's settings: {error}")))?;
        Ok(Self {
            name: source.name,
            settings: SourceSettings { api_key: source.api_key.map(Secret::new), ..settings },
        })
    }
}

impl fmt::Debug for v1::SourceConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SourceConfig").field("name", &self.name).finish_non_exhaustive()
    }
}

impl From<Failure> for v1::Failure {
    fn from(Failure { cause, detail }: Failure) -> Self {
        Self { cause: cause.to_string(), detail }
    }
}

impl From<v1::Failure> for Failure {
    fn from(v1::Failure { cause, detail }: v1::Failure) -> Self {
        Self { cause: read_cause(&cause), detail }
    }
}

impl From<OracleError> for v1::OracleError {
    fn from(error: OracleError) -> Self {
        let kind = match error {
            OracleError::Failed(failure) => Kind::Failed(failure.into()),
            OracleError::Transient(failure) => Kind::Transient(failure.into()),
            OracleError::Throttled { retry_after } => {
                Kind::Throttled(Throttled { retry_after_millis: retry_after.map(|wait| wait.as_millis() as u64) })
            }
            OracleError::Moved(url) => Kind::Moved(url),
            OracleError::Again => Kind::Again(Again {}),
            OracleError::Credential(message) => Kind::Credential(message),
            OracleError::Invalid(message) => Kind::Invalid(message),
            OracleError::Unavailable(_) => return Self { kind: None },
        };
        Self { kind: Some(kind) }
    }
}

impl From<v1::OracleError> for OracleError {
    fn from(error: v1::OracleError) -> Self {
        match error.kind {
            Some(Kind::Failed(failure)) => Self::Failed(failure.into()),
            Some(Kind::Transient(failure)) => Self::Transient(failure.into()),
            Some(Kind::Throttled(Throttled { retry_after_millis })) => {
                Self::Throttled { retry_after: retry_after_millis.map(Duration::from_millis) }
            }
            Some(Kind::Moved(url)) => Self::Moved(url),
            Some(Kind::Again(Again {})) => Self::Again,
            Some(Kind::Credential(message)) => Self::Credential(message),
            Some(Kind::Invalid(message)) => Self::Invalid(message),
            None => Self::Unavailable("the worker gave no answer".to_owned()),
        }
    }
}

impl From<&Tag> for v1::SourceTag {
    fn from(tag: &Tag) -> Self {
        Self { query: tag.query().to_owned(), text: (tag.text() != tag.query()).then(|| tag.text().to_owned()) }
    }
}

impl From<v1::SourceTag> for Tag {
    fn from(tag: v1::SourceTag) -> Self {
        Self::restore(&tag.query, tag.text.as_deref())
    }
}

impl From<Page> for v1::Page {
    fn from(page: Page) -> Self {
        let item = |item| {
            let Item { id, tags, url, large_url, fallback_url, page_url, title, creator, license, size } =
                Arc::unwrap_or_clone(item);
            let id = id.to_string();
            let tags = tags.iter().map(Into::into).collect();
            let (width, height) = size.unzip();
            v1::Item { id, tags, url, large_url, fallback_url, page_url, title, creator, license, width, height }
        };
        Self {
            items: page.items.into_iter().map(item).collect(),
            next_cursor: page.next,
            skipped: name_causes(page.skipped),
        }
    }
}

impl From<v1::Page> for Page {
    fn from(page: v1::Page) -> Self {
        let item =
            |v1::Item { id, tags, url, large_url, fallback_url, page_url, title, creator, license, width, height }| {
                let id = id.into();
                let tags = all(tags);
                let size = width.zip(height);
                Arc::new(Item { id, tags, url, large_url, fallback_url, page_url, title, creator, license, size })
            };
        Self {
            items: page.items.into_iter().map(item).collect(),
            next: page.next_cursor,
            skipped: read_causes(page.skipped),
        }
    }
}

impl From<&ModelInfo> for v1::DescribeModelResponse {
    fn from(info: &ModelInfo) -> Self {
        let classifier =
            info.classifier.as_ref().map(|Classifier { labels, weights, bias }| describe_model_response::Classifier {
                labels: labels.clone(),
                weights: weights.to_vec(),
                bias: bias.to_vec(),
            });
        Self {
            weights: info.weights.clone(),
            identity: info.identity.to_string(),
            cacheable: info.cacheable,
            features: info.features as u32,
            classifier,
        }
    }
}

impl From<v1::DescribeModelResponse> for ModelInfo {
    fn from(info: v1::DescribeModelResponse) -> Self {
        let classifier = info.classifier.map(|describe_model_response::Classifier { labels, weights, bias }| {
            Classifier { labels, weights: weights.into(), bias: bias.into() }
        });
        Self {
            weights: info.weights,
            identity: info.identity.into(),
            cacheable: info.cacheable,
            features: info.features as usize,
            classifier,
        }
    }
}

impl v1::AnalyseImagesResponse {
    pub fn new(index: u32, answer: Result<Analysis, Failure>) -> Self {
        match answer {
            Ok(Analysis { output, model, size: (width, height), fingerprint }) => Self {
                index,
                failure: None,
                // A worker runs only models, and those give features.
                features: output.features().map(|features| features.to_vec()).unwrap_or_default(),
                model_identity: model.to_string(),
                width,
                height,
                fingerprint: fingerprint.0.into(),
            },
            Err(failure) => Self { index, failure: Some(failure.into()), ..Self::default() },
        }
    }
}

impl From<v1::AnalyseImagesResponse> for Result<Analysis, Failure> {
    fn from(answer: v1::AnalyseImagesResponse) -> Self {
        if let Some(failure) = answer.failure {
            return Err(failure.into());
        }
        Ok(Analysis {
            output: Output::Features(answer.features.into()),
            model: answer.model_identity.into(),
            size: (answer.width, answer.height),
            fingerprint: Fingerprint(answer.fingerprint.into()),
        })
    }
}

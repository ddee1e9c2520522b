use std::sync::atomic::AtomicU32;

use futures::FutureExt;
use tiara_core::{ApiTerms, Cause, Cursor, Failure, Page, Tag, digest};
use tiara_store::{CacheKind, FORMAT_VERSION, Lease};

use super::rate_limits::RateLimit;
use super::requests::{RETRIES, Request, Resolved};
use super::{FetchError, Gateway, Listener, count_lookup};
use crate::codec::{decode, encode};
use crate::journal::Wait;
use crate::metrics::{METRICS, label};
use crate::outages::retry_outages;

pub struct Fetched {
    pub page: Result<Page, FetchError>,
    /// Requests made for it, or 1 for a collection's page.
    pub calls: u32,
}

impl Gateway {
    pub async fn page(
        &self,
        tag: &Tag,
        cursor: Option<&Cursor>,
        charge: Option<(&Lease, &AtomicU32)>,
        listener: Listener<'_>,
    ) -> Fetched {
        let list = || self.fetcher.oracle.list(&self.source, &self.filter, tag, cursor);
        let Some(api) = &self.info.api else {
            let page = retry_outages(list, |part| listener(Some(Wait::for_part(part)))).await.map_err(FetchError::from);
            return Fetched { page, calls: 1 };
        };
        let key = &digest([encode(&(FORMAT_VERSION, &self.info.listing, tag.query(), cursor, &self.filter))]);
        let cache = &self.fetcher.cache;
        let request = Request {
            rate_limit: self.api_rate_limit(api),
            key,
            charge,
            memory: 0,
            retries: RETRIES,
            listener,
            cached: &|| async move { decode(&self.cached(CacheKind::Pages, key).await?).ok() }.boxed(),
            send: &|| {
                METRICS.calls.add(1, &[label("source", self.metric_name())]);
                list()
            },
        };
        let mut calls = 0;
        let resolved = self.request(&request, &mut calls).await;
        count_lookup(CacheKind::Pages, matches!(resolved, Ok(Resolved::Cached(..))));
        let page = match resolved {
            Ok(Resolved::Cached(page, _)) => Ok(page),
            Ok(Resolved::Fresh(page, _)) => {
                cache.put(CacheKind::Pages, key, encode(&page).into(), self.info.keep_for).await;
                self.unlock(key, true).await;
                Ok(page)
            }
            Ok(Resolved::Moved(_)) => {
                Err(FetchError::Failed(Failure::new(Cause::Unreadable, "the API answered with a redirect")))
            }
            Err(error) => Err(error),
        };
        Fetched { page, calls }
    }

    fn api_rate_limit(&self, api: &ApiTerms) -> RateLimit {
        RateLimit {
            name: api.account.clone(),
            title: self.source.name.clone(),
            kind: "api",
            limits: api.limits.clone(),
            advice: api.quota_advice.clone(),
        }
    }
}

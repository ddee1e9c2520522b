use std::sync::atomic::AtomicU32;

use futures::FutureExt;
use tiara_core::{ApiTerms, Cause, Cursor, Failure, OracleError, Page, Tag, digest};
use tiara_store::{CacheKind, Lease};

use super::permits::Gate;
use super::requests::{Reply, Request};
use super::{Gateway, Listener, Miss, Wait, count_lookup};
use crate::event::{decode, encode};
use crate::metrics::{METRICS, label};
use crate::outages::patiently;

pub struct Fetched {
    pub page: Result<Page, Miss>,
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
        let list = || self.services.parts.oracle.list(&self.source, &self.filter, tag, cursor);
        let Some(api) = &self.info.api else {
            let page = patiently(list, |part| listener(Some(Wait::for_part(part)))).await.map_err(Miss::from);
            return Fetched { page, calls: 1 };
        };
        let place = [self.info.listing.as_str(), tag.query(), cursor.map_or("", String::as_str)];
        let key = &digest(place.into_iter().chain(self.filter.licenses.iter().map(String::as_str)));
        let cache = &self.services.parts.cache;
        let request = Request {
            gate: self.api_gate(api),
            key,
            charge,
            memory: 0,
            listener,
            cached: &|| async move { decode(&self.cached(CacheKind::Pages, key).await?).ok() }.boxed(),
            send: &|| {
                METRICS.calls.add(1, &[label("source", self.metric_name())]);
                list()
            },
        };
        let mut calls = 0;
        let reply = self.request(&request, &mut calls).await;
        count_lookup(CacheKind::Pages, matches!(reply, Ok(Reply::Cached(..))));
        let page = match reply {
            Ok(Reply::Cached(page, _)) => Ok(page),
            Ok(Reply::Fresh(page, _)) => {
                cache.put(CacheKind::Pages, key, encode(&page).into(), self.info.keep_for).await;
                self.unlock(key, true).await;
                Ok(page)
            }
            Ok(Reply::Moved(_)) => {
                Err(Miss::Failed(Failure::new(Cause::Unreadable, "the API answered with a redirect")))
            }
            Err(miss) => Err(miss),
        };
        Fetched { page, calls }
    }

    fn api_gate(&self, api: &ApiTerms) -> Gate {
        let (limits, advice) = (api.limits.clone(), api.quota_advice.clone());
        Gate { name: api.account.clone(), title: self.source.name.clone(), kind: "api", limits, advice }
    }
}

/// For a collection, where there is nothing to retry.
impl From<OracleError> for Miss {
    fn from(error: OracleError) -> Self {
        match error {
            OracleError::Failed(failure) | OracleError::Transient(failure) => Self::Failed(failure),
            fatal => Self::Halt(fatal.into()),
        }
    }
}

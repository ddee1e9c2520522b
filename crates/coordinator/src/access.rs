//! Who a token belongs to, and whether they may make another request just now.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tiara_core::{ApiError, ApiResult, Secret, Tenant};

use crate::api::{Session, TenantSlots};
use crate::coordinator::Coordinator;

const UPLOADS_AT_ONCE: usize = 4;
/// A tenant's open streams: a few for each search that it may run, and some for pages that were left open.
const STREAMS_FOR_EACH_SEARCH: usize = 4;
const SPARE_STREAMS: usize = 32;
/// How soon a revoked token loses its open streams.
const TOKEN_RECHECK: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub enum Caller {
    Admin,
    Tenant(Session),
}

/// Checks the requests of the gRPC API and the web page alike.
pub struct Access {
    pub coordinator: Arc<Coordinator>,
    admin_token: Secret,
    /// By tenant and rate, so that a changed limit takes effect at once.
    limiters: moka::sync::Cache<(String, u32), Arc<DefaultDirectRateLimiter>>,
    /// Take one before reading a request that may carry pictures, so that one tenant cannot fill the memory.
    pub uploads: TenantSlots,
    /// Each open stream holds a clone of its tenant's.
    streams: parking_lot::Mutex<HashMap<String, Arc<()>>>,
}

impl Access {
    pub fn new(coordinator: Arc<Coordinator>, admin_token: Secret) -> Self {
        let limiters = moka::sync::Cache::builder().time_to_idle(Duration::from_secs(60)).build();
        Self {
            coordinator,
            admin_token,
            limiters,
            uploads: TenantSlots::new(UPLOADS_AT_ONCE),
            streams: Default::default(),
        }
    }

    pub async fn identify(&self, token: &Secret) -> ApiResult<Caller> {
        if *token == self.admin_token {
            return Ok(Caller::Admin);
        }
        Ok(Caller::Tenant(self.coordinator.session(self.coordinator.tenants().authenticate(token).await?)))
    }

    /// Also counts the request against a tenant's rate.
    pub async fn admit(&self, token: &Secret) -> ApiResult<Caller> {
        let caller = self.identify(token).await?;
        if let Caller::Tenant(session) = &caller {
            let rate = session.tenant().limits.requests_per_second;
            let quota = Quota::per_second(NonZeroU32::new(rate).unwrap_or(NonZeroU32::MIN));
            let limiter =
                self.limiters.get_with((session.tenant().name.clone(), rate), || Arc::new(RateLimiter::direct(quota)));
            limiter
                .check()
                .map_err(|_| ApiError::TooFast(format!("this tenant may make {rate} requests a second: slow down")))?;
        }
        Ok(caller)
    }

    fn count_stream(&self, tenant: &Tenant) -> ApiResult<Arc<()>> {
        let most = SPARE_STREAMS + STREAMS_FOR_EACH_SEARCH * tenant.limits.searches as usize;
        let mut streams = self.streams.lock();
        let open = streams.entry(tenant.name.clone()).or_default();
        if Arc::strong_count(open) > most {
            return Err(ApiError::Exhausted(format!("this tenant may keep {most} streams open: close some watches")));
        }
        Ok(open.clone())
    }

    /// Opens a stream if its tenant has room, and ends it with an error when its token is revoked or this replica drains.
    pub async fn supervise<T: Send + 'static>(
        self: &Arc<Self>,
        (session, token): (&Session, Secret),
        opening: impl Future<Output = ApiResult<impl Stream<Item = ApiResult<T>> + Send + 'static>>,
    ) -> ApiResult<BoxStream<'static, ApiResult<T>>> {
        let counted = self.count_stream(session.tenant())?;
        let access = self.clone();
        let replies = opening.await?;
        let revoked = async move {
            let _while_it_is_open = counted;
            loop {
                tokio::time::sleep(TOKEN_RECHECK).await;
                if let Err(error @ ApiError::Unauthenticated(_)) = access.identify(&token).await {
                    return error;
                }
            }
        };
        let draining = self.coordinator.draining();
        let ending = Box::pin(async move {
            let drained = || ApiError::Unavailable("this coordinator is shutting down".to_owned());
            draining.run_until_cancelled(revoked).await.unwrap_or_else(drained)
        });
        let next = |(mut replies, mut ending): (BoxStream<'static, _>, _)| async {
            let reply = tokio::select! {
                reply = replies.try_next() => reply?,
                error = &mut ending => return Err(error),
            };
            Ok(reply.map(|reply| (reply, (replies, ending))))
        };
        Ok(stream::try_unfold((replies.boxed(), ending), next).boxed())
    }
}

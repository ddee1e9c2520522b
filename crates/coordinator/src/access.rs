//! Who a token belongs to, and whether they may make another request just now.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tiara_core::{ApiError, ApiResult, Secret};

use tokio::sync::Semaphore;

use crate::{Coordinator, Session};

const UPLOADS_AT_ONCE: usize = 4;
/// How soon a revoked token loses its open streams.
const TOKEN_RECHECK: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub enum Caller {
    Admin,
    Tenant(Session),
}

/// Stands before the gRPC API and the web page alike.
pub struct Access {
    pub coordinator: Arc<Coordinator>,
    admin_token: Secret,
    /// By tenant and rate, so that a changed limit takes effect at once.
    limiters: moka::sync::Cache<(String, u32), Arc<DefaultDirectRateLimiter>>,
    uploads: parking_lot::Mutex<HashMap<String, Arc<Semaphore>>>,
}

impl Access {
    pub fn new(coordinator: Arc<Coordinator>, admin_token: Secret) -> Self {
        let limiters = moka::sync::Cache::builder().time_to_idle(Duration::from_secs(60)).build();
        Self { coordinator, admin_token, limiters, uploads: Default::default() }
    }

    pub async fn identify(&self, token: &Secret) -> ApiResult<Caller> {
        if *token == self.admin_token {
            return Ok(Caller::Admin);
        }
        Ok(Caller::Tenant(self.coordinator.session(self.coordinator.tenants().authenticate(token).await?)))
    }

    /// Take this before reading a request that may carry pictures, so that one tenant cannot fill the memory.
    pub async fn turn_to_upload(&self, session: &Session) -> impl Send + use<> {
        let new = || Arc::new(Semaphore::new(UPLOADS_AT_ONCE));
        let turns = self.uploads.lock().entry(session.tenant().name.clone()).or_insert_with(new).clone();
        turns.acquire_owned().await
    }

    /// Also counts the request against a tenant's rate.
    pub async fn admit(&self, token: &Secret) -> ApiResult<Caller> {
        let caller = self.identify(token).await?;
        if let Caller::Tenant(session) = &caller {
            let (name, rate) = (session.tenant().name.clone(), session.tenant().limits.requests_per_second);
            let quota = Quota::per_second(NonZeroU32::new(rate).unwrap_or(NonZeroU32::MIN));
            let limiter = self.limiters.get_with((name, rate), || Arc::new(RateLimiter::direct(quota)));
            limiter.check().map_err(|_| ApiError::too_fast(rate))?;
        }
        Ok(caller)
    }

    /// Ends a stream with an error when its token is revoked or this replica drains.
    pub fn supervise<T: Send + 'static>(
        self: &Arc<Self>,
        token: Secret,
        replies: impl Stream<Item = ApiResult<T>> + Send + 'static,
    ) -> BoxStream<'static, ApiResult<T>> {
        let access = self.clone();
        let revoked = async move {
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
        stream::try_unfold((replies.boxed(), ending), next).boxed()
    }
}

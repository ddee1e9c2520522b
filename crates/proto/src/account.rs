//! Tenants, their keys and their quotas.

use std::fmt;

use tiara_core::{Account, ApiError, ApiResult, Credential, QuotaUse, Secret, Tenant, TenantChange, TenantLimits};
use tiara_core::{Usage, WindowUse};

use crate::v1::{self, list_quotas_response};

impl From<v1::Terms> for TenantChange {
    fn from(v1::Terms { weight, searches, calls, images, requests_per_second, upload_bytes }: v1::Terms) -> Self {
        Self { weight, searches, calls, images, requests_per_second, upload_bytes }
    }
}

impl From<Account> for v1::Account {
    fn from(Account { tenant, usage, active_searches, own_keys }: Account) -> Self {
        let terms = v1::Terms {
            weight: Some(tenant.weight),
            searches: Some(tenant.limits.searches),
            calls: Some(tenant.limits.calls),
            images: Some(tenant.limits.images),
            requests_per_second: Some(tenant.limits.requests_per_second),
            upload_bytes: Some(tenant.limits.upload_bytes),
        };
        let Usage { calls, cache_hits, images } = usage;
        Self { name: tenant.name, terms: Some(terms), calls, cache_hits, images, active_searches, own_keys }
    }
}

impl From<v1::Account> for Account {
    fn from(v1::Account { name, terms, calls, cache_hits, images, active_searches, own_keys }: v1::Account) -> Self {
        let terms = terms.unwrap_or_default();
        let limits = TenantLimits {
            searches: terms.searches(),
            calls: terms.calls(),
            images: terms.images(),
            requests_per_second: terms.requests_per_second(),
            upload_bytes: terms.upload_bytes(),
        };
        let tenant = Tenant { name, weight: terms.weight(), limits };
        Self { tenant, usage: Usage { calls, cache_hits, images }, active_searches, own_keys }
    }
}

pub fn credential_from(credential: Option<v1::Credential>) -> ApiResult<Option<Credential>> {
    let Some(v1::Credential { key, quota }) = credential else { return Ok(None) };
    let quota = quota.map(|quota| quota.parse()).transpose().map_err(|error| ApiError::Invalid(format!("{error}")))?;
    Ok(Some(Credential { key: Secret::new(key), quota }))
}

impl fmt::Debug for v1::Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credential").finish_non_exhaustive()
    }
}

impl From<QuotaUse> for list_quotas_response::Quota {
    fn from(QuotaUse { source, windows, queue, paused_seconds }: QuotaUse) -> Self {
        let window =
            |WindowUse { used, limit, period_seconds }| list_quotas_response::Window { used, limit, period_seconds };
        Self { source, windows: windows.into_iter().map(window).collect(), queue, paused_seconds }
    }
}

impl From<list_quotas_response::Quota> for QuotaUse {
    fn from(
        list_quotas_response::Quota { source, windows, queue, paused_seconds }: list_quotas_response::Quota,
    ) -> Self {
        let window =
            |list_quotas_response::Window { used, limit, period_seconds }| WindowUse { used, limit, period_seconds };
        Self { source, windows: windows.into_iter().map(window).collect(), queue, paused_seconds }
    }
}

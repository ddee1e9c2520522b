use serde::{Deserialize, Serialize};

use crate::{Quota, Secret};

/// The tenant that owns the searches made without a server. No added tenant can have this name.
pub const LOCAL_TENANT: &str = "@local";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tenant {
    pub name: String,
    /// Its share of a quota or of scoring, against the others who are waiting.
    pub weight: u32,
    pub limits: TenantLimits,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TenantLimits {
    /// Searches running at once.
    pub searches: u32,
    /// The largest budgets of one search.
    pub calls: u32,
    pub images: u32,
    /// Requests to the API each second, at each coordinator.
    pub requests_per_second: u32,
    /// Bytes of pictures sent with one search.
    pub upload_bytes: u64,
}

impl TenantLimits {
    /// What no search may pass, on a laptop too.
    pub const CEILING: Self = Self {
        searches: 100_000,
        calls: 1_000_000,
        images: 1_000_000,
        requests_per_second: 1_000_000,
        upload_bytes: 256 << 20,
    };

    /// The pictures, and room for the rest of a request.
    pub fn largest_request(&self) -> usize {
        self.upload_bytes as usize + (1 << 20)
    }
}

impl Default for TenantLimits {
    fn default() -> Self {
        Self { searches: 64, calls: 5_000, images: 50_000, requests_per_second: 100, upload_bytes: 64 << 20 }
    }
}

/// Changes to a tenant. What is unset stays as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TenantChange {
    pub weight: Option<u32>,
    pub searches: Option<u32>,
    pub calls: Option<u32>,
    pub images: Option<u32>,
    pub requests_per_second: Option<u32>,
    pub upload_bytes: Option<u64>,
}

/// A tenant's line in the ledger.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub calls: u64,
    /// Pages and pictures that came from the cache.
    pub cache_hits: u64,
    pub images: u64,
}

/// A tenant as it stands.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Account {
    #[serde(flatten)]
    pub tenant: Tenant,
    pub usage: Usage,
    pub active_searches: u32,
    /// The sources for which it has brought a key.
    pub own_keys: Vec<String>,
}

/// A site's key, with the quota that goes with it if that is not the source's usual one.
#[derive(Clone, Debug)]
pub struct Credential {
    pub key: Secret,
    pub quota: Option<Quota>,
}

/// How much of the operator's quota at one source is used, and who is waiting for it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct QuotaUse {
    pub source: String,
    pub windows: Vec<WindowUse>,
    /// Tenants, the next to be served first.
    pub queue: Vec<String>,
    pub paused_seconds: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WindowUse {
    pub used: u32,
    pub limit: u32,
    pub period_seconds: f64,
}

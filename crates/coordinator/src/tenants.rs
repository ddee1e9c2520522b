//! Tenants and their tokens. A token is kept only as its hash.

mod credentials;
mod profiles;
mod sources;

use std::sync::Arc;
use std::time::Duration;

use tiara_core::{Account, ApiError, ApiResult, LOCAL_TENANT, Secret, Tenant, TenantChange, TenantLimits, digest};
use tiara_store::{Store, StoreResult};

pub use self::profiles::Profiles;
pub use self::sources::TenantSources;
use crate::codec::{decode, encode};

const TENANTS: &str = "tenants";
const TOKENS: &str = "tokens";
const HEAVIEST: u32 = 1000;
/// How soon a changed weight reaches running searches.
const WEIGHT_KEPT: Duration = Duration::from_secs(2);

pub struct Tenants {
    store: Arc<dyn Store>,
    sealing_key: Option<Secret>,
    weights: moka::future::Cache<String, u32>,
}

impl Tenants {
    pub(crate) fn new(store: Arc<dyn Store>, sealing_key: Option<Secret>) -> Self {
        Self { store, sealing_key, weights: moka::future::Cache::builder().time_to_live(WEIGHT_KEPT).build() }
    }

    /// Returns the new tenant's first token.
    pub async fn add(&self, name: &str, change: TenantChange) -> ApiResult<Secret> {
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        if !is_plain || !(1..=64).contains(&name.len()) {
            return Err(ApiError::Invalid("a tenant's name has 1 to 64 letters, digits, '-', '_' or '.'".to_owned()));
        }
        let tenant = changed(Tenant { name: name.to_owned(), weight: 1, limits: TenantLimits::default() }, change)?;
        if self.store.put_documents(TENANTS, vec![(name.to_owned(), encode(&tenant))], false).await? == 0 {
            return Err(ApiError::AlreadyExists(format!(
                "the tenant {name} exists: rotate its token to get a new one"
            )));
        }
        self.issue_token(name).await
    }

    pub async fn get(&self, name: &str) -> ApiResult<Tenant> {
        let missing = || ApiError::NotFound(format!("there is no tenant {name:?}: `tiara tenant list` shows them"));
        Ok(decode(&self.store.document(TENANTS, name).await?.ok_or_else(missing)?)?)
    }

    pub async fn update(&self, name: &str, change: TenantChange) -> ApiResult<Account> {
        let tenant = changed(self.get(name).await?, change)?;
        self.store.put_documents(TENANTS, vec![(name.to_owned(), encode(&tenant))], true).await?;
        self.account(tenant).await
    }

    pub async fn accounts(&self) -> ApiResult<Vec<Account>> {
        let documents = self.store.documents(TENANTS).await?;
        let accounts = documents.iter().map(|(_, document)| async { self.account(decode(document)?).await });
        futures::future::try_join_all(accounts).await
    }

    pub async fn account(&self, tenant: Tenant) -> ApiResult<Account> {
        let (usage, active_searches) = self.store.usage(&tenant.name).await?;
        Ok(Account { own_keys: self.sources_with_keys(&tenant.name).await?, tenant, usage, active_searches })
    }

    /// Removes all that is the tenant's, so that a later tenant of the same name inherits nothing.
    pub async fn remove(&self, name: &str) -> ApiResult<()> {
        self.revoke_tokens(name, None).await?;
        self.remove_data(name).await?;
        self.store.remove_document(TENANTS, name).await?;
        // A request that was admitted earlier may have made a search since. One made after this deletes itself.
        Ok(self.remove_data(name).await?)
    }

    /// Searches go first: once they are deleted, they can write no profile.
    async fn remove_data(&self, name: &str) -> StoreResult<()> {
        while let records @ [_, ..] = self.store.records(name, None, 500).await?.as_slice() {
            futures::future::try_join_all(records.iter().map(|record| self.store.delete(&record.id))).await?;
        }
        Profiles::new(self.store.clone()).remove_all(name).await?;
        self.store.remove_table(&credentials::table(Some(name))).await?;
        self.store.clear_usage(name).await
    }

    pub(crate) async fn exists(&self, name: &str) -> StoreResult<bool> {
        Ok(name == LOCAL_TENANT || self.store.document(TENANTS, name).await?.is_some())
    }

    /// The tenant's other tokens stay valid.
    pub async fn issue_token(&self, name: &str) -> ApiResult<Secret> {
        self.get(name).await?;
        let token = Secret::new(format!("tiara_{}", hex::encode(rand::random::<[u8; 24]>())));
        self.store.put_documents(TOKENS, vec![(digest([token.expose()]), name.into())], true).await?;
        Ok(token)
    }

    pub async fn revoke_tokens(&self, name: &str, except: Option<&Secret>) -> ApiResult<()> {
        self.get(name).await?;
        let kept = except.map(|token| digest([token.expose()]));
        for (hash, owner) in self.store.documents(TOKENS).await? {
            if owner == name.as_bytes() && Some(&hash) != kept.as_ref() {
                self.store.remove_document(TOKENS, &hash).await?;
            }
        }
        Ok(())
    }

    pub async fn authenticate(&self, token: &Secret) -> ApiResult<Tenant> {
        let unknown = || ApiError::Unauthenticated("the token is not valid: check TIARA_TOKEN".to_owned());
        let owner = self.store.document(TOKENS, &digest([token.expose()])).await?.ok_or_else(unknown)?;
        let document = self.store.document(TENANTS, &String::from_utf8_lossy(&owner)).await?.ok_or_else(unknown)?;
        Ok(decode(&document)?)
    }

    pub(crate) async fn weight(&self, name: &str) -> u32 {
        self.weights.get_with_by_ref(name, async { self.get(name).await.map_or(1, |tenant| tenant.weight) }).await
    }
}

fn changed(tenant: Tenant, change: TenantChange) -> ApiResult<Tenant> {
    fn set<T: Copy + Into<u64>>(name: &str, old: T, new: Option<T>, most: T) -> ApiResult<T> {
        match new.unwrap_or(old) {
            value if (1..=most.into()).contains(&value.into()) => Ok(value),
            _ => Err(ApiError::Invalid(format!("{name} must be from 1 to {}", most.into()))),
        }
    }
    let old = tenant.limits;
    let most = TenantLimits::CEILING;
    let limits = TenantLimits {
        searches: set("searches", old.searches, change.searches, most.searches)?,
        calls: set("calls", old.calls, change.calls, most.calls)?,
        images: set("images", old.images, change.images, most.images)?,
        requests_per_second: set(
            "the rate",
            old.requests_per_second,
            change.requests_per_second,
            most.requests_per_second,
        )?,
        upload_bytes: set("the upload size", old.upload_bytes, change.upload_bytes, most.upload_bytes)?,
    };
    Ok(Tenant { weight: set("the weight", tenant.weight, change.weight, HEAVIEST)?, limits, name: tenant.name })
}

//! The sources as each tenant sees them: which it may name, and with whose key.

use std::sync::Arc;

use tiara_core::{ApiError, ApiResult, Credential, LOCAL_TENANT, Source, SourceCommand, Sources, Tag};

use super::Tenants;

#[derive(Clone)]
pub struct TenantSources {
    sources: Arc<dyn Sources>,
    tenants: Arc<Tenants>,
}

impl TenantSources {
    pub fn new(sources: Arc<dyn Sources>, tenants: Arc<Tenants>) -> Self {
        Self { sources, tenants }
    }

    pub fn names(&self) -> Vec<String> {
        self.sources.names()
    }

    pub fn typed_tag(&self, source: &Source, words: &str) -> Tag {
        self.sources.typed_tag(source, words)
    }

    /// The source with the key that this tenant uses. Only the machine's own user may name a path or a command.
    pub async fn resolve(&self, tenant: &str, name: &str, command: Option<&SourceCommand>) -> ApiResult<Source> {
        let mut source = match (tenant, command) {
            (LOCAL_TENANT, Some(command)) => self.sources.of_command(command),
            (LOCAL_TENANT, None) => self.sources.resolve(name)?,
            (_, Some(_)) => return Err(SourceCommand::refusal()),
            (_, None) => self.named(name)?,
        };
        if let Some(credential) = self.tenants.credential(tenant, &source.name).await? {
            source.settings.api_key = Some(credential.key);
            source.settings.quota = credential.quota.or(source.settings.quota);
        }
        Ok(source)
    }

    /// Sets or removes a tenant's key for a site, or with no tenant the operator's.
    pub async fn set_credential(&self, tenant: Option<&str>, source: &str, new: Option<Credential>) -> ApiResult<()> {
        let site = self.named(source)?;
        // The key would be ignored, and its quota would replace the one that all tenants share.
        if !self.sources.takes_key(&site) {
            return Err(ApiError::Invalid(format!("{} takes no key: the server's settings give its quota", site.name)));
        }
        if let Some(tenant) = tenant {
            self.tenants.get(tenant).await?;
        }
        self.tenants.store_credential(tenant, &site.name, new).await
    }

    /// A site or a configured source, and never a path.
    fn named(&self, name: &str) -> ApiResult<Source> {
        let names = self.names();
        let unknown =
            || ApiError::Invalid(format!("this server has no source named {name:?}; it has {}", names.join(", ")));
        let known = names.iter().find(|known| known.eq_ignore_ascii_case(name)).ok_or_else(unknown)?;
        Ok(self.sources.resolve(known)?)
    }
}

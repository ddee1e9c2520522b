use std::sync::Arc;

use tiara_coordinator::{Caller, Coordinator};
use tiara_core::{ApiError, ApiResult};
use tiara_proto::credential_from;
use tiara_proto::v1::admin_service_server::AdminService;
use tiara_proto::v1::*;
use tonic::Request;

use super::{Answer, answer};

pub struct AdminApi(pub Arc<Coordinator>);

fn from_admin<T>(request: Request<T>) -> ApiResult<T> {
    match request.extensions().get() {
        Some(Caller::Admin) => Ok(request.into_inner()),
        _ => Err(ApiError::Forbidden("this needs the operator's token, TIARA_ADMIN_TOKEN".to_owned())),
    }
}

#[tonic::async_trait]
impl AdminService for AdminApi {
    async fn create_tenant(&self, request: Request<CreateTenantRequest>) -> Answer<CreateTenantResponse> {
        answer(async {
            let CreateTenantRequest { name, terms } = from_admin(request)?;
            let token = self.0.tenants().add(&name, terms.unwrap_or_default().into()).await?;
            tracing::info!(tenant = name, "tenant added");
            Ok(CreateTenantResponse { token: token.expose().to_owned() })
        })
        .await
    }

    async fn update_tenant(&self, request: Request<UpdateTenantRequest>) -> Answer<UpdateTenantResponse> {
        answer(async {
            let UpdateTenantRequest { name, terms } = from_admin(request)?;
            let account = self.0.tenants().update(&name, terms.unwrap_or_default().into()).await?;
            Ok(UpdateTenantResponse { account: Some(account.into()) })
        })
        .await
    }

    async fn list_tenants(&self, request: Request<ListTenantsRequest>) -> Answer<ListTenantsResponse> {
        answer(async {
            from_admin(request)?;
            Ok(ListTenantsResponse {
                accounts: self.0.tenants().accounts().await?.into_iter().map(Into::into).collect(),
            })
        })
        .await
    }

    async fn delete_tenant(&self, request: Request<DeleteTenantRequest>) -> Answer<DeleteTenantResponse> {
        answer(async {
            let name = from_admin(request)?.name;
            self.0.tenants().remove(&name).await?;
            tracing::info!(tenant = name, "tenant removed");
            Ok(DeleteTenantResponse {})
        })
        .await
    }

    async fn rotate_token(&self, request: Request<RotateTokenRequest>) -> Answer<RotateTokenResponse> {
        answer(async {
            let RotateTokenRequest { name, keep_old } = from_admin(request)?;
            let token = self.0.tenants().issue_token(&name).await?;
            if !keep_old {
                self.0.tenants().revoke_tokens(&name, Some(&token)).await?;
            }
            tracing::info!(tenant = name, keep_old, "token rotated");
            Ok(RotateTokenResponse { token: token.expose().to_owned() })
        })
        .await
    }

    async fn revoke_tokens(&self, request: Request<RevokeTokensRequest>) -> Answer<RevokeTokensResponse> {
        answer(async {
            let name = from_admin(request)?.name;
            self.0.tenants().revoke_tokens(&name, None).await?;
            tracing::info!(tenant = name, "tokens revoked");
            Ok(RevokeTokensResponse {})
        })
        .await
    }

    async fn set_credential(&self, request: Request<SetCredentialRequest>) -> Answer<SetCredentialResponse> {
        answer(async {
            let SetCredentialRequest { source, credential, tenant } = from_admin(request)?;
            self.0.set_credential(tenant.as_deref(), &source, credential_from(credential)?).await?;
            Ok(SetCredentialResponse {})
        })
        .await
    }

    async fn list_quotas(&self, request: Request<ListQuotasRequest>) -> Answer<ListQuotasResponse> {
        answer(async {
            from_admin(request)?;
            Ok(ListQuotasResponse { quotas: self.0.quotas().await?.into_iter().map(Into::into).collect() })
        })
        .await
    }
}

//! One port for a process's gRPC services, health, reflection, metrics and pages.

use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::routing::MethodRouter;
use tiara_coordinator::Access;
use tiara_core::{ApiError, ApiResult, Oracle, Scorer};
use tiara_proto::v1::{
    admin_service_server, oracle_worker_service_server, scoring_worker_service_server, search_service_server,
};
use tokio::net::TcpListener;
use tonic::service::Routes;
use tonic::transport::server::TcpIncoming;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use crate::api::{AdminApi, SearchApi};
use crate::connection::{KEEPALIVE, Transport};
use crate::guard::{CREATE_SEARCH, Guard, Tokens, guard_calls, guard_metrics};
use crate::roomy;
use crate::workers::{OracleWorker, ScorerWorker};

pub struct Server {
    routes: Routes,
    services: Vec<&'static str>,
    access: Option<Arc<Access>>,
}

impl Server {
    pub fn coordinator(access: Arc<Access>) -> Self {
        let searches = || search_service_server::SearchServiceServer::new(SearchApi(access.clone()));
        let admin = admin_service_server::AdminServiceServer::new(AdminApi(access.coordinator.clone()));
        let routes = Routes::new(searches()).add_service(admin).into_axum_router();
        let routes = routes.route_service(CREATE_SEARCH, roomy!(searches())).into();
        let services = vec![search_service_server::SERVICE_NAME, admin_service_server::SERVICE_NAME];
        Self { routes, services, access: Some(access) }
    }

    pub fn oracle(oracle: Arc<dyn Oracle>) -> Self {
        let routes = Routes::new(oracle_worker_service_server::OracleWorkerServiceServer::new(OracleWorker(oracle)));
        Self { routes, services: vec![oracle_worker_service_server::SERVICE_NAME], access: None }
    }

    pub fn scorer(scorer: Arc<dyn Scorer>) -> Self {
        let routes =
            Routes::new(roomy!(scoring_worker_service_server::ScoringWorkerServiceServer::new(ScorerWorker(scorer))));
        Self { routes, services: vec![scoring_worker_service_server::SERVICE_NAME], access: None }
    }

    /// Serves until `stop`, and then until the calls in flight have ended. `pages` guard themselves.
    pub async fn serve(
        self,
        listener: TcpListener,
        transport: &Transport,
        tokens: Tokens,
        (metrics, pages): (MethodRouter, Router),
        stop: impl Future<Output = ()>,
    ) -> ApiResult<()> {
        let broken = |error: &dyn std::fmt::Debug| ApiError::Internal(format!("cannot serve: {error:?}"));
        let (reporter, health) = tonic_health::server::health_reporter();
        report(&reporter, &self.services, ServingStatus::Serving).await;
        let reflection = || {
            let builder = tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(tiara_proto::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET);
            self.services
                .iter()
                .chain(&["grpc.health.v1.Health"])
                .fold(builder, |all, name| all.with_service_name(*name))
        };
        let v1 = reflection().build_v1();
        let v1alpha = reflection().build_v1alpha();
        let routes = self.routes.add_service(health).add_service(v1.map_err(|error| broken(&error))?);
        let routes = routes.add_service(v1alpha.map_err(|error| broken(&error))?);

        let guard = Arc::new(Guard { access: self.access, tokens });
        let router = (routes.into_axum_router().route_layer(from_fn_with_state(guard.clone(), guard_calls)))
            .route("/metrics", metrics.route_layer(from_fn_with_state(guard, guard_metrics)))
            .merge(pages);
        let mut server = tonic::transport::Server::builder()
            .accept_http1(true)
            .http2_keepalive_interval(Some(KEEPALIVE))
            .http2_keepalive_timeout(Some(KEEPALIVE));
        if let Some(tls) = transport.server_tls()? {
            let unusable =
                |error| ApiError::Invalid(format!("TIARA_TLS__CERT and TIARA_TLS__KEY are no PEM pair: {error:?}"));
            server = server.tls_config(tls).map_err(unusable)?;
        }
        let stop = async {
            stop.await;
            report(&reporter, &self.services, ServingStatus::NotServing).await;
        };
        let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
        server
            .add_routes(router.into())
            .serve_with_incoming_shutdown(incoming, stop)
            .await
            .map_err(|error| broken(&error))
    }
}

async fn report(reporter: &HealthReporter, services: &[&str], status: ServingStatus) {
    for service in services.iter().chain(&[""]) {
        reporter.set_service_status(service, status).await;
    }
}

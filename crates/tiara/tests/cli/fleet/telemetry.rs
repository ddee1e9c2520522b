use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use opentelemetry_proto::tonic::collector::metrics::v1::metrics_service_server::{
    MetricsService, MetricsServiceServer,
};
use opentelemetry_proto::tonic::collector::metrics::v1::{ExportMetricsServiceRequest, ExportMetricsServiceResponse};
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{TraceService, TraceServiceServer};
use opentelemetry_proto::tonic::collector::trace::v1::{ExportTraceServiceRequest, ExportTraceServiceResponse};
use opentelemetry_proto::tonic::trace::v1::Span;
use tiara_proto::v1::Terms;
use tiara_testkit::fleet::{ADMIN_TOKEN, CHEAP_MODEL, Fleet};
use tiara_testkit::{Fault, Protocol, StandIn};
use tonic::transport::server::{Server, TcpIncoming};
use tonic::{Request, Response, Status};

use super::scrape;
use crate::harness::{Tiara, binary, repository};
use crate::server::add_tenant;

#[derive(Clone, Default)]
struct Receiver {
    spans: Arc<Mutex<Vec<Span>>>,
    /// All that arrived, as text.
    everything: Arc<Mutex<String>>,
}

#[tonic::async_trait]
impl TraceService for Receiver {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        self.everything.lock().unwrap().push_str(&format!("{:?}", request.get_ref()));
        let scopes = request.into_inner().resource_spans.into_iter().flat_map(|resource| resource.scope_spans);
        self.spans.lock().unwrap().extend(scopes.flat_map(|scope| scope.spans));
        Ok(Response::new(Default::default()))
    }
}

#[tonic::async_trait]
impl MetricsService for Receiver {
    async fn export(
        &self,
        request: Request<ExportMetricsServiceRequest>,
    ) -> Result<Response<ExportMetricsServiceResponse>, Status> {
        self.everything.lock().unwrap().push_str(&format!("{:?}", request.get_ref()));
        Ok(Response::new(Default::default()))
    }
}

/// The names from the first span called `name` that is part of a search, up to its trace's root.
fn lineage(spans: &[Span], name: &str) -> Vec<String> {
    let by_id: HashMap<_, _> = spans.iter().map(|span| ((&span.trace_id, &span.span_id), span)).collect();
    let ancestors = |span| {
        let line = std::iter::successors(Some(span), |span: &&Span| {
            by_id.get(&(&span.trace_id, &span.parent_span_id)).copied()
        });
        line.map(|span| span.name.rsplit('/').next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    spans.iter().filter(|span| span.name.ends_with(name)).map(ancestors).max_by_key(Vec::len).unwrap_or_default()
}

#[tokio::test(flavor = "multi_thread")]
async fn one_trace_runs_from_the_client_to_both_workers_and_metrics_go_both_ways() {
    let receiver = Receiver::default();
    let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let otlp = ("OTEL_EXPORTER_OTLP_ENDPOINT".to_owned(), format!("http://{}", incoming.local_addr().unwrap()));
    let services = Server::builder().add_service(TraceServiceServer::new(receiver.clone()));
    tokio::spawn(services.add_service(MetricsServiceServer::new(receiver.clone())).serve_with_incoming(incoming));

    let mut user = Tiara::with_pictures(40);
    let site = StandIn::start(Protocol::Flickr, user.path("pictures"));
    site.inject(|request| (request.picture.is_some() && request.number == 0).then(|| Fault::status(404)));
    let mut fleet = Fleet::start(binary(), [site.env(), vec![otlp.clone()]].concat(), 1, 1);
    let token = add_tenant(&fleet.coordinators[0], "us", Terms::default()).await;
    user.set_all(vec![otlp]).set("TIARA_SERVER", fleet.coordinators[0].url()).set("TIARA_TOKEN", &token);
    user.json(&[
        "search",
        "--source",
        "flickr",
        "--model",
        CHEAP_MODEL,
        "--index",
        "0",
        "--tags",
        "sky",
        "--images",
        "8",
    ]);

    let mut page = String::new();
    for _ in 0..300 {
        page = scrape(&fleet.coordinators[0], ADMIN_TOKEN).await.unwrap();
        if page.contains("tiara_quota_use") {
            break;
        }
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    let all_pages = page.clone() + &scrape(&fleet.scorers[0], ADMIN_TOKEN).await.unwrap();
    for file in ["deploy/grafana/dashboard.json", "deploy/prometheus/alerts.yml", "helm/templates/autoscaling.yaml"] {
        let text = std::fs::read_to_string(repository(file)).unwrap();
        let words = text.split(|c: char| !c.is_ascii_lowercase() && c != '_');
        let used: Vec<&str> = words.filter(|word| word.starts_with("tiara_")).collect();
        let unknown: Vec<_> = used.iter().filter(|name| !all_pages.contains(&format!("\n{name}{{"))).collect();
        assert!(!used.is_empty() && unknown.is_empty(), "{file} uses {unknown:?}, which no process exports");
    }
    for process in fleet.coordinators.iter_mut().chain(&mut fleet.oracles).chain(&mut fleet.scorers) {
        process.signal("TERM");
        assert!(process.wait().success());
        assert!(
            process.log().lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()),
            "{}",
            process.log()
        );
    }

    let spans = receiver.spans.lock().unwrap();
    let everything = receiver.everything.lock().unwrap();
    for (call, step) in [("ListPage", "list"), ("FetchImage", "score"), ("AnalyseImages", "score")] {
        assert_eq!(lineage(&spans, call), [call, step, "search", "CreateSearch", "tiara"]);
    }
    for name in ["quota.use", "quota.wait", "queue.depth", "cache.lookups", "batch.size", "failures"] {
        assert!(everything.contains(&format!("\"tiara.{name}\"")), "{name} was not exported");
        assert!(page.contains(&format!("\ntiara_{}", name.replace('.', "_"))), "{name} is not in {page}");
    }
    assert!(page.contains(r#"cause="not_found""#));
    assert!(["stand-in-key", ADMIN_TOKEN, &token].iter().all(|secret| !everything.contains(secret)));
}

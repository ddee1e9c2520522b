//! Logs, traces and metrics. OTLP export is on where OpenTelemetry's own variables name an endpoint.

use anyhow::{Context, Result};
use axum::http::header::CONTENT_TYPE;
use axum::routing::{MethodRouter, get};
use opentelemetry::global;
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{MetricExporter, SpanExporter};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use prometheus::{Registry, TEXT_FORMAT, TextEncoder};
use tracing::{Level, Metadata};
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, fmt};

use crate::serve::ServeRole;
use crate::settings::Settings;

#[derive(Default)]
pub struct Telemetry {
    registry: Registry,
    traces: Option<SdkTracerProvider>,
    metrics: Option<SdkMeterProvider>,
}

fn is_exported(signal: &str) -> bool {
    let names = ["OTEL_EXPORTER_OTLP_ENDPOINT".to_owned(), format!("OTEL_EXPORTER_OTLP_{signal}_ENDPOINT")];
    names.iter().any(|name| std::env::var_os(name).is_some_and(|endpoint| !endpoint.is_empty()))
}

impl Telemetry {
    /// A server (one with a `role`) logs JSON and keeps metrics. Other commands log only warnings, as text.
    pub fn start(settings: &Settings, role: Option<ServeRole>) -> Result<Self> {
        let name = std::env::var("OTEL_SERVICE_NAME")
            .unwrap_or(role.map_or("tiara-client".to_owned(), |role| format!("tiara-{role}")));
        let resource = Resource::builder().with_service_name(name).build();
        let mut telemetry = Self::default();
        if is_exported("TRACES") {
            let exporter = SpanExporter::builder().with_tonic().build().context("cannot export traces by OTLP")?;
            global::set_text_map_propagator(TraceContextPropagator::new());
            telemetry.traces = Some(
                SdkTracerProvider::builder().with_resource(resource.clone()).with_batch_exporter(exporter).build(),
            );
        }
        if role.is_some() {
            let scraped = opentelemetry_prometheus::exporter().with_registry(telemetry.registry.clone()).build()?;
            let mut metrics = SdkMeterProvider::builder().with_resource(resource).with_reader(scraped);
            if is_exported("METRICS") {
                let exporter =
                    MetricExporter::builder().with_tonic().build().context("cannot export metrics by OTLP")?;
                metrics = metrics.with_periodic_exporter(exporter);
            }
            global::set_meter_provider(telemetry.metrics.insert(metrics.build()).clone());
        }

        let wanted = settings.log.as_deref().unwrap_or(if role.is_some() { "warn,tiara=info" } else { "warn" });
        let wanted: Targets = wanted.parse()?;
        // Below warnings, the HTTP libraries log URLs, which hold keys. Spans are left to traces: there are two an image.
        let is_logged = move |line: &Metadata| {
            line.is_event()
                && wanted.would_enable(line.target(), line.level())
                && (line.target().starts_with("tiara") || *line.level() <= Level::WARN)
        };
        let has_traces = telemetry.traces.is_some();
        let is_traced =
            move |span: &Metadata| has_traces && span.target().starts_with("tiara") && *span.level() <= Level::INFO;
        let lines = fmt::layer().with_writer(std::io::stderr).with_ansi(false);
        let lines = if role.is_some() { lines.json().flatten_event(true).boxed() } else { lines.boxed() };
        let spans = telemetry.traces.as_ref().map(|traces| {
            tracing_opentelemetry::layer().with_tracer(traces.tracer("tiara")).with_filter(filter_fn(is_traced))
        });
        let lines = lines.with_filter(filter_fn(is_logged.clone()));
        // The layers' own filters would leave the registry to keep every span, HTTP/2's among them.
        let is_used = filter_fn(move |site| is_logged(site) || is_traced(site));
        tracing_subscriber::registry().with(lines).with(spans).with(is_used).init();
        Ok(telemetry)
    }

    /// The metrics in Prometheus's text format.
    pub fn page(&self) -> MethodRouter {
        let registry = self.registry.clone();
        get(async move || {
            let text = TextEncoder::new().encode_to_string(&registry.gather()).map_err(|error| error.to_string());
            ([(CONTENT_TYPE, TEXT_FORMAT)], text)
        })
    }

    pub async fn flush(self) {
        let flush =
            move || (self.traces.map(|traces| traces.shutdown()), self.metrics.map(|metrics| metrics.shutdown()));
        let _a_collector_may_be_away = tokio::task::spawn_blocking(flush).await;
    }
}

//! Carries a trace across a gRPC call or a journal, as a W3C `traceparent`.

use std::collections::HashMap;

use opentelemetry::global::get_text_map_propagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

const HEADER: &str = "traceparent";

/// `None` where tracing is off.
pub fn current_traceparent() -> Option<String> {
    let mut headers = HashMap::new();
    get_text_map_propagator(|propagator| propagator.inject_context(&Span::current().context(), &mut headers));
    headers.remove(HEADER)
}

pub fn follow_traceparent(span: Span, traceparent: Option<&str>) -> Span {
    if let Some(traceparent) = traceparent {
        let headers = HashMap::from([(HEADER.to_owned(), traceparent.to_owned())]);
        let _tracing_is_off = span.set_parent(get_text_map_propagator(|propagator| propagator.extract(&headers)));
    }
    span
}

//! Logs each request, then lets a fault or the protocol answer it.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use tiara_core::Window;

use super::{Fault, Kind, Request};
use crate::Protocol;
use crate::protocol::{Exchange, Posts};

type ChooseFault = Box<dyn FnMut(&Request) -> Option<Fault> + Send>;

#[derive(Default)]
pub struct Behaviour {
    pub latency: Duration,
    pub faults: Option<ChooseFault>,
    pub ignores_filters: bool,
    pub enforces_limits: bool,
    pub originals_host: Option<String>,
    api_requests: usize,
}

pub struct Server {
    pub posts: Posts,
    pub address: SocketAddr,
    pub behaviour: Mutex<Behaviour>,
    pub log: Mutex<Vec<Request>>,
    started: Instant,
}

impl Server {
    pub fn new(posts: Posts, address: SocketAddr) -> Self {
        Self { posts, address, behaviour: Mutex::default(), log: Mutex::default(), started: Instant::now() }
    }

    pub async fn serve(self: Arc<Self>, listener: TcpListener) -> std::io::Result<()> {
        let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| _ = stream.set_nodelay(true));
        let log = get(async |State(server): State<Arc<Self>>| Json(server.log.lock().clone()));
        axum::serve(listener, Router::new().route("/log", log).fallback(answer).with_state(self)).await
    }

    fn record(&self, uri: &Uri, headers: &HeaderMap, form: &[u8]) -> (Request, Option<Fault>) {
        let fields =
            [uri.query().unwrap_or_default().as_bytes(), form].into_iter().flat_map(url::form_urlencoded::parse);
        let picture_path = uri.path().strip_prefix("/images/");
        let mut behaviour = self.behaviour.lock();
        let mut log = self.log.lock();
        let (kind, number) = match picture_path {
            Some(_) => (Kind::Image, log.len() - behaviour.api_requests),
            None => (Kind::Api, behaviour.api_requests),
        };
        behaviour.api_requests += usize::from(kind == Kind::Api);
        let at = self.started.elapsed();
        let mut request = Request {
            kind,
            number,
            at,
            until: at + behaviour.latency,
            path: uri.path().into(),
            query: fields.map(|(name, value)| (name.into(), value.into())).collect(),
            key: credential(header(headers, "authorization")),
            user_agent: header(headers, "user-agent").into(),
            tag: None,
            picture: picture_path.and_then(|path| path.split('/').next()?.parse().ok()),
            faulted: false,
        };
        request.key = request.key.take().or(request.query.get("api_key").cloned());
        request.tag = tag_asked(&request);
        let too_early =
            behaviour.enforces_limits.then(|| time_too_early(self.posts.protocol, &request, &log)).flatten();
        let throttled = too_early.map(|wait| Fault::throttle(wait.as_secs() + 1));
        let fault = throttled.or_else(|| behaviour.faults.as_mut().and_then(|choose| choose(&request)));
        request.faulted = fault.is_some();
        if let Some(Fault::Delay(delay)) = fault {
            request.until += delay;
        }
        log.push(request.clone());
        (request, fault)
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| str::from_utf8(value.as_bytes()).ok()).unwrap_or_default()
}

fn tag_asked(request: &Request) -> Option<String> {
    let query = ["tags", "gsrsearch", "taxon_id", "q"].into_iter().find_map(|name| request.query.get(name))?;
    let filters = [" rating:", " -rating:", " filetype:"].into_iter().filter_map(|filter| query.find(filter));
    Some(query[..filters.min().unwrap_or(query.len())].into())
}

/// How long the request came too early for the site's own limit, counting the earlier ones that were served.
fn time_too_early(protocol: Protocol, request: &Request, log: &[Request]) -> Option<Duration> {
    let quota = protocol.quota(request);
    let counts =
        |earlier: &&Request| !earlier.faulted && earlier.kind == request.kind && protocol.quota(earlier) == quota;
    let wait = |window: &Window| {
        let oldest = log.iter().rev().filter(counts).nth(window.requests as usize - 1)?;
        (oldest.at + window.period).checked_sub(request.at)
    };
    quota.0.iter().filter_map(wait).max()
}

fn credential(authorization: &str) -> Option<String> {
    match authorization.split_once(' ')? {
        ("Basic", encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        (_, token) => Some(token.into()),
    }
}

async fn answer(State(server): State<Arc<Server>>, uri: Uri, headers: HeaderMap, form: Bytes) -> Response {
    let (request, fault) = server.record(&uri, &headers, &form);
    if request.until > request.at {
        tokio::time::sleep_until((server.started + request.until).into()).await;
    }
    let filters = !server.behaviour.lock().ignores_filters;
    let originals_host = server.behaviour.lock().originals_host.clone();
    let host = header(&headers, "host");
    let originals_host = originals_host.as_deref().unwrap_or(host);
    let exchange = Exchange { request: &request, posts: &server.posts, host, originals_host, filters };
    let real = exchange.answer().unwrap_or_else(|| StatusCode::NOT_FOUND.into_response());
    match fault {
        Some(fault) => fault.apply(real).await,
        None => real,
    }
}

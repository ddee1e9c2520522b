//! A collection served on loopback through a real site's protocol, with a log of its own to judge clients by.

mod fault;
mod log;
mod server;

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tiara_core::{Item, Quota, Secret, Source, SourceSettings};
use tiara_oracle::Collection;
use tokio::runtime::Runtime;

pub use self::fault::Fault;
pub use self::log::{Kind, Request, busiest_window, most_at_once};
use self::server::Server;
use crate::Protocol;
use crate::protocol::Posts;

/// It runs on a thread of its own until it is dropped, so both plain and async tests can use it.
///
/// An item's site id is its place in the manifest, from 1. One with no licence is served as CC BY 4.0, one tagged
/// `nsfw` is rated unsafe, and one tagged `withdrawn` is deleted or hidden on the sites that list such items.
/// Every size of a picture has the same bytes, and the stated sizes are made up: all are wide, except on Openverse
/// those of items tagged `tall`.
pub struct StandIn {
    server: Arc<Server>,
    runtime: Option<Runtime>,
}

impl StandIn {
    /// Listens on a free port.
    pub fn start(protocol: Protocol, collection: impl AsRef<Path>) -> Self {
        Self::listen(protocol, collection.as_ref(), (Ipv4Addr::LOCALHOST, 0).into()).expect("the stand-in starts")
    }

    pub fn listen(protocol: Protocol, collection: &Path, address: SocketAddr) -> anyhow::Result<Self> {
        let listener = TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let server = Arc::new(Server::new(Posts::new(protocol, Collection::open(collection)?), listener.local_addr()?));
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        runtime.spawn(Arc::clone(&server).serve(listener));
        Ok(Self { server, runtime: Some(runtime) })
    }

    /// Such as `http://127.0.0.1:4711`.
    pub fn origin(&self) -> String {
        format!("http://{}", self.server.address)
    }

    pub fn base_url(&self) -> String {
        self.origin() + self.server.posts.protocol.api_path()
    }

    /// A source that points here, with a key if the site needs one and with its limits lifted.
    pub fn source(&self) -> Source {
        let protocol = self.server.posts.protocol;
        let settings = SourceSettings {
            base_url: self.base_url().parse().ok(),
            api_key: (protocol == Protocol::Flickr).then(|| Secret::new("stand-in-key")),
            contact: Some("tests@example.org".into()),
            quota: Some(Quota::default()),
            image_quota: Some(Quota::default()),
            concurrency: Some(0),
            image_concurrency: Some(0),
            ..SourceSettings::default()
        };
        Source { name: protocol.to_string(), settings }
    }

    /// The same settings as `source` has, as environment variables for the binary.
    pub fn env(&self) -> Vec<(String, String)> {
        let source = self.source();
        let settings = serde_json::to_value(&source.settings).expect("settings are plain data");
        let set =
            settings.as_object().into_iter().flatten().filter(|(_, value)| value.is_string() || value.is_number());
        set.map(|(name, value)| (name.as_str(), value.as_str().map_or_else(|| value.to_string(), Into::into)))
            .chain(source.settings.api_key.as_ref().map(|key| ("api_key", key.expose().into())))
            .map(|(name, value)| (source.variable(name), value))
            .collect()
    }

    /// The collection's item that the site lists under this id.
    pub fn item(&self, site_id: &str) -> &Item {
        let post = site_id.parse().ok().and_then(|id| self.server.posts.post(id));
        &post.unwrap_or_else(|| panic!("the site has no item {site_id}")).item
    }

    /// Delays every reply.
    pub fn set_latency(&self, latency: Duration) {
        self.server.behaviour.lock().latency = latency;
    }

    /// Lets `choose` replace the reply to any request from now on.
    pub fn inject(&self, choose: impl FnMut(&Request) -> Option<Fault> + Send + 'static) {
        self.server.behaviour.lock().faults = Some(Box::new(choose));
    }

    /// Makes the site ignore the licence and safety filters in a query.
    pub fn ignore_filters(&self) {
        self.server.behaviour.lock().ignores_filters = true;
    }

    /// Makes Openverse link each original to `other`, which must serve the same collection, as it links to other sites.
    pub fn link_originals_to(&self, other: &StandIn) {
        self.server.behaviour.lock().originals_host = Some(other.server.address.to_string());
    }

    /// Makes the site answer 429 beyond its published limits.
    pub fn enforce_limits(&self) {
        self.server.behaviour.lock().enforces_limits = true;
    }

    /// Every request so far, in order of arrival.
    pub fn log(&self) -> Vec<Request> {
        self.server.log.lock().clone()
    }

    pub fn requests(&self, kind: Kind) -> Vec<Request> {
        self.server.log.lock().iter().filter(|request| request.kind == kind).cloned().collect()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        // Waiting for the thread is not allowed inside an async test.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

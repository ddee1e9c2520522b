//! Connections to a server or a worker: TLS, keepalives, the token and the trace.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use tiara_coordinator::current_traceparent;
use tiara_core::{ApiError, ApiResult, Secret};
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity, ServerTlsConfig};
use tonic::{Request, Status};
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A peer that vanishes without closing is noticed within twice this.
pub const KEEPALIVE: Duration = Duration::from_secs(10);

/// The `tls` table of the settings.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Transport {
    /// A server's certificate chain and private key, in PEM.
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
    /// An authority to trust in place of the system's.
    pub ca: Option<PathBuf>,
    /// Lets tokens travel in clear beyond loopback.
    pub insecure: bool,
}

fn read_pem(path: &PathBuf, setting: &str) -> ApiResult<Vec<u8>> {
    std::fs::read(path)
        .map_err(|error| ApiError::Invalid(format!("cannot read {} ({setting}): {error}", path.display())))
}

impl Transport {
    pub fn server_tls(&self) -> ApiResult<Option<ServerTlsConfig>> {
        match (&self.cert, &self.key) {
            (None, None) => Ok(None),
            (Some(cert), Some(key)) => {
                let identity = Identity::from_pem(read_pem(cert, "TIARA_TLS__CERT")?, read_pem(key, "TIARA_TLS__KEY")?);
                Ok(Some(ServerTlsConfig::new().identity(identity).timeout(CONNECT_TIMEOUT)))
            }
            _ => Err(ApiError::Invalid("TIARA_TLS__CERT and TIARA_TLS__KEY go together".to_owned())),
        }
    }

    /// Reads an address such as `https://tiara.example.org` or `localhost:7700`, if a token may be sent there.
    pub fn address(&self, text: &str) -> ApiResult<Url> {
        let text = text.trim();
        let url = Url::parse(&if text.contains("://") { text.to_owned() } else { format!("http://{text}") }).ok();
        let url =
            url.filter(|url| matches!(url.scheme(), "http" | "https") && url.has_host() && url.username().is_empty());
        let url = url.ok_or_else(|| {
            ApiError::Invalid("a server's address is written http://HOST:PORT or https://HOST:PORT".to_owned())
        })?;
        if url.scheme() == "http" && !is_loopback(&url) && !self.insecure {
            return Err(ApiError::Invalid(format!(
                "the token would travel in clear to {url}: use https, or on a network that you trust set TIARA_TLS__INSECURE=true"
            )));
        }
        Ok(url)
    }

    /// With `at`, connects to that one of the name's addresses, and still checks the certificate against the name.
    pub(crate) fn endpoint(&self, url: &Url, at: Option<SocketAddr>) -> ApiResult<Endpoint> {
        let invalid = |error: tonic::transport::Error| ApiError::Invalid(format!("cannot connect to {url}: {error:?}"));
        let target = at.map_or_else(|| url.origin().ascii_serialization(), |at| format!("{}://{at}", url.scheme()));
        let endpoint = Endpoint::from_shared(target).map_err(invalid)?.connect_timeout(CONNECT_TIMEOUT);
        let endpoint = endpoint.http2_keep_alive_interval(KEEPALIVE).keep_alive_timeout(KEEPALIVE);
        if url.scheme() == "http" {
            return Ok(endpoint);
        }
        let name = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let tls = ClientTlsConfig::new().domain_name(name).timeout(CONNECT_TIMEOUT);
        let tls = match &self.ca {
            Some(ca) => tls.ca_certificate(Certificate::from_pem(read_pem(ca, "TIARA_TLS__CA")?)),
            None => tls.with_native_roots(),
        };
        endpoint.tls_config(tls).map_err(invalid)
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => IpAddr::V6(address).to_canonical().is_loopback(),
        None => false,
    }
}

/// Adds the token and the current trace to each call.
#[derive(Clone)]
pub struct Bearer(AsciiMetadataValue);

impl Bearer {
    pub fn new(token: &Secret) -> ApiResult<Self> {
        let odd = |_| ApiError::Invalid("the token has characters that no token has".to_owned());
        let mut header: AsciiMetadataValue = format!("Bearer {}", token.expose().trim()).parse().map_err(odd)?;
        header.set_sensitive(true);
        Ok(Self(header))
    }
}

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request.metadata_mut().insert("authorization", self.0.clone());
        if let Some(traceparent) = current_traceparent().and_then(|traceparent| traceparent.parse().ok()) {
            request.metadata_mut().insert("traceparent", traceparent);
        }
        Ok(request)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_goes_in_clear_only_to_loopback_unless_allowed() {
        let careful = Transport::default();
        let told = Transport { insecure: true, ..Transport::default() };
        for safe in ["localhost:7700", "http://127.0.0.2:1", "http://[::1]:1", "https://tiara.example"] {
            assert!(careful.address(safe).is_ok(), "{safe}");
        }
        for open in ["tiara.example:7700", "http://192.0.2.1", "http://localhost.example", "http://127.0.0.1.example"] {
            assert!(careful.address(open).unwrap_err().to_string().contains("in clear"), "{open}");
            assert!(told.address(open).is_ok(), "{open}");
        }
    }
}

//! Keeps other sites out: by the Host against DNS rebinding, and by the origin against cross-site requests.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use tiara_core::{ApiError, ApiResult};
use url::Host;

use super::problem::Problem;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/// Each answer gets those of these that it lacks.
const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// The settings under `web`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebSettings {
    /// The names by which browsers reach the page.
    #[serde(deserialize_with = "tiara_core::list_or_commas")]
    pub hosts: Vec<String>,
}

/// The names that the page answers to. An IP address and `localhost` always pass: nobody can rebind those.
pub enum Hosts {
    Only(Vec<String>),
    Any,
}

impl Hosts {
    /// A server on a network has names that it cannot know. A rebound name gets no further there than the sign-in
    /// form, because a browser sends a cookie only to the name that set it.
    pub fn of_server(address: SocketAddr, settings: &WebSettings) -> Self {
        let is_open = settings.hosts.is_empty() && !address.ip().is_loopback();
        if is_open { Self::Any } else { Self::Only(settings.hosts.clone()) }
    }

    fn allow(&self, host: &str) -> bool {
        let (Self::Only(names), Ok(Host::Domain(name))) = (self, Host::parse(host)) else {
            return Host::parse(host).is_ok();
        };
        let is_listed =
            |listed: &String| listed.split(':').next().is_some_and(|listed| listed.eq_ignore_ascii_case(&name));
        name == "localhost" || names.iter().any(is_listed)
    }
}

pub async fn guard(State(hosts): State<Arc<Hosts>>, request: Request, next: Next) -> Response {
    let mut response = match check(&hosts, &request) {
        Ok(()) => next.run(request).await,
        Err(error) => Problem::from(error).into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn check(hosts: &Hosts, request: &Request) -> ApiResult<()> {
    let text = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    // HTTP/2 has the host in the URI.
    let named = text(header::HOST.as_str()).map(str::parse::<Authority>).and_then(Result::ok);
    let Some(host) = request.uri().authority().or(named.as_ref()).filter(|host| hosts.allow(host.host())) else {
        let message = "the page is not served under this name: use 127.0.0.1, or list the name in TIARA_WEB__HOSTS";
        return Err(ApiError::Forbidden(message.to_owned()));
    };
    // A proxy may rewrite the Host, so the browser's own word comes first. It gives none over plain HTTP to a network.
    let is_ours = match (text("sec-fetch-site"), text(header::ORIGIN.as_str())) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => origin.split_once("://").is_some_and(|(_, origin)| host == origin),
        (None, None) => true,
    };
    // Any site may link to the page, which holds no data itself.
    let is_link = request.method().is_safe() && request.uri().path() == "/";
    if is_ours || is_link {
        Ok(())
    } else {
        Err(ApiError::Forbidden("requests from other sites are refused".to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_on_a_network_takes_any_name_until_some_are_listed() {
        let allows = |listen: &str, listed: &[&str], host| {
            let settings = WebSettings { hosts: listed.iter().map(ToString::to_string).collect() };
            Hosts::of_server(listen.parse().unwrap(), &settings).allow(host)
        };
        assert!(allows("0.0.0.0:7700", &[], "tiara.example"));
        assert!(allows("0.0.0.0:7700", &["Tiara.example:8443"], "tiara.example"));
        assert!(allows("0.0.0.0:7700", &["tiara.example"], "[::1]"));
        assert!(!allows("0.0.0.0:7700", &["tiara.example"], "other.example"));
        assert!(!allows("127.0.0.1:7700", &[], "127.0.0.1.example"));
    }
}

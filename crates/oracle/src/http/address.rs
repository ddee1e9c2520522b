//! Which URLs we fetch for strangers: http and https, at public addresses, unless the operator named the host.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tiara_core::{Cause, Failure, OracleError, SourceSettings};
use url::{Host, Url};

use super::Route;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Blocked {
    #[error("only http and https URLs are fetched")]
    Scheme,
    #[error("{0} is at a private address: to fetch from it, add it to the source's allow_hosts setting")]
    Private(String),
}

impl From<&Blocked> for OracleError {
    fn from(blocked: &Blocked) -> Self {
        Self::Failed(Failure::new(Cause::BlockedAddress, blocked))
    }
}

/// Judges what a URL alone shows. A name on the `Checked` route is judged again once it is resolved.
pub fn route(url: &Url, settings: &SourceSettings) -> Result<Route, Blocked> {
    let host = url.host_str().filter(|_| matches!(url.scheme(), "http" | "https")).ok_or(Blocked::Scheme)?;
    let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
    let names_it = |allowed: &String| allowed.eq_ignore_ascii_case(host) || allowed.eq_ignore_ascii_case(&with_port);
    if settings.allow_hosts.iter().any(names_it)
        || settings.base_url.as_ref().is_some_and(|base| base.origin() == url.origin())
    {
        return Ok(Route::trusted(url));
    }
    match literal_address(url) {
        Some(address) if !is_public(address) => Err(Blocked::Private(with_port)),
        _ => Ok(Route::Checked),
    }
}

fn literal_address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(_) => None,
    }
}

pub fn is_loopback(url: &Url) -> bool {
    url.host_str() == Some("localhost") || literal_address(url).is_some_and(|address| address.is_loopback())
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    // This network, carrier-grade NAT, protocol assignments, benchmarking, and multicast upwards.
    let reserved = matches!(
        address.octets(),
        [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..]
    );
    !(reserved
        || address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address inside them.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)))
        }
        // Protocol assignments such as Teredo, and documentation.
        [0x2001, 0..0x200 | 0xdb8, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

/// Checks the very addresses that the connection then uses, so a name cannot change its answer in between.
pub struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if addresses.iter().all(|address| is_public(address.ip())) {
                Ok(Box::new(addresses.into_iter()) as Addrs)
            } else {
                Err(Blocked::Private(name.as_str().into()).into())
            }
        })
    }
}

/// These tests call pure functions, and open no connection.
#[cfg(test)]
mod tests {
    use super::*;

    fn judge(url: &str, settings: &SourceSettings) -> Result<Route, Blocked> {
        route(&url.parse().unwrap(), settings)
    }

    #[test]
    fn private_addresses_are_refused_in_every_spelling() {
        let hosts = "127.0.0.1 2130706433 0x7f.1 017700000001 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 \
            100.64.0.1 198.18.0.1 224.0.0.1 255.255.255.255 [::] [::1] [::ffff:127.0.0.1] [::10.0.0.1] [fe80::1] \
            [fd00::1] [ff02::1] [64:ff9b::10.0.0.1] [2002:c0a8:101::] [2001::1] example.org@10.0.0.1";
        for host in hosts.split_whitespace() {
            let verdict = judge(&format!("http://{host}/a.jpg"), &SourceSettings::default());
            assert!(matches!(verdict, Err(Blocked::Private(_))), "{host}");
        }
    }

    #[test]
    fn public_addresses_and_names_take_the_checked_route() {
        for host in
            ["example.org", "localhost", "172.32.0.1", "100.128.0.1", "[2620:0:861::1]", "[64:ff9b::172.32.0.1]"]
        {
            assert!(
                matches!(judge(&format!("https://{host}/"), &SourceSettings::default()), Ok(Route::Checked)),
                "{host}"
            );
        }
    }

    #[test]
    fn only_the_named_hosts_and_ports_are_excepted() {
        let settings = SourceSettings {
            base_url: "http://127.0.0.1:8000/api".parse().ok(),
            allow_hosts: vec!["NAS.lan".into(), "10.0.0.5:81".into()],
            ..SourceSettings::default()
        };
        assert!(matches!(judge("http://127.0.0.1:8000/a.jpg", &settings), Ok(Route::Loopback)));
        assert!(matches!(judge("http://nas.lan:5000/a.jpg", &settings), Ok(Route::Trusted)));
        assert!(matches!(judge("http://10.0.0.5:81/a.jpg", &settings), Ok(Route::Trusted)));
        for url in ["http://127.0.0.1:8001/", "http://10.0.0.5/"] {
            assert!(matches!(judge(url, &settings), Err(Blocked::Private(_))), "{url}");
        }
        for url in ["file:///a.jpg", "ftp://nas.lan/a.jpg", "data:image/png;base64,AA"] {
            assert!(matches!(judge(url, &settings), Err(Blocked::Scheme)), "{url}");
        }
    }
}

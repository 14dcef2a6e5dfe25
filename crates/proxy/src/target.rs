//! Reads the host and port that a request names, so that each has one spelling.

use std::fmt;
use std::net::IpAddr;

use hyper::Uri;
use hyper::http::uri::Scheme;
use url::Host;

use crate::failure::Failure;

pub(crate) const HTTP_PORT: u16 = 80;
const NAME_BYTES: usize = 253;
const LABEL_BYTES: usize = 63;

/// The server that a request is for.
#[derive(Clone)]
pub(crate) struct Target {
    /// This is the host as the gate sees it, also if it is an address.
    pub(crate) domain: String,
    /// This is the host, if it is an address and not a name.
    pub(crate) address: Option<IpAddr>,
    pub(crate) port: u16,
}

impl Target {
    /// Reads the `host:port` of a `CONNECT` request.
    pub(crate) fn of_tunnel(uri: &Uri) -> Result<Self, Failure> {
        if uri.scheme().is_some() {
            return Err(Failure::BadTarget);
        }
        Self::parse(uri, None).ok_or(Failure::BadTarget)
    }

    /// Reads the URL of a plain HTTP request.
    pub(crate) fn of_url(uri: &Uri) -> Result<Self, Failure> {
        if uri.scheme() != Some(&Scheme::HTTP) {
            return Err(Failure::NotForProxy);
        }
        Self::parse(uri, Some(HTTP_PORT)).ok_or(Failure::BadTarget)
    }

    fn parse(uri: &Uri, default_port: Option<u16>) -> Option<Self> {
        let authority = uri.authority()?;
        if authority.as_str().contains('@') {
            return None;
        }

        // `Authority::port` takes a malformed port for a missing one.
        let port = match authority.as_str().strip_prefix(authority.host())? {
            "" => default_port?,
            rest => parse_port(rest.strip_prefix(':')?)?,
        };

        let address = match Host::parse(authority.host()).ok()? {
            Host::Ipv4(address) => IpAddr::V4(address),
            Host::Ipv6(address) => address.to_canonical(),
            Host::Domain(name) => {
                let name = name.strip_suffix('.').unwrap_or(&name);
                return is_name(name).then(|| Self {
                    domain: name.to_owned(),
                    address: None,
                    port,
                });
            }
        };
        let domain = match address {
            IpAddr::V4(address) => address.to_string(),
            IpAddr::V6(address) => Host::<String>::Ipv6(address).to_string(),
        };
        Some(Self {
            domain,
            address: Some(address),
            port,
        })
    }

    /// Returns the host and port as a plain HTTP request names them.
    pub(crate) fn http_authority(&self) -> String {
        if self.port == HTTP_PORT {
            self.domain.clone()
        } else {
            self.to_string()
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.domain, self.port)
    }
}

fn parse_port(text: &str) -> Option<u16> {
    if !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    text.parse().ok().filter(|port| *port != 0)
}

/// URLs allow more than DNS does, such as `*`, which would turn a granted domain into a pattern.
fn is_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    let is_label =
        |label: &str| (1..=LABEL_BYTES).contains(&label.len()) && label.bytes().all(is_allowed);
    name.len() <= NAME_BYTES && name.split('.').all(is_label)
}

//! Addresses, as flags and the config file give them.

use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use anyhow::{Result, bail};
use reqwest::Url;
use tokio::net::TcpListener;

/// The scheme, name and port at which the app is served.
#[derive(Clone, Debug)]
pub struct Origin(Url);

/// An address of this machine to listen on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ListenAddress {
    ip: IpAddr,
    port: Option<u16>,
}

#[derive(Debug, thiserror::Error)]
pub enum AddressError {
    #[error("it must be a URL like https://gateway.example.com")]
    InvalidUrl,
    #[error("it can have only a name and a port: the app is served at the root")]
    MoreThanOrigin,
    #[error(
        "it must be an IP address of this machine, with or without a port, like 100.64.0.7:7575"
    )]
    InvalidIpAddress,
}

impl Origin {
    pub fn url(&self) -> &Url {
        &self.0
    }

    /// Returns the origin as text, with no slash at the end.
    pub fn text(&self) -> String {
        self.0.origin().ascii_serialization()
    }

    pub fn host_name(&self) -> String {
        self.0.host_str().unwrap_or_default().to_owned()
    }
}

impl FromStr for Origin {
    type Err = AddressError;

    /// A bare name means HTTPS, and a WebSocket URL means the HTTP origin that it is served from.
    fn from_str(text: &str) -> Result<Self, AddressError> {
        let text = text.trim().to_ascii_lowercase();
        let text = if text.contains("://") {
            text.replacen("ws://", "http://", 1)
                .replacen("wss://", "https://", 1)
        } else {
            format!("https://{text}")
        };

        let url = Url::parse(&text).map_err(|_| AddressError::InvalidUrl)?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(AddressError::InvalidUrl);
        }
        let origin = Self(url);
        if origin.url().as_str() != origin.text() + "/" {
            return Err(AddressError::MoreThanOrigin);
        }
        Ok(origin)
    }
}

impl ListenAddress {
    pub fn with_default_port(self, default_port: u16) -> SocketAddr {
        SocketAddr::new(self.ip, self.port.unwrap_or(default_port))
    }
}

impl FromStr for ListenAddress {
    type Err = AddressError;

    /// `localhost` means 127.0.0.1, and a bare `:PORT` means all IPv4 addresses.
    fn from_str(text: &str) -> Result<Self, AddressError> {
        let mut text = text
            .trim()
            .to_ascii_lowercase()
            .replacen("localhost", "127.0.0.1", 1);
        if text.starts_with(':') && !text.starts_with("::") {
            text.insert_str(0, "0.0.0.0");
        }

        if let Ok(address) = text.parse::<SocketAddr>() {
            return Ok(Self {
                ip: address.ip(),
                port: Some(address.port()),
            });
        }
        let ip = text.parse().map_err(|_| AddressError::InvalidIpAddress)?;
        Ok(Self { ip, port: None })
    }
}

pub fn is_loopback_name(name: &str) -> bool {
    matches!(name, "127.0.0.1" | "localhost")
}

/// Listens on `address`. An error tells the user to choose another with `flag`.
pub async fn bind(address: SocketAddr, flag: &str) -> Result<TcpListener> {
    match TcpListener::bind(address).await {
        Ok(listener) => Ok(listener),
        Err(error) if error.kind() == ErrorKind::AddrInUse => bail!(
            "Port {} is already in use by another program. Choose another with {flag}.",
            address.port()
        ),
        Err(error) => bail!("{address} cannot be used: {error}. Choose another with {flag}."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_works_as_people_type_it() {
        for text in [
            "gw.example.com",
            " HTTPS://GW.example.com/ ",
            "wss://gw.example.com:443",
        ] {
            let origin: Origin = text.parse().unwrap();
            assert_eq!(origin.text(), "https://gw.example.com");
        }
    }

    #[test]
    fn an_origin_has_no_path_no_password_and_no_other_scheme() {
        for text in [
            "https://example.com/countersign",
            "ftp://example.com",
            "https://me:secret@example.com",
            "",
        ] {
            assert!(text.parse::<Origin>().is_err(), "{text}");
        }
    }

    #[test]
    fn an_address_to_listen_on_works_as_people_type_it() {
        for (text, expected) in [
            (":80", "0.0.0.0:80"),
            ("::", "[::]:7"),
            ("localhost:9", "127.0.0.1:9"),
            ("10.0.0.1", "10.0.0.1:7"),
        ] {
            let address: ListenAddress = text.parse().unwrap();
            assert_eq!(address.with_default_port(7).to_string(), expected);
        }
    }
}

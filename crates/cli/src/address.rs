//! Addresses, as flags and the config file give them.

use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use anyhow::{Result, anyhow};
use reqwest::Url;
use tokio::net::TcpListener;

/// Where the app is served.
#[derive(Clone, Debug)]
pub struct Origin(pub Url);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Listen(IpAddr, Option<u16>);

impl Origin {
    /// With no slash at the end.
    pub fn text(&self) -> String {
        self.0.origin().ascii_serialization()
    }

    pub fn name(&self) -> String {
        self.0.host_str().unwrap_or_default().to_owned()
    }
}

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_ascii_lowercase();
        let text = if text.contains("://") {
            text.replacen("ws://", "http://", 1)
                .replacen("wss://", "https://", 1)
        } else {
            format!("https://{text}")
        };
        let url = Url::parse(&text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let origin = url
            .map(Self)
            .ok_or("it must be a URL like https://gateway.example.com")?;
        if origin.0.as_str() != origin.text() + "/" {
            return Err("it can have only a name and a port: the app is served at the root");
        }
        Ok(origin)
    }
}

impl Listen {
    pub fn or_port(self, port: u16) -> SocketAddr {
        SocketAddr::new(self.0, self.1.unwrap_or(port))
    }
}

impl FromStr for Listen {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text
            .trim()
            .to_ascii_lowercase()
            .replacen("localhost", "127.0.0.1", 1);
        let text = if text.starts_with(':') && !text.starts_with("::") {
            format!("0.0.0.0{text}")
        } else {
            text
        };
        let with_port = text
            .parse()
            .map(|address: SocketAddr| Self(address.ip(), Some(address.port())));
        let listen = with_port.or_else(|_| text.parse().map(|address| Self(address, None)));
        listen.map_err(|_| "it must be an IP address of this machine, with or without a port, like 100.64.0.7:7575")
    }
}

pub fn is_loopback_name(name: &str) -> bool {
    ["127.0.0.1", "localhost"].contains(&name)
}

/// `flag` is the one that chooses another.
pub async fn bind(address: SocketAddr, flag: &str) -> Result<TcpListener> {
    TcpListener::bind(address)
        .await
        .map_err(|error| match error.kind() {
            ErrorKind::AddrInUse => {
                anyhow!(
                    "Port {} is already in use by another program. Choose another with {flag}.",
                    address.port()
                )
            }
            _ => anyhow!("{address} cannot be used: {error}. Choose another with {flag}."),
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_work_as_people_type_them() {
        for text in [
            "gw.example.com",
            " HTTPS://GW.example.com/ ",
            "wss://gw.example.com:443",
        ] {
            assert_eq!(
                text.parse::<Origin>().unwrap().text(),
                "https://gw.example.com"
            );
        }
        for text in [
            "https://example.com/countersign",
            "ftp://example.com",
            "https://me:secret@example.com",
            "",
        ] {
            assert!(text.parse::<Origin>().is_err(), "{text}");
        }
        for (text, address) in [
            (":80", "0.0.0.0:80"),
            ("::", "[::]:7"),
            ("localhost:9", "127.0.0.1:9"),
            ("10.0.0.1", "10.0.0.1:7"),
        ] {
            assert_eq!(
                text.parse::<Listen>().unwrap().or_port(7).to_string(),
                address
            );
        }
    }
}

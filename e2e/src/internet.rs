//! A stand-in for the internet, inside a network that reaches nothing else. One web server answers
//! for every name, and keeps a record of what it was asked.

use std::convert::Infallible;
use std::io::Write;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, Uri};
use futures::{StreamExt, stream};
use tempfile::NamedTempFile;
use tokio::net::TcpListener;

use crate::namespace::{enter_offline_network, run_outside};
use crate::waiting::{eventually, require};

/// These names resolve to [`Internet::PUBLIC_ADDRESS`].
const PUBLIC_NAMES: &str = "packages.example.org www.packages.example.org other.example.org \
    third.example.org example.com a.example.com a.example.com. b.a.example.com badexample.com";

/// The web server and its names.
///
/// Besides the public names, `intranet.example.org` has a private address, and
/// `loopback.example.org` is 127.0.0.1. The page at `/endless` never ends. Any other page says
/// "Hello from HOST", where HOST is the request's `Host` header.
pub struct Internet {
    record: Arc<Record>,
    _hosts_file: NamedTempFile,
}

#[derive(Default)]
struct Record {
    visits: Mutex<Vec<String>>,
    /// Each download of `/endless` holds a clone of this while its connection is open.
    download_token: Arc<()>,
}

impl Internet {
    /// The host takes this for a public address. Here it belongs to the test's own loopback.
    pub const PUBLIC_ADDRESS: &str = "11.0.0.1";

    const PRIVATE_ADDRESS: &str = "10.0.0.1";

    /// Runs the calling test again in a network of its own. That copy gets the internet. The
    /// original gets `None` once the copy has passed, and should return.
    pub async fn enter() -> Option<Self> {
        if !enter_offline_network().await {
            return None;
        }

        let public = Self::PUBLIC_ADDRESS;
        let private = Self::PRIVATE_ADDRESS;
        let mut hosts_file = NamedTempFile::new().unwrap();
        writeln!(hosts_file, "127.0.0.1 localhost loopback.example.org").unwrap();
        writeln!(hosts_file, "{private} intranet.example.org").unwrap();
        writeln!(hosts_file, "{public} {PUBLIC_NAMES}").unwrap();
        run_outside(&format!(
            "ip address add {public}/32 dev lo; ip address add {private}/32 dev lo; \
             mount --bind {} /etc/hosts",
            hosts_file.path().display()
        ))
        .await;

        let internet = Self {
            record: Arc::default(),
            _hosts_file: hosts_file,
        };
        internet.listen("0.0.0.0:80").await;
        Some(internet)
    }

    /// Has the web server answer at one more address, such as a port of the host's loopback.
    pub async fn listen(&self, address: &str) {
        let listener = TcpListener::bind(address).await.unwrap();
        let router = Router::new()
            .fallback(answer)
            .with_state(self.record.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
    }

    /// Returns each request so far, as its host followed by its path.
    pub fn visits(&self) -> Vec<String> {
        self.record.visits.lock().unwrap().clone()
    }

    /// Waits until exactly this many downloads of `/endless` are going on.
    pub async fn until_downloads(&self, expected: usize) {
        eventually(async || {
            let open = Arc::strong_count(&self.record.download_token) - 1;
            require(open == expected, format!("{open} downloads are going on"))
        })
        .await;
    }
}

async fn answer(State(record): State<Arc<Record>>, uri: Uri, headers: HeaderMap) -> Body {
    let host = headers["host"].to_str().unwrap();
    let visit = format!("{host}{}", uri.path());
    record.visits.lock().unwrap().push(visit);

    let greeting = format!("Hello from {host}\n");
    if uri.path() != "/endless" {
        return Body::from(greeting);
    }

    let token = record.download_token.clone();
    let endless = stream::iter([greeting]).chain(stream::pending());
    Body::from_stream(endless.map(move |text| {
        let _held = &token;
        Ok::<String, Infallible>(text)
    }))
}

//! How devices reach the host: on loopback, on an address that it listens on, or through a gateway
//! that it dials.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use client::liveness::backoff;
use gateway::{Assets, Connection, Peer, Relay, Settings, Uplink};
use host::Host;
use i18n::{Message, message};
use tokio::net::TcpListener;

use crate::address::{Origin, bind, is_loopback_name};
use crate::config::{Config, RemoteSection};
use crate::environment::{GATEWAY_TOKEN, variable};
use crate::flags::Flags;
use crate::local_site::LocalSite;

/// A tunnel that lasted this long worked, so the next try comes at once.
const STABLE_TUNNEL: Duration = Duration::from_secs(10);

/// All the ways in which a host can be reached.
///
/// The ports are bound before the host opens, so that a taken one changes nothing.
pub struct Endpoints {
    gateway: Option<RemoteGateway>,
    /// The origin that `--public-url` names.
    named_origin: Option<Origin>,
    /// The listener on loopback. There is none if the public one covers loopback on the same port.
    local_listener: Option<TcpListener>,
    /// The listener that `--listen` asks for.
    public_listener: Option<TcpListener>,
    pub local_url: String,
    /// Where other devices open the app, if they can.
    pub public_url: Option<String>,
}

/// A gateway on another machine, which the host dials.
struct RemoteGateway {
    url: String,
    join_token: String,
}

impl RemoteGateway {
    fn configured(flags: &Flags, remote: &RemoteSection) -> Result<Option<Self>> {
        let Some(origin) = flags.gateway.as_ref().or(remote.gateway.as_deref()) else {
            return Ok(None);
        };
        let join_token = variable(GATEWAY_TOKEN)
            .or(remote.gateway_token())
            .with_context(|| format!("A gateway needs its join token. Set {GATEWAY_TOKEN}"))?;
        Ok(Some(Self {
            url: origin.text(),
            join_token,
        }))
    }
}

impl Endpoints {
    /// Binds the ports that the flags, or else the config, ask for.
    pub async fn bind(flags: &Flags, config: &Config) -> Result<Self> {
        let remote = &config.remote;
        let gateway = RemoteGateway::configured(flags, remote)?;
        let named_origin = flags.public_url.as_ref().or(remote.public_url.as_deref());

        let mut public_listener = None;
        let mut public_address = None;
        if let Some(address) = flags.listen.as_ref().or(remote.listen.as_deref()) {
            let listener = bind(address.with_default_port(flags.port), "--listen").await?;
            public_address = Some(listener.local_addr()?);
            public_listener = Some(listener);
        }

        let mut local_listener = None;
        let mut local_address = SocketAddr::from((Ipv4Addr::LOCALHOST, flags.port));
        if !public_address.is_some_and(|public| covers(public, local_address)) {
            let listener = bind(local_address, "--port").await?;
            local_address = listener.local_addr()?;
            local_listener = Some(listener);
        }

        let public_url = match (named_origin, &gateway) {
            (Some(origin), _) => Some(origin.text()),
            (None, Some(gateway)) => Some(gateway.url.clone()),
            (None, None) => public_address.map(url_of),
        };
        Ok(Self {
            gateway,
            named_origin: named_origin.cloned(),
            local_listener,
            public_listener,
            local_url: format!("http://{local_address}"),
            public_url,
        })
    }

    /// Returns the ports that are bound.
    pub fn ports(&self) -> Vec<u16> {
        let listeners = self.local_listener.iter().chain(&self.public_listener);
        listeners
            .filter_map(|listener| listener.local_addr().ok())
            .map(|address| address.port())
            .collect()
    }

    /// Serves the app at once, and the host from when it has opened until the process ends. Devices
    /// reach it through a gateway in this process, which is joined to it in memory.
    pub async fn serve(
        self,
        assets: Assets,
        opening: impl Future<Output = Result<Arc<Host>>>,
    ) -> Result<Arc<Host>> {
        let assets = Arc::new(assets);
        let local_site = LocalSite::new(assets.clone());
        let has_local_listener = self.local_listener.is_some();
        if let Some(listener) = self.local_listener {
            local_site.serve(listener);
        }

        let host = opening.await?;
        let relay = Relay::new(Settings::default()).await?;
        tokio::spawn(relay.serve_host(host.key().public(), acceptor(&host)));
        if let Some(gateway) = self.gateway {
            tokio::spawn(stay_joined(host.clone(), gateway));
        }

        let names = OwnNames {
            public_name: self.named_origin.as_ref().map(Origin::host_name),
            machine_name: host.info().name.to_ascii_lowercase(),
            listens_publicly: self.public_listener.is_some(),
        };
        let app = gateway::router(&relay, assets);
        let app = gateway::only_from(move |name: &str| names.contains(name), app);
        let api = loopback_api(host.clone(), self.public_url.is_some());
        let app_and_api = app.clone().merge(api);

        if let Some(listener) = self.public_listener {
            // With no listener on loopback, scripts reach the API through this one.
            let router = if has_local_listener {
                app
            } else {
                app_and_api.clone()
            };
            tokio::spawn(gateway::listen(listener, None, relay, router));
        }
        local_site.open(app_and_api);
        Ok(host)
    }
}

/// Says whether a listener on `public` also gets the connections to `local`.
fn covers(public: SocketAddr, local: SocketAddr) -> bool {
    public == local || (public.ip().is_unspecified() && public.port() == local.port())
}

fn url_of(address: SocketAddr) -> String {
    // An address that stands for all of the machine's is no use in a link.
    if address.ip().is_unspecified() {
        let system = rustix::system::uname();
        let machine_name = system.nodename().to_string_lossy();
        return format!("http://{machine_name}:{}", address.port());
    }
    format!("http://{address}")
}

/// The names in a `Host` header for which the app is served.
struct OwnNames {
    public_name: Option<String>,
    machine_name: String,
    listens_publicly: bool,
}

impl OwnNames {
    fn contains(&self, name: &str) -> bool {
        if is_loopback_name(name) || self.public_name.as_deref() == Some(name) {
            return true;
        }
        // Any IP address will do. It cannot be rebound to another machine, as a name can.
        let is_ip_address = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        self.listens_publicly && (name == self.machine_name || is_ip_address)
    }
}

/// Returns the JSON API's routes, which answer only requests from this machine.
fn loopback_api(host: Arc<Host>, has_public_url: bool) -> Router {
    let guard = move |request, next| hide_from_other_machines(has_public_url, request, next);
    let api = host::api_router(host).route_layer(from_fn(guard));
    gateway::only_from(is_loopback_name, api)
}

async fn hide_from_other_machines(has_public_url: bool, request: Request, next: Next) -> Response {
    // With a public address, a proxy on this machine may be passing other machines' requests on.
    let headers = request.headers();
    let is_forwarded = has_public_url
        && (headers.contains_key("forwarded") || headers.contains_key("x-forwarded-for"));
    let peer = request.extensions().get::<Peer>();
    let is_remote = peer.is_some_and(|Peer(address)| !address.is_loopback());

    if is_forwarded || is_remote {
        return StatusCode::NOT_FOUND.into_response();
    }
    next.run(request).await
}

/// Returns the function with which a gateway hands the host each browser's connection.
fn acceptor(host: &Arc<Host>) -> impl Fn(Connection) + use<> {
    let host = host.clone();
    move |connection: Connection| {
        tokio::spawn(host.clone().serve(connection.incoming, connection.outgoing));
    }
}

/// Dials the gateway, and dials it again whenever the tunnel ends.
async fn stay_joined(host: Arc<Host>, gateway: RemoteGateway) {
    let url = &gateway.url;
    let mut failures = 0;
    host.report_gateway(message!("connection-gateway-not-answered-yet"));

    loop {
        let error = match Uplink::dial(url, &gateway.join_token, host.key()).await {
            Ok(uplink) => {
                host.report_gateway(Message::default());
                eprintln!("Connected to the gateway at {url}.");

                let joined_at = Instant::now();
                let Err(error) = uplink.serve(acceptor(&host)).await;
                if joined_at.elapsed() >= STABLE_TUNNEL {
                    failures = 0;
                }
                error
            }
            Err(error) => error,
        };

        let cause = Message::from(&error);
        let is_news = host.report_gateway(cause.clone());
        if is_news {
            eprintln!(
                "countersign: not connected to the gateway at {url}, and trying again. {cause}"
            );
        }

        let wait_ms = backoff(failures, fastrand::f64());
        tokio::time::sleep(Duration::from_millis(wait_ms as u64)).await;
        failures += 1;
    }
}

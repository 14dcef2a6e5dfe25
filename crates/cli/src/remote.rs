//! How devices on other machines reach the host: through a gateway that it dials, or on an address that it listens on.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::IntoResponse;
use client::liveness::backoff;
use gateway::{Assets, Connection, Peer, Relay, Settings, Uplink};
use host::Host;
use tokio::net::TcpListener;

use crate::address::{Origin, bind, is_loopback_name};
use crate::config::Config;
use crate::environment::{GATEWAY_TOKEN, variable};
use crate::flags::Flags;

/// A tunnel that lasted this long worked, so the next try comes at once.
const STABLE: Duration = Duration::from_secs(10);

/// Every way in. The ports are bound before the host opens, so that a taken one changes nothing.
pub struct Doors {
    /// With its join token.
    gateway: Option<(Origin, String)>,
    named: Option<Origin>,
    /// `None` if `public` covers loopback on the same port.
    local: Option<TcpListener>,
    public: Option<TcpListener>,
    pub local_url: String,
    pub public_url: Option<String>,
}

impl Doors {
    pub async fn open(flags: &Flags, config: &Config) -> Result<Self> {
        let remote = &config.remote;
        let token = || {
            let token = variable(GATEWAY_TOKEN).or(remote
                .gateway_token
                .as_ref()
                .map(|token| token.trim().to_owned()));
            token.with_context(|| format!("A gateway needs its join token. Set {GATEWAY_TOKEN}"))
        };
        let gateway = flags
            .gateway
            .as_ref()
            .or(remote.gateway.as_deref())
            .map(|url| token().map(|token| (url.clone(), token)))
            .transpose()?;
        let named = flags
            .public_url
            .as_ref()
            .or(remote.public_url.as_deref())
            .cloned();
        let public = match flags.listen.as_ref().or(remote.listen.as_deref()) {
            Some(listen) => Some(bind(listen.or_port(flags.port), "--listen").await?),
            None => None,
        };
        let (public_address, mut local_address) = (
            public.as_ref().map(TcpListener::local_addr).transpose()?,
            SocketAddr::from((Ipv4Addr::LOCALHOST, flags.port)),
        );
        let covers_loopback = |public: SocketAddr| {
            public == local_address || (public.ip().is_unspecified() && public.port() == flags.port)
        };
        let mut local = None;
        if !public_address.is_some_and(covers_loopback) {
            local_address = local
                .insert(bind(local_address, "--port").await?)
                .local_addr()?;
        }
        let public_url = named
            .as_ref()
            .or(gateway.as_ref().map(|(url, _)| url))
            .map(Origin::text)
            .or(public_address.map(url_of));
        Ok(Self {
            gateway,
            named,
            local,
            public,
            local_url: format!("http://{local_address}"),
            public_url,
        })
    }

    /// Runs a gateway in this process, joined to the host in memory. Gives the future that serves for ever.
    pub async fn serve(
        self,
        host: Arc<Host>,
        assets: Assets,
    ) -> Result<impl Future<Output = Result<()>> + Send> {
        let relay = Relay::new(Settings::default()).await?;
        tokio::spawn(relay.serve_host(host.key().public(), acceptor(&host)));
        if let Some((url, token)) = self.gateway {
            tokio::spawn(stay_joined(host.clone(), url.text(), token));
        }
        // A number cannot be rebound to another machine, as a name can.
        let (own_name, is_open) = (self.named.as_ref().map(Origin::name), self.public.is_some());
        let machine = host.info().name.to_ascii_lowercase();
        let is_listed = move |name: &str| {
            let is_own = is_open
                && (name == machine || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok());
            is_own || is_loopback_name(name) || own_name.as_deref() == Some(name)
        };
        let app = gateway::only_from(is_listed, gateway::router(&relay, assets));
        let with_api = app.clone().merge(gateway::only_from(
            is_loopback_name,
            only_on_loopback(host::api_router(host), self.public_url.is_some()),
        ));
        if let Some(public) = self.public {
            tokio::spawn(gateway::listen(
                public,
                None,
                relay,
                if self.local.is_some() {
                    app
                } else {
                    with_api.clone()
                },
            ));
        }
        Ok(async move {
            use axum::serve::ListenerExt;
            let Some(local) = self.local else {
                return std::future::pending().await;
            };
            Ok(axum::serve(
                local.tap_io(|socket| drop(socket.set_nodelay(true))),
                with_api,
            )
            .await?)
        })
    }
}

/// An address that stands for all of the machine's is no use in a link.
fn url_of(address: SocketAddr) -> String {
    match address.ip().is_unspecified() {
        true => format!(
            "http://{}:{}",
            rustix::system::uname().nodename().to_string_lossy(),
            address.port()
        ),
        false => format!("http://{address}"),
    }
}

/// With a public address, a proxy on this machine may be passing other machines' requests on.
fn only_on_loopback(router: Router, is_public: bool) -> Router {
    let guard = async |State(is_public): State<bool>, request: Request, next: Next| {
        let is_forwarded = is_public
            && ["forwarded", "x-forwarded-for"]
                .iter()
                .any(|name| request.headers().contains_key(*name));
        match is_forwarded
            || request
                .extensions()
                .get()
                .is_some_and(|Peer(address)| !address.is_loopback())
        {
            true => StatusCode::NOT_FOUND.into_response(),
            false => next.run(request).await,
        }
    };
    router.route_layer(from_fn_with_state(is_public, guard))
}

fn acceptor(host: &Arc<Host>) -> impl Fn(Connection) + use<> {
    let host = host.clone();
    move |Connection { incoming, outgoing }| {
        drop(tokio::spawn(host.clone().serve(incoming, outgoing)))
    }
}

async fn stay_joined(host: Arc<Host>, url: String, token: String) {
    let mut failures = 0;
    host.report_gateway("It has not answered yet.".to_owned());
    loop {
        let error = match Uplink::dial(&url, &token, host.key()).await {
            Err(error) => error,
            Ok(uplink) => {
                host.report_gateway(String::new());
                eprintln!("Connected to the gateway at {url}.");
                let joined_at = Instant::now();
                let Err(error) = uplink.serve(acceptor(&host)).await;
                failures *= u32::from(joined_at.elapsed() < STABLE);
                error
            }
        };
        if host.report_gateway(error.root_cause().to_string()) {
            eprintln!(
                "countersign: not connected to the gateway at {url}, and trying again. {}",
                error.root_cause()
            );
        }
        tokio::time::sleep(Duration::from_millis(
            backoff(failures, fastrand::f64()) as u64
        ))
        .await;
        failures += 1;
    }
}

//! `countersign gateway`: runs a gateway with no host in its process.

use std::fs;
use std::io::ErrorKind;

use anyhow::{Context, Result, ensure};
use axum::Router;
use gateway::{Relay, Settings};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};

use crate::address::{Origin, bind, is_loopback_name};
use crate::app;
use crate::data_dir::DataDir;
use crate::environment::{GATEWAY_TOKEN, variable};
use crate::flags::GatewayFlags;

const DEFAULT_PORT: u16 = 7576;
const TOKEN_FILE: &str = "join-token";

/// Serves until the process is told to end.
pub async fn run(flags: &GatewayFlags, data_dir: &DataDir) -> Result<()> {
    raise_open_file_limit();
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;

    let tls = match (&flags.tls_cert, &flags.tls_key) {
        (Some(chain), Some(key)) => Some(gateway::tls_from_files(chain, key)?),
        _ => None,
    };
    let token = join_token(data_dir)?;
    let listener = bind(flags.listen.with_default_port(DEFAULT_PORT), "--listen").await?;

    let nats_url = flags.nats.clone();
    let settings = Settings {
        connections: flags.max_connections,
        proxies: flags.trusted_proxy.clone(),
        nats_url: nats_url.or_else(|| variable("COUNTERSIGN_NATS_URL")),
    };
    let relay = Relay::new(settings).await?;
    let router = gateway::router(&relay, app::assets()?);
    let router = router.merge(gateway::standalone_router(&relay, &token));
    let router = only_for_own_name(router, flags.public_url.as_ref());

    let scheme = if tls.is_some() { "https" } else { "http" };
    let address = listener.local_addr()?;
    println!("The gateway is ready on {scheme}://{address}");

    tokio::select! {
        () = gateway::listen(listener, tls, relay.clone(), router) => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    relay.stop().await;
    Ok(())
}

/// The usual limit of 1,024 open files is far below `--max-connections`.
fn raise_open_file_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let limit = Rlimit {
        current: maximum,
        maximum,
    };
    let _ = setrlimit(Resource::Nofile, limit);
}

/// With a public URL, the gateway answers only to that name and to localhost.
fn only_for_own_name(router: Router, public_url: Option<&Origin>) -> Router {
    let own_name = public_url.map(Origin::host_name);
    let is_allowed = move |name: &str| match &own_name {
        Some(own_name) => name == own_name || is_loopback_name(name),
        None => true,
    };
    gateway::only_from(is_allowed, router)
}

/// Returns the token in the environment, or else the one in the data directory, which is made up
/// the first time.
fn join_token(data_dir: &DataDir) -> Result<String> {
    if let Some(token) = variable(GATEWAY_TOKEN) {
        return Ok(token);
    }

    let path = data_dir.path().join(TOKEN_FILE);
    let shown_path = path.display();
    if let Err(error) = path.metadata()
        && error.kind() == ErrorKind::NotFound
    {
        let line = format!("{}\n", channel::random_id());
        data_dir.write_secret(TOKEN_FILE, line.as_bytes())?;
    }

    let text = fs::read_to_string(&path).with_context(|| format!("{shown_path} cannot be read"))?;
    let token = text.trim_start_matches('\u{feff}').trim();
    ensure!(
        !token.is_empty(),
        "{shown_path} is empty. Delete it, and a new token will be made."
    );
    println!("Hosts join with {GATEWAY_TOKEN} set to the token in {shown_path}");
    Ok(token.to_owned())
}

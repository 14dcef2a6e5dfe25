//! `countersign gateway`: a gateway with no host in its process.

use std::io::ErrorKind;

use anyhow::{Context, Result, ensure};
use gateway::{Relay, Settings};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};

use crate::address::{Origin, bind, is_loopback_name};
use crate::data_dir::DataDir;
use crate::environment::{GATEWAY_TOKEN, variable};
use crate::flags::GatewayFlags;

const PORT: u16 = 7576;
const TOKEN_FILE: &str = "join-token";

pub async fn run(flags: &GatewayFlags, data_dir: &DataDir) -> Result<()> {
    // The usual limit of 1,024 open files is far below --max-connections.
    let most = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: most,
            maximum: most,
        },
    );
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );

    let tls = flags
        .tls_cert
        .as_ref()
        .zip(flags.tls_key.as_ref())
        .map(|(chain, key)| gateway::tls_from_files(chain, key))
        .transpose()?;
    let (token, listener) = (
        join_token(data_dir)?,
        bind(flags.listen.or_port(PORT), "--listen").await?,
    );
    let nats_url = flags
        .nats
        .clone()
        .or_else(|| variable("COUNTERSIGN_NATS_URL"));
    let relay = Relay::new(Settings {
        connections: flags.max_connections,
        proxies: flags.trusted_proxy.clone(),
        nats_url,
    })
    .await?;
    let router = gateway::router(&relay, crate::app::assets()?)
        .merge(gateway::standalone_router(&relay, &token));
    let own_name = flags.public_url.as_ref().map(Origin::name);
    let router = gateway::only_from(
        move |name| {
            own_name
                .as_ref()
                .is_none_or(|own| own == name || is_loopback_name(name))
        },
        router,
    );

    println!(
        "The gateway is ready on {}://{}",
        if tls.is_some() { "https" } else { "http" },
        listener.local_addr()?
    );
    tokio::select! {
        () = gateway::listen(listener, tls, relay.clone(), router) => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    relay.stop().await;
    Ok(())
}

/// The variable's; or else the one in the data directory, which is made up the first time.
fn join_token(data_dir: &DataDir) -> Result<String> {
    if let Some(token) = variable(GATEWAY_TOKEN) {
        return Ok(token);
    }
    let path = data_dir.0.join(TOKEN_FILE);
    if path
        .metadata()
        .is_err_and(|error| error.kind() == ErrorKind::NotFound)
    {
        data_dir.write_secret(TOKEN_FILE, format!("{}\n", channel::random_id()).as_bytes())?;
    }
    let text = std::fs::read_to_string(&path)
        .with_context(|| format!("{} cannot be read", path.display()))?;
    let token = text.trim_start_matches('\u{feff}').trim();
    ensure!(
        !token.is_empty(),
        "{} is empty. Delete it, and a new token will be made.",
        path.display()
    );
    println!(
        "Hosts join with {GATEWAY_TOKEN} set to the token in {}",
        path.display()
    );
    Ok(token.to_owned())
}

//! Runs a host and a gateway in one process, joined in memory, on one loopback port.

use std::io::ErrorKind;
use std::net::Ipv4Addr;

use anyhow::{Result, anyhow};
use axum::serve::ListenerExt;
use gateway::{Connection, Relay};
use host::{Host, Options};
use tokio::net::TcpListener;

use crate::data_dir::{Address, DataDir};
use crate::environment::{self, variable};
use crate::flags::Flags;

const LOOPBACK_NAMES: [&str; 2] = ["127.0.0.1", "localhost"];

/// There is no orderly shutdown. Every commit is durable and commands end with the process, so any exit is safe.
pub async fn serve(flags: Flags, data_dir: &DataDir) -> Result<()> {
    let (chosen_model, assets) = (environment::chosen_model(&flags, &variable)?, crate::app::assets()?);
    let listener = listen(flags.port).await?;
    let url = format!("http://{}", listener.local_addr()?);
    let host = Host::open(Options {
        data_dir: data_dir.0.clone(),
        workspace: flags.dir,
        demo: flags.demo,
        chosen_model,
        fallback_model: environment::fallback_model(&variable),
        api_token: variable(environment::TOKEN),
        secret_variables: environment::secret_variables(),
    })
    .await?;
    data_dir.publish(&Address { url: url.clone(), token: host.api_token().to_owned() })?;

    let relay = Relay::default();
    let mut browsers = relay.attach(host.id());
    let router =
        gateway::only_from(&LOOPBACK_NAMES, gateway::router(relay, assets).merge(host::api_router(host.clone())));
    match host.model_name().as_str() {
        _ if flags.demo => println!("Demo: a scripted model works on a temporary sample project."),
        "" => println!("No model yet. Connect one in the browser, or try the demo there."),
        name => println!("Model: {name}. Once you leave plan mode, its commands run unconfined."),
    }
    println!("Countersign is ready. Sign in: {url}/{}", host.new_link());
    if !flags.no_open {
        // A link works once, so the printed one is left for the user.
        open_browser(&format!("{url}/{}", host.new_link()));
    }
    tokio::spawn(async move {
        while let Some(Connection { incoming, outgoing }) = browsers.recv().await {
            tokio::spawn(host.clone().serve(incoming, outgoing));
        }
    });
    Ok(axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), router).await?)
}

pub fn open_browser(link: &str) {
    if let Err(error) = open::that_detached(link) {
        eprintln!("No browser could be opened ({error}). Open the link above yourself.");
    }
}

async fn listen(port: u16) -> Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("Port {port} is already in use by another program. Choose another with --port.")
        }
        _ => anyhow!("Port {port} cannot be used: {error}. Choose another with --port."),
    })
}

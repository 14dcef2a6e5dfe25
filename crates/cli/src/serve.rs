//! Runs a host.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::Result;
use host::{Host, Options};
use protocol::OWN_AGENT;

use crate::config::Config;
use crate::data_dir::{Address, DataDir};
use crate::environment::{self, variable};
use crate::flags::Flags;
use crate::remote::Doors;

/// There is no orderly shutdown. Every commit is durable and commands end with the process, so any exit is safe.
pub async fn serve(flags: &Flags, data_dir: &DataDir) -> Result<()> {
    let Started {
        host,
        url,
        public_url,
        serving,
    } = start(flags, data_dir).await?;
    let info = host.info();
    let agent = info
        .agents
        .first()
        .filter(|agent| agent.id != OWN_AGENT)
        .map_or("", |agent| &agent.title);
    match info.model.as_str() {
        _ if flags.demo => println!("Demo: a scripted model works on a temporary sample project."),
        _ if !agent.is_empty() => {
            println!("Agent: {agent}. It runs its own tools, outside the sandbox.")
        }
        "" => println!("No model yet. Connect one in the browser, or try the demo there."),
        name => println!("Model: {name}"),
    }
    println!(
        "Sandbox: {}",
        crate::doctor::describe(&info.sandbox.unwrap_or_default())
    );
    if let Some(public_url) = public_url {
        println!("Other devices use {public_url}. `countersign pair` signs one in.");
    }
    println!("Countersign is ready. Sign in: {url}/{}", host.new_link());
    if !flags.no_open {
        // A link works once, so the printed one is left for the user.
        open_browser(&format!("{url}/{}", host.new_link()), &info.workspaces);
    }
    serving.await
}

pub struct Started {
    host: Arc<Host>,
    url: String,
    public_url: Option<String>,
    pub serving: Pin<Box<dyn Future<Output = Result<()>> + Send>>,
}

/// The caller holds the data directory's lock.
pub async fn start(flags: &Flags, data_dir: &DataDir) -> Result<Started> {
    data_dir.check_room()?;
    let (config, assets) = (
        Config::load(flags.config.as_deref())?,
        crate::app::assets()?,
    );
    let servers = config.servers(flags.mcp_config.as_deref())?;
    config
        .warnings()
        .chain(servers.warnings)
        .for_each(|warning| eprintln!("countersign: {warning}"));
    let doors = Doors::open(flags, &config).await?;
    let (url, public_url) = (doors.local_url.clone(), doors.public_url.clone());
    let key_variables = [config.key_variables(), servers.variables].concat();
    let mut secrets = crate::secrets::values(&key_variables);
    secrets.extend(
        config
            .remote
            .gateway_token
            .as_ref()
            .map(|token| token.trim().to_owned()),
    );
    let mut options = Options {
        secrets,
        public_url: public_url.clone(),
        notifier: config.notifier(),
        data_dir: data_dir.0.clone(),
        workspace: flags.dir.clone(),
        demo: flags.demo,
        chosen_model: environment::chosen_model(&flags.model, &variable)?,
        other_models: config.models()?,
        context_window: flags.context_window.unwrap_or_default(),
        mcp: servers.options,
        agents: config.agents(flags.model.agent.as_ref())?,
        api_token: variable(environment::TOKEN),
        permissions: flags.permissions.unwrap_or(config.permissions()),
        amendments: config.amendments(),
        confinement: config.confinement(),
    };
    options.confinement.places.hidden_variables = crate::secrets::conceal(&key_variables);
    // A workspace's own file stays readable, or git would see it as changed.
    let root = options.workspace.canonicalize().ok();
    let is_apart = |path: &&PathBuf| {
        !path
            .canonicalize()
            .is_ok_and(|real| root.iter().any(|root| real.starts_with(root)))
    };
    options
        .confinement
        .places
        .hidden
        .extend(servers.path.iter().filter(is_apart).cloned());
    options.confinement.places.frozen.extend(servers.path);
    let host = Host::open(options).await?;
    data_dir.publish(&Address {
        url: url.clone(),
        token: host.api_token().to_owned(),
    })?;

    tokio::spawn(host.clone().keep_awake(config.awake()));
    let serving = doors.serve(host.clone(), assets).await?;
    Ok(Started {
        host,
        url,
        public_url,
        serving: Box::pin(serving),
    })
}

pub fn open_browser(link: &str, workspaces: &[impl AsRef<Path>]) {
    let path = sandbox::path_outside(workspaces);
    let start = |mut opener: Command| {
        opener
            .env("PATH", &path)
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        tokio::process::Command::from(opener).spawn().is_ok()
    };
    if !open::commands(link).into_iter().any(start) {
        eprintln!("No browser could be opened. Open the link above yourself.");
    }
}

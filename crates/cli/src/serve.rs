//! Starts a host from the flags, the config files and the environment.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use anyhow::Result;
use host::{Host, Options};
use protocol::{HostInfo, ModelSettings, OWN_AGENT, Permissions, SandboxInfo, SandboxKind};
use sandbox::Places;

use crate::config::{Config, McpConfig};
use crate::data_dir::{Address, DataDir};
use crate::doctor::describe_sandbox;
use crate::environment::{API_TOKEN, chosen_model, variable};
use crate::flags::Flags;
use crate::remote::Endpoints;
use crate::{app, secrets};

/// A host that is open, and is served until the process ends.
pub struct Started {
    host: Arc<Host>,
    local_url: String,
    public_url: Option<String>,
    /// Whether the usual agent is an outside one that the config lets into the sandbox.
    is_agent_sandboxed: bool,
}

impl Started {
    fn new_sign_in_link(&self) -> String {
        format!("{}/{}", self.local_url, self.host.new_link())
    }
}

/// Starts a host, tells the user how to reach it, and serves it for ever.
///
/// There is no orderly shutdown. Every commit is durable and commands end with the process, so any
/// exit is safe.
pub async fn serve(flags: &Flags, data_dir: &DataDir) -> Result<()> {
    let started = start(flags, data_dir).await?;
    let info = started.host.info();

    print_agent_or_model(flags, &info, started.is_agent_sandboxed);
    let sandbox = info.sandbox.unwrap_or_default();
    println!("Sandbox: {}", describe_sandbox(&sandbox));
    if let Some(public_url) = &started.public_url {
        println!("Other devices use {public_url}. `countersign pair` signs one in.");
    }
    let link = started.new_sign_in_link();
    println!("Countersign is ready. Sign in: {link}");

    if !flags.no_open {
        // A link works once, so the printed one is left for the user.
        open_browser(&started.new_sign_in_link(), &info.workspaces);
    }
    std::future::pending().await
}

fn print_agent_or_model(flags: &Flags, info: &HostInfo, is_agent_sandboxed: bool) {
    if flags.demo {
        println!("Demo: a scripted model works on a temporary sample project.");
    } else if let Some(agent) = info.agents.first()
        && agent.id != OWN_AGENT
        && !agent.title.is_empty()
    {
        let title = &agent.title;
        println!(
            "Agent: {title}. {}",
            describe_confinement(info, is_agent_sandboxed)
        );
    } else if info.model.is_empty() {
        println!("No model yet. Connect one in the browser, or try the demo there.");
    } else {
        println!("Model: {}", info.model);
    }
}

/// Says where a new session's outside agent runs.
fn describe_confinement(info: &HostInfo, is_agent_sandboxed: bool) -> &'static str {
    let kind = info.sandbox.as_ref().map(SandboxInfo::kind);
    if !is_agent_sandboxed {
        "It runs outside the sandbox, as the config file says, and is only watched."
    } else if kind != Some(SandboxKind::Bubblewrap) {
        "It runs outside the sandbox and is only watched, since only bubblewrap can hold it."
    } else if info.permissions() == Permissions::Full {
        "It plans in the sandbox, and works outside it with full access."
    } else {
        "It runs in the sandbox."
    }
}

/// Opens the host and publishes its address. The caller must hold the data directory's lock.
pub async fn start(flags: &Flags, data_dir: &DataDir) -> Result<Started> {
    let config = Config::load(flags.config.as_deref())?;
    let mcp = config.load_mcp(flags.mcp_config.as_deref(), &flags.dir)?;
    for warning in config.warnings().iter().chain(&mcp.warnings) {
        eprintln!("countersign: {warning}");
    }

    let model = chosen_model(&flags.model, &variable)?;
    start_with(flags, data_dir, config, mcp, model).await
}

/// Does the same as [`start`], with what the config files say and the default model.
pub async fn start_with(
    flags: &Flags,
    data_dir: &DataDir,
    config: Config,
    mcp: McpConfig,
    chosen_model: Option<ModelSettings>,
) -> Result<Started> {
    let endpoints = Endpoints::bind(flags, &config).await?;
    let local_url = endpoints.local_url.clone();
    let public_url = endpoints.public_url.clone();

    let secret_variables = [config.key_variables(), mcp.secret_variables].concat();
    let mut known_secrets = secrets::values(&secret_variables);
    known_secrets.extend(config.remote.gateway_token());
    known_secrets.extend(mcp.secrets);
    let mut options = Options {
        secrets: known_secrets,
        public_url: public_url.clone(),
        notifier: config.notifier(),
        data_dir: data_dir.path().to_owned(),
        name: flags.name.clone(),
        workspace: flags.dir.clone(),
        demo: flags.demo,
        chosen_model,
        other_models: config.models()?,
        context_window: flags.context_window.unwrap_or_default(),
        mcp: mcp.options,
        agents: config.agents(flags.model.agent.as_ref())?,
        index: config.index(),
        api_token: variable(API_TOKEN),
        permissions: flags.permissions.unwrap_or(config.permissions()),
        amendments: config.amendments(),
        confinement: config.confinement(),
    };

    proxy::raise_descriptor_limit();
    for port in endpoints.ports() {
        options.confinement.own_ports.add(port);
    }

    // Concealing wipes the secrets from the environment, so it comes after all that reads them.
    let places = &mut options.confinement.places;
    places.hidden_variables = secrets::conceal(&secret_variables);
    for mcp_file in mcp.files {
        protect_mcp_file(places, mcp_file, &flags.dir);
    }

    let is_agent_sandboxed = options.agents.is_default_sandboxed();
    let opening = async {
        data_dir.check_free_space()?;
        let host = Host::open(options).await?;
        data_dir.publish_address(&Address {
            url: local_url.clone(),
            token: host.api_token().to_owned(),
        })?;
        Ok(host)
    };
    let host = endpoints.serve(app::assets()?, opening).await?;
    tokio::spawn(host.clone().keep_awake(config.awake()));
    Ok(Started {
        host,
        local_url,
        public_url,
        is_agent_sandboxed,
    })
}

/// Keeps commands from changing a file that defines MCP servers, and from reading it. A file that is
/// in the workspace stays readable, or git would see it as changed.
fn protect_mcp_file(places: &mut Places, file: PathBuf, workspace: &Path) {
    let is_in_workspace = match (workspace.canonicalize(), file.canonicalize()) {
        (Ok(workspace), Ok(file)) => file.starts_with(workspace),
        _ => false,
    };
    if !is_in_workspace {
        places.hidden.push(file.clone());
    }
    places.frozen.push(file);
}

/// Opens `link` in the user's browser. No program in one of the `workspaces` is run for that.
pub fn open_browser(link: &str, workspaces: &[impl AsRef<Path>]) {
    let search_path = sandbox::path_outside(workspaces);
    for mut opener in open::commands(link) {
        opener
            .env("PATH", &search_path)
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        if tokio::process::Command::from(opener).spawn().is_ok() {
            return;
        }
    }
    eprintln!("No browser could be opened. Open the link above yourself.");
}

//! `countersign doctor`: what works on this machine, and the remedy for what does not.

use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use host::AgentOptions;
use models::Model;
use protocol::{Access, SandboxInfo, SandboxKind};
use sandbox::{Launch, Sandbox};

use crate::config::Config;
use crate::data_dir::DataDir;
use crate::environment::{chosen_model, variable};
use crate::flags::ModelFlags;

const MEND_SANDBOX: &str = "Install bubblewrap (`apt install bubblewrap`, or your system's package), and check \
    `sandbox.use` in the config file. If it is installed, allow it to make user namespaces: Ubuntu needs an AppArmor \
    profile for it, and a container needs the right to.";

/// Fails if any check does.
pub async fn doctor(
    config: Option<&Path>,
    mcp_config: Option<&Path>,
    data_dir: &DataDir,
    flags: &ModelFlags,
) -> Result<()> {
    let loaded = Config::load(config);
    let mut confinement = loaded
        .as_ref()
        .map_or_else(|_| Config::default().confinement(), Config::confinement);
    confinement.places.hidden_variables = crate::secrets::holders(
        &loaded
            .as_ref()
            .map(Config::key_variables)
            .unwrap_or_default(),
    );
    let sandbox = Sandbox::detect(
        confinement.places,
        confinement.choice,
        confinement.bubblewrap,
        &std::env::temp_dir(),
    )
    .await;
    let agents = loaded
        .as_ref()
        .unwrap_or(&Config::default())
        .agents(flags.agent.as_ref())
        .unwrap_or_default();
    let answerer = match agents.outside_default() {
        Some(name) => (
            "Agent",
            check_agent(name, &agents, &sandbox).await,
            "docs/agents.md says how to set each up.",
        ),
        None => (
            "Model",
            check_model(loaded.as_ref().ok(), data_dir, flags).await,
            "Set a provider's key such as ANTHROPIC_API_KEY, check --base-url and --model, or connect a model in the app.",
        ),
    };
    let checks = [
        (
            "Config",
            check_config(&loaded, mcp_config),
            "Correct the file. docs/configuration.md lists its keys.",
        ),
        ("Sandbox", check_sandbox(&sandbox), MEND_SANDBOX),
        (
            "Git",
            check_git(&sandbox).await,
            "Install git. Without it there are no worktrees, and the agent cannot read history.",
        ),
        (
            "Data directory",
            check_data_dir(data_dir).await,
            "Do as it says. docs/configuration.md has more on backups.",
        ),
        answerer,
    ];
    for (name, outcome, remedy) in &checks {
        match outcome {
            Ok(finding) => println!("ok       {name}: {finding}"),
            Err(error) => println!("PROBLEM  {name}: {error:#}\n         Remedy: {remedy}"),
        }
    }
    let problems = checks
        .iter()
        .filter(|(_, outcome, _)| outcome.is_err())
        .count();
    ensure!(
        problems == 0,
        "{problems} of {} checks found a problem.",
        checks.len()
    );
    Ok(())
}

/// One sentence on what holds, and then why nothing stronger does.
pub fn describe(sandbox: &SandboxInfo) -> String {
    let holds = match sandbox.kind() {
        SandboxKind::Bubblewrap => "bubblewrap.",
        SandboxKind::Seatbelt => "sandbox-exec, which is untested beyond its check at start-up.",
        SandboxKind::Landlock => {
            "Landlock alone. Planning has its shell, but every other command asks first."
        }
        SandboxKind::None => "none. Plan mode has no shell, and every command asks first.",
    };
    format!("{holds} {}", sandbox.reason).trim_end().to_owned()
}

fn check_config(config: &Result<Config>, mcp_config: Option<&Path>) -> Result<String> {
    let config = config.as_ref().map_err(|error| anyhow!("{error:#}"))?;
    let (models, servers) = (config.models()?, config.servers(mcp_config)?);
    config.agents(None)?;
    let warnings: Vec<String> = config.warnings().chain(servers.warnings).collect();
    ensure!(warnings.is_empty(), "{}", warnings.join(" "));
    let file = config
        .path
        .as_ref()
        .map_or("no file".to_owned(), |path| path.display().to_string());
    Ok(format!(
        "{file}; models: {}; MCP servers: {}.",
        models.len(),
        servers.options.servers.len()
    ))
}

fn check_sandbox(sandbox: &Sandbox) -> Result<String> {
    let info = sandbox.info();
    ensure!(info.reason.is_empty(), "{}", describe(&info));
    Ok(describe(&info))
}

/// In the sandbox: that is where the agent runs it, and PATH may lead into a workspace.
async fn check_git(sandbox: &Sandbox) -> Result<String> {
    let (folder, mut output) = (tempfile::tempdir()?, Vec::new());
    let access = if sandbox.info().kind() == SandboxKind::None {
        Access::Unconfined
    } else {
        Access::ReadOnly
    };
    let folder = &folder.path().canonicalize()?;
    let launch = Launch::new("git --version", access, folder, folder);
    let finished = sandbox.spawn(launch)?.finish(|bytes| {
        output.extend_from_slice(bytes);
        true
    });
    let (code, output) = (
        finished.await?,
        String::from_utf8_lossy(&output).trim().to_owned(),
    );
    if code == 0 {
        Ok(output)
    } else {
        Err(anyhow!(output))
    }
}

async fn check_data_dir(data_dir: &DataDir) -> Result<String> {
    let (path, is_in_use) = (data_dir.0.display(), data_dir.lock()?.is_none());
    data_dir.check_room()?;
    host::verify_database(&data_dir.0).await?;
    Ok(format!(
        "{path}{}",
        if is_in_use {
            ", where a host is running."
        } else {
            ""
        }
    ))
}

async fn check_agent(name: &str, agents: &AgentOptions, sandbox: &Sandbox) -> Result<String> {
    let (folder, secrets) = (tempfile::tempdir()?, crate::secrets::values(&[]));
    let info = agents
        .try_out(name, sandbox, folder.path(), secrets)
        .await
        .map_err(anyhow::Error::msg)?;
    Ok(format!(
        "{} starts, with {} models.",
        info.title,
        info.models.len()
    ))
}

async fn check_model(
    config: Option<&Config>,
    data_dir: &DataDir,
    flags: &ModelFlags,
) -> Result<String> {
    let stored = host::stored_model(&data_dir.0).await.ok().flatten();
    let Some(settings) = chosen_model(flags, &variable)?
        .or(stored)
        .or_else(|| Some(config?.models().ok()?.into_iter().next()?.1))
    else {
        bail!("none is connected.");
    };
    let model = Model::new(settings).map_err(anyhow::Error::msg)?;
    model
        .check()
        .await
        .map_err(|error| anyhow!("{} does not answer. {error}", model.name()))?;
    Ok(format!("{} answers.", model.name()))
}

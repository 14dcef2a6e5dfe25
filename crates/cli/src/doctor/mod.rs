//! `countersign doctor`: says what works on this machine, and the remedy for what does not.

mod findings;
mod sample;
mod trial;

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use checkpoints::EventCoverage;
use host::AgentOptions;
use models::Model;
use protocol::{Access, ModelSettings, SandboxInfo, SandboxKind};
use sandbox::{Policy, Sandbox, Stdio, shell_argv};

use crate::config::Config;
use crate::data_dir::DataDir;
use crate::environment::{chosen_model, variable};
use crate::flags::{DoctorFlags, Flags, ModelFlags};
use crate::secrets;

const CONFIG_REMEDY: &str = "Correct the file. docs/configuration.md lists its keys.";
const SANDBOX_REMEDY: &str = "Install bubblewrap (`apt install bubblewrap`, or your system's \
    package), and check `sandbox.use` in the config file. If it is installed, allow it to make \
    user namespaces: Ubuntu needs an AppArmor profile for it, and a container needs the right to.";
const UNTESTED_COMMANDS: &str =
    "Run these commands, and then start Countersign again. They are untested.";
const GIT_REMEDY: &str =
    "Install git. Without it there are no worktrees, and the agent cannot read history.";
const WATCHES_REMEDY: &str = "Run `echo fs.inotify.max_user_watches=1048576 | sudo tee \
    /etc/sysctl.d/60-watches.conf && sudo sysctl --system`, and start Countersign again.";
const DATA_DIR_REMEDY: &str = "Do as it says. docs/configuration.md has more on backups.";
const AGENT_REMEDY: &str = "docs/agents.md says how to set each up.";
const MODEL_REMEDY: &str = "Set a provider's key such as ANTHROPIC_API_KEY, check --base-url and \
    --model, or connect a model in the app.";

/// The lines that follow a check's first one start under its name.
const INDENT: &str = "         ";

struct Check<'a> {
    name: &'static str,
    /// What the check found, or the problem.
    outcome: Result<String>,
    remedy: &'a str,
}

/// Runs all checks and prints them. It fails if any of them does.
pub async fn run(flags: Flags, data_dir: &DataDir, doctor: DoctorFlags) -> Result<()> {
    let model_flags = &doctor.model;
    // A config file that cannot be loaded fails its own check. The others go on without it.
    let loaded = Config::load(flags.config.as_deref());
    let default_config = Config::default();
    let config = loaded.as_ref().unwrap_or(&default_config);

    let scratch = tempfile::tempdir().context("No temporary folder can be made. Check TMPDIR")?;
    let sandbox = detect_sandbox(config, scratch.path()).await;
    let agents = config
        .agents(model_flags.agent.as_ref())
        .unwrap_or_default();
    let mut model = None;
    let agent_or_model = match agents.outside_default() {
        Some(name) => Check {
            name: "Agent",
            outcome: check_agent(name, &agents, &sandbox).await,
            remedy: AGENT_REMEDY,
        },
        None => {
            let found = find_model(loaded.as_ref().ok(), data_dir, model_flags).await;
            model = found.as_ref().ok().cloned();
            Check {
                name: "Model",
                outcome: check_model(found).await,
                remedy: MODEL_REMEDY,
            }
        }
    };
    let does_answer = agent_or_model.outcome.is_ok();

    let sandbox_remedy = sandbox_remedy(&sandbox.info());
    let mut checks = vec![
        Check {
            name: "Config",
            outcome: check_config(&loaded, &flags),
            remedy: CONFIG_REMEDY,
        },
        Check {
            name: "Sandbox",
            outcome: check_sandbox(&sandbox),
            remedy: &sandbox_remedy,
        },
        Check {
            name: "Git",
            outcome: check_git(&sandbox).await,
            remedy: GIT_REMEDY,
        },
        Check {
            name: "File events",
            outcome: check_file_events(&flags.dir),
            remedy: WATCHES_REMEDY,
        },
        Check {
            name: "Data directory",
            outcome: check_data_dir(data_dir).await,
            remedy: DATA_DIR_REMEDY,
        },
        agent_or_model,
    ];
    print_checks(&checks);

    match loaded {
        _ if !doctor.live => {}
        Ok(config) if does_answer => {
            println!("{INDENT}Trying a sample task in a temporary folder…");
            let setup = trial::Setup {
                flags: Flags {
                    model: doctor.model,
                    ..flags
                },
                config,
                model,
                time_limit: Duration::from_secs(doctor.timeout.into()),
            };
            let of_trial = trial::run(setup, data_dir).await;
            print_checks(&of_trial);
            checks.extend(of_trial);
        }
        _ => println!("{INDENT}The sample task is not tried until that is mended."),
    }

    let problems = checks.iter().filter(|check| check.outcome.is_err()).count();
    ensure!(
        problems == 0,
        "{problems} of {} checks found a problem.",
        checks.len()
    );
    Ok(())
}

fn print_checks(checks: &[Check]) {
    for check in checks {
        match &check.outcome {
            Ok(finding) => println!("ok       {}: {finding}", check.name),
            Err(error) => {
                println!("PROBLEM  {}: {error:#}", check.name);
                println!("{INDENT}Remedy: {}", check.remedy);
            }
        }
    }
}

/// Says in one sentence which sandbox is in use, and then why no stronger one is.
pub fn describe_sandbox(sandbox: &SandboxInfo) -> String {
    let in_use = match sandbox.kind() {
        SandboxKind::Bubblewrap => "bubblewrap.",
        SandboxKind::Seatbelt => "sandbox-exec, which is untested beyond its check at start-up.",
        SandboxKind::Landlock => {
            "Landlock alone. Planning has its shell, but every other command asks first."
        }
        SandboxKind::None => "none. Plan mode has no shell, and every command asks first.",
    };
    format!("{in_use} {}", sandbox.reason).trim_end().to_owned()
}

async fn detect_sandbox(config: &Config, scratch: &Path) -> Sandbox {
    let mut confinement = config.confinement();
    confinement.places.hidden_variables = secrets::variables_with_secrets(&config.key_variables());
    Sandbox::detect(
        confinement.places,
        confinement.choice,
        confinement.bubblewrap,
        scratch,
    )
    .await
}

fn check_config(loaded: &Result<Config>, flags: &Flags) -> Result<String> {
    let config = loaded.as_ref().map_err(|error| anyhow!("{error:#}"))?;
    let models = config.models()?;
    let mcp = config.load_mcp(flags.mcp_config.as_deref(), &flags.dir)?;
    config.agents(None)?;

    let warnings = [config.warnings(), mcp.warnings].concat();
    ensure!(warnings.is_empty(), "{}", warnings.join(" "));

    let file = match &config.path {
        Some(path) => path.display().to_string(),
        None => "no file".to_owned(),
    };
    Ok(format!(
        "{file}; models: {}; MCP servers: {}.",
        models.len(),
        mcp.options.servers.len()
    ))
}

fn check_sandbox(sandbox: &Sandbox) -> Result<String> {
    let info = sandbox.info();
    let description = format!("{}{}", describe_sandbox(&info), describe_gaps(&info));
    ensure!(info.reason.is_empty(), description);
    Ok(description)
}

/// Says, on a line of its own, whether there are overlays and what else this sandbox lacks.
fn describe_gaps(sandbox: &SandboxInfo) -> String {
    let gaps = match sandbox.kind() {
        SandboxKind::Bubblewrap if sandbox.has_overlays => {
            "Overlays work, so planning can build and test in a throwaway copy of the workspace."
        }
        SandboxKind::Bubblewrap => {
            "Overlays do not work here, so planning is read-only and checks are not rehearsed."
        }
        SandboxKind::Landlock => {
            "There are no overlays, so planning is read-only and checks are not rehearsed. \
             Commands cannot start servers or use Unix sockets, and have no /tmp or home folder \
             of their own. A port that a command may reach is open to it on every machine."
        }
        SandboxKind::Seatbelt => {
            "There are no overlays, so planning is read-only and checks are not rehearsed. \
             Commands cannot start servers, and have no /tmp or home folder of their own."
        }
        SandboxKind::None => return String::new(),
    };
    format!("\n{INDENT}{gaps}")
}

/// Returns the commands for this machine, each on a line of its own, if they are known.
fn sandbox_remedy(sandbox: &SandboxInfo) -> String {
    if sandbox.remedy.is_empty() {
        return SANDBOX_REMEDY.to_owned();
    }
    let mut remedy = UNTESTED_COMMANDS.to_owned();
    for command in &sandbox.remedy {
        remedy += &format!("\n{INDENT}  {command}");
    }
    remedy
}

fn check_file_events(workspace: &Path) -> Result<String> {
    let finding = match EventCoverage::of(&workspace.canonicalize()?) {
        EventCoverage::Complete => "they tell what each command changes in this folder.",
        EventCoverage::Unavailable => {
            "there are none to rely on in this folder, so it is scanned around each command."
        }
        EventCoverage::TooManyFolders { limit } => bail!(
            "this folder has more than the {limit} folders that may be watched, which is half of \
             the system's limit. It works, but more slowly: it is scanned around each command."
        ),
    };
    Ok(finding.to_owned())
}

/// Runs git in the sandbox. That is where the agent runs it, and PATH may lead into a workspace.
async fn check_git(sandbox: &Sandbox) -> Result<String> {
    let temporary = tempfile::tempdir()?;
    let folder = temporary.path().canonicalize()?;
    let access = if sandbox.kind() == SandboxKind::None {
        Access::Unconfined
    } else {
        Access::ReadOnly
    };

    let workspace = folder.join("workspace");
    fs::create_dir(&workspace)?;
    let space = sandbox.space(folder.join("space"));

    let policy = Policy::for_command(access, &workspace, &space);
    let process = sandbox.spawn(&shell_argv("git --version"), policy, Stdio::Captured)?;
    let output = process.output().await?;

    let text = output.text.trim().to_owned();
    ensure!(output.exit_code == 0, text);
    Ok(text)
}

async fn check_data_dir(data_dir: &DataDir) -> Result<String> {
    let is_in_use = data_dir.try_lock()?.is_none();
    data_dir.check_free_space()?;
    host::verify_database(data_dir.path()).await?;

    let path = data_dir.path().display();
    if is_in_use {
        Ok(format!("{path}, where a host is running."))
    } else {
        Ok(path.to_string())
    }
}

async fn check_agent(name: &str, agents: &AgentOptions, sandbox: &Sandbox) -> Result<String> {
    let temporary = tempfile::tempdir()?;
    let folder = temporary.path().canonicalize()?;
    let info = agents
        .try_out(name, sandbox, &folder, secrets::values(&[]))
        .await
        .map_err(anyhow::Error::msg)?;
    let abilities = info.abilities.unwrap_or_default();
    let place = if abilities.is_confined {
        "It runs in the sandbox."
    } else {
        "It runs outside the sandbox, and is only watched."
    };
    let tools = if abilities.has_host_tools {
        "It has Countersign's tools."
    } else {
        "It has not asked for Countersign's tools yet."
    };
    Ok(format!(
        "{} starts, with {} models. {place} {tools}",
        info.title,
        info.models.len()
    ))
}

/// Returns the model that a host would use: the one that the flags name, or else the one that was
/// connected in the app, or else the config's first.
async fn find_model(
    config: Option<&Config>,
    data_dir: &DataDir,
    flags: &ModelFlags,
) -> Result<ModelSettings> {
    let stored = host::stored_model(data_dir.path()).await.ok().flatten();
    chosen_model(flags, &variable)?
        .or(stored)
        .or_else(|| config.and_then(first_model))
        .context("none is connected.")
}

async fn check_model(settings: Result<ModelSettings>) -> Result<String> {
    let model = Model::new(settings?).map_err(anyhow::Error::msg)?;
    if let Err(error) = model.check().await {
        bail!("{} does not answer. {error}", model.name());
    }
    Ok(format!("{} answers.", model.name()))
}

fn first_model(config: &Config) -> Option<ModelSettings> {
    let (_, settings) = config.models().ok()?.into_iter().next()?;
    Some(settings)
}

//! The command line.
//!
//! clap makes `--help` from the doc comments here, so they are written for users, and changing one
//! changes the help.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::LazyLock;

use clap::{ArgGroup, Parser, ValueEnum, ValueHint};
use protocol::{Permissions, Rights};

use crate::address::{ListenAddress, Origin};
use crate::config::CommandLine;

const EXIT_CODES: &str = "Exit codes:
  0  done; with --plan, the plan is ready
  1  an error, or the run failed or was stopped
  2  wrong usage
  3  a plan, an approval or a question waits: see `countersign approve`
  4  a plan's report has open steps or failed checks, or is unknown or out of date;
     with --plan, no plan was made;
     with --land, the work was held back
130  interrupted, which stops the run";

/// What `--version` prints after the program's name.
static VERSIONS: LazyLock<String> = LazyLock::new(|| {
    format!(
        "{}\ncommit {}\ndatabase format {}\nbrowser store format {}\nprotocol {}, revision {}",
        env!("CARGO_PKG_VERSION"),
        commit::COMMIT,
        host::database_format(),
        client::BROWSER_FORMAT,
        protocol::VERSION,
        protocol::REVISION
    )
});

/// A coding agent that plans first, and that you supervise from a browser.
#[derive(Parser)]
#[command(version, long_version = VERSIONS.as_str(), args_conflicts_with_subcommands = true)]
#[command(
    after_help = "The model's key comes from COUNTERSIGN_API_KEY, or the provider's usual variable.\n\
    COUNTERSIGN_TOKEN presets the JSON API's token.\n\
    COUNTERSIGN_GATEWAY_TOKEN is the secret with which a host joins a gateway."
)]
pub struct Flags {
    #[command(subcommand)]
    pub subcommand: Option<Subcommand>,
    /// The folder to work in
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    /// The port on 127.0.0.1; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 7575)]
    pub port: u16,
    /// Where sessions and keys are kept
    #[arg(long, value_name = "D", global = true)]
    pub data_dir: Option<PathBuf>,
    /// What devices call this host from now on [default: its last name, or the machine's]
    #[arg(long, value_name = "NAME")]
    pub name: Option<String>,
    /// Do not open a browser
    #[arg(long)]
    pub no_open: bool,
    /// For a service: if another host has the data directory, start when it ends
    #[arg(long, hide = true)]
    pub wait_for_lock: bool,
    /// Use a scripted model on a temporary sample project
    #[arg(long, conflicts_with_all = ["api", "base_url", "model", "agent"])]
    pub demo: bool,
    #[command(flatten)]
    pub model: ModelFlags,
    /// What a new session may do outside plan mode: ask, workspace or full [default: workspace]
    #[arg(long, value_name = "LEVEL")]
    pub permissions: Option<Permissions>,
    /// The config file [default: ~/.config/countersign/config.toml]
    #[arg(long, value_name = "FILE", global = true)]
    pub config: Option<PathBuf>,
    /// The models' context window [default: what is known of each, else 128000]
    #[arg(long, value_name = "TOKENS")]
    pub context_window: Option<u32>,
    /// A {"mcpServers": …} file [default: ~/.config/countersign/mcp.json]
    #[arg(long, value_name = "FILE", global = true)]
    pub mcp_config: Option<PathBuf>,
    /// Dial out to this gateway, so that paired devices can reach the host from anywhere
    #[arg(long, value_name = "URL")]
    pub gateway: Option<Origin>,
    /// Also serve the app, but not the JSON API, on this address: IP or IP:PORT
    #[arg(long, value_name = "ADDR")]
    pub listen: Option<ListenAddress>,
    /// Where other devices open the app [default: the gateway, or the address that --listen names]
    #[arg(long, value_name = "URL")]
    pub public_url: Option<Origin>,
}

#[derive(clap::Args)]
pub struct RunFlags {
    /// The message. What is piped in is added to it. With none or with -, standard input alone
    pub text: Option<String>,
    /// Plan, and stop at the plan
    #[arg(long)]
    pub plan: bool,
    /// The folder to work in
    #[arg(long, short = 'C', value_name = "DIR", default_value = ".", value_hint = ValueHint::DirPath)]
    pub dir: PathBuf,
    /// Go on in this session, named by the start of its id
    #[arg(long, value_name = "ID", conflicts_with_all = ["dir", "worktree", "permissions"])]
    pub session: Option<String>,
    /// Work in a new git worktree
    #[arg(long)]
    pub worktree: bool,
    /// ask, workspace or full [default: the host's]
    #[arg(long, value_name = "LEVEL")]
    pub permissions: Option<Permissions>,
    /// If the run ends well, commit its changes as you, or also open a pull request
    #[arg(long, value_name = "HOW", conflicts_with = "plan")]
    pub land: Option<LandFlag>,
    #[command(flatten)]
    pub script: ScriptFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum LandFlag {
    Commit,
    PullRequest,
}

#[derive(clap::Args)]
#[command(group = ArgGroup::new("verdict").args(["notes", "revise", "for_plan", "deny", "answer"]))]
pub struct ApproveFlags {
    /// The start of its id [default: the one session that waits]
    pub session: Option<String>,
    /// Approve the plan with these notes
    #[arg(long, value_name = "TEXT")]
    pub notes: Option<String>,
    /// Send the plan back with this feedback
    #[arg(long, value_name = "TEXT")]
    pub revise: Option<String>,
    /// Allow the approval's domain for the rest of the plan, and not only once
    #[arg(long)]
    pub for_plan: bool,
    /// Deny the approval, decline an MCP server's form, or abandon the plan
    #[arg(long)]
    pub deny: bool,
    /// Answer the question. An MCP server's form takes a JSON object of its fields
    #[arg(long, value_name = "TEXT")]
    pub answer: Option<String>,
    /// If the plan's report is clean, commit its changes as you, or also open a pull request
    #[arg(long, value_name = "HOW", conflicts_with_all = ["revise", "for_plan", "deny", "answer"])]
    pub land: Option<LandFlag>,
    /// On a terminal, do not ask first
    #[arg(long, short)]
    pub yes: bool,
    #[command(flatten)]
    pub script: ScriptFlags,
}

#[derive(clap::Args)]
pub struct ScriptFlags {
    /// Print a line of JSON for each entry, and one for the result
    #[arg(long)]
    pub json: bool,
    /// For the host that is started if none is running
    #[command(flatten)]
    pub model: ModelFlags,
}

#[derive(clap::Args)]
pub struct DoctorFlags {
    /// Also have the model take a small sample task from plan to report, in a temporary folder. Its provider bills for that
    #[arg(long)]
    pub live: bool,
    /// Give the sample task up after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 300, requires = "live")]
    pub timeout: u32,
    #[command(flatten)]
    pub model: ModelFlags,
}

#[derive(clap::Args)]
pub struct PairFlags {
    /// view, approve or full [default: approve on a public address, full on this machine]
    #[arg(long)]
    pub rights: Option<Rights>,
    /// For a browser on this machine, even if the host has a public address
    #[arg(long)]
    pub local: bool,
}

#[derive(clap::Args)]
pub struct GatewayFlags {
    /// IP or IP:PORT
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7576")]
    pub listen: ListenAddress,
    /// Share hosts with the other gateways on this NATS server. COUNTERSIGN_NATS_URL keeps a
    /// password off the command line
    #[arg(long, value_name = "URL")]
    pub nats: Option<String>,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// Its PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// Answer only to this name, and to localhost
    #[arg(long, value_name = "URL")]
    pub public_url: Option<Origin>,
    /// A reverse proxy on another machine, whose X-Forwarded-For is believed. May be repeated
    #[arg(long, value_name = "IP")]
    pub trusted_proxy: Vec<IpAddr>,
    /// Browsers and hosts together
    #[arg(long, value_name = "N", default_value_t = 20_000)]
    pub max_connections: usize,
}

#[derive(Clone, clap::Args)]
pub struct ModelFlags {
    /// The API that the model speaks
    #[arg(long, ignore_case = true)]
    pub api: Option<Api>,
    /// http://…/v1 for chat and responses; the bare origin for messages
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// The model's name
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
    /// Supervise another agent: claude, codex, opencode, a name from the config file, or a command
    /// that speaks ACP
    #[arg(long, value_name = "COMMAND")]
    pub agent: Option<CommandLine>,
}

#[derive(clap::Args)]
pub struct ListModelsFlags {
    /// The API that the provider speaks
    #[arg(long, ignore_case = true)]
    pub api: Option<Api>,
    /// The provider's URL. Without this or --api, those of the config file and the environment
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
}

#[derive(clap::Subcommand)]
pub enum Subcommand {
    /// Give the agent a task and print what it does, with no browser
    #[command(after_help = EXIT_CODES)]
    Run(RunFlags),
    /// Decide the plan, approval or question that waits, and print what follows
    #[command(after_help = EXIT_CODES)]
    Approve(ApproveFlags),
    /// Copy the database, with all sessions, devices and keys, also while the host runs
    Backup {
        /// It must not exist yet
        file: PathBuf,
    },
    /// Keep a host running as a user service: systemd, or launchd (untested)
    #[command(subcommand)]
    Service(Service),
    /// Print the script that completes this command in a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Print a link that signs one more browser in to the running host
    Pair(PairFlags),
    /// List the running host's paired devices
    Devices,
    /// Cut a device off, at once and for good
    Revoke {
        /// Its name, or the start of its id
        #[arg(allow_hyphen_values = true)]
        device: String,
    },
    /// Serve the app to devices far away, and route their sealed frames to the hosts that dial in
    Gateway(GatewayFlags),
    /// List a provider's models, with their windows and prices where those are known
    ListModels(ListModelsFlags),
    /// Check the config, the sandbox, git, the data directory and the model or agent, and say how
    /// to mend each
    Doctor(DoctorFlags),
}

#[derive(clap::Subcommand)]
pub enum Service {
    /// Start a host now and at every login, in this folder and with this PATH
    Install {
        /// As for `countersign` itself, such as a folder or --gateway URL
        #[arg(
            value_name = "FLAGS",
            allow_hyphen_values = true,
            trailing_var_arg = true
        )]
        flags: Vec<String>,
    },
    /// Stop and remove the service. Sessions and settings stay
    Uninstall,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Api {
    Chat,
    Responses,
    Messages,
}

impl From<Api> for protocol::Api {
    fn from(api: Api) -> Self {
        match api {
            Api::Chat => Self::Chat,
            Api::Responses => Self::Responses,
            Api::Messages => Self::Messages,
        }
    }
}

//! The command line.

use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use protocol::Permissions;

/// A coding agent that plans first, and that you supervise from a browser.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
#[command(after_help = "The model's key comes from COUNTERSIGN_API_KEY, or the provider's usual variable.\n\
    COUNTERSIGN_TOKEN presets the JSON API's token.")]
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
    /// Do not open a browser
    #[arg(long)]
    pub no_open: bool,
    /// Use a scripted model on a temporary sample project
    #[arg(long, conflicts_with_all = ["api", "base_url", "model"])]
    pub demo: bool,
    #[command(flatten)]
    pub model: ModelFlags,
    /// What a new session may do outside plan mode: ask, workspace or full [default: workspace]
    #[arg(long, value_name = "LEVEL")]
    pub permissions: Option<Permissions>,
    /// The config file [default: ~/.config/countersign/config.toml]
    #[arg(long, value_name = "FILE", global = true)]
    pub config: Option<PathBuf>,
}

#[derive(clap::Args)]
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
}

#[derive(clap::Subcommand)]
pub enum Subcommand {
    /// Print a link that signs one more browser in to the running host
    Pair,
    /// Check the config, the sandbox, git, the data directory and the model, and say how to mend each
    Doctor(ModelFlags),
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

//! The `countersign` binary: flags, the environment, and the wiring of a host to its gateway.

mod address;
mod app;
mod config;
mod data_dir;
mod devices;
mod doctor;
mod environment;
mod flags;
mod remote;
mod secrets;
mod serve;
mod standalone;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::data_dir::DataDir;
use crate::flags::{Flags, Subcommand};

#[tokio::main]
async fn main() -> ExitCode {
    // What goes wrong with an MCP server is in that server's own log.
    let shown = Targets::new().with_default(LevelFilter::ERROR).with_target("rmcp", LevelFilter::OFF);
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(std::io::stderr))
        .with(shown)
        .init();
    // rustls cannot choose by itself when a build has two providers.
    let _ = tokio_rustls::rustls::crypto::aws_lc_rs::default_provider().install_default();
    match run(Flags::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("countersign: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(flags: Flags) -> Result<()> {
    let data_dir = DataDir::new(flags.data_dir.clone())?;
    match &flags.subcommand {
        Some(Subcommand::Pair(pair)) => return devices::pair(&data_dir, pair).await,
        Some(Subcommand::Devices) => return devices::list(&data_dir).await,
        Some(Subcommand::Revoke { device }) => return devices::revoke(&data_dir, device).await,
        Some(Subcommand::Gateway(gateway)) => return standalone::run(gateway, &data_dir).await,
        Some(Subcommand::Doctor(model)) => {
            return doctor::doctor(flags.config.as_deref(), flags.mcp_config.as_deref(), &data_dir, model).await;
        }
        None => {}
    }
    let workspace = flags.dir.canonicalize().with_context(|| format!("{} cannot be opened", flags.dir.display()))?;
    if let Some(_lock) = data_dir.lock()? {
        return serve::serve(flags, &data_dir).await;
    }

    let link = data_dir.ask_for_link(Some(&workspace)).await?;
    println!(
        "Countersign is already running, with its own settings. {} is now one of its workspaces.",
        workspace.display()
    );
    println!("Sign in: {link}");
    if !flags.no_open {
        serve::open_browser(&data_dir.ask_for_link(None).await?, &[workspace]);
    }
    Ok(())
}

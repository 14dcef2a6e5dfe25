//! The `countersign` binary: flags, the environment, and the wiring of a host to its gateway.

mod address;
mod app;
mod config;
mod data_dir;
mod devices;
mod doctor;
mod environment;
mod flags;
mod memory;
mod remote;
mod script;
mod secrets;
mod serve;
mod service;
mod standalone;

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::data_dir::DataDir;
use crate::flags::{Flags, Service, Subcommand};

fn main() -> ExitCode {
    let flags = Flags::parse();
    if !matches!(flags.subcommand, Some(Subcommand::Gateway(_))) {
        memory::share_one_heap();
    }
    // What goes wrong with an MCP server is in that server's own log.
    let shown = Targets::new()
        .with_default(LevelFilter::ERROR)
        .with_target("rmcp", LevelFilter::OFF);
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(std::io::stderr))
        .with(shown)
        .init();
    // rustls cannot choose by itself when a build has two providers.
    let _ = tokio_rustls::rustls::crypto::aws_lc_rs::default_provider().install_default();
    match run(flags) {
        Ok(code) => code,
        Err(error) => {
            eprintln!("countersign: {}", protocol::sanitize(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

#[tokio::main]
async fn run(mut flags: Flags) -> Result<ExitCode> {
    let data_dir = DataDir::new(flags.data_dir.clone())?;
    let done = match flags.subcommand.take() {
        Some(Subcommand::Run(run)) => return script::run(flags, data_dir, run).await,
        Some(Subcommand::Approve(approve)) => {
            return script::approve(flags, data_dir, approve).await;
        }
        Some(Subcommand::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Flags::command(), "countersign", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
        Some(Subcommand::Backup { file }) => host::back_up(&data_dir.0, &file).await,
        Some(Subcommand::Service(Service::Install { flags: own })) => service::install(&flags, own),
        Some(Subcommand::Service(Service::Uninstall)) => service::uninstall(),
        Some(Subcommand::Pair(pair)) => devices::pair(&data_dir, &pair).await,
        Some(Subcommand::Devices) => devices::list(&data_dir).await,
        Some(Subcommand::Revoke { device }) => devices::revoke(&data_dir, &device).await,
        Some(Subcommand::Gateway(gateway)) => standalone::run(&gateway, &data_dir).await,
        Some(Subcommand::Doctor(model)) => {
            doctor::doctor(
                flags.config.as_deref(),
                flags.mcp_config.as_deref(),
                &data_dir,
                &model,
            )
            .await
        }
        None => open(&flags, &data_dir).await,
    };
    done.map(|()| ExitCode::SUCCESS)
}

/// Starts a host, or adds the folder to the one that is running.
async fn open(flags: &Flags, data_dir: &DataDir) -> Result<()> {
    let workspace = flags
        .dir
        .canonicalize()
        .with_context(|| format!("{} cannot be opened", flags.dir.display()))?;
    let lock = if flags.wait_for_lock {
        Some(data_dir.wait_for_lock()?)
    } else {
        data_dir.lock()?
    };
    if let Some(_lock) = lock {
        return serve::serve(flags, data_dir).await;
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

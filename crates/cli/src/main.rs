//! The `countersign` binary: flags, the environment, and the wiring of a host to its gateway.

mod address;
mod api_client;
mod app;
mod config;
mod data_dir;
mod devices;
mod doctor;
mod environment;
mod flags;
mod list_models;
mod local_site;
mod memory;
mod remote;
mod script;
mod secrets;
mod serve;
mod service;
mod standalone;
mod typesetter;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};
use clap_complete::Shell;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::data_dir::DataDir;
use crate::flags::{Flags, Service, Subcommand};

fn main() -> ExitCode {
    if typesetter::is_asked_for() {
        return typesetter::run();
    }
    let flags = Flags::parse();
    if !matches!(flags.subcommand, Some(Subcommand::Gateway(_))) {
        memory::share_one_heap();
    }
    log_errors_to_stderr();
    // rustls cannot choose by itself when a build has two providers.
    let _ = tokio_rustls::rustls::crypto::aws_lc_rs::default_provider().install_default();

    let runtime = memory::frugal_runtime().context("No threads can be started");
    match runtime.and_then(|runtime| runtime.block_on(run(flags))) {
        Ok(code) => code,
        Err(error) => {
            eprintln!("countersign: {}", protocol::sanitize(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

fn log_errors_to_stderr() {
    // What goes wrong with an MCP server is in that server's own log.
    let filter = Targets::new()
        .with_default(LevelFilter::ERROR)
        .with_target("rmcp", LevelFilter::OFF);
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(io::stderr))
        .with(filter)
        .init();
}

async fn run(mut flags: Flags) -> Result<ExitCode> {
    let data_dir = DataDir::new(flags.data_dir.clone())?;
    let Some(subcommand) = flags.subcommand.take() else {
        open(&flags, &data_dir).await?;
        return Ok(ExitCode::SUCCESS);
    };

    match subcommand {
        Subcommand::Run(run) => return script::run(flags, data_dir, run).await,
        Subcommand::Approve(approve) => return script::approve(flags, data_dir, approve).await,
        Subcommand::Completions { shell } => print_completions(shell)?,
        Subcommand::Backup { file } => host::back_up(data_dir.path(), &file).await?,
        Subcommand::Service(Service::Install { flags: arguments }) => {
            service::install(&flags, arguments)?;
        }
        Subcommand::Service(Service::Uninstall) => service::uninstall()?,
        Subcommand::Pair(pair) => devices::pair(&data_dir, &pair).await?,
        Subcommand::Devices => devices::list(&data_dir).await?,
        Subcommand::Revoke { device } => devices::revoke(&data_dir, &device).await?,
        Subcommand::ListModels(asked) => list_models::run(&flags, asked).await?,
        Subcommand::Gateway(gateway) => standalone::run(&gateway, &data_dir).await?,
        Subcommand::Doctor(doctor) => doctor::run(flags, &data_dir, doctor).await?,
    }
    Ok(ExitCode::SUCCESS)
}

fn print_completions(shell: Shell) -> io::Result<()> {
    // The generator panics if a write fails, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Flags::command(), "countersign", &mut script);
    io::stdout().write_all(&script)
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
        data_dir.try_lock()?
    };
    match lock {
        Some(_held_while_serving) => serve::serve(flags, data_dir).await,
        None => open_in_running_host(flags, data_dir, workspace).await,
    }
}

async fn open_in_running_host(flags: &Flags, data_dir: &DataDir, workspace: PathBuf) -> Result<()> {
    let link = devices::sign_in_link(data_dir, Some(&workspace)).await?;
    println!(
        "Countersign is already running, with its own settings. {} is now one of its workspaces.",
        workspace.display()
    );
    println!("Sign in: {link}");

    if !flags.no_open {
        // A link works once, so the printed one is left for the user.
        let link = devices::sign_in_link(data_dir, None).await?;
        serve::open_browser(&link, &[workspace]);
    }
    Ok(())
}

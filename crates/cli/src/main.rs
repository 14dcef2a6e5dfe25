//! The `countersign` binary: flags, the environment, and the wiring of a host to its gateway.

mod app;
mod config;
mod data_dir;
mod doctor;
mod environment;
mod flags;
mod secrets;
mod serve;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

use crate::data_dir::DataDir;
use crate::flags::{Flags, Subcommand};

#[tokio::main]
async fn main() -> ExitCode {
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(tracing::Level::ERROR).init();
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
        Some(Subcommand::Pair) => return data_dir.ask_for_link(None).await.map(|link| println!("{link}")),
        Some(Subcommand::Doctor(model)) => return doctor::doctor(flags.config.as_deref(), &data_dir, model).await,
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

//! `countersign service`: has the system's service manager keep a host running for this user.

mod launchd;
mod systemd;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use directories::BaseDirs;

use crate::config::{Config, usual_folder};
use crate::data_dir::DataDir;
use crate::flags::Flags;

/// What the manager is to run. Its output is dropped, since the sign-in link is in it and commands could read a log.
struct Job {
    /// The program, and then its arguments.
    words: Vec<String>,
    folder: String,
    /// The agent's commands need the user's tools.
    search_path: String,
    /// A service does not get the shell's `XDG_CONFIG_HOME`.
    config_home: String,
    /// With the keys, which stay out of the service's own file.
    variables_file: String,
}

struct Manager {
    file: PathBuf,
    describe: fn(&Job) -> String,
    /// Each is a command line.
    stop: Vec<String>,
    start: Vec<Vec<String>>,
    advice: fn(&Job) -> String,
}

/// `outer` has the flags that every subcommand takes, and `own` the rest.
pub fn install(outer: &Flags, own: Vec<String>) -> Result<()> {
    let mut words = vec![text(&env::current_exe()?)?];
    let shared = [
        ("--data-dir", &outer.data_dir),
        ("--config", &outer.config),
        ("--mcp-config", &outer.mcp_config),
    ];
    for (flag, path) in shared {
        words.extend(
            path.as_deref()
                .map(text)
                .transpose()?
                .map(|path| format!("{flag}={path}")),
        );
    }
    words.extend(own);
    let flags = Flags::try_parse_from(&words).unwrap_or_else(|error| error.exit());
    ensure!(
        flags.subcommand.is_none(),
        "The service runs a host. Give it a folder and flags, and no subcommand."
    );
    ensure!(
        flags.dir.is_dir(),
        "{} is not a folder.",
        flags.dir.display()
    );
    Config::load(flags.config.as_deref())?;
    let data_dir = DataDir::new(flags.data_dir)?;
    // A service does not get the XDG variables that the shell may have chosen the usual place by.
    if !words.iter().any(|word| word.starts_with("--data-dir")) {
        words.insert(1, format!("--data-dir={}", text(&data_dir.0)?));
    }
    if !flags.no_open {
        words.insert(1, "--no-open".to_owned());
    }
    words.insert(1, "--wait-for-lock".to_owned());
    let job = Job {
        words,
        folder: text(&env::current_dir()?)?,
        search_path: env::var("PATH").context("PATH cannot be read")?,
        config_home: text(BaseDirs::new().context(NO_HOME)?.config_dir())?,
        variables_file: text(&usual_folder().context(NO_HOME)?.join("service.env"))?,
    };
    let mut texts = job
        .words
        .iter()
        .chain([&job.folder, &job.search_path, &job.variables_file]);
    ensure!(
        texts.all(|text| !text.contains(char::is_control)),
        "A service cannot take a name with a control character."
    );

    // What would keep the new service from starting must not end the old one.
    data_dir.lock()?;
    let manager = manager()?;
    if manager.file.exists() {
        // It may never have started.
        let _ = run(&manager.stop);
    }
    let is_taken = data_dir.lock()?.is_none();
    let folder = manager.file.parent().context(NO_HOME)?;
    let written = fs::create_dir_all(folder)
        .and_then(|()| fs::write(&manager.file, (manager.describe)(&job)));
    written.with_context(|| format!("{} cannot be written", manager.file.display()))?;
    let started = manager.start.iter().try_for_each(|command| run(command));
    started.with_context(|| {
        format!(
            "{} is written, but the service was not started",
            manager.file.display()
        )
    })?;
    let state = if is_taken {
        "starts when the host that is running ends"
    } else {
        "starting"
    };
    println!(
        "The service is installed as {}, and {state}.",
        manager.file.display()
    );
    println!(
        "`countersign pair` signs a browser in.\n{}",
        (manager.advice)(&job)
    );
    Ok(())
}

pub fn uninstall() -> Result<()> {
    let Manager { file, stop, .. } = manager()?;
    ensure!(
        file.exists(),
        "No service is installed: there is no {}.",
        file.display()
    );
    let stopped = run(&stop);
    fs::remove_file(&file).with_context(|| format!("{} cannot be removed", file.display()))?;
    stopped.with_context(|| {
        format!(
            "{} is removed, but the service was not stopped",
            file.display()
        )
    })?;
    println!("The service is stopped and removed. Sessions and settings stay.");
    Ok(())
}

const NO_HOME: &str = "There is no home folder to keep a service in.";

fn manager() -> Result<Manager> {
    let folders = BaseDirs::new().context(NO_HOME)?;
    Ok(if cfg!(target_os = "macos") {
        launchd::manager(&folders)
    } else {
        systemd::manager(&folders)
    })
}

fn run(command: &[String]) -> Result<()> {
    let output = Command::new(&command[0]).args(&command[1..]).output();
    let output = output.with_context(|| format!("{} cannot be run", command[0]))?;
    ensure!(
        output.status.success(),
        "{}: {}",
        command.join(" "),
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}

fn text(path: &Path) -> Result<String> {
    path.to_str()
        .map(str::to_owned)
        .with_context(|| format!("A service cannot take {path:?}, which is not UTF-8."))
}

//! `countersign service`: has the system's service manager keep a host running for this user.

mod launchd;
mod systemd;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, iter};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use directories::BaseDirs;

use self::launchd::Launchd;
use self::systemd::Systemd;
use crate::config::{Config, default_folder};
use crate::data_dir::DataDir;
use crate::flags::Flags;

const NO_HOME: &str = "There is no home folder to keep a service in.";

/// What the service manager is to run.
///
/// Its output is dropped, since the sign-in link is in it and commands could read a log.
struct Service {
    program: String,
    arguments: Vec<String>,
    working_folder: String,
    /// The shell's PATH. The agent's commands need the user's tools.
    search_path: String,
    /// The shell's config folder. A service does not get its `XDG_CONFIG_HOME`.
    config_home: String,
    /// The file for the user's keys, which stay out of the service's own file.
    variables_file: String,
}

/// A system's service manager.
trait ServiceManager {
    /// Returns the path of the file that defines the service.
    fn file(&self) -> &Path;

    fn file_contents(&self, service: &Service) -> String;

    /// Starts the service that the file defines, now and at every login.
    fn start(&self) -> Result<()>;

    /// Stops the service, also for later logins.
    fn stop(&self) -> Result<()>;

    /// Returns what to tell the user once the service is installed.
    fn advice(&self, service: &Service) -> String;
}

fn system_manager() -> Result<Box<dyn ServiceManager>> {
    let folders = BaseDirs::new().context(NO_HOME)?;
    if cfg!(target_os = "macos") {
        Ok(Box::new(Launchd::new(&folders)))
    } else {
        Ok(Box::new(Systemd::new(&folders)))
    }
}

/// Installs and starts the service. Its host gets `host_arguments`, and those of `flags` that every
/// subcommand takes.
pub fn install(flags: &Flags, host_arguments: Vec<String>) -> Result<()> {
    let program = utf8(&env::current_exe()?)?;
    let mut arguments = global_arguments(flags)?;
    arguments.extend(host_arguments);

    let host_flags = check_arguments(&program, &arguments)?;
    let data_dir = DataDir::new(host_flags.data_dir.clone())?;
    let arguments = add_service_arguments(arguments, &host_flags, &data_dir)?;
    let service = Service::in_this_shell(program, arguments)?;

    // What would keep the new service from starting must not end the old one.
    data_dir.try_lock()?;
    let manager = system_manager()?;
    let file = manager.file();
    if file.exists() {
        // The old service may never have started.
        let _ = manager.stop();
    }
    let is_other_host_running = data_dir.try_lock()?.is_none();

    let folder = file.parent().context(NO_HOME)?;
    let shown_file = file.display();
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(file, manager.file_contents(&service)))
        .with_context(|| format!("{shown_file} cannot be written"))?;
    manager
        .start()
        .with_context(|| format!("{shown_file} is written, but the service was not started"))?;

    let state = if is_other_host_running {
        "starts when the host that is running ends"
    } else {
        "starting"
    };
    println!("The service is installed as {shown_file}, and {state}.");
    println!("`countersign pair` signs a browser in.");
    println!("{}", manager.advice(&service));
    Ok(())
}

/// Stops the service and removes its file.
pub fn uninstall() -> Result<()> {
    let manager = system_manager()?;
    let file = manager.file();
    let shown_file = file.display();
    ensure!(
        file.exists(),
        "No service is installed: there is no {shown_file}."
    );

    // The file goes even if the service cannot be stopped.
    let stopped = manager.stop();
    fs::remove_file(file).with_context(|| format!("{shown_file} cannot be removed"))?;
    stopped.with_context(|| format!("{shown_file} is removed, but the service was not stopped"))?;

    println!("The service is stopped and removed. Sessions and settings stay.");
    Ok(())
}

/// Writes the flags that every subcommand takes back as arguments.
fn global_arguments(flags: &Flags) -> Result<Vec<String>> {
    let global: [(&str, &Option<PathBuf>); 3] = [
        ("--data-dir", &flags.data_dir),
        ("--config", &flags.config),
        ("--mcp-config", &flags.mcp_config),
    ];
    let mut arguments = Vec::new();
    for (flag, path) in global {
        if let Some(path) = path {
            arguments.push(format!("{flag}={}", utf8(path)?));
        }
    }
    Ok(arguments)
}

/// Parses the host's arguments, and fails if a host could not start with them. On wrong usage the
/// process exits, as it does for its own arguments.
fn check_arguments(program: &String, arguments: &[String]) -> Result<Flags> {
    let flags = Flags::parse_from(iter::once(program).chain(arguments));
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
    Ok(flags)
}

/// Puts the arguments that a host needs as a service in front of the user's.
fn add_service_arguments(
    given: Vec<String>,
    flags: &Flags,
    data_dir: &DataDir,
) -> Result<Vec<String>> {
    let mut arguments = vec!["--wait-for-lock".to_owned()];
    if !flags.no_open {
        arguments.push("--no-open".to_owned());
    }
    // A service does not get the XDG variables by which the shell may have chosen the default.
    if !given.iter().any(|word| word.starts_with("--data-dir")) {
        arguments.push(format!("--data-dir={}", utf8(data_dir.path())?));
    }
    arguments.extend(given);
    Ok(arguments)
}

impl Service {
    /// Describes a service that runs in this shell's folder, with its PATH and its config folder.
    fn in_this_shell(program: String, arguments: Vec<String>) -> Result<Self> {
        let service = Self {
            program,
            arguments,
            working_folder: utf8(&env::current_dir()?)?,
            search_path: env::var("PATH").context("PATH cannot be read")?,
            config_home: utf8(BaseDirs::new().context(NO_HOME)?.config_dir())?,
            variables_file: utf8(&default_folder().context(NO_HOME)?.join("service.env"))?,
        };

        let others = [
            &service.program,
            &service.working_folder,
            &service.search_path,
            &service.variables_file,
        ];
        for text in service.arguments.iter().chain(others) {
            ensure!(
                !text.contains(char::is_control),
                "A service cannot take a name with a control character."
            );
        }
        Ok(service)
    }
}

/// Runs one of a service manager's commands, and fails with what it said if it fails.
fn run_command(program: &str, arguments: &[&str]) -> Result<()> {
    let output = Command::new(program)
        .args(arguments)
        .output()
        .with_context(|| format!("{program} cannot be run"))?;
    ensure!(
        output.status.success(),
        "{program} {}: {}",
        arguments.join(" "),
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}

fn utf8(path: &Path) -> Result<String> {
    let text = path
        .to_str()
        .with_context(|| format!("A service cannot take {path:?}, which is not UTF-8."))?;
    Ok(text.to_owned())
}

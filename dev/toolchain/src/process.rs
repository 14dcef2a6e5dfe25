//! Runs other programs, and tells the user what is going on.

use std::env;
use std::ffi::OsString;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Runs a command to its end, and fails if it does. Its output goes where ours does.
pub fn run(command: &mut Command) -> Result<()> {
    let program = program_name(command);
    let status = command
        .status()
        .with_context(|| format!("{program} could not be started"))?;
    ensure!(status.success(), "{program} failed ({status})");
    Ok(())
}

/// Runs a command to its end, and returns its standard output, trimmed.
pub fn printed(command: &mut Command) -> Result<String> {
    let program = program_name(command);
    let output = command
        .output()
        .with_context(|| format!("{program} could not be started"))?;
    ensure!(
        output.status.success(),
        "{program} failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Returns this process's PATH with some folders in front.
pub(crate) fn search_path_with(folders: &[PathBuf]) -> Result<OsString> {
    let mut search_path = folders.to_vec();
    search_path.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    Ok(env::join_paths(search_path)?)
}

fn program_name(command: &Command) -> String {
    command.get_program().to_string_lossy().into_owned()
}

/// Shows a line of progress. Cargo hides a build script's output, so the line goes to the terminal
/// itself if there is one.
pub(crate) fn announce(message: &str) {
    match OpenOptions::new().write(true).open("/dev/tty") {
        Ok(mut terminal) => {
            // The escape sequence erases Cargo's progress bar.
            let _ = writeln!(terminal, "\r\x1b[K{message}");
        }
        Err(_) => eprintln!("{message}"),
    }
}

//! The per-user folder that fetched tools are kept in.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use directories::BaseDirs;

/// The folder `name` in the cache. If it is not complete, `fetch` fills it, and the user is told `what` is coming.
pub(crate) fn cached(
    name: &str,
    what: &str,
    fetch: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let cache = BaseDirs::new()
        .context("There is no home folder to keep build tools in")?
        .cache_dir()
        .join("countersign");
    let (folder, mark) = (cache.join(name), cache.join(name).join(".complete"));
    fs::create_dir_all(&cache)?;
    // An editor and a terminal may both be building.
    let lock = File::create(cache.join(format!("{name}.lock")))?;
    lock.lock()?;
    if !mark.exists() {
        say(&format!("Fetching {what} into {} (once)", folder.display()));
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fetch(&folder).with_context(|| format!("Could not fetch {what}"))?;
        fs::write(mark, "")?;
    }
    Ok(folder)
}

/// The programs of conda-forge `packages`. `None` if no conda client is installed.
pub(crate) fn from_conda(name: &str, what: &str, packages: &[&str]) -> Option<Result<PathBuf>> {
    let conda = ["micromamba", "mamba", "conda"]
        .into_iter()
        .find_map(|name| which::which(name).ok())?;
    let prefix = cached(name, &format!("{what} from conda-forge"), |folder| {
        let options = [
            "create",
            "--yes",
            "--quiet",
            "--override-channels",
            "--channel",
            "conda-forge",
            "--prefix",
        ];
        run(Command::new(conda).args(options).arg(folder).args(packages))
    });
    Some(prefix.map(|prefix| prefix.join("bin")))
}

/// Cargo hides a build script's output, so this goes to the terminal itself if there is one.
pub(crate) fn say(message: &str) {
    match OpenOptions::new().write(true).open("/dev/tty") {
        Ok(mut terminal) => drop(writeln!(terminal, "\r\x1b[K{message}")),
        Err(_) => eprintln!("{message}"),
    }
}

pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let status = command
        .status()
        .with_context(|| format!("{program} could not be started"))?;
    ensure!(status.success(), "{program} failed ({status})");
    Ok(())
}

pub fn printed(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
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

/// `None` unless this is root on a system with apt.
pub(crate) fn apt_install(packages: &[&str]) -> Option<Result<()>> {
    let apt = which::which("apt-get")
        .ok()
        .filter(|_| printed(Command::new("id").arg("-u")).is_ok_and(|id| id == "0"))?;
    say(&format!("Installing {} with apt", packages.join(" and ")));
    let apt = |arguments: &[&str]| {
        run(Command::new(&apt)
            .env("DEBIAN_FRONTEND", "noninteractive")
            .arg("-qy")
            .args(arguments))
    };
    Some(
        apt(&["update"])
            .and_then(|()| apt(&[&["install", "--no-install-recommends"], packages].concat())),
    )
}

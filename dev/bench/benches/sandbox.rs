//! Measures what each sandbox adds to a command. The command is `true`, in a repository, beside a
//! home folder with secrets to hide, toolchains, settings and package caches. It is started as the
//! host starts it: with a listener for its proxy, and in plan mode with a copy of the workspace.

use std::fs;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use countersign_bench::{Table, percentile};
use protocol::{Access, SandboxKind};
use sandbox::{Places, Policy, Sandbox, Space, Stdio, empty_folder, shell_argv};

const RUNS: usize = 300;
/// A sandbox may add this many times what the command takes with none.
const BUDGET: u32 = 15;

const FOLDERS_IN_HOME: [&str; 21] = [
    ".aws",
    ".cache/go-build",
    ".cache/ms-playwright",
    ".cache/pip",
    ".cache/uv",
    ".cargo/bin",
    ".cargo/git",
    ".cargo/registry",
    ".config/chromium",
    ".config/gh",
    ".config/pip",
    ".gnupg",
    ".local/lib",
    ".npm",
    ".nvm",
    ".pyenv",
    ".rustup",
    ".ssh",
    "data/tmp",
    "go/pkg/mod",
    "shop",
];

const FILES_IN_HOME: [(&str, &str); 3] = [
    (".cargo/config.toml", "[net]\nretry = 3\n"),
    (
        ".config/pip/pip.conf",
        "[global]\nindex-url = https://example.org/simple\n",
    ),
    (
        ".npmrc",
        "registry=https://example.org/\n//example.org/:_authToken=secret\n",
    ),
];

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let mut table = Table::default();
    let folder = tempfile::tempdir()?;
    let home = folder.path().canonicalize()?;
    for name in FOLDERS_IN_HOME {
        fs::create_dir_all(home.join(name))?;
    }

    for (name, text) in FILES_IN_HOME {
        fs::write(home.join(name), text)?;
    }

    let workspace = home.join("shop");
    let scratch = home.join("data/tmp");
    Command::new("git")
        .args(["init", "--quiet"])
        .arg(&workspace)
        .status()?;
    let places = Places {
        home: Some(home.clone()),
        hidden: vec![home.join("data")],
        ..Places::default()
    };

    let no_sandbox = Sandbox::default();
    let space = no_sandbox.space(scratch.join("unconfined"));
    let unconfined = median_time(&no_sandbox, &space, &workspace, Access::Unconfined).await?;
    table.note(
        "The command `true` with no sandbox",
        format!("{unconfined:.1?}"),
    );

    for kind in [SandboxKind::Bubblewrap, SandboxKind::Landlock] {
        let fetched_bubblewrap = std::env::var_os("COUNTERSIGN_BWRAP").map(PathBuf::from);
        let sandbox =
            Sandbox::detect(places.clone(), Some(kind), fetched_bubblewrap, &scratch).await;
        ensure!(sandbox.info().kind() == kind, sandbox.info().reason);

        let mut overheads = Vec::new();
        for access in [Access::ReadOnly, Access::Workspace] {
            let space = sandbox.space(scratch.join(format!("{kind:?}-{access:?}")));
            let confined = median_time(&sandbox, &space, &workspace, access).await?;
            overheads.push(confined.saturating_sub(unconfined));
        }

        let figures: Vec<String> = overheads.iter().map(|time| format!("{time:.1?}")).collect();
        table.check(
            &format!("What {kind:?} adds: in plan mode, while working"),
            figures.join(", "),
            format!("{BUDGET} times that command"),
            overheads.iter().all(|time| *time <= unconfined * BUDGET),
        );
    }
    empty_folder(&home);
    Ok(table.exit_code())
}

async fn median_time(
    sandbox: &Sandbox,
    space: &Space,
    workspace: &Path,
    access: Access,
) -> Result<Duration> {
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        run_once(sandbox, space, workspace, access).await?;
        times.push(start.elapsed());
    }
    Ok(percentile(&mut times, 50))
}

async fn run_once(
    sandbox: &Sandbox,
    space: &Space,
    workspace: &Path,
    access: Access,
) -> Result<()> {
    let mut copy = None;
    if access == Access::ReadOnly && sandbox.has_overlays() {
        copy = Some(space.throwaway_copy()?);
    }

    let mut listener = None;
    let mut host_ports = Vec::new();
    if access != Access::Unconfined {
        let listener = listener.insert(space.listen((Ipv4Addr::LOCALHOST, 0).into())?);
        host_ports.push(listener.local_addr()?.port());
    }
    let proxy_url = host_ports
        .first()
        .map(|port| format!("http://127.0.0.1:{port}"));

    let policy = Policy {
        copy: copy.as_ref(),
        host_ports: &host_ports,
        proxy_url: proxy_url.as_deref(),
        ..Policy::for_command(access, workspace, space)
    };
    let process = sandbox.spawn(&shell_argv("true"), policy, Stdio::Captured)?;
    ensure!(
        process.is_in_copy() == copy.is_some(),
        "The workspace was not copied."
    );
    ensure!(process.finish(|_| true).await? == 0, "The command failed.");
    Ok(())
}

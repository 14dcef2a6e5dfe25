//! Measures what each sandbox adds to a command. The command is `true`, in a repository, beside a
//! home folder with secrets to hide.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use countersign_bench::{Table, percentile};
use protocol::{Access, SandboxKind};
use sandbox::{Places, Policy, Sandbox, Stdio, shell_argv};

const RUNS: usize = 300;
const BUDGET: Duration = Duration::from_millis(20);

const FOLDERS_IN_HOME: [&str; 9] = [
    ".ssh",
    ".gnupg",
    ".aws",
    ".config/gh",
    ".config/chromium",
    ".cargo/registry",
    ".npm",
    "data/tmp",
    "shop",
];

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let mut table = Table::default();
    let folder = tempfile::tempdir()?;
    let home = folder.path().canonicalize()?;
    for name in FOLDERS_IN_HOME {
        fs::create_dir_all(home.join(name))?;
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
    let policy = |access: Access| Policy::for_command(access, &workspace, &scratch);

    let unconfined = median_time(&Sandbox::default(), policy(Access::Unconfined)).await?;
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
        for access in [Access::ReadOnly, Access::Workspace, Access::Network] {
            let confined = median_time(&sandbox, policy(access)).await?;
            overheads.push(confined.saturating_sub(unconfined));
        }

        let figures: Vec<String> = overheads.iter().map(|time| format!("{time:.1?}")).collect();
        table.check(
            &format!("What {kind:?} adds: in plan mode, in `workspace`, with the network"),
            figures.join(", "),
            format!("{BUDGET:?}"),
            overheads.iter().all(|time| *time <= BUDGET),
        );
    }
    Ok(table.exit_code())
}

async fn median_time(sandbox: &Sandbox, policy: Policy<'_>) -> Result<Duration> {
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        let exit_code = sandbox
            .spawn(&shell_argv("true"), policy, Stdio::Captured)?
            .finish(|_| true)
            .await?;
        ensure!(exit_code == 0, "The command failed.");
        times.push(start.elapsed());
    }
    Ok(percentile(&mut times, 50))
}

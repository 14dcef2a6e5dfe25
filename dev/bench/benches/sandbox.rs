//! What each sandbox adds to a command: `true`, in a repository, beside a home folder with secrets to hide.

use std::fs;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use countersign_bench::{Table, percentile};
use protocol::{Access, SandboxKind};
use sandbox::{Launch, Places, Sandbox};

const RUNS: usize = 300;
const BUDGET: Duration = Duration::from_millis(20);

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let mut table = Table::default();
    let folder = tempfile::tempdir()?;
    let home = folder.path().canonicalize()?;
    for name in [
        ".ssh",
        ".gnupg",
        ".aws",
        ".config/gh",
        ".config/chromium",
        ".cargo/registry",
        ".npm",
        "data/tmp",
        "shop",
    ] {
        fs::create_dir_all(home.join(name))?;
    }
    let (workspace, scratch) = (home.join("shop"), home.join("data/tmp"));
    Command::new("git")
        .args(["init", "--quiet"])
        .arg(&workspace)
        .status()?;
    let places = Places {
        home: Some(home.clone()),
        hidden: vec![home.join("data")],
        ..Places::default()
    };
    let launch = |access: Access| Launch::new("true", access, &workspace, &scratch);

    let plain = time(&Sandbox::default(), launch(Access::Unconfined)).await?;
    table.note("The command `true` with no sandbox", format!("{plain:.1?}"));
    for kind in [SandboxKind::Bubblewrap, SandboxKind::Landlock] {
        let fetched = std::env::var_os("COUNTERSIGN_BWRAP").map(Into::into);
        let sandbox = Sandbox::detect(places.clone(), Some(kind), fetched, &scratch).await;
        ensure!(sandbox.info().kind() == kind, sandbox.info().reason);
        let mut added = Vec::new();
        for access in [Access::ReadOnly, Access::Workspace, Access::Network] {
            added.push(time(&sandbox, launch(access)).await?.saturating_sub(plain));
        }
        let measure = format!("What {kind:?} adds: in plan mode, in `workspace`, with the network");
        let result = added
            .iter()
            .map(|time| format!("{time:.1?}"))
            .collect::<Vec<String>>()
            .join(", ");
        table.check(
            &measure,
            result,
            format!("{BUDGET:?}"),
            added.iter().all(|time| *time <= BUDGET),
        );
    }
    Ok(table.verdict())
}

async fn time(sandbox: &Sandbox, launch: Launch<'_>) -> Result<Duration> {
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        ensure!(
            sandbox.spawn(launch)?.finish(|_| true).await? == 0,
            "The command failed."
        );
        times.push(start.elapsed());
    }
    Ok(percentile(&mut times, 50))
}

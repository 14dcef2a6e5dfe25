//! What each sandbox adds to a command: `true`, in a repository, beside a home folder with secrets to hide.

use std::error::Error;
use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use countersign_sandbox::{Launch, Places, Sandbox};
use protocol::{Access, SandboxKind};

const RUNS: usize = 300;
const BUDGET: Duration = Duration::from_millis(20);

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let home = folder.path().canonicalize()?;
    for name in
        [".ssh", ".gnupg", ".aws", ".config/gh", ".config/chromium", ".cargo/registry", ".npm", "data/tmp", "shop"]
    {
        fs::create_dir_all(home.join(name))?;
    }
    let (workspace, scratch) = (home.join("shop"), home.join("data/tmp"));
    Command::new("git").args(["init", "--quiet"]).arg(&workspace).status()?;
    let places = Places { home: Some(home.clone()), hidden: vec![home.join("data")], ..Places::default() };
    let launch = |access: Access| Launch {
        command: "true",
        access,
        workspace: &workspace,
        scratch: &scratch,
        worktree_folder: None,
    };

    let (plain, _) = time(&Sandbox::default(), launch(Access::Unconfined)).await?;
    println!("No sandbox: median {plain:.1?} in {RUNS} runs");
    for kind in [SandboxKind::Bubblewrap, SandboxKind::Landlock] {
        let fetched = std::env::var_os("COUNTERSIGN_BWRAP").map(Into::into);
        let sandbox = Sandbox::detect(places.clone(), Some(kind), fetched, &scratch).await;
        if sandbox.info().kind() != kind {
            return Err(sandbox.info().reason.into());
        }
        for access in [Access::ReadOnly, Access::Workspace, Access::Network] {
            let (median, slow) = time(&sandbox, launch(access)).await?;
            let (median, slow) = (median.saturating_sub(plain), slow.saturating_sub(plain));
            println!("{kind:?}, {access:?}: adds {median:.1?} at the median, {slow:.1?} at p95");
            if median > BUDGET {
                return Err(format!("That is over the budget of {BUDGET:?}.").into());
            }
        }
    }
    Ok(())
}

/// The median and the 95th percentile.
async fn time(sandbox: &Sandbox, launch: Launch<'_>) -> Result<(Duration, Duration), Box<dyn Error>> {
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        if sandbox.spawn(launch)?.finish(|_| true).await? != 0 {
            return Err("The command failed.".into());
        }
        times.push(start.elapsed());
    }
    times.sort();
    Ok((times[RUNS / 2], times[RUNS * 95 / 100]))
}

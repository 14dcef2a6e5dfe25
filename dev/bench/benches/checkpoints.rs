//! Times a checkpoint by a full scan after a small edit, beside `git status`, in a repository of 50,000 files.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use checkpoints::{Checkpoints, CompareWith, Limits, Scope};
use countersign_bench::{Table, percentile};

const FILES: usize = 50_000;
const RUNS: usize = 31;
const GITIGNORE: &str = "/target\nnode_modules/\n*.log\n*.py[cod]\n.env*\n!.env.example\ndist/\n\
    **/build/*.o\n.DS_Store\n*~\n";

fn main() -> Result<ExitCode> {
    let mut table = Table::default();
    let home = tempfile::tempdir()?;
    let workspace = home.path().canonicalize()?.join("project");
    make_repository(&workspace)?;

    // Git and checkpoints both read a file again for as long as its times are too new to trust.
    std::thread::sleep(Duration::from_secs(4));
    git(&workspace, &["status"])?;

    let checkpoints = Checkpoints::new(&home.path().join("git"), &workspace, Limits::default());
    let start = Instant::now();
    let repository = workspace.join(".git");
    let scope = Scope {
        repository: Some(&repository),
        ..Scope::default()
    };
    let baseline = checkpoints.take(&scope)?.id;
    table.note(
        "The first checkpoint of 50,000 files",
        format!("{:.1?}", start.elapsed()),
    );

    let mut checkpoint_times = Vec::new();
    let mut git_times = Vec::new();
    for run in 0..RUNS {
        fs::write(source_file(&workspace, run * 1500), "edited\n")?;

        let start = Instant::now();
        let taken = checkpoints.take(&Scope {
            compare_with: Some(CompareWith::Baseline(&baseline)),
            ..scope
        })?;
        checkpoint_times.push(start.elapsed());

        let start = Instant::now();
        git(&workspace, &["status"])?;
        git_times.push(start.elapsed());

        let changes = checkpoints.changes(&baseline, &taken.id)?;
        ensure!(changes.len() == run + 1, "An edit was missed.");
    }

    let checkpoint_median = percentile(&mut checkpoint_times, 50);
    let git_median = percentile(&mut git_times, 50);
    table.check(
        "A full scan of them after a small edit",
        format!("{checkpoint_median:.0?}"),
        format!("twice the {git_median:.0?} of `git status`"),
        checkpoint_median <= git_median * 2,
    );
    Ok(table.exit_code())
}

fn make_repository(workspace: &Path) -> Result<()> {
    for number in 0..FILES {
        let file = source_file(workspace, number);
        fs::create_dir_all(file.parent().context("no folder")?)?;
        fs::write(file, format!("fn f{number}() {{}}\n").repeat(50))?;
    }
    fs::write(workspace.join(".gitignore"), GITIGNORE)?;

    git(workspace, &["init"])?;
    git(workspace, &["add", "."])?;
    git(
        workspace,
        &["commit", "--quiet", "--no-gpg-sign", "--message=-"],
    )
}

/// Spreads the files over folders two levels deep, with 20 files in each.
fn source_file(workspace: &Path, number: usize) -> PathBuf {
    let part = number / 1000;
    let module = number / 20;
    workspace.join(format!("part{part}/module{module}/file{number}.rs"))
}

fn git(workspace: &Path, arguments: &[&str]) -> Result<()> {
    let output = Command::new("git")
        .args(["-c", "user.name=-", "-c", "user.email=-", "-c", "gc.auto=0"])
        .args(arguments)
        .current_dir(workspace)
        .output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}

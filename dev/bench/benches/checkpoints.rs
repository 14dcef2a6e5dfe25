//! A checkpoint after a small edit, beside `git status`, in a repository of 50,000 files.

use std::fs;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use checkpoints::{Checkpoints, Like, Limits, Scope};
use countersign_bench::{Table, percentile};

const FILES: usize = 50_000;
const RUNS: usize = 31;
const IGNORES: &str = "/target\nnode_modules/\n*.log\n*.py[cod]\n.env*\n!.env.example\ndist/\n**/build/*.o\n.DS_Store\n*~\n";

fn main() -> Result<ExitCode> {
    let mut table = Table::default();
    let home = tempfile::tempdir()?;
    let workspace = home.path().canonicalize()?.join("project");
    let file = |number: usize| {
        workspace.join(format!(
            "part{}/module{}/file{number}.rs",
            number / 1000,
            number / 20
        ))
    };
    for number in 0..FILES {
        fs::create_dir_all(file(number).parent().context("no folder")?)?;
        fs::write(file(number), format!("fn f{number}() {{}}\n").repeat(50))?;
    }
    fs::write(workspace.join(".gitignore"), IGNORES)?;
    let git = |arguments: &str| {
        let mut command = Command::new("git");
        command
            .args(["-c", "user.name=-", "-c", "user.email=-", "-c", "gc.auto=0"])
            .args(arguments.split(' '));
        let output = command.current_dir(&workspace).output()?;
        ensure!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(())
    };
    ["init", "add .", "commit --quiet --no-gpg-sign --message=-"]
        .into_iter()
        .try_for_each(git)?;
    // Both read a file again for as long as its times are too new to trust.
    std::thread::sleep(Duration::from_secs(4));
    git("status")?;

    let (checkpoints, start) = (
        Checkpoints::new(&home.path().join("git"), &workspace, Limits::default()),
        Instant::now(),
    );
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
    let (mut ours, mut gits) = (Vec::new(), Vec::new());
    for run in 0..RUNS {
        fs::write(file(run * 1500), "edited\n")?;
        let start = Instant::now();
        let taken = checkpoints.take(&Scope {
            like: Some(Like::Baseline(&baseline)),
            ..scope
        })?;
        ours.push(start.elapsed());
        let start = Instant::now();
        git("status")?;
        gits.push(start.elapsed());
        ensure!(
            checkpoints.changes(&baseline, &taken.id)?.len() == run + 1,
            "An edit was missed."
        );
    }
    let [ours, gits] = [ours, gits].map(|mut times| percentile(&mut times, 50));
    let (result, budget) = (
        format!("{ours:.0?}"),
        format!("twice the {gits:.0?} of `git status`"),
    );
    table.check(
        "A checkpoint of them after a small edit",
        result,
        budget,
        ours <= gits * 2,
    );
    Ok(table.verdict())
}

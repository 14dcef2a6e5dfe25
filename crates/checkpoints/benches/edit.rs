//! A checkpoint after a small edit, beside `git status`, in a repository of 50,000 files.

use std::error::Error;
use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use countersign_checkpoints::{Checkpoints, Limits, Rules};

const FILES: usize = 50_000;
const RUNS: usize = 31;
const BUDGET: f64 = 2.0;
const IGNORES: &str =
    "/target\nnode_modules/\n*.log\n*.py[cod]\n.env*\n!.env.example\ndist/\n**/build/*.o\n.DS_Store\n*~\n";

fn main() -> Result<(), Box<dyn Error>> {
    let home = tempfile::tempdir()?;
    let workspace = home.path().canonicalize()?.join("project");
    let file = |number: usize| workspace.join(format!("part{}/module{}/file{number}.rs", number / 1000, number / 20));
    for number in 0..FILES {
        fs::create_dir_all(file(number).parent().ok_or("no folder")?)?;
        fs::write(file(number), format!("fn f{number}() {{}}\n").repeat(50))?;
    }
    fs::write(workspace.join(".gitignore"), IGNORES)?;
    let git = |arguments: &str| {
        let mut command = Command::new("git");
        command.args(["-c", "user.name=-", "-c", "user.email=-", "-c", "gc.auto=0"]).args(arguments.split(' '));
        let output = command.current_dir(&workspace).output()?;
        if output.status.success() {
            Ok(())
        } else {
            Err(std::io::Error::other(String::from_utf8_lossy(&output.stderr)))
        }
    };
    ["init", "add .", "commit --quiet --no-gpg-sign --message=-"].into_iter().try_for_each(git)?;
    // Both read a file again for as long as its times are too new to trust.
    std::thread::sleep(Duration::from_secs(4));
    git("status")?;

    let (checkpoints, start) =
        (Checkpoints::new(&home.path().join("git"), &workspace, Limits::default()), Instant::now());
    let baseline = checkpoints.take(Rules::Current, &[])?.id;
    println!("The first checkpoint of {FILES} files: {:.1?}", start.elapsed());
    let (mut ours, mut gits) = (Vec::new(), Vec::new());
    for run in 0..RUNS {
        fs::write(file(run * 1500), "edited\n")?;
        let start = Instant::now();
        let taken = checkpoints.take(Rules::Loosest(&baseline), &[])?;
        ours.push(start.elapsed());
        let start = Instant::now();
        git("status")?;
        gits.push(start.elapsed());
        if checkpoints.changes(&baseline, &taken.id, None)?.len() != run + 1 {
            return Err("An edit was missed.".into());
        }
    }
    let [ours, gits] = [ours, gits].map(|mut times| *times.select_nth_unstable(RUNS / 2).1);
    let ratio = ours.div_duration_f64(gits);
    println!("After a small edit, medians of {RUNS}: a checkpoint {ours:.1?}, git status {gits:.1?}, ratio {ratio:.2}");
    if ratio <= BUDGET { Ok(()) } else { Err(format!("That is over the budget of {BUDGET}.").into()) }
}

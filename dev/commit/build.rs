//! Asks git for the commit, and again whenever another is checked out.

use std::path::Path;
use std::process::Command;

fn main() {
    // Sources with no repository of their own may lie inside someone else's.
    let commit = git(&["ls-files", "--error-unmatch", "build.rs"]).and(git(&[
        "rev-parse",
        "--short=12",
        "HEAD",
    ]));
    println!(
        "cargo::rustc-env=COMMIT={}",
        commit.as_deref().unwrap_or("unknown")
    );
    for name in ["HEAD", "logs/HEAD"] {
        if let Some(path) =
            git(&["rev-parse", "--git-path", name]).filter(|path| Path::new(path).exists())
        {
            println!("cargo::rerun-if-changed={path}");
        }
    }
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git")
        .args(arguments)
        .output()
        .ok()
        .filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

//! Makes what users install from: this machine's archive, and then the packages that carry it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use toolchain::{CrossTools, printed, run};

use crate::cargo::{cargo, in_repository, repository_root, target_dir};
use crate::licences;
use crate::package::{archive_name, make_packages, write_checksum};

/// The oldest glibc that the Linux binary runs on. RHEL 8 and Debian 10 have this one.
const OLDEST_GLIBC: &str = "2.28";

/// Each shell is listed with the name under which it looks for its completion script.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "countersign"),
    ("fish", "countersign.fish"),
    ("zsh", "_countersign"),
];

/// Builds a portable release, packs it, and prints the folder that has the results.
pub fn make_distribution() -> Result<()> {
    licences::check()?;
    let platform = printed(Command::new("rustc").args(["--print", "host-tuple"]))?;
    let binary = build_portable(&platform)?;

    println!("Packing the archive and the npm package");
    let name = archive_name(&platform);
    let dist = target_dir()?.join("dist");
    gather_contents(&binary, &dist.join(&name))?;

    let archive = format!("{name}.tar.gz");
    run(Command::new("tar")
        .args(["-czf", &archive, &name])
        .current_dir(&dist))?;
    write_checksum(&dist, &archive)?;
    make_packages(&dist)?;

    println!("{}", dist.display());
    Ok(())
}

/// Builds a binary that runs on other machines than this one, and returns its path.
fn build_portable(platform: &str) -> Result<PathBuf> {
    let mut build;
    if platform.ends_with("-linux-gnu") {
        build = in_repository(CrossTools::prepare()?.command()?);
        build.args(["zigbuild", &format!("--target={platform}.{OLDEST_GLIBC}")]);
    } else {
        build = cargo("build");
        build.args(["--target", platform]);
    }
    run(build
        .args(["--locked", "--release"])
        .env("COUNTERSIGN_PORTABLE", "1"))?;
    Ok(target_dir()?.join(platform).join("release/countersign"))
}

/// Fills a fresh folder with the binary, its completion scripts and the licences.
fn gather_contents(built: &Path, folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    let completions = folder.join("completions");
    fs::create_dir_all(&completions)?;

    let binary = folder.join("countersign");
    fs::copy(built, &binary)?;

    for (shell, file) in COMPLETIONS {
        let script = printed(Command::new(&binary).args(["completions", shell]))?;
        fs::write(completions.join(file), script + "\n")?;
    }

    for file in ["LICENSE-APACHE", "LICENSE-MIT"] {
        fs::copy(repository_root().join(file), folder.join(file))?;
    }
    fs::write(folder.join("THIRD-PARTY.txt"), licences::notices()?)?;
    Ok(())
}

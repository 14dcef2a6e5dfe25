//! Makes the archive that users install from.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use sha2::{Digest, Sha256};
use toolchain::{printed, run};

use crate::cargo::{cargo, release_binary, repository_root, target_dir};
use crate::licences;

/// Each shell is listed with the name under which it looks for its completion script.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "countersign"),
    ("fish", "countersign.fish"),
    ("zsh", "_countersign"),
];

/// Builds a portable release, packs it with a checksum, and prints the archive's path.
pub fn make_archive() -> Result<()> {
    licences::check()?;
    run(cargo("build")
        .args(["--locked", "--release"])
        .env("COUNTERSIGN_PORTABLE", "1"))?;

    let platform = printed(Command::new("rustc").args(["--print", "host-tuple"]))?;
    let name = format!("countersign-{}-{platform}", env!("CARGO_PKG_VERSION"));
    let dist = target_dir()?.join("dist");
    gather_contents(&dist.join(&name))?;

    let archive = format!("{name}.tar.gz");
    run(Command::new("tar")
        .args(["-czf", &archive, &name])
        .current_dir(&dist))?;
    write_checksum(&dist, &archive)?;

    println!("{}", dist.join(archive).display());
    Ok(())
}

/// Fills a fresh folder with the binary, its completion scripts and the licences.
fn gather_contents(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    let completions = folder.join("completions");
    fs::create_dir_all(&completions)?;

    let binary = folder.join("countersign");
    fs::copy(release_binary()?, &binary)?;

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

/// Writes a file beside the archive, in the form that `sha256sum --check` reads.
fn write_checksum(dist: &Path, archive: &str) -> Result<()> {
    let digest = Sha256::digest(fs::read(dist.join(archive))?);
    let hex: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    fs::write(
        dist.join(format!("{archive}.sha256")),
        format!("{hex}  {archive}\n"),
    )?;
    Ok(())
}

//! The archive that users install from.

use std::fs;
use std::process::Command;

use anyhow::Result;
use sha2::{Digest, Sha256};
use toolchain::{printed, run};

use crate::{cargo, licences, root, target_dir};

/// Each shell, with the name under which it looks for the script.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "countersign"),
    ("fish", "countersign.fish"),
    ("zsh", "_countersign"),
];

pub fn make_archive() -> Result<()> {
    licences::check()?;
    run(cargo("build")
        .args(["--locked", "--release"])
        .env("COUNTERSIGN_PORTABLE", "1"))?;
    let platform = printed(Command::new("rustc").args(["--print", "host-tuple"]))?;
    let (name, dist) = (
        format!("countersign-{}-{platform}", env!("CARGO_PKG_VERSION")),
        target_dir()?.join("dist"),
    );
    let (folder, archive) = (dist.join(&name), format!("{name}.tar.gz"));
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(folder.join("completions"))?;
    let binary = folder.join("countersign");
    fs::copy(target_dir()?.join("release/countersign"), &binary)?;
    for (shell, file) in COMPLETIONS {
        let script = printed(Command::new(&binary).args(["completions", shell]))?;
        fs::write(folder.join("completions").join(file), script + "\n")?;
    }
    for file in ["LICENSE-APACHE", "LICENSE-MIT"] {
        fs::copy(root().join(file), folder.join(file))?;
    }
    fs::write(folder.join("THIRD-PARTY.txt"), licences::notices()?)?;
    run(Command::new("tar")
        .args(["-czf", &archive, &name])
        .current_dir(&dist))?;

    let digest: String = Sha256::digest(fs::read(dist.join(&archive))?)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    fs::write(
        dist.join(format!("{archive}.sha256")),
        format!("{digest}  {archive}\n"),
    )?;
    println!("{}", dist.join(archive).display());
    Ok(())
}

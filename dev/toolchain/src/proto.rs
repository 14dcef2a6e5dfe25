//! Has buf check that `proto/` still has everything that `proto/frozen.binpb` does.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::node::{find_or_fetch_node, npm_install};
use crate::process::run;

const BUF: &str = "@bufbuild/buf@1.76.0";
const FROZEN: &str = "frozen.binpb";

/// Fails if the protocol has lost something, or has gained something that is not frozen yet.
///
/// An addition must be frozen with the change that makes it, or nothing would notice its removal.
pub fn check_protocol(root: &Path) -> Result<()> {
    let current = compatible_schema(root)?;
    let frozen = fs::read(root.join("proto").join(FROZEN))?;
    ensure!(
        current == frozen,
        "The protocol has grown. Run `cargo xtask freeze`, and commit proto/{FROZEN}."
    );
    Ok(())
}

/// Records the protocol as it is now, unless it has lost something.
pub fn freeze_protocol(root: &Path) -> Result<()> {
    let current = compatible_schema(root)?;
    fs::write(root.join("proto").join(FROZEN), current)?;
    Ok(())
}

/// Compiles `proto/` into a descriptor set, after checking that it breaks nothing that is frozen.
fn compatible_schema(root: &Path) -> Result<Vec<u8>> {
    let node = find_or_fetch_node()?;
    let script = npm_install(&node, "buf", &[BUF])?.join("@bufbuild/buf/bin/buf");
    let buf = |subcommand: &str| {
        let mut command = Command::new(&node);
        command
            .arg(&script)
            .arg(subcommand)
            .current_dir(root.join("proto"));
        command
    };

    run(buf("breaking").args(["--against", FROZEN]))
        .context("In proto/, only add: never remove, rename or renumber")?;

    let built = buf("build")
        .args(["--exclude-source-info", "--as-file-descriptor-set"])
        .args(["--output", "-"])
        .output()?;
    ensure!(
        built.status.success(),
        "buf failed: {}",
        String::from_utf8_lossy(&built.stderr)
    );
    Ok(built.stdout)
}

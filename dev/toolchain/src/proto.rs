//! Has buf check that `proto/` still has all that `proto/frozen.binpb` does.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cache::run;
use crate::node::{from_npm, node};

const BUF: &str = "@bufbuild/buf@1.76.0";
const FROZEN: &str = "frozen.binpb";

/// An addition must be frozen with the change that makes it, or nothing would notice its removal.
pub fn check_protocol(root: &Path) -> Result<()> {
    let is_frozen = unbroken_schema(root)? == fs::read(root.join("proto").join(FROZEN))?;
    ensure!(
        is_frozen,
        "The protocol has grown. Run `cargo xtask freeze`, and commit proto/{FROZEN}."
    );
    Ok(())
}

pub fn freeze_protocol(root: &Path) -> Result<()> {
    Ok(fs::write(
        root.join("proto").join(FROZEN),
        unbroken_schema(root)?,
    )?)
}

fn unbroken_schema(root: &Path) -> Result<Vec<u8>> {
    let node = node()?;
    let script = from_npm(&node, "buf", &[BUF])?.join("@bufbuild/buf/bin/buf");
    let buf = |arguments: &[&str]| {
        let mut command = Command::new(&node);
        command
            .arg(&script)
            .args(arguments)
            .current_dir(root.join("proto"));
        command
    };
    run(&mut buf(&["breaking", "--against", FROZEN]))
        .context("In proto/, only add: never remove, rename or renumber")?;
    let built = buf(&[
        "build",
        "--exclude-source-info",
        "--as-file-descriptor-set",
        "--output",
        "-",
    ])
    .output()?;
    ensure!(
        built.status.success(),
        "buf failed: {}",
        String::from_utf8_lossy(&built.stderr)
    );
    Ok(built.stdout)
}

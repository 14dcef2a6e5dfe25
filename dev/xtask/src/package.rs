//! Makes the npm package and the install script, from the archives that are in a folder.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};
use serde_json::Value;
use sha2::{Digest, Sha256};
use toolchain::{npm, run};

use crate::cargo::repository_root;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Each platform has its name in Rust, and then in Node.js.
const PLATFORMS: [(&str, &str); 4] = [
    ("x86_64-unknown-linux-gnu", "linux-x64"),
    ("aarch64-unknown-linux-gnu", "linux-arm64"),
    ("x86_64-apple-darwin", "darwin-x64"),
    ("aarch64-apple-darwin", "darwin-arm64"),
];

/// Returns the name of a platform's archive without its ending, which is that of the folder in it.
pub fn archive_name(platform: &str) -> String {
    format!("countersign-{VERSION}-{platform}")
}

/// Adds the npm package, its checksum and the install script to a folder of archives.
pub fn make_packages(dist: &Path) -> Result<()> {
    let package = tempfile::tempdir()?;
    gather_npm_package(dist, package.path())?;
    run(npm()?
        .args(["pack", "--silent", "--pack-destination"])
        .arg(dist)
        .current_dir(package.path()))?;
    write_checksum(dist, &format!("countersign-{VERSION}.tgz"))?;

    let url = env::var("COUNTERSIGN_RELEASE_URL").unwrap_or_default();
    ensure!(
        !url.contains('\''),
        "COUNTERSIGN_RELEASE_URL must not have a quote"
    );
    let script = fs::read_to_string(repository_root().join("deploy/install.sh"))?
        .replace("@VERSION@", VERSION)
        .replace("@RELEASE_URL@", &url);
    fs::write(dist.join("install.sh"), script)?;
    Ok(())
}

fn gather_npm_package(dist: &Path, package: &Path) -> Result<()> {
    for (platform, in_node) in PLATFORMS {
        let archive = dist.join(format!("{}.tar.gz", archive_name(platform)));
        if archive.exists() {
            let folder = package.join("binaries").join(in_node);
            fs::create_dir_all(&folder)?;
            run(Command::new("tar")
                .args(["--strip-components=1", "-xzf"])
                .arg(archive)
                .current_dir(folder))?;
        }
    }
    ensure!(
        package.join("binaries").exists(),
        "{} has no archive of version {VERSION}",
        dist.display()
    );

    let source = repository_root().join("deploy/npm");
    let mut manifest: Value = serde_json::from_slice(&fs::read(source.join("package.json"))?)?;
    manifest["version"] = VERSION.into();
    fs::write(package.join("package.json"), format!("{manifest:#}\n"))?;
    fs::copy(
        source.join("countersign.js"),
        package.join("countersign.js"),
    )?;
    fs::copy(
        repository_root().join("README.md"),
        package.join("README.md"),
    )?;
    Ok(())
}

/// Writes a file beside `name`, in the form that `sha256sum --check` reads.
pub fn write_checksum(dist: &Path, name: &str) -> Result<()> {
    let digest = Sha256::digest(fs::read(dist.join(name))?);
    let hex: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    fs::write(
        dist.join(format!("{name}.sha256")),
        format!("{hex}  {name}\n"),
    )?;
    Ok(())
}

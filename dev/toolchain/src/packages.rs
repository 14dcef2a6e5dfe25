//! The source of published packages, on which the tests carry out real tasks. Each is fetched by
//! its own package manager, so the user's mirrors apply.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::cache::cached;
use crate::node::npm;
use crate::process::{printed, run};
use crate::python::pip;

/// A published package.
#[derive(Clone, Copy, Debug)]
pub enum Package<'a> {
    /// This holds the name and version of a Python package that has a source distribution.
    Python(&'a str, &'a str),
    /// This holds the name and version of an npm package.
    Npm(&'a str, &'a str),
    /// This holds the name and version of a crate.
    Crate(&'a str, &'a str),
    /// This holds the name of a Debian package. The system's release decides its version.
    Debian(&'a str),
}

impl Package<'_> {
    /// Returns the folder in the cache that has the package's files, and fetches them if need be.
    pub fn source(self) -> Result<PathBuf> {
        let label = self.label();
        let description = format!("the source of {label}");
        let folder = cached(&format!("source-{label}"), &description, |folder| {
            let downloads = folder.join("downloads");
            let source = folder.join("source");
            fs::create_dir_all(&downloads)?;
            fs::create_dir(&source)?;

            self.fetch(&downloads, &source)?;
            Ok(fs::remove_dir_all(downloads)?)
        })?;
        Ok(folder.join("source"))
    }

    fn label(self) -> String {
        match self {
            Self::Python(name, version) => format!("python-{name}-{version}"),
            Self::Npm(name, version) => format!("npm-{name}-{version}"),
            Self::Crate(name, version) => format!("crate-{name}-{version}"),
            Self::Debian(name) => format!("debian-{name}"),
        }
    }

    /// Fills the empty folder `source`, and works in the empty folder `downloads`.
    fn fetch(self, downloads: &Path, source: &Path) -> Result<()> {
        match self {
            Self::Python(name, version) => {
                printed(
                    pip()?
                        .args(["download", "--no-deps", "--no-binary", name])
                        .arg(format!("{name}=={version}"))
                        .current_dir(downloads),
                )?;
                unpack_tarball(downloads, source)
            }
            Self::Npm(name, version) => {
                let package = format!("{name}@{version}");
                printed(npm()?.args(["pack", &package]).current_dir(downloads))?;
                unpack_tarball(downloads, source)
            }
            Self::Crate(name, version) => vendor_crate(name, version, downloads, source),
            Self::Debian(name) => {
                printed(
                    Command::new("apt-get")
                        .args(["download", name])
                        .current_dir(downloads),
                )?;
                run(Command::new("dpkg-deb")
                    .arg("--extract")
                    .arg(only_file(downloads)?)
                    .arg(source))
            }
        }
    }
}

/// Unpacks the one archive in `downloads`, without the folder at its top.
fn unpack_tarball(downloads: &Path, source: &Path) -> Result<()> {
    run(Command::new("tar")
        .args(["--extract", "--no-same-owner", "--strip-components=1"])
        .arg("--file")
        .arg(only_file(downloads)?)
        .current_dir(source))
}

fn only_file(folder: &Path) -> Result<PathBuf> {
    let entry = fs::read_dir(folder)?.next();
    Ok(entry.context("Nothing was downloaded")??.path())
}

/// Cargo fetches only what a project depends on, so this makes such a project in `downloads`.
fn vendor_crate(name: &str, version: &str, downloads: &Path, source: &Path) -> Result<()> {
    let manifest = format!(
        "[workspace]\n[package]\nname = 'fetch'\nedition = '2021'\n[lib]\npath = 'lib.rs'\n\
         [dependencies]\n{name} = '={version}'\n"
    );
    fs::write(downloads.join("Cargo.toml"), manifest)?;
    printed(Command::new("cargo").arg("vendor").current_dir(downloads))?;
    Ok(fs::rename(downloads.join("vendor").join(name), source)?)
}

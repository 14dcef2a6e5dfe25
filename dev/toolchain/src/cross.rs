//! The tools that compile for another system than this one: an older glibc, or macOS. Zig brings
//! both systems' headers, and cargo-zigbuild makes it Cargo's C compiler and linker.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::cache::cached;
use crate::installers::Conda;
use crate::process::{announce, printed, run, search_path_with};
use crate::python::make_environment;

pub const MACOS: &str = "aarch64-apple-darwin";

/// Both are their makers' own packages.
const FROM_PYPI: [&str; 2] = ["cargo-zigbuild==0.24.1", "ziglang==0.15.2"];
const RUST_FOR_MACOS: [&str; 2] = ["rust=1.96", "rust-std-aarch64-apple-darwin=1.96"];

/// The folders that go in front of PATH for cargo-zigbuild.
pub struct CrossTools(Vec<PathBuf>);

impl CrossTools {
    /// Fetches Zig and cargo-zigbuild.
    pub fn prepare() -> Result<Self> {
        let environment = cached("zig-0.15.2", "Zig and cargo-zigbuild", |folder| {
            make_environment(folder)?;
            run(Command::new(folder.join("bin/pip"))
                .args(["install", "--quiet"])
                .args(FROM_PYPI))
        })?;
        Ok(Self(vec![environment.join("bin")]))
    }

    /// Also finds a Rust that has the target for macOS: on PATH, else from conda, else by rustup.
    pub fn prepare_for_macos() -> Result<Self> {
        let mut tools = Self::prepare()?;
        let libraries =
            printed(Command::new("rustc").args(["--print", "target-libdir", "--target", MACOS]))?;
        if Path::new(&libraries).is_dir() {
            return Ok(tools);
        }

        if let Some(conda) = Conda::find() {
            let rust = conda.install("conda-macos-1.96", "Rust for macOS", &RUST_FOR_MACOS)?;
            tools.0.push(rust);
        } else {
            announce(&format!("Adding the {MACOS} target with rustup"));
            run(Command::new("rustup").args(["target", "add", MACOS])).context(
                "Checking for macOS needs its Rust target. Install rustup or micromamba",
            )?;
        }
        Ok(tools)
    }

    /// Returns a command for cargo-zigbuild, which takes Cargo's own subcommands and `zigbuild`.
    pub fn command(&self) -> Result<Command> {
        let mut command = Command::new("cargo-zigbuild");
        command
            .env("PATH", search_path_with(&self.0)?)
            // This would name the Cargo that runs us, which may lack the target.
            .env_remove("CARGO");
        Ok(command)
    }
}

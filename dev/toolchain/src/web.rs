//! The tools that build the browser app: a Rust with the wasm target, Trunk and wasm-bindgen.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::cache::{cached, from_conda, printed, run, say};

const TARGET: &str = "wasm32-unknown-unknown";
const CONDA_PACKAGES: [&str; 4] = [
    "rust=1.96",
    "rust-std-wasm32-unknown-unknown=1.96",
    "trunk=0.21",
    "binaryen",
];

pub struct WebTools {
    root: PathBuf,
    target_dir: PathBuf,
    /// Folders that go in front of PATH.
    folders: Vec<PathBuf>,
}

impl WebTools {
    /// Takes what is on PATH; else conda-forge's, if a conda client is installed; else uses rustup and `cargo install`.
    /// `root` is the repository, and `target_dir` is Cargo's.
    pub fn prepare(root: &Path, target_dir: &Path) -> Result<Self> {
        // The outer Cargo holds a lock on its own folder.
        let mut tools = Self {
            root: root.to_owned(),
            target_dir: target_dir.join("web"),
            folders: Vec::new(),
        };
        if !(tools.has_target() && tools.has_trunk()) {
            let conda = from_conda(
                "conda-wasm-1.96",
                "a wasm compiler and Trunk",
                &CONDA_PACKAGES,
            );
            tools.folders.extend(conda.transpose()?);
        }
        if !tools.has_target() {
            say(&format!("Adding the {TARGET} target with rustup"));
            run(tools.command("rustup").args(["target", "add", TARGET])).context(
                "The app needs Rust's wasm target. Install rustup or micromamba, or set COUNTERSIGN_WEB_DIST",
            )?;
        }
        if !tools.has_trunk() {
            tools.install(
                "trunk-0.21",
                "Trunk",
                &["trunk", "--version", "^0.21", "--locked"],
            )?;
        }
        let version = locked_version(root, "wasm-bindgen")?;
        if printed(tools.command("wasm-bindgen").arg("--version")).ok()
            != Some(format!("wasm-bindgen {version}"))
        {
            let arguments = [
                "wasm-bindgen-cli",
                "--version",
                &version,
                "--bin",
                "wasm-bindgen",
            ];
            tools.install(
                &format!("wasm-bindgen-{version}"),
                "wasm-bindgen",
                &arguments,
            )?;
        }
        Ok(tools)
    }

    pub fn build_app(&self, dist: &Path) -> Result<()> {
        say("Building the browser app (a few minutes the first time)");
        run(self.command("trunk").args(["build", "--dist"]).arg(dist))
    }

    /// A program with these tools on its PATH, and none of the settings of a Cargo that may be running us.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os() {
            let name = name.to_string_lossy();
            let is_users = ["CARGO_HOME", "CARGO_HTTP_", "CARGO_NET_", "CARGO_REGISTR"]
                .iter()
                .any(|kept| name.starts_with(kept));
            if !is_users
                && [
                    "CARGO",
                    "RUSTC",
                    "RUSTDOC",
                    "CLIPPY",
                    "LD_LIBRARY_PATH",
                    "NO_COLOR",
                ]
                .iter()
                .any(|set| name.starts_with(set))
            {
                command.env_remove(&*name);
            }
        }
        let path = env::var_os("PATH").unwrap_or_default();
        let folders = self.folders.iter().cloned().chain(env::split_paths(&path));
        command.env("PATH", env::join_paths(folders).unwrap_or(path.clone()));
        command
            .env("CARGO_TARGET_DIR", &self.target_dir)
            .current_dir(&self.root);
        command
    }

    fn has_target(&self) -> bool {
        let libraries =
            printed(
                self.command("rustc")
                    .args(["--print", "target-libdir", "--target", TARGET]),
            );
        libraries.is_ok_and(|folder| Path::new(&folder).is_dir())
    }

    fn has_trunk(&self) -> bool {
        printed(self.command("trunk").arg("--version"))
            .is_ok_and(|version| version.starts_with("trunk 0.21."))
    }

    fn install(&mut self, name: &str, what: &str, arguments: &[&str]) -> Result<()> {
        let folder = cached(name, what, |folder| {
            let mut cargo = self.command("cargo");
            run(cargo
                .env_remove("CARGO_TARGET_DIR")
                .args(["install", "--debug", "--root"])
                .arg(folder)
                .args(arguments))
        })?;
        self.folders.insert(0, folder.join("bin"));
        Ok(())
    }
}

/// wasm-bindgen's program must be the very version of its library.
fn locked_version(root: &Path, package: &str) -> Result<String> {
    let lock =
        std::fs::read_to_string(root.join("Cargo.lock")).context("Cargo.lock cannot be read")?;
    let line = lock
        .lines()
        .skip_while(|line| *line != format!("name = \"{package}\""))
        .nth(1);
    Ok(line
        .and_then(|line| line.split('"').nth(1))
        .with_context(|| format!("{package} is not in Cargo.lock"))?
        .to_owned())
}

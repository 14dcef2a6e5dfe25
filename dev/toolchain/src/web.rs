//! The tools that build the browser app: a Rust with the wasm target, Trunk and wasm-bindgen.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::cache::cached;
use crate::installers::Conda;
use crate::process::{announce, printed, run, search_path_with};

const TARGET: &str = "wasm32-unknown-unknown";

const CONDA_PACKAGES: [&str; 4] = [
    "rust=1.96",
    "rust-std-wasm32-unknown-unknown=1.96",
    "trunk=0.21",
    "binaryen",
];

/// A Cargo that runs us sets variables that start with these, and they would mislead another.
const OUTER_BUILD_PREFIXES: [&str; 6] = [
    "CARGO",
    "RUSTC",
    "RUSTDOC",
    "CLIPPY",
    "LD_LIBRARY_PATH",
    "NO_COLOR",
];

/// Variables that start with these are the user's own settings, and are passed on.
const USER_SETTING_PREFIXES: [&str; 4] =
    ["CARGO_HOME", "CARGO_HTTP_", "CARGO_NET_", "CARGO_REGISTR"];

/// The tools that build the app, wherever they were found or put.
pub struct WebTools {
    root: PathBuf,
    target_dir: PathBuf,
    /// The folders that go in front of PATH.
    program_folders: Vec<PathBuf>,
}

impl WebTools {
    /// Takes the tools that are on PATH. Those that are missing come from conda-forge if a conda
    /// client is installed, and otherwise from rustup and `cargo install`.
    ///
    /// `root` is the repository, and `target_dir` is Cargo's target folder.
    pub fn prepare(root: &Path, target_dir: &Path) -> Result<Self> {
        let mut tools = Self {
            root: root.to_owned(),
            // The outer Cargo holds a lock on its own folder.
            target_dir: target_dir.join("web"),
            program_folders: Vec::new(),
        };

        let has_compiler_and_trunk = tools.has_target() && tools.has_trunk();
        if !has_compiler_and_trunk && let Some(conda) = Conda::find() {
            let description = "a wasm compiler and Trunk";
            let programs = conda.install("conda-wasm-1.96", description, &CONDA_PACKAGES)?;
            tools.program_folders.push(programs);
        }

        tools.ensure_target()?;
        tools.ensure_trunk()?;
        tools.ensure_wasm_bindgen()?;
        Ok(tools)
    }

    /// Builds the app into the folder `dist`.
    pub fn build_app(&self, dist: &Path) -> Result<()> {
        announce("Building the browser app (a few minutes the first time)");
        run(self.command("trunk").args(["build", "--dist"]).arg(dist))
    }

    /// Returns a command that has these tools on its PATH, and none of the settings of a Cargo
    /// that may be running us.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os() {
            if belongs_to_outer_build(&name.to_string_lossy()) {
                command.env_remove(name);
            }
        }

        if let Ok(search_path) = search_path_with(&self.program_folders) {
            command.env("PATH", search_path);
        }
        command
            .env("CARGO_TARGET_DIR", &self.target_dir)
            .current_dir(&self.root);
        command
    }

    fn ensure_target(&self) -> Result<()> {
        if self.has_target() {
            return Ok(());
        }
        announce(&format!("Adding the {TARGET} target with rustup"));
        run(self.command("rustup").args(["target", "add", TARGET])).context(
            "The app needs Rust's wasm target. Install rustup or micromamba, or set \
             COUNTERSIGN_WEB_DIST",
        )
    }

    fn ensure_trunk(&mut self) -> Result<()> {
        if self.has_trunk() {
            return Ok(());
        }
        let arguments = ["trunk", "--version", "^0.21", "--locked"];
        self.cargo_install("trunk-0.21", "Trunk", &arguments)
    }

    /// wasm-bindgen's program must have exactly the version of its library.
    fn ensure_wasm_bindgen(&mut self) -> Result<()> {
        let version = locked_version(&self.root, "wasm-bindgen")?;
        if self.version_of("wasm-bindgen") == Some(format!("wasm-bindgen {version}")) {
            return Ok(());
        }

        let name = format!("wasm-bindgen-{version}");
        let arguments = [
            "wasm-bindgen-cli",
            "--version",
            &version,
            "--bin",
            "wasm-bindgen",
        ];
        self.cargo_install(&name, "wasm-bindgen", &arguments)
    }

    fn has_target(&self) -> bool {
        let mut rustc = self.command("rustc");
        rustc.args(["--print", "target-libdir", "--target", TARGET]);
        printed(&mut rustc).is_ok_and(|libraries| Path::new(&libraries).is_dir())
    }

    fn has_trunk(&self) -> bool {
        self.version_of("trunk")
            .is_some_and(|version| version.starts_with("trunk 0.21."))
    }

    /// Returns what a program prints for `--version`, if it is installed.
    fn version_of(&self, program: &str) -> Option<String> {
        printed(self.command(program).arg("--version")).ok()
    }

    /// Builds a program into the cache's folder `name`, and puts it first on PATH.
    fn cargo_install(&mut self, name: &str, description: &str, arguments: &[&str]) -> Result<()> {
        let folder = cached(name, description, |folder| {
            run(self
                .command("cargo")
                .env_remove("CARGO_TARGET_DIR")
                .args(["install", "--debug", "--root"])
                .arg(folder)
                .args(arguments))
        })?;
        self.program_folders.insert(0, folder.join("bin"));
        Ok(())
    }
}

fn belongs_to_outer_build(variable: &str) -> bool {
    let has_prefix = |prefix: &&str| variable.starts_with(prefix);
    OUTER_BUILD_PREFIXES.iter().any(has_prefix) && !USER_SETTING_PREFIXES.iter().any(has_prefix)
}

/// Returns the version that `Cargo.lock` has for a package.
fn locked_version(root: &Path, package: &str) -> Result<String> {
    let lock = fs::read_to_string(root.join("Cargo.lock")).context("Cargo.lock cannot be read")?;

    // The line after a package's name reads `version = "1.2.3"`.
    let name_line = format!("name = \"{package}\"");
    let version_line = lock.lines().skip_while(|line| *line != name_line).nth(1);
    let version = version_line
        .and_then(|line| line.split('"').nth(1))
        .with_context(|| format!("{package} is not in Cargo.lock"))?;
    Ok(version.to_owned())
}

//! An ordinary user, with a new home and this machine's tools, certificates and mirror settings.
//!
//! When the tests run as root, the user has an id of its own. Root's tools may lie in a folder that
//! nobody else can enter, so each of the user's processes starts in a private mount namespace, in
//! which that folder holds just the tools. Nothing changes for the rest of the machine.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use countersign_e2e::{binary, node_program};
use tempfile::TempDir;
use toolchain::printed;

/// The user's id and group id, when the tests run as root.
const ID: u32 = 54321;

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// The variables that start with one of these choose a mirror, certificates or a tool.
const PASSED_PREFIXES: [&str; 9] = [
    "CARGO_HTTP_",
    "CARGO_REGISTRIES_",
    "COUNTERSIGN_BWRAP",
    "NODE_EXTRA_CA_CERTS",
    "NPM_CONFIG_",
    "PIP_",
    "RUSTUP_TOOLCHAIN",
    "SSL_CERT_",
    "GIT_SSL_",
];
/// So do the variables that end with one of these.
const PASSED_SUFFIXES: [&str; 2] = ["_CA_BUNDLE", "_PROXY"];

/// These files in a home folder choose a mirror. Cargo's is found by [`cargo_settings`].
const SETTINGS: [&str; 3] = [".npmrc", ".config/pip/pip.conf", ".pip/pip.conf"];

pub struct User {
    /// This command runs its arguments as the user. It is empty unless the tests run as root.
    pub launcher: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
    home: PathBuf,
    /// This holds what the mount namespace is made of. Only root needs one.
    mounts: Option<TempDir>,
}

impl User {
    /// Moves into a home folder. [`Self::take_home`] must follow once the test has filled it.
    pub fn new(home: &Path) -> Self {
        let tools = Tools::find();
        copy_settings(home);
        tools.link_rust_into(home);

        let mut launcher = Vec::new();
        let mut mounts = None;
        if rustix::process::geteuid().is_root() {
            let folder = TempDir::new().unwrap();
            launcher = leave_root(folder.path(), home, &tools.folders());
            mounts = Some(folder);
        }

        let mut variables = passed_variables();
        variables.push(("HOME", home.display().to_string()));
        variables.push(("PATH", tools.search_path(home)));
        variables.push(("LANG", "C.UTF-8".to_owned()));
        Self {
            launcher,
            variables,
            home: home.to_owned(),
            mounts,
        }
    }

    /// Becomes the owner of all that is in the home folder. Links are not followed.
    pub fn take_home(&self) {
        if self.mounts.is_some() {
            let owner = format!("{ID}:{ID}");
            printed(Command::new("chown").args(["-hR", &owner]).arg(&self.home)).unwrap();
        }
    }

    /// Runs a script outside any sandbox, and returns its output, trimmed.
    pub fn shell(&self, folder: &Path, script: &str) -> String {
        let output = Command::new("env")
            .env_clear()
            .envs(self.variables.clone())
            .args(&self.launcher)
            .args(["sh", "-ec", script])
            .current_dir(folder)
            .output()
            .unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }
}

/// Where this machine has the tools that need not be the system's.
struct Tools {
    node: PathBuf,
    go: PathBuf,
    chromium: PathBuf,
    /// The folder that has `cargo` and `rustc`.
    rust: PathBuf,
    rustup_home: Option<PathBuf>,
}

impl Tools {
    fn find() -> Self {
        let rustup_home = printed(Command::new("rustup").args(["show", "home"]));
        Self {
            node: PathBuf::from(node_program()),
            go: on_path("go").canonicalize().unwrap(),
            chromium: chromium(),
            rust: folder_of(&on_path("cargo")).to_owned(),
            rustup_home: rustup_home.ok().map(PathBuf::from),
        }
    }

    /// Gives a home folder the Rust that rustup would have put there.
    fn link_rust_into(&self, home: &Path) {
        let programs = home.join(".cargo/bin");
        fs::create_dir_all(&programs).unwrap();
        for name in ["cargo", "rustc", "rustdoc"] {
            symlink(self.rust.join(name), programs.join(name)).unwrap();
        }
        if let Some(rustup_home) = &self.rustup_home {
            symlink(rustup_home, home.join(".rustup")).unwrap();
        }
    }

    fn search_path(&self, home: &Path) -> String {
        let mut folders = vec![home.join(".cargo/bin")];
        folders.push(folder_of(&self.node).to_owned());
        folders.extend(env::split_paths(SYSTEM_PATH));
        folders.push(folder_of(&self.go).to_owned());
        folders.push(folder_of(&self.chromium).to_owned());
        env::join_paths(folders).unwrap().into_string().unwrap()
    }

    /// Returns the folders that the user must be able to read, those of the product included.
    fn folders(&self) -> Vec<PathBuf> {
        let installation = |program: &Path| folder_of(folder_of(program)).to_owned();
        let mut folders = vec![
            installation(&self.node),
            installation(&self.go),
            folder_of(&self.chromium).to_owned(),
            folder_of(&binary()).to_owned(),
            self.rust.clone(),
        ];
        folders.extend(self.rustup_home.clone());
        if let Some(bubblewrap) = env::var_os("COUNTERSIGN_BWRAP") {
            folders.push(installation(Path::new(&bubblewrap)));
        }
        folders
    }
}

/// Returns the path of the Chromium that `cargo xtask test` found or fetched.
pub fn chromium() -> PathBuf {
    if let Some(path) = env::var_os("COUNTERSIGN_CHROMIUM") {
        return PathBuf::from(path);
    }
    let driver = PathBuf::from(env::var_os("PLAYWRIGHT_CLI_JS").unwrap());
    let mut question = Command::new(node_program());
    question
        .args(["--print", "require('./').chromium.executablePath()"])
        .current_dir(folder_of(&driver));
    PathBuf::from(printed(&mut question).unwrap())
}

/// Returns the path of the Cargo settings of whoever runs the tests. The file may be missing.
pub fn cargo_settings() -> PathBuf {
    let usual = || env::home_dir().unwrap().join(".cargo");
    let cargo_home = env::var_os("CARGO_HOME").map_or_else(usual, PathBuf::from);
    cargo_home.join("config.toml")
}

fn copy_settings(home: &Path) {
    let own_home = env::home_dir().unwrap();
    let mut files = Vec::from(SETTINGS.map(|name| (own_home.join(name), name)));
    files.push((cargo_settings(), ".cargo/config.toml"));

    for (original, name) in files {
        if original.exists() {
            let copy = home.join(name);
            fs::create_dir_all(folder_of(&copy)).unwrap();
            fs::copy(original, copy).unwrap();
        }
    }
}

/// Returns the mirror and certificate variables of whoever runs the tests.
fn passed_variables() -> Vec<(&'static str, String)> {
    let mut passed = Vec::new();
    for (name, value) in env::vars() {
        let upper = name.to_uppercase();
        if PASSED_PREFIXES.iter().any(|start| upper.starts_with(start))
            || PASSED_SUFFIXES.iter().any(|end| upper.ends_with(end))
        {
            passed.push((&*name.leak(), value));
        }
    }
    passed
}

/// Returns the command with which root runs a program as the user, who can then read `needed`.
/// What that takes is kept in the empty folder `mounts`.
fn leave_root(mounts: &Path, home: &Path, needed: &[PathBuf]) -> Vec<String> {
    let accounts = mounts.join("passwd");
    let mut text = fs::read_to_string("/etc/passwd").unwrap();
    text += &format!("ordinary:x:{ID}:{ID}::{}:/bin/bash\n", home.display());
    fs::write(&accounts, text).unwrap();

    let mut script = bind(&accounts, Path::new("/etc/passwd"));
    for (number, (closed, folders)) in by_closed_ancestor(needed).into_iter().enumerate() {
        let stand_in = mounts.join(number.to_string());
        for folder in folders {
            let place = stand_in.join(folder.strip_prefix(closed).unwrap());
            fs::create_dir_all(&place).unwrap();
            script += &bind(folder, &place);
        }
        script += &bind(&stand_in, closed);
    }
    script += &format!("exec setpriv --reuid {ID} --regid {ID} --clear-groups \"$@\"");

    let command = [
        "unshare",
        "--mount",
        "--propagation=private",
        "sh",
        "-ec",
        &script,
        "sh",
    ];
    command.map(str::to_owned).to_vec()
}

/// Groups the folders that others cannot reach by the topmost folder that keeps them out.
fn by_closed_ancestor(folders: &[PathBuf]) -> BTreeMap<&Path, BTreeSet<&Path>> {
    let is_closed = |folder: &&Path| folder.metadata().unwrap().permissions().mode() & 0o001 == 0;
    let mut groups: BTreeMap<&Path, BTreeSet<&Path>> = BTreeMap::new();
    for folder in folders {
        if let Some(closed) = folder.ancestors().filter(is_closed).last() {
            groups.entry(closed).or_default().insert(folder);
        }
    }
    groups
}

fn bind(source: &Path, place: &Path) -> String {
    format!(
        "mount --rbind '{}' '{}'\n",
        source.display(),
        place.display()
    )
}

fn on_path(program: &str) -> PathBuf {
    let search_path = env::var_os("PATH").unwrap();
    env::split_paths(&search_path)
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
        .unwrap_or_else(|| panic!("{program} is not on PATH"))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap()
}

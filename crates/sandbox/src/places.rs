//! The places on this machine that a sandbox treats specially.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// These are under the home folder: keys, tokens, and the browser profiles that hold a signed-in
/// device's key. They stay hidden even where the folder around them is shown, as it is when the
/// home folder is the workspace.
const SECRETS: &[&str] = &[
    ".aws",
    ".azure",
    ".bash_history",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/BraveSoftware",
    ".config/chromium",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/google-chrome",
    ".config/microsoft-edge",
    ".config/mozilla",
    ".config/vivaldi",
    ".docker",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".local/share/opencode/auth.json",
    ".mozilla",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".password-store",
    ".pgpass",
    ".pypirc",
    ".ssh",
    ".var/app",
    ".zsh_history",
    "Library/Application Support/Firefox",
    "Library/Application Support/Google/Chrome",
    "Library/Keychains",
    "snap/chromium",
    "snap/firefox",
];

/// Only a host that runs as root could read these.
const SYSTEM_SECRETS: [&str; 6] = [
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/ssh",
    "/etc/ssl/private",
];

/// The paths and variables that the host and the user's config single out.
#[derive(Clone, Debug, Default)]
pub struct Places {
    /// The user's home folder.
    pub home: Option<PathBuf>,
    /// These paths are hidden, whatever the other fields say.
    pub hidden: Vec<PathBuf>,
    /// No process inherits these variables, whether it is confined or not.
    pub hidden_variables: Vec<OsString>,
    /// A confined process inherits these variables even though they look like credentials.
    pub passed_variables: Vec<OsString>,
    /// These paths are shown as well as the usual ones, even if they are among the usual secrets.
    pub readable: Vec<PathBuf>,
    /// These paths are read-only even inside a workspace.
    pub frozen: Vec<PathBuf>,
    /// These paths are as writable as the workspace.
    pub writable: Vec<PathBuf>,
    /// These folders are treated like the caches of package managers.
    pub caches: Vec<PathBuf>,
}

impl Places {
    /// Returns the hidden paths that exist, with their symbolic links followed.
    pub(crate) fn existing_hidden_paths(&self) -> Vec<PathBuf> {
        existing(self.hidden_paths()).collect()
    }

    /// Returns all that is to be hidden, whether or not it exists.
    pub(crate) fn hidden_paths(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        if let Some(home) = &self.home {
            paths.extend(SECRETS.iter().map(|secret| home.join(secret)));
        }
        if rustix::process::geteuid().is_root() {
            paths.extend(SYSTEM_SECRETS.map(PathBuf::from));
        }

        let readable: Vec<PathBuf> = existing(&self.readable).collect();
        if !readable.is_empty() {
            paths.retain(|secret| {
                !secret
                    .canonicalize()
                    .is_ok_and(|real| readable.contains(&real))
            });
        }

        paths.extend_from_slice(&self.hidden);
        paths
    }
}

/// Returns those of the paths that exist, with their symbolic links followed.
pub(crate) fn existing(
    paths: impl IntoIterator<Item = impl AsRef<Path>>,
) -> impl Iterator<Item = PathBuf> {
    paths
        .into_iter()
        // Most do not, and this takes one system call where resolving takes one for each name.
        .filter(|path| path.as_ref().exists())
        .filter_map(|path| path.as_ref().canonicalize().ok())
}

/// Says whether `path` is one of the folders, or is inside one.
pub(crate) fn is_in_any(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

/// Returns those entries of a folder that can be read.
pub(crate) fn entries_of(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

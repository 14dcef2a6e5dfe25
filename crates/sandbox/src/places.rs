//! The places on this machine that a sandbox treats specially.

use std::ffi::OsString;
use std::path::PathBuf;

/// These are under the home folder: keys, tokens, and the browser profiles that hold a signed-in device's key. They stay
/// hidden even where the folder around them is shown, as it is when the home folder is the workspace.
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

/// Under the home folder, each with the variable that moves it. None holds a program that is on anyone's PATH.
pub(crate) const CACHES: [(&str, Option<&str>); 14] = [
    (".bun/install/cache", None),
    (".cache/go-build", Some("GOCACHE")),
    (".cache/pip", Some("PIP_CACHE_DIR")),
    (".cache/pnpm", None),
    (".cache/uv", Some("UV_CACHE_DIR")),
    (".cache/yarn", Some("YARN_CACHE_FOLDER")),
    (".cargo/git", None),
    (".cargo/registry", None),
    (".gradle/caches", None),
    (".local/share/pnpm/store", None),
    (".m2/repository", None),
    (".npm", Some("npm_config_cache")),
    (".nuget/packages", None),
    ("go/pkg", Some("GOPATH")),
];

#[derive(Clone, Debug, Default)]
pub struct Places {
    pub home: Option<PathBuf>,
    /// Hidden whatever else is said.
    pub hidden: Vec<PathBuf>,
    /// Variables that no command inherits, confined or not.
    pub hidden_variables: Vec<OsString>,
    /// Variables that a sandboxed command inherits even though they look like credentials.
    pub passed_variables: Vec<OsString>,
    /// Shown to commands as well as the usual places, even if it is one of the usual secrets.
    pub readable: Vec<PathBuf>,
    /// Read-only even inside a workspace.
    pub frozen: Vec<PathBuf>,
    /// As writable as the workspace.
    pub writable: Vec<PathBuf>,
    /// Writable by a command that has the network.
    pub caches: Vec<PathBuf>,
}

impl Places {
    /// Those that exist, with their symbolic links followed.
    pub(crate) fn hidden_now(&self) -> Vec<PathBuf> {
        existing(self.hidden_paths()).collect()
    }

    /// All that is to be hidden, whether or not it exists.
    pub(crate) fn hidden_paths(&self) -> impl Iterator<Item = PathBuf> {
        let readable: Vec<PathBuf> = existing(self.readable.iter().cloned()).collect();
        let of_user = self
            .home
            .iter()
            .flat_map(|home| SECRETS.iter().map(|secret| home.join(secret)));
        let of_system = SYSTEM_SECRETS
            .iter()
            .filter(|_| rustix::process::geteuid().is_root())
            .map(PathBuf::from);
        let is_readable = move |secret: &PathBuf| {
            !readable.is_empty()
                && secret
                    .canonicalize()
                    .is_ok_and(|secret| readable.contains(&secret))
        };
        of_user
            .chain(of_system)
            .filter(move |secret| !is_readable(secret))
            .chain(self.hidden.iter().cloned())
    }

    /// A package manager cannot make its cache from inside the sandbox. It is made here if the manager has been used.
    pub(crate) fn caches_now(&self) -> Vec<PathBuf> {
        let mut caches = self.caches.clone();
        for (home, (cache, variable)) in self
            .home
            .iter()
            .flat_map(|home| CACHES.map(|cache| (home, cache)))
        {
            if variable.is_none() && !cache.starts_with(".cache/") {
                let _ = std::fs::create_dir(home.join(cache));
            }
            caches.push(home.join(cache));
        }
        existing(caches).collect()
    }
}

pub(crate) fn existing(paths: impl IntoIterator<Item = PathBuf>) -> impl Iterator<Item = PathBuf> {
    paths
        .into_iter()
        .filter_map(|path| path.canonicalize().ok())
}

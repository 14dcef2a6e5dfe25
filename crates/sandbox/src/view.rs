//! What a confined process is shown of this machine, besides its workspace: the system's folders,
//! the user's toolchains and the package caches. Whatever is not found here is not there for it.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::caches::CACHES;
use crate::places::{Places, entries_of, existing, is_in_any};
use crate::search_path::is_program;
use crate::variables::folders_in;

const SYSTEM: &[&str] = &[
    "/bin",
    "/etc",
    "/gnu/store",
    "/home/linuxbrew/.linuxbrew",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix/store",
    "/nix/var/nix/profiles",
    "/opt",
    "/run/current-system",
    "/run/opengl-driver",
    "/sbin",
    "/snap",
    "/sys",
    "/usr",
    "/var/cache/fontconfig",
    "/var/lib/ca-certificates",
    "/var/lib/dpkg",
    "/var/lib/rpm",
    // It is often a link into /run.
    "/etc/resolv.conf",
];

const MACOS_SYSTEM: &[&str] = &[
    "/Applications",
    "/Library",
    "/System/Library",
    "/var/db",
    "/var/select",
];

/// These are under the home folder: version managers, and what they and package managers have
/// installed.
const TOOLCHAINS: &[&str] = &[
    ".asdf",
    ".bun",
    ".cache/Cypress",
    ".cache/ms-playwright",
    ".cache/node",
    ".cache/node-gyp",
    ".cache/pre-commit",
    ".cache/puppeteer",
    ".cache/pypoetry/virtualenvs",
    ".cargo/bin",
    ".cargo/env",
    ".conda/envs",
    ".conda/pkgs",
    ".config/git/attributes",
    ".config/git/ignore",
    ".deno/bin",
    ".dotnet",
    ".fnm",
    ".ghcup",
    ".goenv",
    ".gradle/wrapper",
    ".gvm",
    ".jdks",
    ".jenv",
    ".local/lib",
    ".local/pipx",
    ".local/share/fnm",
    ".local/share/gem/ruby",
    ".local/share/hatch",
    ".local/share/mamba",
    ".local/share/mise",
    ".local/share/pipx",
    ".local/share/pnpm",
    ".local/share/pypoetry",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/virtualenvs",
    ".m2/wrapper",
    ".nix-profile",
    ".node-version",
    ".nodenv",
    ".nvm",
    ".nvmrc",
    ".opam",
    ".pixi",
    ".pyenv",
    ".python-version",
    ".rbenv",
    ".rustup",
    ".rvm",
    ".rye",
    ".sdkman",
    ".tool-versions",
    ".virtualenvs",
    ".volta",
    "anaconda3",
    "go/bin",
    "mambaforge",
    "micromamba",
    "miniconda3",
    "miniforge3",
];

/// Each of these variables names a toolchain, a cache or certificates. The list beside it says
/// which parts of that are needed.
const VARIABLES: &[(&str, &[&str])] = &[
    ("ANDROID_HOME", WHOLE),
    ("ASDF_DATA_DIR", WHOLE),
    ("BUN_INSTALL", WHOLE),
    ("CARGO_HOME", &["bin", "git", "registry"]),
    ("CONDA_PREFIX", WHOLE),
    ("CURL_CA_BUNDLE", WHOLE),
    ("DOTNET_ROOT", WHOLE),
    ("FNM_DIR", WHOLE),
    ("GOMODCACHE", WHOLE),
    ("GOPATH", &["bin", "pkg"]),
    ("GOROOT", WHOLE),
    ("JAVA_HOME", WHOLE),
    ("MAMBA_ROOT_PREFIX", WHOLE),
    ("MISE_DATA_DIR", WHOLE),
    ("NODE_EXTRA_CA_CERTS", WHOLE),
    ("NVM_DIR", WHOLE),
    ("PLAYWRIGHT_BROWSERS_PATH", WHOLE),
    ("PNPM_HOME", WHOLE),
    ("PYENV_ROOT", WHOLE),
    ("RBENV_ROOT", WHOLE),
    ("REQUESTS_CA_BUNDLE", WHOLE),
    ("RUSTUP_HOME", WHOLE),
    ("SDKMAN_DIR", WHOLE),
    ("SSL_CERT_DIR", WHOLE),
    ("SSL_CERT_FILE", WHOLE),
    ("VIRTUAL_ENV", WHOLE),
    ("VOLTA_HOME", WHOLE),
];
const WHOLE: &[&str] = &[""];

/// These folders under the home folder hold a bit of everything that the user has.
const PERSONAL_FOLDERS: [&str; 4] = [".cache", ".config", ".local", ".local/share"];

/// The system's own thousands of programs lead only to the system's folders.
const SYSTEM_PROGRAMS: [&str; 4] = ["/usr/bin", "/usr/sbin", "/bin", "/sbin"];

/// An installation keeps its programs in a folder with one of these names.
const PROGRAM_FOLDERS: [&str; 4] = ["bin", "sbin", "shims", "condabin"];

/// A folder that has one of these is an installation and nothing else: of a Python environment,
/// conda, Go or Java.
const INSTALLATION_MARKS: [&str; 4] = ["pyvenv.cfg", "conda-meta", "pkg/tool", "jmods"];

/// The programs of any other installation need these of its folders.
const INSTALLATION_PARTS: [&str; 6] = ["bin", "include", "lib", "lib64", "libexec", "share"];

/// The most links that are followed in one path. The kernel follows no more than this either.
pub(crate) const LINKS_FOLLOWED: usize = 40;

/// At most this many programs of one folder on PATH are followed to where they are installed.
const PROGRAMS_FOLLOWED: usize = 2000;

/// The parts of the machine that a confined process may read.
pub(crate) struct View<'a> {
    /// The files and folders to show, with no symbolic link in their paths.
    pub shown: BTreeSet<PathBuf>,
    /// The symbolic links on the way to them, each with its target.
    pub links: BTreeMap<PathBuf, PathBuf>,
    homes: Vec<PathBuf>,
    /// A link in one of these folders may be the agent's, so it leads to nothing new.
    writable: &'a [PathBuf],
}

impl<'a> View<'a> {
    /// Searches the machine for what to show.
    pub fn find(places: &Places, writable: &'a [PathBuf]) -> Self {
        let mut view = Self {
            shown: BTreeSet::new(),
            links: BTreeMap::new(),
            homes: homes(places),
            writable,
        };

        view.show_system_folders();
        if let Some(home) = &places.home {
            // The home folder may itself be behind a link, as /home is on some systems.
            view.follow(home);
        }
        for home in view.homes.clone() {
            view.show_home_folders(&home);
        }
        view.show_what_variables_name();
        for folder in folders_in("PATH") {
            view.show_programs(&folder);
        }
        for path in places
            .readable
            .iter()
            .chain(&places.caches)
            .chain(&places.writable)
        {
            view.show(path);
        }
        view
    }

    /// Shows a path that was only guessed at, unless that would show a whole home folder.
    pub fn show_unless_personal(&mut self, path: &Path) {
        if let Some(real) = self.follow(path)
            && !self.is_personal(&real)
        {
            self.shown.insert(real);
        }
    }

    /// Says whether the folder holds a bit of everything that the user has.
    pub fn is_personal(&self, folder: &Path) -> bool {
        is_personal(folder, &self.homes)
    }

    /// Says whether an agent may have written what is at a path.
    pub fn is_writable(&self, path: &Path) -> bool {
        is_in_any(path, self.writable)
    }

    fn show(&mut self, path: &Path) {
        if let Some(real) = self.follow(path) {
            self.shown.insert(real);
        }
    }

    fn is_shown(&self, path: &Path) -> bool {
        path.ancestors()
            .any(|ancestor| self.shown.contains(ancestor))
    }

    fn show_system_folders(&mut self) {
        for folder in SYSTEM {
            self.show(Path::new(folder));
        }
        if cfg!(target_os = "macos") {
            for folder in MACOS_SYSTEM {
                self.show(Path::new(folder));
            }
        }
    }

    fn show_home_folders(&mut self, home: &Path) {
        for name in TOOLCHAINS {
            self.show_unless_personal(&home.join(name));
        }
        for cache in &CACHES {
            self.show_unless_personal(&home.join(cache.usual_path));
        }
    }

    fn show_what_variables_name(&mut self) {
        for (variable, parts) in VARIABLES {
            for folder in folders_in(variable) {
                for part in *parts {
                    self.show_unless_personal(&folder.join(part));
                }
            }
        }
    }

    /// Shows a folder on PATH, and the installations that its programs belong to.
    fn show_programs(&mut self, folder: &Path) {
        let Some(real) = self.follow(folder) else {
            return;
        };
        if is_in_any(&real, self.writable) {
            return;
        }
        self.show_installation(&real);
        self.show_unless_personal(&real);

        if SYSTEM_PROGRAMS
            .iter()
            .any(|system| real == Path::new(system))
        {
            return;
        }
        let links =
            entries_of(&real).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        for link in links.take(PROGRAMS_FOLLOWED) {
            self.show_linked_program(&link.path());
        }
    }

    /// Shows the program that a link on PATH leads to, and its installation.
    fn show_linked_program(&mut self, link: &Path) {
        let Some(program) = self.follow(link) else {
            return;
        };
        if !is_program(&program) || self.is_shown(&program) {
            return;
        }
        if let Some(folder) = program.parent() {
            self.show_installation(folder);
        }
        self.shown.insert(program);
    }

    /// Shows what the programs in this folder need of the installation around them.
    pub fn show_installation(&mut self, programs: &Path) {
        let Some(prefix) = programs.parent() else {
            return;
        };
        let holds_programs = PROGRAM_FOLDERS.iter().any(|name| programs.ends_with(name));
        if !holds_programs || self.is_personal(prefix) {
            return;
        }

        if let Some(toolchain) = prefix.ancestors().find(|folder| is_toolchain(folder)) {
            self.show_unless_personal(toolchain);
        } else if INSTALLATION_MARKS
            .iter()
            .any(|mark| prefix.join(mark).exists())
        {
            self.show_unless_personal(prefix);
            self.show_base_of_environment(prefix);
        } else if programs.ends_with("shims") && prefix.join("versions").is_dir() {
            self.show_unless_personal(prefix);
        } else if !prefix.join(".git").exists() {
            for part in INSTALLATION_PARTS {
                self.show_unless_personal(&prefix.join(part));
            }
        }
    }

    /// Shows the installation that a Python environment was made from. The environment's
    /// interpreter is a link into it.
    fn show_base_of_environment(&mut self, environment: &Path) {
        if let Some(interpreter) = self.follow(&environment.join("bin/python"))
            && let Some(programs) = interpreter.parent()
            && !self.is_shown(programs)
        {
            self.show_installation(programs);
        }
    }

    /// Resolves an absolute path whose last parts may not exist, and notes each link on the way.
    pub fn follow_as_far_as_it_exists(&mut self, path: &Path) -> Option<PathBuf> {
        let start = path
            .ancestors()
            .find(|ancestor| ancestor.symlink_metadata().is_ok())?;
        let mut reached = self.follow(start)?;
        for component in path.strip_prefix(start).ok()?.components() {
            let Component::Normal(name) = component else {
                return None;
            };
            reached.push(name);
        }
        Some(reached)
    }

    /// Resolves an absolute path that exists, and notes each link on the way.
    pub fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        let (real, links) = self.trace(path)?;
        self.links.extend(links);
        Some(real)
    }

    /// Resolves an absolute path that exists, and leaves its links out of the view.
    pub fn resolve(&self, path: &Path) -> Option<PathBuf> {
        self.trace(path).map(|(real, _)| real)
    }

    /// Returns where a path leads, and each link on the way with its target.
    fn trace(&self, path: &Path) -> Option<(PathBuf, Vec<(PathBuf, PathBuf)>)> {
        // Most of the paths that are asked for do not exist, which one system call can tell.
        if !path.is_absolute() || !path.components().as_path().exists() {
            return None;
        }

        let mut links = Vec::new();
        let mut reached = PathBuf::new();
        let mut rest = path.to_owned();
        loop {
            let mut components = rest.components();
            let Some(component) = components.next() else {
                break;
            };
            let mut after = components.as_path().to_owned();
            match component {
                Component::ParentDir => {
                    reached.pop();
                }
                Component::CurDir => {}
                _ => reached.push(component),
            }

            if reached.symlink_metadata().ok()?.is_symlink() {
                if links.len() == LINKS_FOLLOWED || is_in_any(&reached, self.writable) {
                    return None;
                }
                let target = fs::read_link(&reached).ok()?;
                after = target.join(after);
                links.push((reached.clone(), target));
                reached.pop();
            }
            rest = after;
        }

        Some((reached, links))
    }
}

/// Returns the user's home folders, with their links followed.
pub(crate) fn homes(places: &Places) -> Vec<PathBuf> {
    let homes = places.home.iter().cloned().chain(env::home_dir());
    let homes: BTreeSet<PathBuf> = existing(homes).collect();
    Vec::from_iter(homes)
}

/// Says whether the folder holds a bit of everything that the user with these homes has.
pub(crate) fn is_personal(folder: &Path, homes: &[PathBuf]) -> bool {
    if folder.parent().is_none() {
        return true;
    }
    homes.iter().any(|home| {
        home.starts_with(folder)
            || PERSONAL_FOLDERS
                .iter()
                .any(|name| home.join(name) == folder)
    })
}

/// Says whether the folder is named like one of the hidden folders in [`TOOLCHAINS`].
fn is_toolchain(folder: &Path) -> bool {
    TOOLCHAINS
        .iter()
        .any(|name| name.starts_with('.') && folder.ends_with(name))
}

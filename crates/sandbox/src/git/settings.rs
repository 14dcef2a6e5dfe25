//! The git settings that hold in a workspace: the user's identity, which commands need, and where
//! hooks are kept.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::search_path::find_program;
use crate::variables::path_outside;

/// How long git may take to list its config. One that includes a pipe would hold it up for ever.
const LIST_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_LIST_BYTES: u64 = 4 << 20;

/// Those of the user's own settings that a confined process gets. The others may hold tokens, as
/// `url` and `http` often do. An entry that ends in a dot stands for a whole section.
const PASSED: [&str; 22] = [
    "author.",
    "commit.gpgsign",
    "committer.",
    "core.attributesfile",
    "core.autocrlf",
    "core.eol",
    "core.excludesfile",
    "core.hookspath",
    "core.quotepath",
    "filter.lfs.",
    "gpg.format",
    "i18n.",
    "init.defaultbranch",
    "merge.conflictstyle",
    "merge.ff",
    "pull.",
    "rebase.",
    "safe.",
    "tag.gpgsign",
    "user.email",
    "user.name",
    "user.signingkey",
];

/// The settings that name a file or a folder which git then needs.
const PATHS: [&str; 3] = ["core.attributesfile", "core.excludesfile", "core.hookspath"];

const NO_TRACKING: &str = "[branch]\n\tautoSetupMerge = false\n";

/// The files that take the place of the user's own git config.
pub(crate) struct Identity {
    pub path: PathBuf,
    /// The file that the first one includes, which must be readable at its own path.
    pub included: Option<PathBuf>,
}

struct Setting {
    /// Whether it comes from the user's own config.
    is_global: bool,
    /// The file that it was read from.
    file: PathBuf,
    key: String,
    value: String,
}

/// Every git setting that holds in a workspace, in the order that git read them.
pub(crate) struct Settings {
    workspace: PathBuf,
    home: Option<PathBuf>,
    all: Vec<Setting>,
}

impl Settings {
    /// Asks git itself, since includes can depend on the folder and the branch. Listing its config
    /// runs no other program. On a machine with no git there are no settings.
    pub fn read(workspace: &Path, home: Option<&Path>) -> Self {
        let listing = list_config(workspace, home).unwrap_or_default();
        let fields: Vec<&str> = listing.split('\0').collect();
        let (records, _) = fields.as_chunks();

        let mut all = Vec::new();
        for [scope, origin, entry] in records {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            all.push(Setting {
                is_global: *scope == "global",
                file: workspace.join(origin.trim_start_matches("file:")),
                key: key.to_owned(),
                value: value.to_owned(),
            });
        }
        Self {
            workspace: workspace.to_owned(),
            home: home.map(Path::to_owned),
            all,
        }
    }

    /// Returns the folder that `core.hooksPath` names, which need not exist. A folder that holds
    /// the whole workspace does not count.
    pub fn hooks(&self) -> Option<PathBuf> {
        let setting = self
            .all
            .iter()
            .rfind(|setting| setting.key == "core.hookspath")?;
        let folder = self.path(setting);
        if self.workspace.starts_with(&folder) {
            return None;
        }
        Some(folder)
    }

    /// Returns every file that git has read settings from.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files: Vec<PathBuf> = self
            .all
            .iter()
            .map(|setting| setting.file.clone())
            .collect();
        files.dedup();
        files
    }

    /// Returns the paths that the user's own settings name. A repository's settings may be the
    /// agent's, so they show nothing.
    pub fn named_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.all
            .iter()
            .filter(|setting| setting.is_global && PATHS.contains(&setting.key.as_str()))
            .map(|setting| self.path(setting))
    }

    /// Returns the value that holds for a key. Only a subsection's name keeps its case in a key.
    pub fn value(&self, key: &str) -> Option<&str> {
        let setting = self.all.iter().rfind(|setting| setting.key == key)?;
        Some(&setting.value)
    }

    /// Returns each remote that the file `config` defines, once with each of its fetch specs.
    pub fn fetch_specs(&self, config: &Path) -> Vec<(&str, &str)> {
        let mut specs = Vec::new();
        for Setting {
            file, key, value, ..
        } in &self.all
        {
            if let Some(rest) = key.strip_prefix("remote.")
                && let Some(remote) = rest.strip_suffix(".fetch")
                && self.value(&format!("remote.{remote}.url")).is_some()
                && file.canonicalize().is_ok_and(|real| real == config)
            {
                specs.push((remote, value.as_str()));
            }
        }
        specs
    }

    /// Writes the settings that a confined process gets to files in `folder`.
    ///
    /// In `read_only_repository`, git is told not to record the upstreams of new branches, since it
    /// could not. The host does that for it. Repositories that the process makes are not affected.
    pub fn save_identity(
        &self,
        folder: &Path,
        read_only_repository: Option<&Path>,
    ) -> io::Result<Identity> {
        let passed = self.all.iter().filter(|setting| setting.is_passed());
        let mut text: String = passed.map(Setting::to_text).collect();

        let mut included = None;
        if let Some(repository) = read_only_repository {
            let file = save(folder, NO_TRACKING)?;
            let pattern = escape(&escape_wildcards(&repository.to_string_lossy()));
            let path = escape(&file.to_string_lossy());
            // The second pattern matches the git directories of linked worktrees.
            for end in ["", "/worktrees/"] {
                text += &format!("[includeIf \"gitdir:{pattern}{end}\"]\n\tpath = \"{path}\"\n");
            }
            included = Some(file);
        }
        let path = save(folder, &text)?;
        Ok(Identity { path, included })
    }

    fn path(&self, setting: &Setting) -> PathBuf {
        match (setting.value.strip_prefix("~/"), &self.home) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => self.workspace.join(&setting.value),
        }
    }
}

impl Setting {
    fn is_passed(&self) -> bool {
        self.is_global && PASSED.iter().any(|entry| self.is_named_by(entry))
    }

    fn is_named_by(&self, entry: &str) -> bool {
        self.key == entry || (entry.ends_with('.') && self.key.starts_with(entry))
    }

    /// Writes the setting as a config file would have it, under a header of its own.
    fn to_text(&self) -> String {
        let (section, name) = self.key.rsplit_once('.').unwrap_or_default();
        let header = match section.split_once('.') {
            Some((section, subsection)) => format!("{section} \"{}\"", escape(subsection)),
            None => section.to_owned(),
        };
        format!("[{header}]\n\t{name} = \"{}\"\n", escape(&self.value))
    }
}

/// Writes a config to a file in `folder` that is named for its contents, and returns its path.
fn save(folder: &Path, text: &str) -> io::Result<PathBuf> {
    let digest = Sha256::digest(text);
    let hex: String = digest[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();

    let path = folder.join(format!("gitconfig-{hex}"));
    if !path.exists() {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.persist(&path)?;
    }
    Ok(path)
}

/// Makes a pattern that matches only this path.
fn escape_wildcards(path: &str) -> String {
    let mut pattern = String::new();
    for letter in path.chars() {
        if r"\*?[".contains(letter) {
            pattern.push('\\');
        }
        pattern.push(letter);
    }
    pattern
}

/// Escapes a text that is to stand between double quotes in a config.
pub(super) fn escape(text: &str) -> String {
    text.replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('\n', r"\n")
}

/// Runs `git config --list`. This is part of setting a sandbox up, so it cannot run in one.
fn list_config(workspace: &Path, home: Option<&Path>) -> Option<String> {
    // Given only a name to find on a PATH of its own, `Command` forks the host, which takes longer
    // the more files the host knows.
    let search_path = path_outside(&[workspace]);
    let mut git = Command::new(find_program("git", &search_path)?);
    git.args([
        "config",
        "--list",
        "--null",
        "--show-scope",
        "--show-origin",
    ])
    .current_dir(workspace)
    .env("PATH", &search_path)
    .stdin(Stdio::null())
    .stdout(Stdio::piped())
    .stderr(Stdio::null());
    if let Some(home) = home {
        git.env("HOME", home);
    }
    let mut child = git.spawn().ok()?;
    let output = child.stdout.take()?;

    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = output.take(MAX_LIST_BYTES).read_to_end(&mut bytes);
        let _ = sender.send(bytes);
    });
    let bytes = receiver.recv_timeout(LIST_TIMEOUT).ok();

    let _ = child.kill();
    let _ = child.wait();
    Some(String::from_utf8_lossy(&bytes?).into_owned())
}

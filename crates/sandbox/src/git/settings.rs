//! The git settings that hold in a workspace: the user's identity, which commands need, and where hooks are kept.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::tether::path_outside;

/// A config that includes a pipe would hold git up for ever.
const PATIENCE: Duration = Duration::from_secs(5);
const OUTPUT_BYTES: u64 = 4 << 20;

/// Those of the user's own settings that a command gets. The others may hold tokens, as `url` and `http` often do.
/// An entry that ends in a dot stands for a whole section.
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

struct Setting {
    is_global: bool,
    file: PathBuf,
    key: String,
    value: String,
}

pub(crate) struct Settings {
    workspace: PathBuf,
    home: Option<PathBuf>,
    all: Vec<Setting>,
}

impl Settings {
    /// Asks git itself, since includes can depend on the folder and the branch. Listing its config runs no other program.
    /// On a machine with no git there are no settings.
    pub fn read(workspace: &Path, home: Option<&Path>) -> Self {
        let listing = list(workspace, home).unwrap_or_default();
        let fields: Vec<&str> = listing.split('\0').collect();
        let setting = |[scope, origin, entry]: &[&str; 3]| {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            Setting {
                is_global: *scope == "global",
                file: workspace.join(origin.trim_start_matches("file:")),
                key: key.to_owned(),
                value: value.to_owned(),
            }
        };
        let all = fields.as_chunks().0.iter().map(setting).collect();
        Self {
            workspace: workspace.to_owned(),
            home: home.map(Path::to_owned),
            all,
        }
    }

    /// The folder that `core.hooksPath` names, which need not exist.
    pub fn hooks(&self) -> Option<PathBuf> {
        let setting = self
            .all
            .iter()
            .rfind(|setting| setting.key == "core.hookspath")?;
        Some(self.path(setting)).filter(|folder| !self.workspace.starts_with(folder))
    }

    /// Every file that git has read settings from.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files: Vec<PathBuf> = self
            .all
            .iter()
            .map(|setting| setting.file.clone())
            .collect();
        files.dedup();
        files
    }

    /// What the user's own settings name. A repository's settings may be the agent's, so they show nothing.
    pub fn named_paths(&self) -> impl Iterator<Item = PathBuf> {
        let named = self
            .all
            .iter()
            .filter(|setting| setting.is_global && PATHS.contains(&setting.key.as_str()));
        named.map(|setting| self.path(setting))
    }

    /// Writes the settings that a command gets to a file in `folder`, which is named for its contents.
    pub fn save_identity(&self, folder: &Path) -> io::Result<PathBuf> {
        let text: String = self
            .all
            .iter()
            .filter(|setting| setting.is_passed())
            .map(Setting::to_text)
            .collect();
        let digest: String = Sha256::digest(&text)[..8]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        let path = folder.join(format!("gitconfig-{digest}"));
        if !path.exists() {
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(text.as_bytes())?;
            file.persist(&path)?;
        }
        Ok(path)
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
        let names_it =
            |name: &&str| self.key == *name || (name.ends_with('.') && self.key.starts_with(name));
        self.is_global && PASSED.iter().any(names_it)
    }

    fn to_text(&self) -> String {
        let quoted = |text: &str| {
            text.replace('\\', r"\\")
                .replace('"', "\\\"")
                .replace('\n', r"\n")
        };
        let (section, name) = self.key.rsplit_once('.').unwrap_or_default();
        let header = match section.split_once('.') {
            Some((section, subsection)) => format!("{section} \"{}\"", quoted(subsection)),
            None => section.to_owned(),
        };
        format!("[{header}]\n\t{name} = \"{}\"\n", quoted(&self.value))
    }
}

fn list(workspace: &Path, home: Option<&Path>) -> Option<String> {
    let mut git = Command::new("git");
    git.args([
        "config",
        "--list",
        "--null",
        "--show-scope",
        "--show-origin",
    ])
    .current_dir(workspace);
    git.env("PATH", path_outside(&[workspace]))
        .envs(home.map(|home| ("HOME", home)));
    let mut child = git
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    let output = child.stdout.take()?;
    let (sender, listing) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = output.take(OUTPUT_BYTES).read_to_end(&mut bytes);
        let _ = sender.send(bytes);
    });
    let bytes = listing.recv_timeout(PATIENCE).ok();
    let _ = child.kill();
    let _ = child.wait();
    Some(String::from_utf8_lossy(&bytes?).into_owned())
}

//! Tells the model what the sandbox may have had to do with a command's failure. The kernel's refusals look like any
//! other error.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use protocol::Access;

use crate::layout::{Layout, Rule};

const NAMED: usize = 3;
const COMPLAINTS: [&str; 12] = [
    "no such",
    "not found",
    "not exist",
    "denied",
    "cannot",
    "can't",
    "could not",
    "error",
    "not set",
    "missing",
    "required",
    "unbound",
];

/// What one command was kept from.
pub struct Confinement {
    pub(crate) access: Access,
    pub(crate) layout: Layout,
    pub(crate) withheld: Vec<OsString>,
}

impl Confinement {
    /// The paragraph that follows a failed command's output.
    pub fn explain(&self, command: &str, output: &str) -> String {
        let mut advice = match self.access {
            Access::Workspace => {
                "\n[It ran in the sandbox: no network, and no writing outside the workspace or to git's hooks and config. \
                 If that was the cause, ask for more with `access` and a `reason`.]"
            }
            Access::Network => {
                "\n[It ran in the sandbox, with the network: no writing outside the workspace and package caches, or to \
                 git's hooks and config. If that was the cause, ask for `access` \"full\" with a `reason`.]"
            }
            _ => {
                "\n[Plan mode is on, so it ran with no network and could write only to $TMPDIR. If that was the cause, put \
                 this action in the plan.]"
            }
        }
        .to_owned();
        advice += &self.explain_missing(command, output);
        advice
    }

    /// Names the paths and variables that the command seems to have missed. It is empty if there are none.
    pub fn explain_missing(&self, command: &str, output: &str) -> String {
        let mut advice = String::new();
        let unseen = self.unseen_paths(output);
        if !unseen.is_empty() {
            advice += &format!(
                "\n[The sandbox does not show {}. It shows only the system's folders, toolchains, package caches and the \
                 workspace. The user can add a path under `sandbox.readable` in Countersign's config.]",
                unseen.join(", ")
            );
        }
        let names = self.withheld.iter().filter_map(|name| name.to_str());
        let is_used = |name: &&str| {
            [format!("${name}"), format!("${{{name}")]
                .iter()
                .any(|usage| command.contains(usage))
        };
        let is_complained_of = |name: &&str| complaints(output).any(|line| line.contains(name));
        let missed: Vec<&str> = names
            .filter(|name| is_used(name) || is_complained_of(name))
            .take(NAMED)
            .collect();
        if !missed.is_empty() {
            advice += &format!(
                "\n[The sandbox does not pass on {}: it looks like a credential. The user can name it under \
                 `sandbox.variables` in Countersign's config.]",
                missed.join(", ")
            );
        }
        advice
    }

    /// Whether they exist is not looked up, since that would tell what the sandbox is there to hide.
    fn unseen_paths(&self, output: &str) -> Vec<String> {
        let words = complaints(output)
            .flat_map(|line| line.split(|c: char| c.is_whitespace() || "'\"`‘’():,;=".contains(c)));
        let unseen: BTreeSet<&str> = words
            .filter(|word| self.path(word).is_some_and(|path| self.is_unseen(&path)))
            .collect();
        unseen.into_iter().take(NAMED).map(str::to_owned).collect()
    }

    fn path(&self, word: &str) -> Option<PathBuf> {
        if let Some(rest) = word.strip_prefix("~/") {
            return Some(self.layout.home.as_ref()?.join(rest));
        }
        let mut folder = self.layout.workspace.as_path();
        let mut rest = word;
        while let Some(after) = rest.strip_prefix("../") {
            folder = folder.parent()?;
            rest = after;
        }
        // A URL's slashes, and a web server's route, are no paths.
        let is_absolute =
            word.starts_with('/') && !word.starts_with("//") && word.matches('/').count() > 1;
        (is_absolute || rest != word).then(|| folder.join(rest))
    }

    fn is_unseen(&self, path: &Path) -> bool {
        let is_the_sandboxes_own = path.starts_with("/dev") || path.starts_with("/proc");
        let is_behind_link = path
            .ancestors()
            .any(|ancestor| self.layout.links.contains_key(ancestor));
        let top: PathBuf = path.components().take(2).collect();
        self.layout.rule_at(path) == Rule::Hidden
            && !is_the_sandboxes_own
            && !is_behind_link
            && top.exists()
    }
}

fn complaints(output: &str) -> impl Iterator<Item = &str> {
    output.lines().filter(|line| {
        let line = line.to_ascii_lowercase();
        // Showing a path would not help a command that wants to write there.
        COMPLAINTS.iter().any(|word| line.contains(word)) && !line.contains("read-only file system")
    })
}

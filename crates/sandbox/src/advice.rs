//! Tells the model what the sandbox may have had to do with a command's failure. The kernel's
//! refusals look like any other error.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::layout::{Layout, Rule};
use crate::policy::{Limits, Network, Writes};

/// At most this many paths, and this many variables, are named.
const MAX_NAMED: usize = 3;

/// A line of output that has one of these may be about something that the command missed.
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

const RAN_READ_ONLY: &str = "\n[Plan mode is on, so it ran with no network and could write only to \
    $TMPDIR. If that was the cause, put this action in the plan.]";
const RAN_OFFLINE: &str = "\n[It ran in the sandbox: no network, and no writing outside the \
    workspace or to git's hooks and config. If that was the cause, ask for more with `access` and \
    a `reason`.]";
const RAN_ONLINE: &str = "\n[It ran in the sandbox, with the network: no writing outside the \
    workspace and package caches, or to git's hooks and config. If that was the cause, ask for \
    `access` \"full\" with a `reason`.]";

/// Knows what one confined command was kept from, and explains that to the model.
pub struct Advice {
    pub(crate) layout: Layout,
    /// The variables that the command did not inherit.
    pub(crate) withheld: Vec<OsString>,
}

impl Advice {
    /// Returns the paragraph that follows a failed command's output.
    pub fn explain(&self, command: &str, output: &str) -> String {
        let Limits { writes, network } = self.layout.limits;
        let limits = match (writes, network) {
            (Writes::ScratchOnly, _) => RAN_READ_ONLY,
            (_, Network::Blocked) => RAN_OFFLINE,
            (_, Network::Open) => RAN_ONLINE,
        };
        format!("{limits}{}", self.explain_missing(command, output))
    }

    /// Names the paths and variables that the command seems to have missed. The text is empty if
    /// there are none.
    pub fn explain_missing(&self, command: &str, output: &str) -> String {
        let mut advice = String::new();

        let paths = self.missed_paths(output);
        if !paths.is_empty() {
            advice += &format!(
                "\n[The sandbox does not show {}. It shows only the system's folders, toolchains, \
                 package caches and the workspace. The user can add a path under \
                 `sandbox.readable` in Countersign's config.]",
                paths.join(", ")
            );
        }

        let variables = self.missed_variables(command, output);
        if !variables.is_empty() {
            advice += &format!(
                "\n[The sandbox does not pass on {}: it looks like a credential. The user can name \
                 it under `sandbox.variables` in Countersign's config.]",
                variables.join(", ")
            );
        }
        advice
    }

    /// Returns the withheld variables that the command uses or its output complains of.
    fn missed_variables(&self, command: &str, output: &str) -> Vec<&str> {
        self.withheld
            .iter()
            .filter_map(|name| name.to_str())
            .filter(|name| {
                uses_variable(command, name) || complaints(output).any(|line| line.contains(name))
            })
            .take(MAX_NAMED)
            .collect()
    }

    /// Returns the paths that the output complains of and the sandbox does not show. Whether they
    /// exist is not looked up, since that would tell what the sandbox is there to hide.
    fn missed_paths<'a>(&self, output: &'a str) -> Vec<&'a str> {
        let mut missed = BTreeSet::new();
        for line in complaints(output) {
            for word in line.split(is_word_boundary) {
                if self.as_path(word).is_some_and(|path| self.is_unseen(&path)) {
                    missed.insert(word);
                }
            }
        }
        missed.into_iter().take(MAX_NAMED).collect()
    }

    /// Reads a word as a path that may lead out of the workspace.
    fn as_path(&self, word: &str) -> Option<PathBuf> {
        if let Some(rest) = word.strip_prefix("~/") {
            return Some(self.layout.home.as_ref()?.join(rest));
        }

        let mut folder = self.layout.workspace.as_path();
        let mut rest = word;
        while let Some(after) = rest.strip_prefix("../") {
            folder = folder.parent()?;
            rest = after;
        }
        let leads_up = rest != word;

        // A URL's slashes, and a web server's route, are no paths.
        let is_absolute =
            word.starts_with('/') && !word.starts_with("//") && word.matches('/').count() > 1;
        if !is_absolute && !leads_up {
            return None;
        }
        Some(folder.join(rest))
    }

    fn is_unseen(&self, path: &Path) -> bool {
        let is_made_by_sandbox = path.starts_with("/dev") || path.starts_with("/proc");
        let is_behind_link = path
            .ancestors()
            .any(|ancestor| self.layout.links.contains_key(ancestor));
        let top_folder: PathBuf = path.components().take(2).collect();

        self.layout.rule_at(path) == Rule::Hidden
            && !is_made_by_sandbox
            && !is_behind_link
            && top_folder.exists()
    }
}

fn uses_variable(command: &str, name: &str) -> bool {
    command.contains(&format!("${name}")) || command.contains(&format!("${{{name}"))
}

fn is_word_boundary(letter: char) -> bool {
    letter.is_whitespace() || "'\"`‘’():,;=".contains(letter)
}

/// Returns the lines of the output that complain of something missing.
fn complaints(output: &str) -> impl Iterator<Item = &str> {
    output.lines().filter(|line| {
        let line = line.to_ascii_lowercase();
        // Showing a path would not help a command that wants to write there.
        COMPLAINTS.iter().any(|word| line.contains(word)) && !line.contains("read-only file system")
    })
}

//! Tells the model what the sandbox has refused a command. The kernel's refusals look like any other
//! error, so a hint needs two things: the output complains of something, and the sandbox really
//! keeps that from the command. A test that simply fails gets none.
//!
//! The host reports what the proxy refuses, since it knows that for certain.

mod files;
mod network;

use std::path::PathBuf;

use protocol::SandboxKind;

pub use self::network::listening_ports;
use crate::layout::Layout;
use crate::mirrors::variables_without_tokens;
use crate::places::{Places, existing};
use crate::policy::Policy;

/// A hint names at most this many things.
const MAX_NAMED: usize = 3;
/// Of the lines that make one kind of complaint, only the last so many are looked into.
const MAX_COMPLAINTS: usize = 50;
/// A longer line is data, and no error message.
const MAX_LINE_BYTES: usize = 2000;

/// A line that has one of these may say that a variable is not set.
const UNSET: [&str; 9] = [
    "keyerror",
    "missing",
    "must be set",
    "not defined",
    "not found",
    "not set",
    "required",
    "unbound",
    "undefined",
];

/// Knows what one confined command was kept from, and explains that to the model.
pub struct Advice {
    layout: Layout,
    /// The hidden places, whether or not they exist.
    hidden: Vec<PathBuf>,
    /// The variables that the command did not inherit.
    withheld: Vec<String>,
    /// The ports of the host's loopback that the command could reach.
    host_ports: Vec<u16>,
    kind: SandboxKind,
    is_planning: bool,
}

/// The kinds of access that a plan can list.
#[derive(Clone, Copy)]
enum Use {
    Command,
    Port,
}

impl Advice {
    pub(crate) fn new(
        layout: Layout,
        places: &Places,
        policy: &Policy<'_>,
        kind: SandboxKind,
    ) -> Self {
        let cleaned = variables_without_tokens();
        let withheld = places
            .withheld_variables()
            .into_iter()
            .filter(|name| !cleaned.iter().any(|(other, _)| other == name))
            .filter_map(|name| name.into_string().ok())
            .filter(|name| !policy.variables.iter().any(|(other, _)| other == name))
            .filter(|name| !name.to_ascii_lowercase().ends_with("_proxy"))
            .collect();
        Self {
            is_planning: !layout.limits.writes.includes_workspace(),
            layout,
            hidden: places.hidden_paths(),
            withheld,
            host_ports: policy.host_ports.to_vec(),
            kind,
        }
    }

    /// Returns the hints that follow a command's output. The text is empty if the sandbox seems to
    /// have refused nothing.
    pub fn explain(&self, command: &str, output: &str, exit_code: Option<i32>) -> String {
        // Nothing can confirm these words, which a command that succeeds may merely be quoting.
        let bypass = self.explain_bypass(output).filter(|_| exit_code != Some(0));
        let hints = [
            self.explain_writes(output),
            self.explain_hidden_paths(output),
            self.explain_sockets(output),
            self.explain_variables(command, output),
            bypass,
            self.explain_ports(command, output),
        ];
        hints
            .into_iter()
            .flatten()
            .map(|hint| format!("\n[{hint}]"))
            .collect()
    }

    fn explain_variables(&self, command: &str, output: &str) -> Option<String> {
        Some(format!(
            "The sandbox does not pass on {}: it looks like a credential. The user can name it \
             under `sandbox.variables` in Countersign's config.",
            self.missed_variables(command, output)?
        ))
    }

    /// Lists the withheld variables that the command uses, or that its output misses.
    fn missed_variables(&self, command: &str, output: &str) -> Option<String> {
        let unset = complaints(output, &UNSET);
        list(self.withheld.iter().filter(|name| {
            uses_variable(command, name)
                || unset
                    .iter()
                    .any(|line| names(line).any(|word| word == *name))
        }))
    }

    /// Returns a sentence on how the model can get what was refused.
    fn how_to_get(&self, wanted: Use) -> String {
        let (what, field) = match wanted {
            Use::Command => ("the exact command", "uses.commands"),
            Use::Port => ("the port", "uses.ports"),
        };
        if self.is_planning {
            return format!("If the work needs it, list {what} under `{field}` in the plan.");
        }
        format!(
            "If the work needs it, add {what} to `{field}` with AmendPlan, or with no approved \
             plan, run it again with `access` \"full\" and a `reason`."
        )
    }

    /// Returns the hidden places that exist, both as they are named and with their links followed.
    fn hidden_places(&self) -> Vec<PathBuf> {
        let named = self.hidden.iter().filter(|path| path.exists()).cloned();
        named.chain(existing(&self.hidden)).collect()
    }
}

/// Says whether a command reads a variable that it does not set itself.
fn uses_variable(command: &str, name: &str) -> bool {
    let is_read = command
        .split('$')
        .skip(1)
        .any(|rest| names(rest.trim_start_matches('{')).next() == Some(name));
    is_read && !command.contains(&format!("{name}="))
}

/// Splits a text wherever the name of a variable would end.
fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
}

/// Returns the last lines of the output that have one of the phrases.
fn complaints<'a>(output: &'a str, phrases: &[&str]) -> Vec<&'a str> {
    let lines = output.lines().rev().filter(|line| says(line, phrases));
    let mut lines: Vec<&str> = lines.take(MAX_COMPLAINTS).collect();
    lines.reverse();
    lines
}

/// Says whether a line has one of the phrases, which are in lower case.
fn says(line: &str, phrases: &[&str]) -> bool {
    if line.len() > MAX_LINE_BYTES {
        return false;
    }
    let line = line.to_ascii_lowercase();
    phrases.iter().any(|phrase| line.contains(phrase))
}

/// Joins the first few different names, if there are any.
fn list(names: impl IntoIterator<Item = impl ToString>) -> Option<String> {
    let mut listed = Vec::new();
    for name in names {
        let name = name.to_string();
        if listed.len() < MAX_NAMED && !listed.contains(&name) {
            listed.push(name);
        }
    }
    (!listed.is_empty()).then(|| listed.join(", "))
}

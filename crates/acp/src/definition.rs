//! An agent that a host can start, and what to tell the user when it fails.

use std::time::Duration;

use agent_client_protocol::{Error, ErrorCode};
use protocol::{AgentInfo, shorten};
use wording::say;

/// A model may reason for long, and not every agent reports that.
const PATIENCE: Duration = Duration::from_secs(600);
const CAUSE_CHARS: usize = 500;

/// Name, title, command, npm package, and the command that logs in.
const PRESETS: [[&str; 5]; 3] = [
    [
        "claude",
        "Claude Code",
        "claude-agent-acp",
        "@agentclientprotocol/claude-agent-acp",
        "claude /login",
    ],
    [
        "codex",
        "Codex",
        "codex-acp",
        "@agentclientprotocol/codex-acp",
        "codex login",
    ],
    [
        "opencode",
        "opencode",
        "opencode acp",
        "opencode-ai",
        "opencode auth login",
    ],
];

#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub name: String,
    pub title: String,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// How long it may be silent at work.
    pub patience: Duration,
    /// The providers' keys that the config passes to it, by the names of their variables.
    pub variables: Vec<String>,
}

impl Definition {
    pub fn new(name: &str, title: &str, command: Vec<String>) -> Self {
        Self {
            name: name.to_owned(),
            title: title.to_owned(),
            command,
            patience: PATIENCE,
            variables: Vec::new(),
        }
    }

    pub fn presets() -> [Self; 3] {
        PRESETS.map(|[name, title, command, ..]| {
            Self::new(name, title, command.split(' ').map(str::to_owned).collect())
        })
    }

    pub fn info(&self) -> AgentInfo {
        AgentInfo::expected(&self.name, &self.title)
    }

    pub(crate) fn missing(&self, last_words: &str) -> String {
        let title = &self.title;
        match self.preset() {
            Some([.., package, _]) => say!(
                "{title} cannot be started. Install it with `npm install -g {package}` on Node.js 22 or later, then press Resume. {last_words}"
            ),
            None => say!(
                "{title} cannot be started. Check its command, then press Resume. {last_words}"
            ),
        }
    }

    pub(crate) fn silent(&self, wait: Duration) -> String {
        say!(
            "{} said nothing for {} seconds, so it was ended. Resume starts it again. `timeout_seconds` in the config file gives it longer.",
            self.title,
            wait.as_secs()
        )
    }

    pub(crate) fn refused(&self, error: &Error) -> String {
        let title = &self.title;
        match (error.code, self.preset()) {
            (ErrorCode::AUTH_REQUIRED, Some([.., login])) => {
                say!(
                    "{title} is not logged in. Run `{login}` in a terminal on the host, then press Resume."
                )
            }
            (ErrorCode::AUTH_REQUIRED, None) => {
                say!(
                    "{title} is not logged in. Log in to it in a terminal on the host, then press Resume."
                )
            }
            _ => {
                let data = error
                    .data
                    .as_ref()
                    .map(|data| data.as_str().map_or(data.to_string(), str::to_owned));
                let cause = shorten(
                    format!("{} {}", error.message, data.unwrap_or_default()).trim(),
                    CAUSE_CHARS,
                );
                say!("{title} answered with an error. Resume tries again. {cause}")
            }
        }
    }

    fn preset(&self) -> Option<[&'static str; 5]> {
        PRESETS.into_iter().find(|[name, ..]| *name == self.name)
    }
}

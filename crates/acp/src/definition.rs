//! An agent that a host can start, and where it runs.

use std::time::Duration;

use agent_client_protocol::{Error, ErrorCode};
use protocol::{AgentInfo, shorten};
use serde_json::Value;

use crate::AgentError;
use crate::presets::CommandParts;

/// A model may reason for long, and not every agent reports that.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

const MAX_CAUSE_CHARS: usize = 500;

/// The agents whose files, domains and logins we know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    ClaudeCode,
    Codex,
    Opencode,
}

/// An agent that we know how to install and log in to.
struct Preset {
    kind: Kind,
    name: &'static str,
    title: &'static str,
    command: &'static [&'static str],
    npm_package: &'static str,
    login_command: &'static str,
}

impl Preset {
    /// Says whether a command runs this agent's program, or has `npx` or the like run its package.
    fn is_started_by(&self, command: &[String]) -> bool {
        let Some((program, arguments)) = CommandParts::of(command).words.split_first() else {
            return false;
        };
        let is_package = |word: &String| {
            let version = word.strip_prefix(self.npm_package);
            version.is_some_and(|version| version.is_empty() || version.starts_with('@'))
        };
        program.rsplit('/').next() == self.command.first().copied()
            || arguments.iter().any(is_package)
    }
}

const PRESETS: [Preset; 3] = [
    Preset {
        kind: Kind::ClaudeCode,
        name: "claude",
        title: "Claude Code",
        command: &["claude-agent-acp"],
        npm_package: "@agentclientprotocol/claude-agent-acp",
        login_command: "claude /login",
    },
    Preset {
        kind: Kind::Codex,
        name: "codex",
        title: "Codex",
        command: &["codex-acp"],
        npm_package: "@agentclientprotocol/codex-acp",
        login_command: "codex login",
    },
    Preset {
        kind: Kind::Opencode,
        name: "opencode",
        title: "opencode",
        command: &["opencode", "acp"],
        npm_package: "opencode-ai",
        login_command: "opencode auth login",
    },
];

/// How to start one kind of agent.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    /// The name that flags and the config file use.
    pub name: String,
    /// The name that users are shown.
    pub title: String,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// How long the agent may be silent while it works.
    pub timeout: Duration,
    /// The providers' keys that the config passes to it, by the names of their variables.
    pub variables: Vec<String>,
    /// The domains that the config lets it reach, besides its preset's.
    pub domains: Vec<String>,
    /// The ports of the host's loopback that the config lets it reach.
    pub ports: Vec<u16>,
    /// Whether it runs in the sandbox, where there is one that can hold it.
    pub is_sandboxed: bool,
    /// The variables in which the host was given providers' keys, and which it has since concealed.
    pub host_keys: Vec<String>,
}

impl Definition {
    /// Defines an agent that has the default time-out.
    pub fn new(name: &str, title: &str, command: Vec<String>) -> Self {
        Self {
            name: name.to_owned(),
            title: title.to_owned(),
            command,
            timeout: DEFAULT_TIMEOUT,
            variables: Vec::new(),
            domains: Vec::new(),
            ports: Vec::new(),
            is_sandboxed: true,
            host_keys: Vec::new(),
        }
    }

    /// Returns the agents that need no config.
    pub fn presets() -> [Self; 3] {
        PRESETS.map(|preset| {
            let command = preset.command.iter().map(ToString::to_string).collect();
            Self::new(preset.name, preset.title, command)
        })
    }

    /// Returns what can be expected of the agent before it has been started.
    pub fn info(&self) -> AgentInfo {
        AgentInfo::expected(&self.name, &self.title)
    }

    /// Says whether this is one of the agents that need no config.
    pub fn is_preset(&self) -> bool {
        self.preset().is_some()
    }

    pub(crate) fn start_error(&self, last_words: String) -> AgentError {
        AgentError::CannotStart {
            title: self.title.clone(),
            package: self.preset().map(|preset| preset.npm_package),
            last_words,
        }
    }

    pub(crate) fn silence_error(&self, waited: Duration) -> AgentError {
        AgentError::Silent {
            title: self.title.clone(),
            waited,
        }
    }

    /// Explains an error that the agent answered a request with.
    pub(crate) fn answer_error(&self, error: &Error) -> AgentError {
        let title = self.title.clone();
        if error.code == ErrorCode::AUTH_REQUIRED {
            let command = self.preset().map(|preset| preset.login_command);
            return AgentError::NotLoggedIn { title, command };
        }

        let data = match &error.data {
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
            None => String::new(),
        };
        let cause = shorten(format!("{} {data}", error.message).trim(), MAX_CAUSE_CHARS);
        AgentError::AnsweredWithError { title, cause }
    }

    /// Returns which preset this is, by its name or else by the program that its command starts.
    pub(crate) fn kind(&self) -> Option<Kind> {
        self.preset().map(|preset| preset.kind)
    }

    fn preset(&self) -> Option<&'static Preset> {
        let named = PRESETS.iter().find(|preset| preset.name == self.name);
        named.or_else(|| PRESETS.iter().find(|it| it.is_started_by(&self.command)))
    }
}

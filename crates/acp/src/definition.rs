//! An agent that a host can start, and where it runs.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use agent_client_protocol::{Error, ErrorCode};
use protocol::{AgentInfo, shorten};
use sandbox::Sandbox;
use serde_json::Value;

use crate::AgentError;

/// A model may reason for long, and not every agent reports that.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

const MAX_CAUSE_CHARS: usize = 500;

/// An agent that we know how to install and log in to.
struct Preset {
    name: &'static str,
    title: &'static str,
    command: &'static [&'static str],
    npm_package: &'static str,
    login_command: &'static str,
}

const PRESETS: [Preset; 3] = [
    Preset {
        name: "claude",
        title: "Claude Code",
        command: &["claude-agent-acp"],
        npm_package: "@agentclientprotocol/claude-agent-acp",
        login_command: "claude /login",
    },
    Preset {
        name: "codex",
        title: "Codex",
        command: &["codex-acp"],
        npm_package: "@agentclientprotocol/codex-acp",
        login_command: "codex login",
    },
    Preset {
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
}

/// Where an agent runs, and what it is given.
pub struct Environment<'a> {
    pub sandbox: &'a Sandbox,
    pub folder: &'a Path,
    /// The variables to set, besides those that it inherits.
    pub variables: Vec<(String, OsString)>,
    /// The values to mask in the errors that it prints.
    pub secrets: Vec<String>,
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

    fn preset(&self) -> Option<&'static Preset> {
        PRESETS.iter().find(|preset| preset.name == self.name)
    }
}

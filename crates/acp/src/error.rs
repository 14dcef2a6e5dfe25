//! What a user is told when an agent fails.

use std::process::ExitStatus;
use std::time::Duration;

use i18n::{Message, message};
use workspace::OpenError;

use crate::updates::{MAX_OPEN_CALLS, MAX_REPLIES};

/// Why an agent cannot be used any more, and what to do about it.
///
/// `title` is the name that users know the agent by. `last_words` is the most telling line of the
/// errors that it printed, with secrets masked, and may be empty.
#[derive(Debug, thiserror::Error)]
#[error("{}", Message::from(self))]
pub enum AgentError {
    Workspace(OpenError),
    CannotStart {
        title: String,
        /// The npm package to install, if the agent is one that we know.
        package: Option<&'static str>,
        last_words: String,
    },
    /// The sandbox could not be set up for the agent.
    CannotConfine {
        title: String,
        cause: Message,
    },
    Exited {
        title: String,
        status: ExitStatus,
        last_words: String,
    },
    /// The agent closed its output, but did not exit.
    Closed {
        title: String,
        last_words: String,
    },
    /// The agent wrote a line that is no message of the protocol.
    BadOutput {
        title: String,
        line: Message,
    },
    Silent {
        title: String,
        waited: Duration,
    },
    NotLoggedIn {
        title: String,
        /// The command that logs in, if the agent is one that we know.
        command: Option<&'static str>,
    },
    AnsweredWithError {
        title: String,
        cause: String,
    },
    TurnTooLarge,
    WrongVersion {
        title: String,
    },
    NoSuchModel {
        title: String,
        model: String,
    },
    /// The agent puts an option back as often as it is set.
    OptionDoesNotStay {
        title: String,
        value: String,
    },
}

impl AgentError {
    /// Says whether an agent could fail in this way because the sandbox kept something from it.
    pub fn may_come_from_sandbox(&self) -> bool {
        matches!(
            self,
            Self::CannotStart { .. }
                | Self::CannotConfine { .. }
                | Self::Exited { .. }
                | Self::Closed { .. }
                | Self::Silent { .. }
                | Self::AnsweredWithError { .. }
        )
    }
}

impl From<&AgentError> for Message {
    fn from(error: &AgentError) -> Self {
        match error {
            AgentError::Workspace(cause) => cause.into(),
            AgentError::CannotStart {
                title,
                package,
                last_words,
            } => {
                let summary = match package {
                    Some(package) => {
                        message!("agents-not-installed", title = title, package = *package)
                    }
                    None => message!("agents-cannot-start", title = title),
                };
                followed_by(summary, last_words)
            }
            AgentError::CannotConfine { title, cause } => {
                message!(
                    "agents-cannot-confine",
                    title = title,
                    cause = cause.clone()
                )
            }
            AgentError::Exited {
                title,
                status,
                last_words,
            } => {
                let summary = message!("agents-exited", title = title, status = status.to_string());
                followed_by(summary, last_words)
            }
            AgentError::Closed { title, last_words } => {
                followed_by(message!("agents-closed", title = title), last_words)
            }
            AgentError::BadOutput { title, line } => {
                Self::join([message!("agents-bad-output", title = title), line.clone()])
            }
            AgentError::Silent { title, waited } => {
                message!("agents-silent", title = title, seconds = waited.as_secs())
            }
            AgentError::NotLoggedIn { title, command } => match command {
                Some(command) => message!("agents-log-in-with", title = title, command = *command),
                None => message!("agents-log-in", title = title),
            },
            AgentError::AnsweredWithError { title, cause } => {
                followed_by(message!("agents-answered-with-error", title = title), cause)
            }
            AgentError::TurnTooLarge => {
                message!(
                    "agents-turn-too-large",
                    replies = MAX_REPLIES,
                    calls = MAX_OPEN_CALLS
                )
            }
            AgentError::WrongVersion { title } => message!("agents-wrong-version", title = title),
            AgentError::NoSuchModel { title, model } => {
                message!("agents-no-such-model", title = title, model = model)
            }
            AgentError::OptionDoesNotStay { title, value } => {
                message!("agents-option-does-not-stay", title = title, value = value)
            }
        }
    }
}

impl From<AgentError> for Message {
    fn from(error: AgentError) -> Self {
        Self::from(&error)
    }
}

fn followed_by(summary: Message, last_words: &str) -> Message {
    if last_words.is_empty() {
        return summary;
    }
    Message::join([summary, last_words.into()])
}

#[cfg(test)]
mod tests {
    use i18n::Language;

    use super::*;

    fn closed(last_words: &str) -> Message {
        Message::from(AgentError::Closed {
            title: "Codex".to_owned(),
            last_words: last_words.to_owned(),
        })
    }

    #[test]
    fn last_words_follow_the_cause_only_if_there_are_any() {
        let english = "Codex closed its connection. Resume starts it again.";
        assert_eq!(closed("").to_string(), english);
        assert_eq!(closed("Oops").to_string(), format!("{english} Oops"));
        assert_eq!(
            closed("Oops").translate(Language::Chinese),
            "Codex 关闭了连接。点“继续”会重新启动它。Oops"
        );
    }

    #[test]
    fn a_turn_that_is_too_large_names_the_limits() {
        assert_eq!(
            AgentError::TurnTooLarge.to_string(),
            "The agent was ended: a turn may have 10000 steps, 200 calls at once and 64 MB of \
             text. Resume starts another."
        );
    }
}

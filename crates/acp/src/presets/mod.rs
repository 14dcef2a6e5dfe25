//! What an agent needs in the sandbox: its files, its login, its domains and its variables.
//!
//! Each preset has a file here, which reads the user's variables and settings. None reads the
//! workspace's settings, since a repository must not be able to open a domain or get a key.

mod claude;
mod clouds;
mod codex;
mod command;
mod conversations;
mod opencode;
mod providers;
mod settings;
mod survey;

use std::ffi::OsString;
use std::io;
use std::path::Path;

use logins::Login;
use sandbox::AgentView;

pub(crate) use self::command::CommandParts;
pub use self::conversations::Destination;
use self::survey::{Survey, User};
use crate::definition::{Definition, Kind};

/// What the host must give an agent that it confines.
#[derive(Default)]
pub struct Needs {
    /// Its files.
    pub view: AgentView,
    /// The logins to lend it.
    pub logins: Vec<Login>,
    /// The domains that are always open to it.
    pub domains: Vec<String>,
    /// The ports of the host's loopback that are always open to it.
    pub ports: Vec<u16>,
    /// The variables to set, some of which the sandbox would otherwise withhold.
    pub variables: Vec<(String, OsString)>,
    /// The keys and tokens in the settings that it is shown, for masks.
    pub secrets: Vec<String>,
    /// Whether its own domains are known, so that any other is most likely telemetry.
    pub is_preset: bool,
}

impl Definition {
    /// Works out what the agent needs, and makes its state folders in `folder`, which is the
    /// session's own. It blocks.
    pub fn needs(&self, home: &Path, folder: &Path, workspace: &Path) -> io::Result<Needs> {
        self.needs_of(User::current(home), folder, workspace)
    }

    /// Like [`needs`](Self::needs), for a host that has these variables in place of this one's.
    pub fn needs_with_variables(
        &self,
        variables: &[(&str, &str)],
        home: &Path,
        folder: &Path,
        workspace: &Path,
    ) -> io::Result<Needs> {
        let variables = variables.iter();
        let variables = variables.map(|(name, value)| ((*name).to_owned(), (*value).to_owned()));
        self.needs_of(User::new(home, variables), folder, workspace)
    }

    /// Says whether the provider that Codex is set up with takes its key from this variable.
    pub(crate) fn codex_provider_takes(&self, variable: &str, home: &Path) -> bool {
        let user = User::current(home).with_command(&self.command);
        codex::key_variables(&user).contains(&variable.to_owned())
    }

    fn needs_of(&self, user: User, folder: &Path, workspace: &Path) -> io::Result<Needs> {
        let mut survey = Survey::new(self, user.with_command(&self.command), folder, workspace);
        command::add(&mut survey, &self.command);
        for name in &self.variables {
            survey.pass(name);
        }

        match self.kind() {
            Some(Kind::ClaudeCode) => claude::add(&mut survey)?,
            Some(Kind::Codex) => codex::add(&mut survey)?,
            Some(Kind::Opencode) => opencode::add(&mut survey)?,
            None => {}
        }
        Ok(survey.finish())
    }
}

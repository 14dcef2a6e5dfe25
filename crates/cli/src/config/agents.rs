//! Outside agents: the presets, the config file's `[agents.NAME]` tables, and `--agent`.

use std::num::NonZeroU32;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Result, ensure};
use host::{AgentDefinition as Definition, AgentOptions};
use models::PRESETS;
use protocol::OWN_AGENT;
use serde::Deserialize;

use super::{Config, Parsed};
use crate::environment::variable;

/// The name of an agent that is given as a command. It stays the same, so that a session outlives a mended command.
const CUSTOM: &str = "custom";

/// A table that is named for a preset needs only what differs.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Section {
    command: Option<Parsed<CommandLine>>,
    title: Option<String>,
    timeout_seconds: Option<NonZeroU32>,
    variables: Vec<String>,
}

/// Split into words as a shell would, with nothing expanded but a leading `~/`.
#[derive(Clone)]
pub struct CommandLine(Vec<String>);

impl FromStr for CommandLine {
    type Err = &'static str;

    fn from_str(line: &str) -> Result<Self, Self::Err> {
        let words = shlex::split(line.trim())
            .ok_or("the agent's command has a quote that is not closed")?;
        Some(Self(words))
            .filter(|line| !line.0.is_empty())
            .ok_or("the agent's name or command is empty")
    }
}

impl CommandLine {
    /// Letter case does not count, and a space is as good as a dash.
    pub fn spells(&self, name: &str) -> bool {
        name.replace(' ', "-")
            .eq_ignore_ascii_case(&self.0.join("-"))
    }

    /// The agent runs in a workspace, so a program's relative path is made absolute first.
    fn words(&self, base: &Path) -> Result<Vec<String>> {
        let home = |word: &String| {
            word.strip_prefix("~/")
                .zip(variable("HOME"))
                .map(|(rest, home)| format!("{home}/{rest}"))
        };
        let mut words: Vec<String> = self
            .0
            .iter()
            .map(|word| home(word).unwrap_or(word.clone()))
            .collect();
        if words[0].contains('/') {
            words[0] = std::path::absolute(base.join(&words[0]))?
                .to_string_lossy()
                .into_owned();
        }
        Ok(words)
    }
}

impl Config {
    /// Call it before the keys are concealed.
    pub fn agents(&self, flag: Option<&CommandLine>) -> Result<AgentOptions> {
        let (mut definitions, path) = (
            Definition::presets().to_vec(),
            self.path.clone().unwrap_or_default(),
        );
        let (folder, mistake) = (
            path.parent().unwrap_or(&path),
            format!("The config file {} has a mistake", path.display()),
        );
        for (
            name,
            Section {
                command,
                title,
                timeout_seconds,
                variables,
            },
        ) in &self.agents
        {
            let (name, command) = (
                name.to_lowercase(),
                command
                    .as_ref()
                    .map(|line| line.words(folder))
                    .transpose()?,
            );
            ensure!(
                name != OWN_AGENT && !name.is_empty(),
                "{mistake}: an agent cannot be named \"{name}\"."
            );
            let known = definitions
                .iter()
                .position(|agent| agent.name == name)
                .map(|index| definitions.remove(index));
            let mut agent = known.unwrap_or(Definition::new(&name, &name, Vec::new()));
            agent.command = command.unwrap_or(agent.command);
            agent.title = title
                .clone()
                .filter(|title| !title.trim().is_empty())
                .unwrap_or(agent.title);
            agent.patience = timeout_seconds.map_or(agent.patience, |seconds| {
                Duration::from_secs(seconds.get().into())
            });
            agent.variables = variables
                .iter()
                .map(|name| name.trim().to_owned())
                .collect();
            ensure!(
                !agent.command.is_empty() || name == CUSTOM,
                "{mistake}: [agents.{name}] needs a command."
            );
            definitions.push(agent);
        }
        let chosen = flag
            .map(|line| (line, Path::new("")))
            .or(self.agent.as_deref().map(|line| (line, folder)));
        let usual = chosen
            .map(|(line, base)| choose(&mut definitions, line, base))
            .transpose()?;
        definitions.retain(|agent| !agent.command.is_empty());
        definitions.sort_by(|a, b| a.name.cmp(&b.name));
        let key = |name: &str| Some((name.to_owned(), variable(name)?));
        Ok(AgentOptions {
            definitions,
            usual,
            variables: PRESETS
                .iter()
                .filter_map(|preset| key(preset.key_variable))
                .collect(),
        })
    }
}

/// The name of the agent that `line` means: by its name, title or command, or else as a new one.
fn choose(definitions: &mut Vec<Definition>, line: &CommandLine, base: &Path) -> Result<String> {
    let command = line.words(base)?;
    let is_meant = |agent: &&Definition| {
        line.spells(&agent.name) || line.spells(&agent.title) || agent.command == command
    };
    if let Some(name) = definitions
        .iter()
        .find(is_meant)
        .map(|agent| &*agent.name)
        .or(line.spells(OWN_AGENT).then_some(OWN_AGENT))
    {
        return Ok(name.to_owned());
    }
    let program = command[0].rsplit('/').next().unwrap_or_default().to_owned();
    match definitions.iter_mut().find(|agent| agent.name == CUSTOM) {
        Some(custom) => custom.command = command,
        None => definitions.push(Definition::new(CUSTOM, &program, command)),
    }
    Ok(CUSTOM.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usual(file: &str, flag: Option<&str>) -> Option<Definition> {
        let config = Config {
            path: Some("/etc/c/config.toml".into()),
            ..Config::parse(file).unwrap()
        };
        let AgentOptions {
            definitions, usual, ..
        } = config
            .agents(flag.map(|flag| flag.parse().unwrap()).as_ref())
            .unwrap();
        definitions
            .into_iter()
            .find(|agent| Some(&agent.name) == usual.as_ref())
    }

    #[test]
    fn an_agent_is_named_as_people_type_it_or_given_as_a_command() {
        for (typed, name) in [
            ("Claude", "claude"),
            (" claude-code\r", "claude"),
            ("Claude Code", "claude"),
            ("opencode acp", "opencode"),
        ] {
            assert_eq!(usual("", Some(typed)).unwrap().name, name);
        }
        assert_eq!(usual("agent = 'codex'", Some("Countersign")), None);
        let custom = usual("agent = \"bin/my --name 'a b' $X\"", None).unwrap();
        assert_eq!([custom.name, custom.title], ["custom", "my"]);
        assert_eq!(custom.command, ["/etc/c/bin/my", "--name", "a b", "$X"]);
    }

    #[test]
    fn a_table_changes_only_what_it_names() {
        let codex =
            usual("\u{feff}agent = 'codex'\r\n\r\n[agents.Codex]\r\ntitle = ' '\r\ntimeout_seconds = 5\r\n", None)
                .unwrap();
        assert_eq!(
            (&*codex.title, &*codex.command[0], codex.patience.as_secs()),
            ("Codex", "codex-acp", 5)
        );
    }

    #[test]
    fn a_mistake_names_its_cause() {
        for (file, cause) in [
            ("agent = \"a 'b\"", "quote that is not closed"),
            ("agent = ' '", "is empty"),
            ("[agents.mine]", "[agents.mine] needs a command"),
            ("[agents.countersign]\ncommand = 'a'", "cannot be named"),
        ] {
            let error = Config::parse(file)
                .map_err(anyhow::Error::from)
                .and_then(|config| config.agents(None))
                .err()
                .unwrap();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}

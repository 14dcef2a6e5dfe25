//! Outside agents: the presets, the config file's `[agents.NAME]` tables, and `--agent`.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::ops::Deref;
use std::path::{self, Path};
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Result, ensure};
use host::{AgentDefinition, AgentOptions, checked_domain};
use models::PRESETS;
use protocol::OWN_AGENT;
use protocol::limits::{DOMAINS, PORTS};
use serde::Deserialize;

use super::{Config, Parsed};
use crate::environment::variable;

/// The name of an agent that is given as a command. It stays the same, so that a session outlives
/// a correction of the command.
const CUSTOM: &str = "custom";

/// An `[agents.NAME]` table. One that is named for a preset needs only what differs.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Section {
    command: Option<Parsed<CommandLine>>,
    title: Option<String>,
    timeout_seconds: Option<NonZeroU32>,
    variables: Vec<String>,
    domains: Vec<Parsed<Domain>>,
    ports: Vec<Port>,
    sandbox: Option<bool>,
}

/// A domain, as a plan could list it.
struct Domain(String);

#[derive(Debug, thiserror::Error)]
enum DomainError {
    #[error("{0}")]
    Invalid(String),
    #[error("\"{0}\" is this machine. List its port under ports instead.")]
    Loopback(String),
}

impl FromStr for Domain {
    type Err = DomainError;

    fn from_str(entry: &str) -> Result<Self, DomainError> {
        let domain =
            checked_domain(entry).map_err(|cause| DomainError::Invalid(cause.to_string()))?;
        let address = domain.trim_matches(['[', ']']).parse::<IpAddr>();
        if domain == "localhost" || address.is_ok_and(|address| address.is_loopback()) {
            return Err(DomainError::Loopback(domain));
        }
        Ok(Self(domain))
    }
}

/// A port of the host's loopback.
#[derive(Deserialize)]
#[serde(try_from = "i64")]
struct Port(u16);

#[derive(Debug, thiserror::Error)]
#[error("{0} is not a port. Write a number from 1 to 65535.")]
struct PortError(i64);

impl TryFrom<i64> for Port {
    type Error = PortError;

    fn try_from(number: i64) -> Result<Self, PortError> {
        let port = u16::try_from(number).ok().filter(|port| *port != 0);
        port.map(Self).ok_or(PortError(number))
    }
}

impl Section {
    /// Changes what the table names, apart from the command.
    fn apply_to(&self, agent: &mut AgentDefinition) {
        if let Some(title) = &self.title
            && !title.trim().is_empty()
        {
            agent.title.clone_from(title);
        }
        if let Some(seconds) = self.timeout_seconds {
            agent.timeout = Duration::from_secs(seconds.get().into());
        }
        let variables = self.variables.iter();
        agent.variables = variables.map(|name| name.trim().to_owned()).collect();
        let domains = self.domains.iter().map(Deref::deref);
        agent.domains = domains.map(|domain| domain.0.clone()).collect();
        agent.ports = self.ports.iter().map(|port| port.0).collect();
        agent.is_sandboxed = self.sandbox.unwrap_or(true);
    }
}

/// An agent's name or command. It is split into words as a shell would, and has at least one.
#[derive(Clone)]
pub struct CommandLine(Vec<String>);

#[derive(Debug, thiserror::Error)]
pub enum CommandLineError {
    #[error("the agent's command has a quote that is not closed")]
    OpenQuote,
    #[error("the agent's name or command is empty")]
    Empty,
}

impl FromStr for CommandLine {
    type Err = CommandLineError;

    fn from_str(line: &str) -> Result<Self, CommandLineError> {
        let words = shlex::split(line.trim()).ok_or(CommandLineError::OpenQuote)?;
        if words.is_empty() {
            return Err(CommandLineError::Empty);
        }
        Ok(Self(words))
    }
}

impl CommandLine {
    /// Says whether this is `name`. Letter case does not count, and a space is as good as a dash.
    pub fn spells(&self, name: &str) -> bool {
        name.replace(' ', "-")
            .eq_ignore_ascii_case(&self.0.join("-"))
    }

    /// Returns the program and its arguments, with nothing expanded but a leading `~/`.
    ///
    /// The agent runs in a workspace, so a program's relative path is resolved against `base`.
    fn to_command(&self, base: &Path) -> Result<Vec<String>> {
        let mut words: Vec<String> = self.0.iter().map(|word| expand_home(word)).collect();
        if let Some(program) = words.first_mut()
            && program.contains('/')
        {
            let absolute = path::absolute(base.join(&*program))?;
            *program = absolute.to_string_lossy().into_owned();
        }
        Ok(words)
    }
}

fn expand_home(word: &str) -> String {
    match (word.strip_prefix("~/"), variable("HOME")) {
        (Some(rest), Some(home)) => format!("{home}/{rest}"),
        _ => word.to_owned(),
    }
}

impl Config {
    /// Returns the agents that a host offers. `flag` is `--agent`, which names the default one.
    ///
    /// This reads providers' keys from the environment, so call it before they are concealed.
    pub fn agents(&self, flag: Option<&CommandLine>) -> Result<AgentOptions> {
        let mut definitions = self.agent_definitions()?;

        let default_agent = if let Some(line) = flag {
            Some(find_or_add(&mut definitions, line, Path::new(""))?)
        } else if let Some(line) = &self.agent {
            Some(find_or_add(&mut definitions, line, self.folder())?)
        } else {
            None
        };
        // An `[agents.custom]` table may have been given no command.
        definitions.retain(|agent| !agent.command.is_empty());
        definitions.sort_by(|first, second| first.name.cmp(&second.name));

        let keys = PRESETS.iter().filter_map(|preset| {
            let key = variable(preset.key_variable)?;
            Some((preset.key_variable.to_owned(), key))
        });
        let keys: Vec<(String, String)> = keys.collect();
        for agent in &mut definitions {
            agent.host_keys = keys.iter().map(|(name, _)| name.clone()).collect();
        }
        Ok(AgentOptions {
            definitions,
            usual: default_agent,
            variables: keys,
        })
    }

    /// Returns the presets as the file's tables change them, and the file's own agents.
    fn agent_definitions(&self) -> Result<Vec<AgentDefinition>> {
        let file = self.path_or_empty().display();
        let mut definitions = AgentDefinition::presets().to_vec();

        for (name, section) in &self.agents {
            let name = name.to_lowercase();
            let mut agent = match definitions.iter().position(|agent| agent.name == name) {
                Some(index) => definitions.remove(index),
                None => AgentDefinition::new(&name, &name, Vec::new()),
            };
            if let Some(line) = &section.command {
                agent.command = line.to_command(self.folder())?;
            }
            section.apply_to(&mut agent);

            ensure!(
                name != OWN_AGENT && !name.is_empty(),
                "The config file {file} has a mistake: an agent cannot be named \"{name}\"."
            );
            ensure!(
                !agent.command.is_empty() || name == CUSTOM,
                "The config file {file} has a mistake: [agents.{name}] needs a command."
            );
            ensure!(
                agent.domains.len() <= DOMAINS && agent.ports.len() <= PORTS,
                "The config file {file} has a mistake: [agents.{name}] may list at most {DOMAINS} \
                 domains and {PORTS} ports."
            );
            definitions.push(agent);
        }
        Ok(definitions)
    }

    /// Returns the folder of the config file, against which its relative paths are resolved.
    fn folder(&self) -> &Path {
        let path = self.path_or_empty();
        path.parent().unwrap_or(path)
    }
}

/// Returns the name of the agent that `line` means, by its name, its title or its command. If it
/// means none, it becomes the command of the custom agent.
fn find_or_add(
    definitions: &mut Vec<AgentDefinition>,
    line: &CommandLine,
    base: &Path,
) -> Result<String> {
    let command = line.to_command(base)?;
    for agent in definitions.iter() {
        if line.spells(&agent.name) || line.spells(&agent.title) || agent.command == command {
            return Ok(agent.name.clone());
        }
    }
    if line.spells(OWN_AGENT) {
        return Ok(OWN_AGENT.to_owned());
    }

    if let Some(custom) = definitions.iter_mut().find(|agent| agent.name == CUSTOM) {
        custom.command = command;
    } else {
        let title = program_name(&command).to_owned();
        definitions.push(AgentDefinition::new(CUSTOM, &title, command));
    }
    Ok(CUSTOM.to_owned())
}

fn program_name(command: &[String]) -> &str {
    let program = command.first().map_or("", String::as_str);
    program.rsplit('/').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns `None` for the host's own agent, which has no definition.
    fn default_agent(file: &str, flag: Option<&str>) -> Option<AgentDefinition> {
        let mut config = Config::parse(file).unwrap();
        config.path = Some("/etc/c/config.toml".into());
        let flag: Option<CommandLine> = flag.map(|flag| flag.parse().unwrap());

        let options = config.agents(flag.as_ref()).unwrap();
        let name = options.usual?;
        let mut definitions = options.definitions.into_iter();
        definitions.find(|agent| agent.name == name)
    }

    fn load_agents(file: &str) -> Result<AgentOptions> {
        Config::parse(file)?.agents(None)
    }

    #[test]
    fn an_agent_is_named_as_people_type_it() {
        for (typed, name) in [
            ("Claude", "claude"),
            (" claude-code\r", "claude"),
            ("Claude Code", "claude"),
            ("opencode acp", "opencode"),
        ] {
            assert_eq!(default_agent("", Some(typed)).unwrap().name, name);
        }
        assert_eq!(default_agent("agent = 'codex'", Some("Countersign")), None);
    }

    #[test]
    fn an_agent_can_be_given_as_a_command() {
        let custom = default_agent("agent = \"bin/my --name 'a b' $X\"", None).unwrap();

        assert_eq!(custom.name, "custom");
        assert_eq!(custom.title, "my");
        assert_eq!(custom.command, ["/etc/c/bin/my", "--name", "a b", "$X"]);
    }

    #[test]
    fn a_table_changes_only_what_it_names() {
        let file = "\u{feff}agent = 'codex'\r\n\r\n\
            [agents.Codex]\r\ntitle = ' '\r\ntimeout_seconds = 5\r\n";
        let codex = default_agent(file, None).unwrap();

        assert_eq!(codex.title, "Codex");
        assert_eq!(codex.command[0], "codex-acp");
        assert_eq!(codex.timeout.as_secs(), 5);
    }

    #[test]
    fn a_table_opens_domains_and_ports_or_leaves_the_sandbox() {
        let file = "agent = 'my-agent'\n[agents.custom]\nsandbox = false\nports = [11434]\n\
            domains = [' API.Example.org. ', '*.example.net']";
        let custom = default_agent(file, None).unwrap();

        assert_eq!(custom.domains, ["api.example.org", "*.example.net"]);
        assert_eq!(custom.ports, [11434]);
        assert!(!custom.is_sandboxed);
        assert!(default_agent("", Some("codex")).unwrap().is_sandboxed);
    }

    #[test]
    fn a_mistake_names_its_cause() {
        for (file, cause) in [
            ("agent = \"a 'b\"", "quote that is not closed"),
            ("agent = ' '", "is empty"),
            ("[agents.mine]", "[agents.mine] needs a command"),
            ("[agents.countersign]\ncommand = 'a'", "cannot be named"),
            ("agents.codex.domains = ['https://a.test']", "no scheme"),
            ("agents.codex.domains = ['*.com']", "too wide"),
            ("agents.codex.domains = ['localhost']", "under ports"),
            ("agents.codex.ports = [0]", "0 is not a port"),
            ("agents.codex.ports = [70000]", "70000 is not a port"),
        ] {
            let error = load_agents(file).err().unwrap();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}

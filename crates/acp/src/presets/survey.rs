//! The user's variables, and the steps by which a preset adds to an agent's needs.

use std::collections::BTreeMap;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use protocol::matches_domain;
use sandbox::{PrivateFile, Sealed, StateFolder};
use serde_json::Value;
use url::{Host, Url};

use super::settings::{is_script, strings_in};
use super::{CommandParts, Needs};
use crate::Definition;

/// The host's own tokens are in variables that start with this.
const OWN_PREFIX: &str = "COUNTERSIGN_";

/// The user's home folder and variables, as the agent would find them outside the sandbox.
pub(super) struct User {
    pub home: PathBuf,
    variables: BTreeMap<String, String>,
}

impl User {
    pub fn new(home: &Path, variables: impl Iterator<Item = (String, String)>) -> Self {
        Self {
            home: home.to_owned(),
            variables: variables.collect(),
        }
    }

    pub fn current(home: &Path) -> Self {
        let variables = env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Self::new(home, variables)
    }

    /// Adds what a command sets through `env`.
    pub fn with_command(mut self, command: &[String]) -> Self {
        for (name, value) in CommandParts::of(command).assignments {
            self.variables.insert(name.to_owned(), value.to_owned());
        }
        self
    }

    /// Returns a variable's value. One that is blank counts as unset.
    pub fn variable(&self, name: &str) -> Option<&str> {
        let value = self.variables.get(name)?.trim();
        (!value.is_empty()).then_some(value)
    }

    pub fn variable_names(&self) -> Vec<String> {
        self.variables.keys().cloned().collect()
    }

    /// Returns the absolute path in a variable.
    pub fn path_in(&self, name: &str) -> Option<PathBuf> {
        let path = Path::new(self.variable(name)?);
        path.is_absolute().then(|| path.components().collect())
    }

    /// Returns the folder that a variable names, or else the one of this name in the home folder.
    pub fn folder(&self, variable: &str, usual: &str) -> PathBuf {
        self.path_in(variable)
            .unwrap_or_else(|| self.home.join(usual))
    }

    /// Returns a path as a shell would understand it, if it starts with `~` or a variable.
    pub fn expand(&self, word: &str) -> PathBuf {
        let (first, rest) = word.split_once('/').unwrap_or((word, ""));
        let name = first
            .strip_prefix('$')
            .map(|it| it.trim_matches(['{', '}']));
        let start = match (first, name) {
            ("~", _) | (_, Some("HOME")) => Some(self.home.clone()),
            (_, Some(name)) => self.path_in(name),
            _ => None,
        };
        start.map_or_else(|| word.into(), |start| start.join(rest))
    }
}

/// An agent's needs, while they are being worked out.
pub(super) struct Survey<'a> {
    pub definition: &'a Definition,
    pub user: User,
    pub workspace: &'a Path,
    pub needs: Needs,
    folder: &'a Path,
    /// The variables that the user's settings set for the agent.
    from_settings: BTreeMap<String, String>,
}

impl<'a> Survey<'a> {
    pub fn new(
        definition: &'a Definition,
        user: User,
        folder: &'a Path,
        workspace: &'a Path,
    ) -> Self {
        let needs = Needs {
            domains: definition.domains.clone(),
            ports: definition.ports.clone(),
            is_preset: definition.is_preset(),
            ..Needs::default()
        };
        Self {
            definition,
            user,
            workspace,
            needs,
            folder,
            from_settings: BTreeMap::new(),
        }
    }

    pub fn finish(mut self) -> Needs {
        tidy(&mut self.needs.domains);
        tidy(&mut self.needs.ports);
        tidy(&mut self.needs.secrets);
        tidy(&mut self.needs.variables);
        tidy(&mut self.needs.view.readable);
        self.needs
    }

    /// Returns the value that the agent will find in a variable.
    pub fn setting(&self, name: &str) -> Option<String> {
        let from_settings = self.from_settings.get(name).map(|value| value.trim());
        let value = from_settings.or_else(|| self.user.variable(name))?;
        (!value.is_empty()).then(|| value.to_owned())
    }

    /// Notes a variable that the agent sets for itself from the user's settings.
    pub fn note_setting(&mut self, name: &str, value: &str) {
        if masks::is_credential(name, value) {
            self.needs.secrets.push(value.to_owned());
        }
        self.from_settings.insert(name.to_owned(), value.to_owned());
    }

    /// Notes the keys and tokens in settings that the agent is shown.
    pub fn note_secrets(&mut self, settings: &Value) {
        for (name, value) in strings_in(settings) {
            // Such a setting says where a key is, and does not hold it.
            let is_pointer = ["env_key", "env_var", "Helper", "Refresh", "Export"]
                .iter()
                .any(|ending| name.ends_with(ending));
            let is_secret = masks::is_credential_name(name) || name == "Authorization";
            if is_secret && !is_pointer && !value.starts_with(['{', '$', '/']) {
                let token = value.strip_prefix("Bearer ").unwrap_or(value);
                self.needs.secrets.push(token.to_owned());
            }
        }
    }

    /// Passes a variable of the user's on, even if it looks like a credential. The providers' keys
    /// that the host has concealed are left to `Definition::takes_key`.
    pub fn pass(&mut self, name: &str) {
        let is_hosts =
            name.starts_with(OWN_PREFIX) || self.definition.host_keys.iter().any(|it| it == name);
        if let Some(value) = self.user.variable(name)
            && masks::is_credential(name, value)
            && !is_hosts
        {
            // A variable such as `…_KEY` may only name a file.
            if !value.starts_with('/') {
                self.needs.secrets.push(value.to_owned());
            }
            self.needs.variables.push((name.to_owned(), value.into()));
        }
    }

    /// Sets a variable, unless the user has.
    pub fn set_default(&mut self, name: &str, value: &str) {
        if self.user.variable(name).is_none() {
            self.needs.variables.push((name.to_owned(), value.into()));
        }
    }

    /// Sets a variable to a path, if the user has set it to anything.
    pub fn redirect(&mut self, name: &str, path: &Path) {
        if self.user.variables.contains_key(name) {
            self.needs.variables.push((name.to_owned(), path.into()));
        }
    }

    /// Opens a domain. One that is made from the user's settings may be malformed, and is left out.
    pub fn open(&mut self, domain: &str) {
        self.needs.domains.extend(session::checked_domain(domain));
    }

    /// Opens the domain of a URL, or its port if it is on the loopback.
    pub fn open_url(&mut self, url: &str) {
        match Endpoint::of(url) {
            Some(Endpoint::Domain(domain)) => self.open(&domain),
            Some(Endpoint::Port(port)) => self.needs.ports.push(port),
            None => {}
        }
    }

    /// Opens the URL in a variable.
    pub fn open_url_in(&mut self, name: &str) {
        if let Some(url) = self.setting(name) {
            self.pass(name);
            self.open_url(&url);
        }
    }

    /// Gives the agent a folder of the session's at `place`, and returns the host's path of it.
    pub fn add_state(&mut self, place: &Path, name: &str) -> io::Result<PathBuf> {
        let source = self.folder.join(name);
        let mut builder = DirBuilder::new();
        builder.recursive(true).mode(0o700).create(&source)?;
        self.needs.view.state.push(StateFolder {
            place: place.to_owned(),
            source: source.clone(),
        });
        Ok(source)
    }

    /// Shows a file or a folder, if it exists.
    pub fn show(&mut self, path: PathBuf) {
        if path.is_absolute() && path.exists() {
            self.needs.view.readable.push(path);
        }
    }

    /// Shows a file, and never a folder.
    pub fn show_file(&mut self, path: PathBuf) {
        if path.is_file() {
            self.show(path);
        }
    }

    /// Shows the file that a variable names.
    pub fn show_file_in(&mut self, name: &str) {
        if let Some(path) = self.setting(name) {
            self.pass(name);
            self.show_file(path.into());
        }
    }

    /// Shows the programs and scripts that the commands in some settings name by their full paths.
    /// Any other file that one names is more likely to be its log or its data.
    pub fn show_scripts(&mut self, settings: &Value) {
        for (name, text) in strings_in(settings) {
            if !["command", "args", "notify"].contains(&name) {
                continue;
            }
            for path in self.paths_in(text) {
                if is_script(&path) {
                    self.show(path);
                }
            }
        }
    }

    /// Returns the paths that a command line, or one word of it, may mean.
    pub fn paths_in(&self, command: &str) -> Vec<PathBuf> {
        let mut words = shlex::split(command).unwrap_or_default();
        words.push(command.to_owned());
        let words = words.iter().map(|word| word.trim_end_matches(';'));
        let paths = words.map(|word| self.user.expand(word));
        paths.filter(|path| path.is_absolute()).collect()
    }

    /// Shows a file that exists only for the agent.
    pub fn add_file(&mut self, place: PathBuf, text: impl Into<Vec<u8>>) {
        let text = text.into();
        self.needs.view.files.push(PrivateFile { place, text });
    }

    /// Shows the user's file at this place, or else a read-only one with this text.
    pub fn seal_file(&mut self, place: PathBuf, text: &str) {
        let text = text.into();
        let file = PrivateFile { place, text };
        self.needs.view.sealed.push(Sealed::File(file));
    }

    /// Shows the user's folder at this place, or else an empty read-only one.
    pub fn seal_folder(&mut self, place: PathBuf) {
        self.needs.view.sealed.push(Sealed::Folder(place));
    }

    /// Says whether the config opens a URL's domain or port to the agent.
    pub fn is_opened_by_config(&self, url: &str) -> bool {
        match Endpoint::of(url) {
            Some(Endpoint::Port(port)) => self.definition.ports.contains(&port),
            Some(Endpoint::Domain(domain)) => {
                let mut patterns = self.definition.domains.iter();
                patterns.any(|pattern| matches_domain(pattern, &domain))
            }
            None => false,
        }
    }
}

/// Where a URL leads.
pub(super) enum Endpoint {
    Domain(String),
    /// A port of this machine's loopback.
    Port(u16),
}

impl Endpoint {
    pub fn of(url: &str) -> Option<Self> {
        let url = Url::parse(url.trim()).ok()?;
        if !["http", "https", "ws", "wss"].contains(&url.scheme()) {
            return None;
        }
        let host = url.host()?;
        let is_loopback = match host {
            Host::Domain(name) => name.trim_end_matches('.') == "localhost",
            Host::Ipv4(address) => address.is_loopback() || address.is_unspecified(),
            Host::Ipv6(address) => address.is_loopback() || address.is_unspecified(),
        };
        if is_loopback {
            let port = url.port_or_known_default().filter(|port| *port != 0);
            return port.map(Self::Port);
        }
        let domain = host.to_string();
        (!domain.contains('*')).then_some(Self::Domain(domain))
    }
}

fn tidy<T: Ord>(list: &mut Vec<T>) {
    list.sort();
    list.dedup();
}

//! The user's config file. No file in a workspace is ever read as config.
//!
//! This module loads the file. Each of the others has some of its tables, and the methods that turn
//! them into the host's options.

mod agents;
mod confinement;
mod index;
mod power;
mod providers;
mod servers;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};
use directories::BaseDirs;
use host::Notifier;
use protocol::{Amendments, Permissions};
use reqwest::Url;
use serde::{Deserialize, Deserializer};

pub use self::agents::CommandLine;
pub use self::servers::McpConfig;
use crate::address::{ListenAddress, Origin};

const MAX_FILE_BYTES: u64 = 1 << 20;

/// The config file's contents. `docs/configuration.md` describes every key.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Config {
    permissions: Option<Parsed<Permissions>>,
    amendments: Option<Parsed<Amendments>>,
    sandbox: confinement::SandboxSection,
    network: confinement::NetworkSection,
    pub remote: RemoteSection,
    notify: NotifySection,
    power: power::Section,
    index: index::Section,
    /// The id of the default model.
    model: Option<String>,
    providers: BTreeMap<String, providers::Section>,
    /// The agent that a new session gets.
    agent: Option<Parsed<CommandLine>>,
    agents: BTreeMap<String, agents::Section>,
    mcp: McpSection,
    /// The file that this was read from, if there is one.
    #[serde(skip)]
    pub path: Option<PathBuf>,
    /// The file's keys that mean nothing.
    #[serde(skip)]
    unknown_keys: Vec<String>,
}

/// The `[remote]` table. Flags and the environment take precedence over it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RemoteSection {
    pub gateway: Option<Parsed<Origin>>,
    gateway_token: Option<String>,
    pub listen: Option<Parsed<ListenAddress>>,
    pub public_url: Option<Parsed<Origin>>,
}

impl RemoteSection {
    pub fn gateway_token(&self) -> Option<String> {
        let token = self.gateway_token.as_ref()?;
        Some(token.trim().to_owned())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NotifySection {
    push_services: Vec<Parsed<Origin>>,
    webhook: Option<Parsed<Url>>,
    webhook_titles: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct McpSection {
    browser_command: Vec<String>,
}

impl Config {
    /// Reads the file that `--config` names, which must exist, or else the default one, which need
    /// not.
    pub fn load(named: Option<&Path>) -> Result<Self> {
        let path = match named {
            Some(path) => Some(path.to_owned()),
            None => default_file("config.toml"),
        };
        let Some(path) = path else {
            return Ok(Self::default());
        };

        let text = read_file(&path)?;
        let mut config = Self::parse(&text).map_err(|error| {
            anyhow!("The config file {} has a mistake. {error}", path.display())
        })?;
        config.path = Some(path);
        Ok(config)
    }

    fn parse(text: &str) -> Result<Self, toml::de::Error> {
        let mut unknown_keys = Vec::new();
        let document = toml::Deserializer::parse(text)?;
        let mut config: Self =
            serde_ignored::deserialize(document, |key| unknown_keys.push(key.to_string()))?;
        config.unknown_keys = unknown_keys;
        Ok(config)
    }

    /// Returns the config for a throwaway host, which no device can reach and which notifies nobody.
    pub fn for_trial(self) -> Self {
        Self {
            remote: RemoteSection::default(),
            notify: NotifySection::default(),
            ..self
        }
    }

    pub fn permissions(&self) -> Permissions {
        let configured = self.permissions.as_deref().copied();
        configured.unwrap_or(Permissions::Workspace)
    }

    pub fn amendments(&self) -> Amendments {
        let configured = self.amendments.as_deref().copied();
        configured.unwrap_or(Amendments::Ask)
    }

    pub fn notifier(&self) -> Notifier {
        let push_services = self.notify.push_services.iter();
        Notifier {
            push_services: push_services.map(|origin| origin.url().clone()).collect(),
            webhook: self.notify.webhook.as_deref().cloned(),
            webhook_titles: self.notify.webhook_titles,
        }
    }

    /// Returns what is wrong with the file, but does not stop a start.
    pub fn warnings(&self) -> Vec<String> {
        let path = self.path_or_empty().display();
        let mut warnings = Vec::new();
        for key in &self.unknown_keys {
            warnings.push(format!(
                "{path} has the unknown key `{key}`, which is ignored."
            ));
        }
        warnings.extend(self.readable_key_warning());
        warnings
    }

    fn path_or_empty(&self) -> &Path {
        self.path.as_deref().unwrap_or(Path::new(""))
    }
}

/// Returns the folder that has the user's config files, unless flags name others. It is the same on
/// macOS, where people look for a command's config there too, and not under `~/Library`.
pub fn default_folder() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
    let all_configs = match named.filter(|folder| folder.is_absolute()) {
        Some(folder) => folder,
        None => BaseDirs::new()?.home_dir().join(".config"),
    };
    Some(all_configs.join("countersign"))
}

/// Returns the file of this name in the default folder, if it exists.
fn default_file(name: &str) -> Option<PathBuf> {
    let path = default_folder()?.join(name);
    if path.exists() { Some(path) } else { None }
}

fn read_file(path: &Path) -> Result<String> {
    let shown = path.display();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("The config file {shown} cannot be read"))?;
    ensure!(
        bytes.len() as u64 <= MAX_FILE_BYTES,
        "The config file {shown} is over 1 MB."
    );
    charsets::decode(&bytes).with_context(|| format!("The config file {shown} is not text."))
}

/// A value that the file writes as text, just as its flag would have it.
pub struct Parsed<T>(T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse().map(Self).map_err(serde::de::Error::custom)
    }
}

impl<T> Deref for Parsed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_works_as_people_save_it_and_unknown_keys_are_named() {
        let text =
            "\u{feff}permissions = ' Ask'\r\n\r\n[sandbox]\r\nuse = 'Landlock'\r\nhiden = []\r\n";
        let config = Config::parse(text).unwrap();

        assert_eq!(config.permissions(), Permissions::Ask);
        assert_eq!(config.unknown_keys, ["sandbox.hiden"]);
    }

    #[test]
    fn every_key_of_a_released_file_still_has_its_meaning() {
        let text = include_str!("../../../../e2e/fixtures/stored-6/config.toml");
        let config = Config::parse(text).unwrap();

        assert_eq!(config.unknown_keys, [""; 0]);
        assert_eq!(config.permissions(), Permissions::Ask);
        assert_eq!(config.amendments(), Amendments::Notice);
        assert_eq!(config.model.as_deref(), Some("lab/quick"));
        assert_eq!(config.providers.len(), 2);
        assert!(config.notifier().webhook_titles);
        assert!(config.remote.gateway.is_some());
    }

    #[test]
    fn a_mistake_names_its_line_and_cause() {
        for (text, cause) in [
            ("\npermissions = 'all'", "must be ask, workspace or full"),
            ("\namendments = 'off'", "must be ask or notice"),
            ("[sandbox]\nwritable = ['build']", "must start with / or ~/"),
            ("[sandbox]\nhidden = '~/.secrets'", "expected a sequence"),
            ("[network]\nprivate = ['http://a']", "not a host name"),
        ] {
            let error = Config::parse(text).err().unwrap().to_string();
            assert!(error.contains("line 2"), "{error}");
            assert!(error.contains(cause), "{error}");
        }
    }
}

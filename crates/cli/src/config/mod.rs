//! The user's config file. No file in a workspace is ever read as config.

mod agents;
mod confinement;
mod power;
mod providers;
mod servers;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};
use directories::ProjectDirs;
use host::Notifier;
use protocol::{Amendments, Permissions};
use reqwest::Url;
use serde::{Deserialize, Deserializer};

pub use self::agents::CommandLine;
use crate::address::{Listen, Origin};

const FILE_BYTES: u64 = 1 << 20;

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
    /// The default model's id.
    model: Option<String>,
    providers: BTreeMap<String, providers::Section>,
    /// A new session's agent.
    agent: Option<Parsed<CommandLine>>,
    agents: BTreeMap<String, agents::Section>,
    mcp: McpSection,
    #[serde(skip)]
    pub path: Option<PathBuf>,
    /// The keys that mean nothing.
    #[serde(skip)]
    pub unknown: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RemoteSection {
    pub gateway: Option<Parsed<Origin>>,
    pub gateway_token: Option<String>,
    pub listen: Option<Parsed<Listen>>,
    pub public_url: Option<Parsed<Origin>>,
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

/// A value that is written as its flag would be.
pub struct Parsed<T>(T);

impl Config {
    /// A file that was named must exist. The usual one need not.
    pub fn load(named: Option<&Path>) -> Result<Self> {
        let usual = usual_folder()
            .map(|folder| folder.join("config.toml"))
            .filter(|path| path.exists());
        let Some(path) = named.map(Path::to_owned).or(usual) else {
            return Ok(Self::default());
        };
        let text = read(&path)?;
        let config = Self::parse(&text).map_err(|error| {
            anyhow!("The config file {} has a mistake. {error}", path.display())
        })?;
        Ok(Self {
            path: Some(path),
            ..config
        })
    }

    fn parse(text: &str) -> Result<Self, toml::de::Error> {
        let mut unknown = Vec::new();
        let config: Self = serde_ignored::deserialize(toml::Deserializer::parse(text)?, |key| {
            unknown.push(key.to_string())
        })?;
        Ok(Self { unknown, ..config })
    }

    pub fn permissions(&self) -> Permissions {
        self.permissions
            .as_ref()
            .map_or(Permissions::Workspace, |level| level.0)
    }

    pub fn amendments(&self) -> Amendments {
        self.amendments
            .as_ref()
            .map_or(Amendments::Ask, |setting| setting.0)
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let path = self.path.clone().unwrap_or_default();
        self.unknown
            .iter()
            .map(move |key| {
                format!(
                    "{} has the unknown key `{key}`, which is ignored.",
                    path.display()
                )
            })
            .chain(self.key_warning())
    }

    pub fn notifier(&self) -> Notifier {
        let NotifySection {
            push_services,
            webhook,
            webhook_titles,
        } = &self.notify;
        let push_services = push_services
            .iter()
            .map(|origin| origin.0.0.clone())
            .collect();
        Notifier {
            push_services,
            webhook: webhook.as_deref().cloned(),
            webhook_titles: *webhook_titles,
        }
    }
}

fn read(path: &Path) -> Result<String> {
    let text = File::open(path).and_then(|file| io::read_to_string(file.take(FILE_BYTES + 1)));
    let text =
        text.with_context(|| format!("The config file {} cannot be read", path.display()))?;
    ensure!(
        text.len() as u64 <= FILE_BYTES,
        "The config file {} is over 1 MB.",
        path.display()
    );
    Ok(text)
}

pub fn usual_folder() -> Option<PathBuf> {
    ProjectDirs::from("", "", "countersign").map(|folders| folders.config_dir().to_owned())
}

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map(Self)
            .map_err(serde::de::Error::custom)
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
        let config = Config::parse(
            "\u{feff}permissions = ' Ask'\r\n\r\n[sandbox]\r\nuse = 'Landlock'\r\nhiden = []\r\n",
        )
        .unwrap();
        assert_eq!(
            (config.permissions(), config.unknown),
            (Permissions::Ask, vec!["sandbox.hiden".to_owned()])
        );
    }

    #[test]
    fn every_key_of_a_released_file_still_has_its_meaning() {
        let config = Config::parse(include_str!(
            "../../../../e2e/fixtures/stored-6/config.toml"
        ))
        .unwrap();
        assert_eq!(config.unknown, [""; 0]);
        assert_eq!(
            (config.permissions(), config.amendments()),
            (Permissions::Ask, Amendments::Notice)
        );
        assert_eq!(
            (config.model.as_deref(), config.providers.len()),
            (Some("lab/quick"), 2)
        );
        assert!(config.notifier().webhook_titles && config.remote.gateway.is_some());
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
            assert!(error.contains("line 2") && error.contains(cause), "{error}");
        }
    }
}

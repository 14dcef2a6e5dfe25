//! The user's config file. No file in a workspace is ever read as config.

mod providers;
mod servers;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};
use directories::{BaseDirs, ProjectDirs};
use host::{Awake, Confinement, Notifier};
use protocol::{Amendments, Permissions, SandboxKind, SessionStatus};
use reqwest::Url;
use sandbox::Places;
use serde::{Deserialize, Deserializer};
use tools::Reachable;

use crate::address::{Listen, Origin};

const FILE_BYTES: u64 = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Config {
    permissions: Option<Parsed<Permissions>>,
    amendments: Option<Parsed<Amendments>>,
    sandbox: SandboxSection,
    network: NetworkSection,
    pub remote: RemoteSection,
    notify: NotifySection,
    power: PowerSection,
    /// The default model's id.
    model: Option<String>,
    providers: BTreeMap<String, providers::Section>,
    mcp: McpSection,
    #[serde(skip)]
    pub path: Option<PathBuf>,
    /// The keys that mean nothing.
    #[serde(skip)]
    pub unknown: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SandboxSection {
    r#use: Option<Choice>,
    writable: Vec<Place>,
    caches: Vec<Place>,
    hidden: Vec<Place>,
    readable: Vec<Place>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NetworkSection {
    private: Private,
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

#[derive(Default, Deserialize)]
#[serde(default)]
struct PowerSection {
    keep_awake: Option<KeepAwake>,
    inhibitor: Program,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct KeepAwake(Vec<SessionStatus>);

/// With its arguments. PATH may lead into a workspace, so it is not used.
#[derive(Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
struct Program(Vec<String>);

impl TryFrom<Vec<String>> for Program {
    type Error = &'static str;

    fn try_from(words: Vec<String>) -> Result<Self, Self::Error> {
        let is_absolute = words.first().is_none_or(|program| program.starts_with('/'));
        if is_absolute { Ok(Self(words)) } else { Err("the program needs its full path") }
    }
}

/// A value that is written as its flag would be.
pub struct Parsed<T>(T);

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Choice(Option<SandboxKind>);

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Place(PathBuf);

#[derive(Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
struct Private(Reachable);

impl Config {
    /// A file that was named must exist. The usual one need not.
    pub fn load(named: Option<&Path>) -> Result<Self> {
        let usual = usual_folder().map(|folder| folder.join("config.toml")).filter(|path| path.exists());
        let Some(path) = named.map(Path::to_owned).or(usual) else { return Ok(Self::default()) };
        let text = read(&path)?;
        let config =
            Self::parse(&text).map_err(|error| anyhow!("The config file {} has a mistake. {error}", path.display()))?;
        Ok(Self { path: Some(path), ..config })
    }

    fn parse(text: &str) -> Result<Self, toml::de::Error> {
        let mut unknown = Vec::new();
        let config: Self =
            serde_ignored::deserialize(toml::Deserializer::parse(text)?, |key| unknown.push(key.to_string()))?;
        Ok(Self { unknown, ..config })
    }

    pub fn permissions(&self) -> Permissions {
        self.permissions.as_ref().map_or(Permissions::Workspace, |level| level.0)
    }

    pub fn amendments(&self) -> Amendments {
        self.amendments.as_ref().map_or(Amendments::Ask, |setting| setting.0)
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let path = self.path.clone().unwrap_or_default();
        self.unknown
            .iter()
            .map(move |key| format!("{} has the unknown key `{key}`, which is ignored.", path.display()))
            .chain(self.key_warning())
    }

    pub fn notifier(&self) -> Notifier {
        let NotifySection { push_services, webhook, webhook_titles } = &self.notify;
        let push_services = push_services.iter().map(|origin| origin.0.0.clone()).collect();
        Notifier { push_services, webhook: webhook.as_deref().cloned(), webhook_titles: *webhook_titles }
    }

    pub fn awake(&self) -> Awake {
        let statuses = self.power.keep_awake.as_ref().map_or(vec![SessionStatus::Running], |when| when.0.clone());
        Awake { statuses, inhibitor: self.power.inhibitor.0.clone() }
    }

    pub fn confinement(&self) -> Confinement {
        let paths = |places: &[Place]| places.iter().map(|place| place.0.clone()).collect::<Vec<PathBuf>>();
        // Only what exists can be hidden, and an agent that works in the home folder must not create it.
        let own_folder = usual_folder().filter(|folder| fs::create_dir_all(folder).is_ok());
        // The sign-in link is printed, and a log file would keep it.
        let output = fs::read_link("/proc/self/fd/1").ok().filter(|path| path.is_file());
        let bubblewrap = option_env!("COUNTERSIGN_BWRAP").map(PathBuf::from);
        let places = Places {
            home: home(),
            hidden: paths(&self.sandbox.hidden)
                .into_iter()
                .chain([own_folder, self.path.clone(), output].into_iter().flatten())
                .collect(),
            hidden_variables: Vec::new(),
            readable: paths(&self.sandbox.readable),
            // With its libraries.
            frozen: bubblewrap.iter().filter_map(|program| Some(program.parent()?.parent()?.to_owned())).collect(),
            writable: paths(&self.sandbox.writable),
            caches: paths(&self.sandbox.caches),
        };
        let choice = self.sandbox.r#use.as_ref().and_then(|choice| choice.0);
        Confinement { places, choice, bubblewrap, reachable: self.network.private.0.clone() }
    }
}

fn read(path: &Path) -> Result<String> {
    let text = File::open(path).and_then(|file| io::read_to_string(file.take(FILE_BYTES + 1)));
    let text = text.with_context(|| format!("The config file {} cannot be read", path.display()))?;
    ensure!(text.len() as u64 <= FILE_BYTES, "The config file {} is over 1 MB.", path.display());
    Ok(text)
}

fn usual_folder() -> Option<PathBuf> {
    ProjectDirs::from("", "", "countersign").map(|folders| folders.config_dir().to_owned())
}

fn home() -> Option<PathBuf> {
    BaseDirs::new().map(|folders| folders.home_dir().to_owned())
}

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(serde::de::Error::custom)
    }
}

impl<T> Deref for Parsed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl TryFrom<String> for KeepAwake {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        Ok(Self(match name.trim().to_ascii_lowercase().as_str() {
            "running" => vec![SessionStatus::Running],
            "waiting" => vec![SessionStatus::Running, SessionStatus::Waiting],
            "never" => vec![],
            _ => return Err("keep_awake must be running, waiting or never"),
        }))
    }
}

impl TryFrom<String> for Choice {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        Ok(Self(match name.trim().to_ascii_lowercase().as_str() {
            "auto" => None,
            "bubblewrap" => Some(SandboxKind::Bubblewrap),
            "landlock" => Some(SandboxKind::Landlock),
            "none" => Some(SandboxKind::None),
            _ => return Err("the sandbox must be auto, bubblewrap, landlock or none"),
        }))
    }
}

impl TryFrom<String> for Place {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let path = Path::new(text.trim());
        let path = path.strip_prefix("~").ok().zip(home()).map_or(path.to_owned(), |(rest, home)| home.join(rest));
        if path.is_absolute() { Ok(Self(path)) } else { Err(format!("the path \"{text}\" must start with / or ~/")) }
    }
}

impl TryFrom<Vec<String>> for Private {
    type Error = String;

    fn try_from(entries: Vec<String>) -> Result<Self, String> {
        let mut reachable = Reachable::default();
        entries.iter().try_for_each(|entry| reachable.allow(entry))?;
        Ok(Self(reachable))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_works_as_people_save_it_and_unknown_keys_are_named() {
        let config =
            Config::parse("\u{feff}permissions = ' Ask'\r\n\r\n[sandbox]\r\nuse = 'Landlock'\r\nhiden = []\r\n")
                .unwrap();
        assert_eq!((config.permissions(), config.unknown), (Permissions::Ask, vec!["sandbox.hiden".to_owned()]));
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

//! The config file's `[sandbox]` and `[network]` tables: what the agent's tools can reach.

use std::fs;
use std::path::{Path, PathBuf};

use directories::BaseDirs;
use host::Confinement;
use protocol::SandboxKind;
use sandbox::Places;
use serde::Deserialize;
use tools::NetworkPolicy;

use super::{Config, usual_folder};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SandboxSection {
    r#use: Option<Choice>,
    writable: Vec<Place>,
    caches: Vec<Place>,
    hidden: Vec<Place>,
    readable: Vec<Place>,
    variables: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct NetworkSection {
    private: Private,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Choice(Option<SandboxKind>);

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Place(PathBuf);

#[derive(Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
struct Private(NetworkPolicy);

impl Config {
    pub fn confinement(&self) -> Confinement {
        let paths = |places: &[Place]| {
            places
                .iter()
                .map(|place| place.0.clone())
                .collect::<Vec<PathBuf>>()
        };
        // Only what exists can be hidden, and an agent that works in the home folder must not create it.
        let own_folder = usual_folder().filter(|folder| fs::create_dir_all(folder).is_ok());
        // The sign-in link is printed, and a log file would keep it.
        let output = fs::read_link("/proc/self/fd/1")
            .ok()
            .filter(|path| path.is_file());
        let bubblewrap = option_env!("COUNTERSIGN_BWRAP").map(PathBuf::from);
        let places = Places {
            home: home(),
            hidden: paths(&self.sandbox.hidden)
                .into_iter()
                .chain(
                    [own_folder, self.path.clone(), output]
                        .into_iter()
                        .flatten(),
                )
                .collect(),
            hidden_variables: Vec::new(),
            passed_variables: self
                .sandbox
                .variables
                .iter()
                .map(|name| name.trim().into())
                .collect(),
            readable: paths(&self.sandbox.readable),
            // With its libraries.
            frozen: bubblewrap
                .iter()
                .filter_map(|program| Some(program.parent()?.parent()?.to_owned()))
                .collect(),
            writable: paths(&self.sandbox.writable),
            caches: paths(&self.sandbox.caches),
        };
        let choice = self.sandbox.r#use.as_ref().and_then(|choice| choice.0);
        Confinement {
            places,
            choice,
            bubblewrap,
            reachable: self.network.private.0.clone(),
        }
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
        let path = path
            .strip_prefix("~")
            .ok()
            .zip(home())
            .map_or(path.to_owned(), |(rest, home)| home.join(rest));
        if path.is_absolute() {
            Ok(Self(path))
        } else {
            Err(format!("the path \"{text}\" must start with / or ~/"))
        }
    }
}

impl TryFrom<Vec<String>> for Private {
    type Error = String;

    fn try_from(entries: Vec<String>) -> Result<Self, String> {
        let mut reachable = NetworkPolicy::default();
        entries
            .iter()
            .try_for_each(|entry| reachable.allow(entry))?;
        Ok(Self(reachable))
    }
}

fn home() -> Option<PathBuf> {
    BaseDirs::new().map(|folders| folders.home_dir().to_owned())
}

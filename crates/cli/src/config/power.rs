//! The config file's `[power]` table: when the machine is kept awake, and by what.

use host::Awake;
use protocol::SessionStatus;
use serde::Deserialize;

use super::Config;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Section {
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

impl Config {
    pub fn awake(&self) -> Awake {
        let statuses = self
            .power
            .keep_awake
            .as_ref()
            .map_or(vec![SessionStatus::Running], |when| when.0.clone());
        Awake {
            statuses,
            inhibitor: self.power.inhibitor.0.clone(),
        }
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

impl TryFrom<Vec<String>> for Program {
    type Error = &'static str;

    fn try_from(words: Vec<String>) -> Result<Self, Self::Error> {
        let is_absolute = words.first().is_none_or(|program| program.starts_with('/'));
        if is_absolute {
            Ok(Self(words))
        } else {
            Err("the program needs its full path")
        }
    }
}

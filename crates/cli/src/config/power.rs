//! The config file's `[power]` table, which says when the machine is kept awake, and by what.

use anyhow::{Result, bail, ensure};
use host::Awake;
use protocol::SessionStatus;
use serde::Deserialize;

use super::Config;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Section {
    keep_awake: KeepAwake,
    inhibitor: Inhibitor,
}

impl Config {
    /// Returns when and how the host keeps the machine from sleeping.
    pub fn awake(&self) -> Awake {
        let statuses = match self.power.keep_awake {
            KeepAwake::WhileRunning => vec![SessionStatus::Running],
            KeepAwake::WhileRunningOrWaiting => {
                vec![SessionStatus::Running, SessionStatus::Waiting]
            }
            KeepAwake::Never => Vec::new(),
        };
        Awake {
            statuses,
            inhibitor: self.power.inhibitor.0.clone(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(try_from = "String")]
enum KeepAwake {
    #[default]
    WhileRunning,
    WhileRunningOrWaiting,
    Never,
}

impl TryFrom<String> for KeepAwake {
    type Error = anyhow::Error;

    fn try_from(name: String) -> Result<Self> {
        match name.trim().to_ascii_lowercase().as_str() {
            "running" => Ok(Self::WhileRunning),
            "waiting" => Ok(Self::WhileRunningOrWaiting),
            "never" => Ok(Self::Never),
            _ => bail!("keep_awake must be running, waiting or never"),
        }
    }
}

/// The program that keeps the machine awake, and its arguments. It needs its full path, since PATH
/// may lead into a workspace.
#[derive(Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
struct Inhibitor(Vec<String>);

impl TryFrom<Vec<String>> for Inhibitor {
    type Error = anyhow::Error;

    fn try_from(words: Vec<String>) -> Result<Self> {
        if let Some(program) = words.first() {
            ensure!(program.starts_with('/'), "the program needs its full path");
        }
        Ok(Self(words))
    }
}

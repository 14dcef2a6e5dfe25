//! The JSON API's answers, as far as a script reads them. `docs/api.md` has all of their fields.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Keeps what came too, since `--json` passes on fields that are not read here.
pub struct Verbatim<T> {
    pub typed: T,
    pub json: Value,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Idle,
    Running,
    Waiting,
    Paused,
}

/// A row of `model.list`.
#[derive(Deserialize)]
pub struct Model {
    pub id: String,
}

/// A row of `session.list`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub session_id: String,
    pub title: String,
    pub status: Status,
}

/// The answer of `session.get`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub session_id: String,
    pub sequence: u64,
    pub workspace: String,
    pub status: Status,
    pub transcript: Vec<Verbatim<Entry>>,
    pub approvals: Vec<Approval>,
    pub question: Option<Question>,
    pub plan: Option<Plan>,
    pub report: Option<Verbatim<Report>>,
    pub worktree: Option<Worktree>,
    pub agent: Option<Agent>,
    pub outcome: Option<String>,
    pub error: Option<String>,
}

#[derive(Deserialize)]
pub struct Agent {
    pub id: String,
    pub title: String,
    #[serde(default)]
    pub working: bool,
}

impl Session {
    pub fn is_agent_working(&self) -> bool {
        self.agent.as_ref().is_some_and(|agent| agent.working)
    }

    /// An outside agent does not wait for a decision on what has already changed.
    pub fn has_only_past_changes(&self) -> bool {
        self.approvals.iter().all(|approval| {
            approval
                .amendment
                .as_ref()
                .is_some_and(|amendment| amendment.done)
        })
    }
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Entry {
    Assistant {
        text: Option<String>,
    },
    Tool {
        name: String,
        subject: String,
        outcome: Option<String>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Approval {
    pub id: String,
    pub tool: String,
    pub subject: String,
    pub reason: String,
    pub access: Option<String>,
    pub diff: Option<String>,
    pub amendment: Option<Amendment>,
    pub job: Option<String>,
}

#[derive(Deserialize)]
pub struct Amendment {
    pub paths: Vec<String>,
    pub done: bool,
    #[serde(default, rename = "whilePlanning")]
    pub while_planning: bool,
}

#[derive(Deserialize)]
pub struct Question {
    pub id: String,
    pub text: String,
    pub choices: Vec<String>,
}

#[derive(Deserialize)]
pub struct Plan {
    pub id: String,
    pub status: String,
    pub markdown: String,
    pub files: Vec<String>,
    pub checks: Vec<String>,
}

#[derive(Deserialize)]
pub struct Report {
    pub complete: bool,
    pub steps: Vec<Step>,
    pub files: Vec<File>,
    pub checks: Vec<Check>,
    pub unknown: Option<String>,
    #[serde(default, rename = "outOfDate")]
    pub is_out_of_date: bool,
    #[serde(default)]
    pub litter: Vec<String>,
}

#[derive(Deserialize)]
pub struct Step {
    pub title: String,
    pub status: String,
}

#[derive(Deserialize)]
pub struct File {
    pub path: String,
    pub standing: String,
}

#[derive(Deserialize)]
pub struct Check {
    pub command: String,
    pub outcome: String,
}

#[derive(Deserialize)]
pub struct Worktree {
    pub branch: String,
    pub removed: bool,
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Verbatim<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Value::deserialize(deserializer)?;
        let typed = T::deserialize(&json).map_err(<D::Error as Error>::custom)?;
        Ok(Self { typed, json })
    }
}

//! Approvals and questions, and the calls that settle them.

use protocol::{Ask, Diff, LineChange};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Allows or denies an approval.
///
/// Denying an amendment that is `done` reverts it.
#[derive(Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DecideApproval {
    /// The `id` of the approval. The default is the oldest that waits.
    pub approval_id: Option<String>,
    pub allow: bool,
    /// Whether to allow the same in this workspace from now on.
    pub always: Option<bool>,
    /// The reason for a denial, which the agent is told.
    pub reason: Option<String>,
    /// For a denial that reverts files: the `foreign` paths to take back too, as in a rewind.
    pub take: Option<Vec<String>>,
}

/// Answers a question.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AnswerQuestion {
    /// The `id` of the question. The default is the one that waits.
    pub question_id: Option<String>,
    pub text: String,
}

/// Something that waits for the user to allow or deny it.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct Approval {
    pub id: String,
    /// The name of the tool that asks.
    pub tool: String,
    /// The command, path or URL.
    pub subject: String,
    /// What a command would run with.
    pub access: Option<Access>,
    /// The model's own reason, or else empty.
    pub reason: String,
    /// The change to a file. Each line starts with a space, `+`, `-`, or `…` for a gap.
    pub diff: Option<String>,
    /// The id of a job, if the approval asks whether that job may go on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amendment: Option<Amendment>,
}

impl Approval {
    /// Returns `None` if `ask` is a question.
    pub fn of(ask: &Ask) -> Option<Self> {
        let approval = ask.approval()?;
        let call = ask.call.as_ref()?;
        Some(Self {
            id: ask.id().to_owned(),
            tool: call.name.clone(),
            subject: approval.subject.clone(),
            access: Access::of(approval.access()),
            reason: approval.reason.clone(),
            diff: approval.diff.as_ref().map(diff_text),
            job: ask.job_id().map(str::to_owned),
            amendment: approval.amendment.as_ref().map(Amendment::from),
        })
    }
}

fn diff_text(diff: &Diff) -> String {
    let mut text = String::new();
    for line in &diff.lines {
        text.push(match line.change() {
            LineChange::Same => ' ',
            LineChange::Added => '+',
            LineChange::Removed => '-',
            LineChange::Gap => '…',
        });
        text.push_str(&line.pieces.concat());
        text.push('\n');
    }
    text
}

/// How far a command reaches.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Access {
    /// It can change the workspace.
    Workspace,
    /// It also has the network and the package caches.
    Network,
    /// It runs with no sandbox.
    Full,
}

impl Access {
    fn of(access: protocol::Access) -> Option<Self> {
        match access {
            protocol::Access::Workspace => Some(Self::Workspace),
            protocol::Access::Network => Some(Self::Network),
            protocol::Access::Unconfined => Some(Self::Full),
            protocol::Access::Unspecified
            | protocol::Access::ReadOnly
            | protocol::Access::GrantedOnly => None,
        }
    }
}

/// A change to files that the approved plan does not name.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Amendment {
    pub paths: Vec<String>,
    /// Whether the files have already changed.
    pub done: bool,
    /// Present, and true, if they changed while no plan was approved.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub while_planning: bool,
}

impl From<&protocol::Amendment> for Amendment {
    fn from(amendment: &protocol::Amendment) -> Self {
        Self {
            paths: amendment.paths.clone(),
            done: amendment.span.is_some(),
            while_planning: amendment.while_planning,
        }
    }
}

/// A question that waits for the user's answer.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct Question {
    pub id: String,
    pub text: String,
    /// The answers that the agent suggests.
    pub choices: Vec<String>,
    /// Whether several choices may be picked.
    pub multiple: bool,
}

impl Question {
    /// Returns `None` if `ask` is an approval.
    pub fn of(ask: &Ask) -> Option<Self> {
        let question = ask.question()?;
        let labels = question.choices.iter().map(|choice| choice.label.clone());
        Some(Self {
            id: ask.id().to_owned(),
            text: question.text.clone(),
            choices: labels.collect(),
            multiple: question.multiple,
        })
    }
}

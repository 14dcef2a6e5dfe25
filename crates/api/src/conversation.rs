//! The calls that send a session messages, and stop or resume its work.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Sends a message.
///
/// If a plan is pending when the text arrives, it approves or revises that plan. If a question
/// waits, it answers that. It never settles an approval. The text `/compact` compacts the history.
#[derive(Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Prompt {
    pub text: String,
    /// How the message reaches the agent. The default is `queue`.
    pub mode: Option<PromptMode>,
    pub attachments: Option<Vec<Attachment>>,
    /// True turns plan mode on. False changes nothing.
    pub plan_mode_enabled: Option<bool>,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum PromptMode {
    /// The message waits for a turn of its own.
    Queue,
    /// The message enters the next model request. It starts a turn if the session is idle, and is
    /// queued if the agent cannot take it.
    Steer,
}

/// A file that goes with a message: UTF-8 text, or a PNG, JPEG, GIF or WebP image.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
// A refusal of a malformed attachment quotes this name.
#[serde(expecting = "struct File")]
pub struct Attachment {
    pub name: String,
    /// The file's bytes in base64, which may have line breaks.
    pub base64: String,
}

/// Gives the model information from anyone but the user. It starts no turn.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct InjectContext {
    pub text: String,
    /// Who or what the information comes from.
    pub source: String,
}

/// Stops the active run. It is harmless if there is none.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct Stop {}

/// Lets paused work go on. It is harmless if nothing is paused.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct Resume {}

/// Has a session that met a provider's limit resume by itself at `limit.resetsAt`.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct ScheduleResume {
    /// False takes the schedule back.
    pub enabled: bool,
}

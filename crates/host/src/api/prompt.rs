//! `session.prompt`: a message and its attachments.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use protocol::command::Action;
use protocol::send_message::Answers;
use protocol::{Attachment, Refusal, SendMessage};
use serde::Deserialize;

use super::request::not_right;

#[derive(Deserialize)]
pub(super) struct Prompt {
    text: String,
    mode: Option<Mode>,
    attachments: Option<Vec<File>>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Queue,
    Steer,
}

#[derive(Deserialize)]
struct File {
    name: String,
    base64: String,
}

pub(super) fn send(
    Prompt {
        text,
        mode,
        attachments,
    }: Prompt,
    plan_mode: bool,
) -> Result<Action, Refusal> {
    Ok(Action::Send(SendMessage {
        text,
        steer: mode == Some(Mode::Steer),
        run: 0,
        plan_mode,
        answers: Some(Answers::PendingPlan(true)),
        review: None,
        attachments: attachments
            .into_iter()
            .flatten()
            .map(attachment)
            .collect::<Result<_, _>>()?,
    }))
}

/// `base64` breaks its lines.
fn attachment(File { name, base64 }: File) -> Result<Attachment, Refusal> {
    let data = BASE64_STANDARD
        .decode(base64.replace(['\r', '\n'], ""))
        .map_err(|_| not_right("an attachment is not in base64"))?;
    Ok(Attachment {
        name,
        data: data.into(),
        ..Attachment::default()
    })
}

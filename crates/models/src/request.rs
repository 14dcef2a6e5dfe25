//! Turns our history into rig's request. A history takes a provider's form here and nowhere else.

use std::borrow::Cow;

use protocol::block::Content;
use protocol::history_entry::Entry;
use protocol::{Block, Call, Effort, HistoryEntry, Reply, ToolDefinition, ToolResult};
use rig_core::completion::{self, CompletionRequest, OnUnsupported};
use rig_core::message::{
    AssistantContent, AssistantMessage, DocumentSourceKind, Image, ImageMediaType, Message,
    MimeType, Opaque, Origin, Reasoning, Text, ToolCall, ToolFunction, ToolName, ToolResultContent,
    UserContent,
};
use serde_json::Value;

use crate::omissions::Omissions;
use crate::retry::Patience;

/// The longest name of a tool that every provider takes.
const MAX_TOOL_NAME_CHARS: usize = 64;

/// What the model is made to have said, for [`TextAfterResult::Separated`].
const SEPARATOR: &str = "I have the results.";

/// All that a model is sent for one reply.
#[derive(Default)]
pub struct Request {
    /// The system prompt.
    pub system: String,
    pub tools: Vec<ToolDefinition>,
    pub history: Vec<HistoryEntry>,
    pub effort: Effort,
    /// The most tokens that the reply may have, if there is a limit besides the model's own.
    pub max_tokens: Option<u64>,
    pub patience: Patience,
}

/// How a user's text that follows a tool's result is sent.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TextAfterResult {
    SameTurn,
    /// A fixed reply is put between them, for the models that insist on one.
    Separated,
}

impl Request {
    pub(crate) fn to_rig(
        &self,
        omissions: &Omissions,
        text_after_result: TextAfterResult,
    ) -> CompletionRequest {
        let history = omissions.apply(&self.history);
        CompletionRequest::from(messages(&history, text_after_result))
            .preamble(&self.system)
            .tools(self.tools.iter().filter_map(tool).collect())
            .accept_unknown_finish_reasons(true)
            .on_unsupported(OnUnsupported::Ignore)
    }
}

fn tool(tool: &ToolDefinition) -> Option<completion::ToolDefinition> {
    Some(completion::ToolDefinition {
        name: ToolName::new(&tool.name).ok()?,
        description: tool.description.clone(),
        parameters: serde_json::from_str(&tool.schema).ok()?,
    })
}

fn messages(history: &[Cow<Entry>], text_after_result: TextAfterResult) -> Vec<Message> {
    let mut messages = Vec::new();
    // A result names its call by an index into the calls of the last reply.
    let mut calls: Vec<ToolCall> = Vec::new();

    for entry in history {
        let content = match entry.as_ref() {
            Entry::Reply(reply) => {
                let message = assistant_message(reply);
                calls = message.tool_calls().cloned().collect();
                messages.push(Message::Assistant(message));
                continue;
            }
            Entry::Text(text) => UserContent::Text(Text::new(text)),
            Entry::Image(attached) => UserContent::Image(image(attached)),
            Entry::Result(result) => match calls.get(result.call_index as usize) {
                Some(call) => tool_result(call, result),
                None => continue,
            },
        };
        add_to_user_turn(&mut messages, content, text_after_result);
    }
    messages
}

/// Puts everything between two replies into one user turn, since some servers refuse two in a row.
fn add_to_user_turn(
    messages: &mut Vec<Message>,
    content: UserContent,
    text_after_result: TextAfterResult,
) {
    let Some(Message::User { content: turn }) = messages.last_mut() else {
        messages.push(Message::User {
            content: vec![content],
        });
        return;
    };

    match (turn.last_mut(), content) {
        (Some(UserContent::Text(last)), UserContent::Text(next)) => {
            last.text.push_str("\n\n");
            last.text.push_str(&next.text);
        }
        (Some(UserContent::ToolResult(_)), text @ UserContent::Text(_))
            if text_after_result == TextAfterResult::Separated =>
        {
            messages.push(Message::assistant(SEPARATOR));
            messages.push(Message::User {
                content: vec![text],
            });
        }
        (_, content) => turn.push(content),
    }
}

fn tool_result(call: &ToolCall, result: &ToolResult) -> UserContent {
    let mut content = vec![ToolResultContent::Text(Text::new(&result.output))];
    for attached in &result.images {
        content.push(ToolResultContent::Image(image(attached)));
    }

    if result.failed {
        UserContent::ToolResult(call.error_result(content))
    } else {
        UserContent::ToolResult(call.result(content))
    }
}

fn image(image: &protocol::Image) -> Image {
    Image {
        data: DocumentSourceKind::Base64(image.base64.clone()),
        media_type: ImageMediaType::from_mime_type(&image.media_type),
        detail: None,
        native: None,
    }
}

/// Turns a stored reply back into a message. rig replays a block's native item only if the origin
/// is the model that is being asked.
fn assistant_message(reply: &Reply) -> AssistantMessage {
    let blocks = reply.blocks.iter().filter_map(block).collect();
    AssistantMessage::new(blocks).with_origin(reply.origin.as_ref().map(origin))
}

fn origin(origin: &protocol::Origin) -> Origin {
    Origin {
        context: serde_json::from_value(Value::from(origin.context.as_str())).ok(),
        ..Origin::new(origin.api.clone(), &origin.provider, &origin.model)
    }
}

fn block(block: &Block) -> Option<AssistantContent> {
    let content = match block.content.as_ref()? {
        Content::Text(text) => AssistantContent::Text(Text::new(text)),
        Content::Reasoning(reasoning) => AssistantContent::Reasoning(Reasoning {
            redacted: reasoning.redacted,
            ..Reasoning::new(&reasoning.text)
        }),
        // The native item has the name that the provider would refuse.
        Content::Call(call) if call.name != sendable_name(&call.name) => {
            return tool_call(call).map(AssistantContent::ToolCall);
        }
        Content::Call(call) => AssistantContent::ToolCall(tool_call(call)?),
        Content::Opaque(item) => AssistantContent::Opaque(Opaque {
            item: serde_json::from_str(item).ok()?,
            replay: true,
        }),
    };
    match serde_json::from_str(&block.native) {
        Ok(native) => Some(content.with_native(native)),
        Err(_) => Some(content),
    }
}

fn tool_call(call: &Call) -> Option<ToolCall> {
    let name = ToolName::new(sendable_name(&call.name)).ok()?;
    let function = ToolFunction::parse(name, &call.arguments);
    Some(ToolCall::from_wire(&call.id, function))
}

/// A model can make up any name for a tool, but providers refuse a history in which one is long or
/// has other characters than these.
fn sendable_name(name: &str) -> String {
    if name.is_empty() {
        return "_".to_owned();
    }
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
    name.chars()
        .map(|letter| if is_allowed(letter) { letter } else { '_' })
        .take(MAX_TOOL_NAME_CHARS)
        .collect()
}

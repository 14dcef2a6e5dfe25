//! From our history to rig's request. History takes a provider's form here and nowhere else.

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

const BRIDGE: &str = "I have the results.";

#[derive(Default)]
pub struct Request {
    pub system: String,
    pub tools: Vec<ToolDefinition>,
    pub history: Vec<HistoryEntry>,
    pub effort: Effort,
    pub max_tokens: Option<u64>,
}

impl Request {
    pub(crate) fn to_rig(&self, wants_bridges: bool) -> CompletionRequest {
        let tools = self.tools.iter().filter_map(|tool| {
            let (name, parameters) = (
                ToolName::new(&tool.name).ok()?,
                serde_json::from_str(&tool.schema).ok()?,
            );
            Some(completion::ToolDefinition {
                name,
                description: tool.description.clone(),
                parameters,
            })
        });
        let request = CompletionRequest::from(messages(&self.history, wants_bridges))
            .preamble(&self.system)
            .tools(tools.collect())
            .accept_unknown_finish_reasons(true)
            .on_unsupported(OnUnsupported::Ignore);
        match self.effort {
            Effort::Default => request,
            Effort::Off => request.reasoning(completion::Reasoning::Off),
            Effort::Low => request.reasoning(completion::Effort::Low),
            Effort::Medium => request.reasoning(completion::Effort::Medium),
            Effort::High => request.reasoning(completion::Effort::High),
        }
    }
}

/// Everything between two replies becomes one user turn, since some servers refuse two in a row.
fn messages(history: &[HistoryEntry], wants_bridges: bool) -> Vec<Message> {
    let (mut messages, mut calls) = (Vec::new(), Vec::<ToolCall>::new());
    for entry in history.iter().filter_map(|entry| entry.entry.as_ref()) {
        let content = match entry {
            Entry::Reply(reply) => {
                let message = assistant(reply);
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
        let Some(Message::User { content: turn }) = messages.last_mut() else {
            messages.push(Message::User {
                content: vec![content],
            });
            continue;
        };
        match (turn.last_mut(), content) {
            (Some(UserContent::Text(last)), UserContent::Text(next)) => {
                last.text += &format!("\n\n{}", next.text)
            }
            (Some(UserContent::ToolResult(_)), text @ UserContent::Text(_)) if wants_bridges => {
                messages.extend([
                    Message::assistant(BRIDGE),
                    Message::User {
                        content: vec![text],
                    },
                ]);
            }
            (_, content) => turn.push(content),
        }
    }
    messages
}

fn tool_result(call: &ToolCall, result: &ToolResult) -> UserContent {
    let content = [ToolResultContent::Text(Text::new(&result.output))]
        .into_iter()
        .chain(
            result
                .images
                .iter()
                .map(image)
                .map(ToolResultContent::Image),
        )
        .collect();
    UserContent::ToolResult(if result.failed {
        call.error_result(content)
    } else {
        call.result(content)
    })
}

fn image(image: &protocol::Image) -> Image {
    let (data, media_type) = (
        DocumentSourceKind::Base64(image.base64.clone()),
        ImageMediaType::from_mime_type(&image.media_type),
    );
    Image {
        data,
        media_type,
        detail: None,
        native: None,
    }
}

/// rig replays a block's native item only if the origin is the model that is being asked.
fn assistant(reply: &Reply) -> AssistantMessage {
    let origin = reply.origin.as_ref().map(|origin| Origin {
        context: serde_json::from_value(Value::from(origin.context.as_str())).ok(),
        ..Origin::new(origin.api.clone(), &origin.provider, &origin.model)
    });
    AssistantMessage::new(reply.blocks.iter().filter_map(block).collect()).with_origin(origin)
}

fn block(block: &Block) -> Option<AssistantContent> {
    let content = match block.content.as_ref()? {
        Content::Text(text) => AssistantContent::Text(Text::new(text)),
        Content::Reasoning(reasoning) => AssistantContent::Reasoning(Reasoning {
            redacted: reasoning.redacted,
            ..Reasoning::new(&reasoning.text)
        }),
        Content::Call(call) => AssistantContent::ToolCall(tool_call(call)?),
        Content::Opaque(item) => AssistantContent::Opaque(Opaque {
            item: serde_json::from_str(item).ok()?,
            replay: true,
        }),
    };
    Some(match serde_json::from_str(&block.native) {
        Ok(native) => content.with_native(native),
        Err(_) => content,
    })
}

fn tool_call(call: &Call) -> Option<ToolCall> {
    Some(ToolCall::from_wire(
        &call.id,
        ToolFunction::parse(ToolName::new(&call.name).ok()?, &call.arguments),
    ))
}

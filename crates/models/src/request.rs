//! From our history to rig's request. History takes a provider's form here and nowhere else.

use protocol::block::Content;
use protocol::history_entry::Entry;
use protocol::{Block, Call, HistoryEntry, Reply, ToolDefinition, ToolResult};
use rig_core::completion::{self, CompletionRequest};
use rig_core::message::{
    AssistantContent, AssistantMessage, Message, Opaque, Origin, Reasoning, Text, ToolCall, ToolFunction, ToolName,
    ToolResultContent, UserContent,
};
use serde_json::Value;

pub struct Request {
    pub system: String,
    pub tools: Vec<ToolDefinition>,
    pub history: Vec<HistoryEntry>,
}

impl Request {
    pub(crate) fn to_rig(&self) -> CompletionRequest {
        let tools = self.tools.iter().filter_map(|tool| {
            let (name, parameters) = (ToolName::new(&tool.name).ok()?, serde_json::from_str(&tool.schema).ok()?);
            Some(completion::ToolDefinition { name, description: tool.description.clone(), parameters })
        });
        CompletionRequest::from(messages(&self.history))
            .preamble(&self.system)
            .tools(tools.collect())
            .accept_unknown_finish_reasons(true)
    }
}

/// Everything between two replies becomes one user turn, since some servers refuse two in a row.
fn messages(history: &[HistoryEntry]) -> Vec<Message> {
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
            Entry::Result(result) => match calls.get(result.call_index as usize) {
                Some(call) => tool_result(call, result),
                None => continue,
            },
        };
        let Some(Message::User { content: turn }) = messages.last_mut() else {
            messages.push(Message::User { content: vec![content] });
            continue;
        };
        match (turn.last_mut(), content) {
            (Some(UserContent::Text(last)), UserContent::Text(next)) => last.text += &format!("\n\n{}", next.text),
            (_, content) => turn.push(content),
        }
    }
    messages
}

fn tool_result(call: &ToolCall, result: &ToolResult) -> UserContent {
    let content = vec![ToolResultContent::Text(Text::new(&result.output))];
    UserContent::ToolResult(if result.failed { call.error_result(content) } else { call.result(content) })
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
        Content::Reasoning(reasoning) => {
            AssistantContent::Reasoning(Reasoning { redacted: reasoning.redacted, ..Reasoning::new(&reasoning.text) })
        }
        Content::Call(call) => AssistantContent::ToolCall(tool_call(call)?),
        Content::Opaque(item) => {
            AssistantContent::Opaque(Opaque { item: serde_json::from_str(item).ok()?, replay: true })
        }
    };
    Some(match serde_json::from_str(&block.native) {
        Ok(native) => content.with_native(native),
        Err(_) => content,
    })
}

fn tool_call(call: &Call) -> Option<ToolCall> {
    Some(ToolCall::from_wire(&call.id, ToolFunction::parse(ToolName::new(&call.name).ok()?, &call.arguments)))
}

//! From rig's response to our own stored form.

use protocol::block::Content;
use protocol::{Block, Call, Origin, Reasoning, Reply, Usage};
use rig_core::completion::CompletionResponse;
use rig_core::message::{AssistantContent, StopReason};

pub(crate) fn from_rig(response: &CompletionResponse) -> Reply {
    let origin = &response.origin;
    let context = serde_json::to_value(origin.context).unwrap_or_default();
    Reply {
        blocks: response.choice.iter().filter_map(block).collect(),
        origin: Some(Origin {
            api: origin.api.to_string(),
            provider: origin.provider.clone(),
            model: origin.model.clone(),
            context: context.as_str().unwrap_or_default().to_owned(),
        }),
        usage: Some(Usage {
            input: response.usage.input_tokens.unwrap_or_default(),
            cached: response.usage.cached_input_tokens.unwrap_or_default(),
            output: response.usage.output_tokens.unwrap_or_default(),
            ..Usage::default()
        }),
        truncated: response.stop() == StopReason::Length,
    }
}

fn block(content: &AssistantContent) -> Option<Block> {
    let native = content
        .native_item()
        .map(ToString::to_string)
        .unwrap_or_default();
    let content = match content {
        AssistantContent::Text(text) => Content::Text(text.text.clone()),
        AssistantContent::Reasoning(reasoning) => Content::Reasoning(Reasoning {
            text: reasoning.text.clone(),
            redacted: reasoning.redacted,
        }),
        // rig repairs arguments that were cut off. A guess must never run, so the original is kept and flagged.
        AssistantContent::ToolCall(call) => Content::Call(Call {
            id: call.id.wire().into_owned(),
            name: call.function.name.to_string(),
            arguments: call
                .function
                .invalid_arguments
                .clone()
                .unwrap_or_else(|| call.function.arguments_value().to_string()),
            malformed: call.function.invalid_arguments.is_some(),
        }),
        AssistantContent::Opaque(opaque) if opaque.replay => {
            Content::Opaque(opaque.item.to_string())
        }
        _ => return None,
    };
    Some(Block {
        content: Some(content),
        native,
    })
}

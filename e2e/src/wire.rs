//! Each provider's own wire format: how to read a request, and how to write a scripted reply.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A provider's wire format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// OpenAI's Chat Completions.
    #[default]
    Chat,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Messages,
}

/// A tool call, with its arguments as JSON text.
pub(crate) struct Call {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

/// A reply's events, split where a held reply waits.
pub(crate) struct ReplyEvents {
    /// The events up to the end of the text.
    pub opening: Vec<Value>,
    /// The tool calls, and the end of the reply.
    pub closing: Vec<Value>,
}

impl Api {
    /// Returns the value of the host's `--api` flag.
    pub(crate) fn flag(self) -> &'static str {
        match self {
            Self::Chat => "chat",
            Self::Responses => "responses",
            Self::Messages => "messages",
        }
    }

    /// Returns the conversation that a request holds.
    pub fn history(self, request: &Value) -> &[Value] {
        let field = match self {
            Self::Responses => "input",
            Self::Chat | Self::Messages => "messages",
        };
        request[field].as_array().unwrap()
    }

    /// Returns the messages that follow the model's last reply, or else the system prompt.
    pub(crate) fn new_messages(self, request: &Value) -> &[Value] {
        let is_reply_or_system = |item: &Value| {
            item["role"] == "assistant"
                || item["role"] == "system"
                || item["type"] == "function_call"
        };
        self.history(request)
            .rsplit(is_reply_or_system)
            .next()
            .unwrap()
    }

    /// Returns every string in the new messages, however deep it lies.
    pub(crate) fn new_texts(self, request: &Value) -> Vec<&str> {
        self.new_messages(request)
            .iter()
            .flat_map(strings_in)
            .collect()
    }

    /// Returns the events of a reply, whose text comes one word at a time.
    pub(crate) fn events(self, id: &str, text: &str, calls: &[Call]) -> ReplyEvents {
        let words: Vec<&str> = text.split_inclusive(' ').collect();
        match self {
            Self::Chat => chat_events(&words, calls),
            Self::Responses => responses_events(id, &words, calls),
            Self::Messages => messages_events(id, &words, calls),
        }
    }

    /// Writes an event as a server-sent event.
    pub(crate) fn frame(self, event: &Value) -> String {
        match self {
            Self::Chat => format!("data: {event}\n\n"),
            Self::Responses | Self::Messages => {
                let name = event["type"].as_str().unwrap();
                format!("event: {name}\ndata: {event}\n\n")
            }
        }
    }

    /// Returns what follows the last event of a stream.
    pub(crate) fn ending(self) -> &'static str {
        match self {
            Self::Chat => "data: [DONE]\n\n",
            Self::Responses | Self::Messages => "",
        }
    }
}

fn strings_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(fields) => fields.values().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}

fn chat_events(words: &[&str], calls: &[Call]) -> ReplyEvents {
    let mut opening = Vec::new();
    for word in words {
        opening.push(chat_chunk(json!({"content": word}), None));
    }

    let mut closing = Vec::new();
    for (index, call) in calls.iter().enumerate() {
        let function = json!({"name": call.name, "arguments": call.arguments});
        let call = json!({"index": index, "id": call.id, "type": "function", "function": function});
        closing.push(chat_chunk(json!({"tool_calls": [call]}), None));
    }
    let finish_reason = if calls.is_empty() {
        "stop"
    } else {
        "tool_calls"
    };
    closing.push(chat_chunk(json!({}), Some(finish_reason)));

    ReplyEvents { opening, closing }
}

fn chat_chunk(delta: Value, finish_reason: Option<&str>) -> Value {
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})
}

fn responses_events(id: &str, words: &[&str], calls: &[Call]) -> ReplyEvents {
    let mut opening = Vec::new();
    let mut output = Vec::new();

    if !words.is_empty() {
        let item = responses_message(id, "in_progress", json!([]));
        opening
            .push(json!({"type": "response.output_item.added", "output_index": 0, "item": item}));
        for word in words {
            opening.push(json!({
                "type": "response.output_text.delta",
                "item_id": id,
                "output_index": 0,
                "content_index": 0,
                "delta": word,
            }));
        }
        let content = json!([{"type": "output_text", "text": words.concat(), "annotations": []}]);
        output.push(responses_message(id, "completed", content));
    }

    for call in calls {
        output.push(json!({
            "type": "function_call",
            "id": format!("fc_{}", call.id),
            "call_id": call.id,
            "name": call.name,
            "arguments": call.arguments,
            "status": "completed",
        }));
    }

    let mut closing = Vec::new();
    for (index, item) in output.iter().enumerate() {
        closing.push(
            json!({"type": "response.output_item.done", "output_index": index, "item": item}),
        );
    }
    let response = json!({"id": "resp", "status": "completed", "output": output});
    closing.push(json!({"type": "response.completed", "response": response}));

    ReplyEvents { opening, closing }
}

fn responses_message(id: &str, status: &str, content: Value) -> Value {
    json!({"type": "message", "id": id, "role": "assistant", "status": status, "content": content})
}

fn messages_events(id: &str, words: &[&str], calls: &[Call]) -> ReplyEvents {
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message =
        json!({"id": id, "role": "assistant", "model": "scripted", "content": [], "usage": usage});
    let mut opening = vec![json!({"type": "message_start", "message": message})];
    let mut closing = Vec::new();
    let mut index = 0;

    if !words.is_empty() {
        opening.push(block_start(index, json!({"type": "text", "text": ""})));
        for word in words {
            opening.push(block_delta(
                index,
                json!({"type": "text_delta", "text": word}),
            ));
        }
        closing.push(block_stop(index));
        index += 1;
    }

    for call in calls {
        let block = json!({"type": "tool_use", "id": call.id, "name": call.name, "input": {}});
        let input = json!({"type": "input_json_delta", "partial_json": call.arguments});
        closing.push(block_start(index, block));
        closing.push(block_delta(index, input));
        closing.push(block_stop(index));
        index += 1;
    }

    let stop_reason = if calls.is_empty() {
        "end_turn"
    } else {
        "tool_use"
    };
    let delta = json!({"stop_reason": stop_reason});
    closing.push(json!({"type": "message_delta", "delta": delta, "usage": usage}));
    closing.push(json!({"type": "message_stop"}));

    ReplyEvents { opening, closing }
}

fn block_start(index: usize, block: Value) -> Value {
    json!({"type": "content_block_start", "index": index, "content_block": block})
}

fn block_delta(index: usize, delta: Value) -> Value {
    json!({"type": "content_block_delta", "index": index, "delta": delta})
}

fn block_stop(index: usize) -> Value {
    json!({"type": "content_block_stop", "index": index})
}

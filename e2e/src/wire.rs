//! A scripted reply in each provider's own wire format.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    #[default]
    Chat,
    Responses,
    Messages,
}

pub(crate) struct Call {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

impl Api {
    pub fn flag(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The events up to the end of the text, and those after it.
    pub(crate) fn events(self, id: &str, text: &str, calls: &[Call]) -> [Vec<Value>; 2] {
        let words: Vec<&str> = text.split_inclusive(' ').collect();
        match self {
            Self::Chat => chat(&words, calls),
            Self::Responses => responses(id, &words, calls),
            Self::Messages => messages(id, &words, calls),
        }
    }

    pub(crate) fn frame(self, event: &Value) -> String {
        match self {
            Self::Chat => format!("data: {event}\n\n"),
            _ => format!(
                "event: {}\ndata: {event}\n\n",
                event["type"].as_str().unwrap()
            ),
        }
    }

    pub(crate) fn ending(self) -> &'static str {
        if self == Self::Chat {
            "data: [DONE]\n\n"
        } else {
            ""
        }
    }

    /// Where a request has its history.
    pub fn history(self, request: &Value) -> &[Value] {
        request[if self == Self::Responses {
            "input"
        } else {
            "messages"
        }]
        .as_array()
        .unwrap()
    }
}

fn chat(words: &[&str], calls: &[Call]) -> [Vec<Value>; 2] {
    let chunk = |delta: Value, finish: Value| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]});
    let call = |(
        index,
        Call {
            id,
            name,
            arguments,
        },
    ): (usize, &Call)| {
        let call = json!({"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
        chunk(json!({"tool_calls": [call]}), Value::Null)
    };
    let finish = chunk(
        json!({}),
        json!(if calls.is_empty() {
            "stop"
        } else {
            "tool_calls"
        }),
    );
    [
        words
            .iter()
            .map(|word| chunk(json!({"content": word}), Value::Null))
            .collect(),
        calls.iter().enumerate().map(call).chain([finish]).collect(),
    ]
}

fn responses(id: &str, words: &[&str], calls: &[Call]) -> [Vec<Value>; 2] {
    let content = json!([{"type": "output_text", "text": words.concat(), "annotations": []}]);
    let message = json!({"type": "message", "id": id, "role": "assistant", "status": "completed", "content": content});
    let call = |Call {
                    id,
                    name,
                    arguments,
                }: &Call| json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name, "arguments": arguments, "status": "completed"});
    let output: Vec<Value> = (!words.is_empty())
        .then_some(message)
        .into_iter()
        .chain(calls.iter().map(call))
        .collect();
    let delta = |word: &&str| json!({"type": "response.output_text.delta", "item_id": id, "output_index": 0, "content_index": 0, "delta": word});
    let done = |(index, item): (usize, &Value)| json!({"type": "response.output_item.done", "output_index": index, "item": item});
    let completed = json!({"type": "response.completed", "response": {"id": "resp", "status": "completed", "output": output}});
    let item = json!({"type": "message", "id": id, "role": "assistant", "status": "in_progress", "content": []});
    let added = (!words.is_empty())
        .then(|| json!({"type": "response.output_item.added", "output_index": 0, "item": item}));
    [
        added.into_iter().chain(words.iter().map(delta)).collect(),
        output
            .iter()
            .enumerate()
            .map(done)
            .chain([completed])
            .collect(),
    ]
}

fn messages(id: &str, words: &[&str], calls: &[Call]) -> [Vec<Value>; 2] {
    let start = |index: usize, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index: usize, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let stop = |index: usize| json!({"type": "content_block_stop", "index": index});
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message =
        json!({"id": id, "role": "assistant", "model": "scripted", "content": [], "usage": usage});
    let (mut first, mut rest) = (
        vec![json!({"type": "message_start", "message": message})],
        Vec::new(),
    );
    if !words.is_empty() {
        first.push(start(0, json!({"type": "text", "text": ""})));
        first.extend(
            words
                .iter()
                .map(|word| delta(0, json!({"type": "text_delta", "text": word}))),
        );
        rest.push(stop(0));
    }
    for (
        index,
        Call {
            id,
            name,
            arguments,
        },
    ) in (rest.len()..).zip(calls)
    {
        rest.push(start(
            index,
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
        ));
        rest.extend([
            delta(
                index,
                json!({"type": "input_json_delta", "partial_json": arguments}),
            ),
            stop(index),
        ]);
    }
    let stop_reason = if calls.is_empty() {
        "end_turn"
    } else {
        "tool_use"
    };
    rest.extend([
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]);
    [first, rest]
}

//! Takes the model's replies, and catches those that would end a turn without meaning to: one that
//! says nothing, and one in which a call was written as text.

use i18n::{Message, message};
use protocol::event::Kind;
use protocol::{Detail, Replied, Reply, ToolCall};
use serde_json::Value;

use super::{continue_run, ending};
use crate::calls;
use crate::inbox::delivery;
use crate::input::CallLabel;
use crate::state::{EMPTY_REPLY_REMINDER, TEXT_CALL_REMINDER};
use crate::transaction::Transaction;

/// How often in a row the model is asked again before the run fails.
const REMINDERS: u32 = 2;

/// Chat templates start a call with these. A server that does not know the model's template passes
/// them on as text.
const CALL_MARKS: [&str; 10] = [
    "<tool_call>",
    "<function=",
    "<function_calls>",
    "<invoke name=",
    "[TOOL_CALLS]",
    "<|python_tag|>",
    "<|tool_call",
    "<｜tool▁call",
    "<｜DSML｜",
    "to=functions.",
];

pub(crate) fn take_reply(tx: &mut Transaction, request: u64, reply: Reply, labels: Vec<CallLabel>) {
    let calls = calls::identify(request, &reply, labels);
    if !calls.is_empty() {
        record(tx, reply, calls);
        return;
    }

    // Providers refuse a history with an empty reply in it, so none is recorded.
    let text = reply.text();
    if text.trim().is_empty() {
        take_empty_reply(tx, &reply);
        return;
    }
    record(tx, reply, calls);
    if is_call_as_text(&text) {
        ask_again(tx, TEXT_CALL_REMINDER, message!("session-calls-as-text"));
    }
}

/// Logs a reply, which ends the request.
pub(crate) fn record(tx: &mut Transaction, reply: Reply, calls: Vec<ToolCall>) {
    let replied = Replied {
        step: tx.shared().step,
        text: reply.text(),
        calls,
        cut_short: reply.truncated,
        has_reasoning: !reply.reasoning().is_empty(),
        usage: reply.usage,
    };
    let detail = Detail {
        reply: Some(reply),
        ..Detail::default()
    };
    tx.emit_with_detail(Kind::Replied(replied), detail);
}

fn take_empty_reply(tx: &mut Transaction, reply: &Reply) {
    let was_at_work = tx.agent().run.guard.has_called() || !reply.reasoning().is_empty();
    let failure = message!("session-empty-reply");
    if delivery::has_steer(tx) {
        continue_run(tx);
    } else if was_at_work && !reply.truncated {
        ask_again(tx, EMPTY_REPLY_REMINDER, failure);
    } else {
        ending::fail(tx, "", failure, 0);
    }
}

fn ask_again(tx: &mut Transaction, reminder: &str, failure: Message) {
    if tx.agent().run.reminders < REMINDERS {
        tx.notice(reminder);
        continue_run(tx);
    } else {
        ending::fail(tx, "", failure, 0);
    }
}

/// A reply may well quote a call as code in the middle of an explanation, and that does not count.
fn is_call_as_text(text: &str) -> bool {
    let prose = without_code(text);
    if CALL_MARKS.iter().any(|mark| prose.contains(mark)) {
        return true;
    }
    let unfenced = text.trim().trim_matches('`').trim_start_matches("json");
    let last_line = prose.trim_end().lines().next_back().unwrap_or_default();
    is_json_call(unfenced) || is_json_call(last_line)
}

/// Leaves out code blocks and inline code, which are every second part between their marks.
fn without_code(text: &str) -> String {
    text.split("```")
        .step_by(2)
        .flat_map(|part| part.split('`').step_by(2))
        .collect()
}

/// Says whether `text` is the JSON of a call, or of a list that starts with one.
fn is_json_call(text: &str) -> bool {
    let Ok(value) = serde_json::from_str::<Value>(text) else {
        return false;
    };
    let call = value.get(0).unwrap_or(&value);
    let has_arguments = call.get("arguments").is_some() || call.get("parameters").is_some();
    has_arguments && call.get("name").is_some_and(Value::is_string)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_known_in_the_forms_of_open_models_but_not_when_it_is_quoted() {
        let json = r#"{"name": "Bash", "arguments": {"command": "ls"}}"#;
        for text in [
            format!("Let me look.\n<tool_call>\n{json}\n</tool_call>"),
            "<function=Bash><parameter=command>ls</parameter></function>".to_owned(),
            format!("[TOOL_CALLS][{json}]"),
            format!("Next:\n{json}"),
            format!("```json\n{json}\n```"),
        ] {
            assert!(is_call_as_text(&text), "{text}");
        }
        for text in [
            "Qwen wraps calls in `<tool_call>`.",
            &format!("It sends:\n```\n<tool_call>{json}\n```\nDone."),
            r#"{"name": "a"}"#,
        ] {
            assert!(!is_call_as_text(text), "{text}");
        }
    }
}

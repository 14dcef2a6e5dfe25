//! Replies that end a turn without meaning to: one that says nothing, and one in which a call was written as text.

use protocol::{Reply, RunOutcome};
use wording::phrase;

use crate::change::Change;

/// How often in a row the model is asked again before the run fails.
const ASKED_AGAIN: u32 = 2;

pub(crate) const SAID_NOTHING: &str = "Your last reply had no text and no tool call. Go on with the work, or say what you have done and what is left.";
pub(crate) const WROTE_A_CALL: &str =
    "Your last reply had a tool call written as text, so nothing ran. Make it as a real tool call.";
const EMPTY_REPLY: &str = phrase!("The model's reply was empty.");
const CALLS_AS_TEXT: &str = phrase!(
    "The model writes its tool calls as text, so nothing runs. Check its server's chat template, or choose another model."
);

/// With these, chat templates start a call. A server that does not know the template passes them on as text.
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

impl Change {
    /// For a reply with no text and no call.
    pub(crate) fn take_empty_reply(&mut self, reply: &Reply) {
        let was_at_work = self.state().guard.has_called() || !reply.reasoning().is_empty();
        if self.has_steer() {
            self.continue_run();
        } else if was_at_work && !reply.truncated {
            self.ask_again(SAID_NOTHING, EMPTY_REPLY);
        } else {
            self.cut_off(RunOutcome::Failed, "", EMPTY_REPLY.to_owned());
        }
    }

    /// For a reply with text and no call, once it is in the history.
    pub(crate) fn check_last_word(&mut self, text: &str) {
        if is_call_as_text(text) {
            self.ask_again(WROTE_A_CALL, CALLS_AS_TEXT);
        }
    }

    fn ask_again(&mut self, reminder: &str, failure: &str) {
        if self.state().progress.reminders < ASKED_AGAIN {
            self.notice(reminder);
            self.continue_run();
        } else {
            self.cut_off(RunOutcome::Failed, "", failure.to_owned());
        }
    }
}

/// A reply may well quote a call as code, in the middle of an explanation.
fn is_call_as_text(text: &str) -> bool {
    let prose: String = text
        .split("```")
        .step_by(2)
        .flat_map(|part| part.split('`').step_by(2))
        .collect();
    let bare = text.trim().trim_matches('`').trim_start_matches("json");
    let is_call = |value: &serde_json::Value| {
        value["name"].is_string()
            && ["arguments", "parameters"]
                .iter()
                .any(|field| value.get(field).is_some())
    };
    let last_line = prose.trim_end().lines().next_back().unwrap_or_default();
    let is_json_call = |json: &&str| {
        serde_json::from_str::<serde_json::Value>(json)
            .is_ok_and(|value| is_call(&value) || is_call(&value[0]))
    };
    CALL_MARKS.iter().any(|mark| prose.contains(mark)) || [bare, last_line].iter().any(is_json_call)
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

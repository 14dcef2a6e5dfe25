//! What a script prints. As text, replies and plans go to standard output and all else to standard error.

use std::io::{Error, ErrorKind, Write, stdout};

use client::ask::reveal;
use protocol::{Terms, shorten, tame};
use serde_json::{Value, json};

const SUBJECT_CHARS: usize = 200;

pub struct Printer {
    is_json: bool,
    /// It does not stop the work, but the script must hear of it.
    pub failure: Option<Error>,
}

impl Printer {
    pub fn new(is_json: bool) -> Self {
        Self { is_json, failure: None }
    }

    /// A reader may leave, as `head` does.
    fn out(&mut self, line: &str) {
        let failure = writeln!(stdout(), "{line}").err().filter(|error| error.kind() != ErrorKind::BrokenPipe);
        self.failure = self.failure.take().or(failure);
    }

    pub fn entry(&mut self, entry: &Value) {
        match text(&entry["kind"]) {
            _ if self.is_json => self.out(&entry.to_string()),
            "assistant" => self.out(&tame(text(&entry["text"]))),
            "tool" => {
                let subject = shorten(text(&entry["subject"]), SUBJECT_CHARS).replace('\n', " ");
                let outcome = Some(text(&entry["outcome"]))
                    .filter(|it| *it != "succeeded")
                    .map(|it| format!(" ({it})"))
                    .unwrap_or_default();
                eprintln!("· {}{outcome}", reveal(format!("{} {subject}", text(&entry["name"])).trim()));
            }
            _ => {}
        }
    }

    /// `session` is an answer of `session.get`.
    pub fn result(&mut self, session: &Value, report: &Value, code: u8) {
        if self.is_json {
            let mut result = json!({"kind": "result", "exitCode": code, "report": report});
            ["sessionId", "status", "plan", "approvals", "question", "usage", "error", "worktree"]
                .iter()
                .for_each(|key| result[key] = session[key].clone());
            return self.out(&result.to_string());
        }
        for (list, name, state) in
            [("steps", "title", "status"), ("files", "path", "standing"), ("checks", "command", "outcome")]
        {
            items(&report[list]).for_each(|item| eprintln!("{}: {}", text(&item[state]), reveal(text(&item[name]))));
        }
        let id = text(&session["sessionId"]);
        match (card(session), session["error"].as_str()) {
            (Some(card), _) => {
                self.out(&card);
                eprintln!("This waits for you. Decide it in the app, or with `countersign approve {id:.8}`.");
            }
            (None, Some(error)) => eprintln!("countersign: {}", tame(error)),
            (None, None) if session["status"] == "paused" => {
                eprintln!(
                    "countersign: session {id:.8} is paused; its run was {}. Resume it in the app, or with `countersign run --session {id:.8}`.",
                    session["outcome"].as_str().unwrap_or("stopped")
                )
            }
            (None, None) => {}
        }
        session["worktree"]
            .as_object()
            .iter()
            .filter(|it| it["removed"] == false)
            .for_each(|it| eprintln!("Branch {}, in {}", text(&it["branch"]), reveal(text(&session["workspace"]))));
    }
}

/// What waits for the user, in full and with nothing invisible.
pub fn card(session: &Value) -> Option<String> {
    let lines = |list: &Value| items(list).map(|item| text(item).to_owned()).collect::<Vec<String>>();
    let (approval, question, plan) = (&session["approvals"][0], &session["question"], &session["plan"]);
    let parts = if approval.is_object() {
        let access = approval["access"].as_str().map(|access| format!(", with {access} access")).unwrap_or_default();
        let title = match approval["amendment"]["done"].as_bool() {
            Some(true) => "Changed outside the plan. Denying reverts it:".to_owned(),
            Some(false) => "A change outside the plan:".to_owned(),
            None => format!("{}{access}:", text(&approval["tool"])),
        };
        let details = ["subject", "reason", "diff"].map(|key| text(&approval[key]).to_owned());
        [vec![title], lines(&approval["amendment"]["paths"]), details.to_vec()].concat()
    } else if question.is_object() {
        [text(&question["text"]).to_owned()]
            .into_iter()
            .chain(lines(&question["choices"]).iter().map(|choice| format!("- {choice}")))
            .collect()
    } else if plan["status"] == "pending" {
        vec![
            Terms {
                markdown: text(&plan["markdown"]).to_owned(),
                files: lines(&plan["files"]),
                checks: lines(&plan["checks"]),
            }
            .to_markdown(),
        ]
    } else {
        return None;
    };
    Some(reveal(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<String>>().join("\n")))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

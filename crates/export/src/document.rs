//! What an export holds. No text gets in but through `Builder::clean`.

use std::collections::HashMap;

use client::{Body, ToolRow, Transcript, call_arguments};
use protocol::{Export, Report, Sharing, TaskList, ToolCall, ToolKind, ToolOutcome, sanitize};
use serde::Serialize;
use serde_json::Value;
use wording::{phrase, say};

use crate::Source;
use crate::mask::mask;

#[derive(Serialize)]
pub(crate) struct Document {
    pub title: String,
    pub redacted: bool,
    pub transcript: Vec<Entry>,
    #[serde(skip)]
    pub note: String,
    #[serde(skip)]
    pub language: &'static str,
}

#[derive(Default, Serialize)]
pub(crate) struct Entry {
    pub kind: &'static str,
    #[serde(skip)]
    pub heading: String,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Value>,
}

impl Entry {
    pub fn is_markdown(&self) -> bool {
        matches!(self.kind, "assistant" | "plan")
    }

    /// Its arguments and its text, where it has them.
    pub fn parts(&self) -> impl Iterator<Item = String> {
        let arguments = self
            .arguments
            .iter()
            .map(|arguments| format!("{arguments:#}"));
        arguments
            .chain([self.text.clone()])
            .filter(|part| !part.trim().is_empty())
    }
}

struct Builder<'a> {
    source: &'a Source<'a>,
    export: Export,
    arguments: HashMap<&'a str, &'a str>,
}

impl Document {
    pub fn new(source: &Source<'_>, export: Export) -> Self {
        let builder = Builder {
            source,
            export,
            arguments: call_arguments(source.events),
        };
        let note = match export.with_tools {
            true => phrase!(
                "From Countersign, with tools' arguments and results. Known keys are masked."
            ),
            false => phrase!(
                "From Countersign. Tools' arguments and results are left out, and known keys are masked."
            ),
        };
        Self {
            title: builder.clean(source.title),
            redacted: !export.with_tools,
            transcript: Transcript::new(source.events)
                .rows()
                .iter()
                .filter_map(|row| builder.entry(&row.body))
                .collect(),
            note: builder.word(note),
            language: if export.in_chinese { "zh-Hans" } else { "en" },
        }
    }
}

impl Builder<'_> {
    fn entry(&self, body: &Body) -> Option<Entry> {
        let (kind, heading, text) = match body {
            Body::Message(message) => {
                let names = message
                    .attachments
                    .iter()
                    .map(|attachment| format!("[{}]", attachment.name));
                let text = [message.text.to_string()]
                    .into_iter()
                    .chain(names)
                    .collect::<Vec<String>>()
                    .join("\n");
                if message.is_steer {
                    ("steer", phrase!("Interjection"), text)
                } else {
                    ("user", phrase!("User"), text)
                }
            }
            Body::Reply(reply) => (
                "assistant",
                phrase!("Agent"),
                reply.text.as_deref()?.to_owned(),
            ),
            Body::Plan(card) if self.shows_kind(ToolKind::Plan) => {
                ("plan", phrase!("Plan"), card.terms.to_markdown())
            }
            Body::Tasks(list) if self.shows_kind(ToolKind::Task) => {
                ("tasks", phrase!("Steps"), checklist(list))
            }
            Body::Report(report) => ("report", phrase!("Report"), self.report(report)),
            Body::Ask(card) if self.shows(card.ask.call.as_ref()?) => (
                "question",
                phrase!("Question"),
                card.ask.question()?.text.clone(),
            ),
            // A job's output comes this way, and so does whatever a script sends.
            Body::Context { text, .. } => (
                "context",
                phrase!("Context"),
                if self.export.with_tools {
                    text.to_string()
                } else {
                    String::new()
                },
            ),
            Body::Tools(tools) => return self.tool(tools.first()?),
            _ => return None,
        };
        Some(Entry {
            kind,
            heading: self.word(heading),
            text: self.clean(text.trim()),
            ..Entry::default()
        })
    }

    fn tool(
        &self,
        ToolRow {
            call,
            finished,
            detail,
            ..
        }: &ToolRow,
    ) -> Option<Entry> {
        let has_worked = finished.as_ref().is_none_or(|it| {
            matches!(
                it.outcome(),
                ToolOutcome::Succeeded | ToolOutcome::Backgrounded
            )
        });
        // Its card has told it.
        if call.kind() == ToolKind::Question && has_worked {
            return None;
        }
        let name = self.clean(&call.name).replace('\n', " ");
        let heading = self.word(&if has_worked {
            say!("Tool: {name}")
        } else {
            say!("Tool: {name} (failed)")
        });
        let mut entry = Entry {
            kind: "tool",
            heading,
            name: Some(name),
            ..Entry::default()
        };
        if self.shows(call) {
            let arguments = self
                .arguments
                .get(&*call.key)
                .and_then(|json| serde_json::from_str(json).ok());
            entry.arguments =
                Some(self.clean_json(arguments.unwrap_or_else(|| call.subject.clone().into())));
            entry.text = self.clean(detail.as_ref().map_or("", |detail| &detail.output));
        }
        Some(entry)
    }

    /// Which files changed is a result of tools.
    fn report(&self, report: &Report) -> String {
        let checks = report.checks.iter().map(|check| {
            tick(
                check.outcome() == protocol::CheckOutcome::Passed,
                &format!("$ {}", check.command),
            )
        });
        let files = report
            .changes
            .iter()
            .flat_map(|changes| &changes.files)
            .filter(|_| self.export.with_tools);
        let files = files.map(|file| {
            format!(
                "{} +{} -{}\n",
                file.path, file.lines_added, file.lines_removed
            )
        });
        report
            .tasks
            .iter()
            .map(checklist)
            .chain(checks)
            .chain(files)
            .collect()
    }

    fn shows(&self, call: &ToolCall) -> bool {
        self.shows_where(|name, kind| name == call.name && kind == call.kind())
    }

    fn shows_kind(&self, wanted: ToolKind) -> bool {
        self.shows_where(|_, kind| kind == wanted)
    }

    fn shows_where(&self, is_meant: impl Fn(&str, ToolKind) -> bool) -> bool {
        let mut shared = self
            .source
            .tools
            .iter()
            .filter(|tool| tool.sharing() == Sharing::Conversation);
        self.export.with_tools || shared.any(|tool| is_meant(&tool.name, tool.kind()))
    }

    fn clean(&self, text: &str) -> String {
        sanitize(&mask(text, self.source.secrets))
    }

    /// After decoding, since an escape could hide a key.
    fn clean_json(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.clean(&text).into(),
            Value::Array(items) => items
                .into_iter()
                .map(|item| self.clean_json(item))
                .collect(),
            Value::Object(fields) => fields
                .into_iter()
                .map(|(name, field)| (self.clean(&name), self.clean_json(field)))
                .collect(),
            other => other,
        }
    }

    fn word(&self, english: &str) -> String {
        if self.export.in_chinese {
            wording::in_chinese(english)
        } else {
            english.to_owned()
        }
    }
}

fn checklist(list: &TaskList) -> String {
    list.tasks
        .iter()
        .map(|task| {
            tick(
                task.status() == protocol::TaskStatus::Completed,
                &task.title,
            )
        })
        .collect()
}

fn tick(is_done: bool, text: &str) -> String {
    format!("[{}] {text}\n", if is_done { 'x' } else { ' ' })
}

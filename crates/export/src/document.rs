//! What an export holds, whatever its format. The JSON format is these types as they are.

use i18n::Language;
use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
pub(crate) struct Document {
    pub title: String,
    /// Whether tools' arguments and results are left out.
    pub redacted: bool,
    pub transcript: Vec<Entry>,
    /// A line under the title, which says what is left out.
    #[serde(skip)]
    pub note: String,
    /// The language of the note and the headings.
    #[serde(skip)]
    pub language: Language,
}

/// One row of the transcript.
#[derive(Serialize)]
pub(crate) struct Entry {
    pub kind: EntryKind,
    #[serde(skip)]
    pub heading: String,
    pub text: String,
    /// The tool's name, if the entry is a call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The call's arguments, unless they are redacted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Value>,
}

/// What an entry is. In lower case, this is its `kind` in JSON and its class in HTML.
#[derive(Clone, Copy, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum EntryKind {
    User,
    Steer,
    Assistant,
    Plan,
    Tasks,
    Report,
    Question,
    Amendment,
    Connection,
    Context,
    Warning,
    Tool,
}

impl Entry {
    /// Says whether the entry's text is Markdown that a model wrote.
    pub fn is_markdown(&self) -> bool {
        matches!(self.kind, EntryKind::Assistant | EntryKind::Plan)
    }

    /// Returns what is drawn under the heading: the arguments and the text, where it has them.
    pub fn parts(&self) -> Vec<String> {
        let mut parts = Vec::new();
        if let Some(arguments) = &self.arguments {
            parts.push(format!("{arguments:#}"));
        }
        if !self.text.trim().is_empty() {
            parts.push(self.text.clone());
        }
        parts
    }
}

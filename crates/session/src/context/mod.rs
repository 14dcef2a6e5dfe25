//! What the model is sent: its history and tools, fitted to its context window.

mod compaction;
mod history;
mod offer;
mod retelling;
mod summary;

pub use history::History;
pub use offer::Offer;
pub use retelling::{ONLY_PLAN, Retelling};
pub use summary::{Cut, SUMMARY_PROMPT};

use protocol::block::Content;
use protocol::history_entry::Entry;
use protocol::{Block, HistoryEntry, ToolDefinition, ToolKind, estimate_tokens};
use serde_json::json;

/// Roles, ids and the JSON around an entry or a call.
const FRAMING: usize = 20;
const IMAGE_TOKENS: usize = 1600;
const LONGEST_RESULT: usize = 16_000;

/// A model's context window, in tokens, and each thing's share of it.
#[derive(Clone, Copy, Debug)]
pub struct Window(pub usize);

impl Window {
    /// The rest is for the reply, and for the estimate's error.
    pub fn request(self) -> usize {
        self.0 * 3 / 4
    }

    /// Of one tool result. The model can read the rest.
    pub fn result(self) -> usize {
        (self.0 / 8).min(LONGEST_RESULT)
    }

    fn message(self) -> usize {
        self.0 / 3
    }

    /// Of the newest entries, which a compaction keeps as they are.
    fn recent(self) -> usize {
        (self.0 / 8).min(20_000)
    }

    /// Of the summary, and as much again of the user's own words beside it.
    pub fn summary(self) -> usize {
        (self.0 / 12).min(8000)
    }
}

pub fn request_tokens(system: &str, tools: &[ToolDefinition], history: &[HistoryEntry]) -> usize {
    let entries = history
        .iter()
        .filter_map(|entry| entry.entry.as_ref())
        .map(tokens);
    estimate_tokens(system)
        + tools
            .iter()
            .map(ToolDefinition::tokens)
            .chain(entries)
            .sum::<usize>()
}

fn tokens(entry: &Entry) -> usize {
    let block = |block: &Block| match &block.content {
        Some(Content::Text(text)) => estimate_tokens(text),
        Some(Content::Reasoning(reasoning)) => estimate_tokens(&reasoning.text),
        Some(Content::Call(call)) => {
            FRAMING + estimate_tokens(&call.name) + estimate_tokens(&call.arguments)
        }
        _ => 0,
    };
    FRAMING
        + match entry {
            Entry::Text(text) => estimate_tokens(text),
            Entry::Image(_) => IMAGE_TOKENS,
            Entry::Reply(reply) => reply.blocks.iter().map(block).sum(),
            Entry::Result(result) => {
                estimate_tokens(&result.output) + result.images.len() * IMAGE_TOKENS
            }
        }
}

/// The longest start of `text` that fits.
fn head(text: &str, tokens: usize) -> &str {
    let mut end = text.floor_char_boundary(tokens * 4);
    while estimate_tokens(&text[..end]) > tokens {
        end = text.floor_char_boundary(end * 9 / 10);
    }
    &text[..end]
}

/// Its start and its end, with a note between them that gets the offset at which the gap starts.
fn abridge(text: &str, tokens: usize, note: impl Fn(usize) -> String) -> Option<String> {
    if text.len() <= tokens || estimate_tokens(text) <= tokens {
        return None;
    }
    let start = head(text, tokens * 2 / 3);
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(start.len() / 3))..];
    Some(format!("{start}\n{}\n{end}", note(start.len())))
}

pub(crate) fn recall_tool() -> ToolDefinition {
    let number = json!({"type": "integer"});
    ToolDefinition {
        name: "ReadOutput".to_owned(),
        kind: ToolKind::Recall.into(),
        description: "Read on in a result or message that was cut. Its note has the id and the offset.".to_owned(),
        schema: json!({"type": "object", "required": ["id"], "properties": {"id": number, "offset": number}})
            .to_string(),
        ..ToolDefinition::default()
    }
}

/// What `ReadOutput` gives. It is short enough not to be cut itself.
pub fn recall(text: &str, offset: usize, window: Window) -> String {
    let offset = text.floor_char_boundary(offset);
    let part = head(
        &text[offset..],
        window.result().saturating_sub(FRAMING).max(FRAMING),
    );
    match offset + part.len() {
        next if next < text.len() => {
            format!("{part}\n[Go on from offset {next} of {}.]", text.len())
        }
        _ => format!("{part}\n[The end.]"),
    }
}

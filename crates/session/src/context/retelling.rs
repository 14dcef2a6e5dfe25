//! What an agent that keeps its own history is sent: only what is new, or for a new conversation all that was said.

use protocol::event::Kind;
use protocol::history_entry::Entry;
use protocol::{Event, ToolKind};

use super::History;

/// Of the earlier conversation. Its end is kept.
const RETOLD_BYTES: usize = 200_000;

/// For an agent that has no plan mode to switch on.
pub const ONLY_PLAN: &str = include_str!("../../prompts/only-plan.md");

#[derive(Default)]
pub struct Retelling {
    history: History,
    is_from_start: bool,
}

impl Retelling {
    /// The events need their details and attachments.
    pub fn apply(&mut self, event: &Event) {
        match &event.kind {
            Some(Kind::Created(_)) => self.is_from_start = true,
            Some(Kind::Replied(replied))
                if self.is_from_start && !replied.text.trim().is_empty() =>
            {
                self.history.add_own_words(event.sequence, &replied.text)
            }
            Some(Kind::PlanProposed(plan)) if self.is_from_start && plan.from_step == 0 => {
                self.history.add_own_words(event.sequence, &plan.markdown)
            }
            Some(Kind::Replied(_)) => {}
            Some(Kind::ToolFinished(finished))
                if finished
                    .call
                    .iter()
                    .all(|call| call.kind() != ToolKind::Check) => {}
            _ => self.history.apply(event),
        }
    }

    /// Texts and images.
    pub fn entries(self) -> Vec<Entry> {
        let mut entries: Vec<Entry> = self
            .history
            .items
            .into_iter()
            .map(|item| item.entry)
            .collect();
        let Some(last_reply) = entries
            .iter()
            .rposition(|entry| matches!(entry, Entry::Reply(_)))
        else {
            return entries;
        };
        let line = |entry: Entry| match entry {
            Entry::Text(text) => format!("<user>\n{text}\n</user>\n"),
            Entry::Reply(reply) => format!("<you>\n{}\n</you>\n", reply.text()),
            _ => String::new(),
        };
        let earlier: String = entries.drain(..=last_reply).map(line).collect();
        let kept =
            &earlier[earlier.ceil_char_boundary(earlier.len().saturating_sub(RETOLD_BYTES))..];
        entries.insert(
            0,
            Entry::Text(format!(
                "{}\n{kept}",
                include_str!("../../prompts/retold.md")
            )),
        );
        entries
    }
}

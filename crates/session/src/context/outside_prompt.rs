//! What an outside agent is sent. It keeps its own history, so it gets only what is new. A new
//! conversation also gets all that was said before.

use protocol::event::Kind;
use protocol::history_entry::Entry;
use protocol::{Event, ToolKind};

use super::History;

/// The limit on the earlier conversation. Its end is kept.
const RETOLD_BYTES: usize = 200_000;

/// Asks an agent that has no plan mode of its own to only plan.
pub const ONLY_PLAN: &str = include_str!("../../prompts/only-plan.md");

/// Collects the events that an outside agent has not heard.
#[derive(Default)]
pub struct OutsidePrompt {
    history: History,
    /// The events start with the session's first, so the agent's own replies are retold too.
    is_from_start: bool,
}

impl OutsidePrompt {
    /// Adds an event, which needs its detail and its attachments' data.
    pub fn apply(&mut self, event: &Event) {
        match &event.kind {
            Some(Kind::Created(_)) => self.is_from_start = true,
            Some(Kind::Replied(replied)) => {
                if self.is_from_start && !replied.text.trim().is_empty() {
                    self.history.add_own_words(event.sequence, &replied.text);
                }
            }
            Some(Kind::PlanProposed(plan)) => {
                // A plan that was taken from a reply has been retold as that reply.
                if self.is_from_start && plan.from_step == 0 {
                    self.history.add_own_words(event.sequence, &plan.markdown);
                }
            }
            Some(Kind::ToolFinished(finished)) => {
                // The agent ran every other call itself.
                if finished
                    .call
                    .as_ref()
                    .is_some_and(|call| call.kind() == ToolKind::Check)
                {
                    self.history.apply(event);
                }
            }
            _ => self.history.apply(event),
        }
    }

    /// Returns the texts and images to send. All up to the agent's last reply becomes one text.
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

        let earlier: String = entries.drain(..=last_reply).map(retell).collect();
        let start = earlier.ceil_char_boundary(earlier.len().saturating_sub(RETOLD_BYTES));
        let retold = format!(
            "{}\n{}",
            include_str!("../../prompts/retold.md"),
            &earlier[start..]
        );
        entries.insert(0, Entry::Text(retold));
        entries
    }
}

fn retell(entry: Entry) -> String {
    match entry {
        Entry::Text(text) => format!("<user>\n{text}\n</user>\n"),
        Entry::Reply(reply) => format!("<you>\n{}\n</you>\n", reply.text()),
        Entry::Image(_) | Entry::Result(_) => String::new(),
    }
}

//! The model's history, as a projection of the log. It only grows, so a provider's prefix cache holds.

use protocol::event::Kind;
use protocol::history_entry::Entry;
use protocol::{Event, HistoryEntry, Placement, ToolOutcome, ToolResult};

#[derive(Clone, Debug, Default)]
pub struct History {
    /// Whose it is. `None` is the session's own agent.
    subagent: Option<String>,
    entries: Vec<HistoryEntry>,
    /// The keys of the newest reply's calls.
    keys: Vec<String>,
}

impl History {
    pub fn of(subagent: Option<String>) -> Self {
        Self { subagent, ..Self::default() }
    }

    /// Needs the event's detail.
    pub fn apply(&mut self, event: &Event) {
        match &self.subagent {
            None => self.add(event),
            Some(own) => {
                event.of_subagent().filter(|(key, _)| key == own).iter().for_each(|(_, event)| self.add(event))
            }
        }
    }

    fn add(&mut self, event: &Event) {
        let detail = || event.detail.clone().unwrap_or_default();
        let entry = match &event.kind {
            Some(Kind::ItemClaimed(item)) if item.placement() == Placement::Context => {
                // The body is indented, so that no text in it can pose as the end of the item.
                let body = item.text.replace('\n', "\n  ");
                Entry::Text(format!("<context source={:?}>\n  {body}\n</context>", item.source))
            }
            Some(Kind::ItemClaimed(item)) => Entry::Text(item.text.clone()),
            Some(Kind::Noticed(notice)) => Entry::Text(format!("<notice>\n{}\n</notice>", notice.text)),
            Some(Kind::Replied(replied)) => {
                self.keys = replied.calls.iter().map(|call| call.key.clone()).collect();
                Entry::Reply(detail().reply.unwrap_or_default())
            }
            Some(Kind::ToolFinished(finished)) => {
                let index =
                    self.keys.iter().position(|key| finished.call.as_ref().is_some_and(|call| call.key == *key));
                Entry::Result(ToolResult {
                    call_index: index.unwrap_or_default() as u32,
                    output: detail().output,
                    failed: !matches!(finished.outcome(), ToolOutcome::Succeeded | ToolOutcome::Backgrounded),
                })
            }
            _ => return,
        };
        self.entries.push(HistoryEntry { entry: Some(entry) });
    }

    pub fn entries(&self) -> &[HistoryEntry] {
        &self.entries
    }
}

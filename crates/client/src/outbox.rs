//! Commands on their way to the host. One per session is in flight at a time, so none can overtake another.

use std::collections::HashSet;

use protocol::command::Action;
use protocol::{Command, OutboxEntry};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// Not in the browser's storage yet, so not to be sent yet.
    Saving,
    Saved,
    Sent,
    /// Accepted. Its echo stays until the events up to this sequence number have come, so that nothing flickers.
    Accepted(u64),
}

pub(crate) struct Entry {
    order: u64,
    pub command: Command,
    pub stage: Stage,
}

#[derive(Default)]
pub(crate) struct Outbox {
    entries: Vec<Entry>,
    /// Storage may still list these for a moment.
    answered: HashSet<String>,
}

impl Outbox {
    /// `now` orders commands across tabs.
    pub fn add(&mut self, command: Command, now: u64) -> OutboxEntry {
        let order = self
            .entries
            .last()
            .map_or(now, |last| now.max(last.order + 1));
        self.entries.push(Entry {
            order,
            command: command.clone(),
            stage: Stage::Saving,
        });
        OutboxEntry {
            order,
            command: Some(command),
        }
    }

    /// Takes on what an earlier visit or another tab has stored.
    pub fn adopt(&mut self, stored: Vec<OutboxEntry>) {
        for OutboxEntry { order, command } in stored {
            let Some(command) = command else { continue };
            if !self.answered.contains(&command.id) && self.position(&command.id).is_none() {
                let index = self.entries.partition_point(|entry| {
                    (entry.order, &entry.command.id) < (order, &command.id)
                });
                self.entries.insert(
                    index,
                    Entry {
                        order,
                        command,
                        stage: Stage::Saved,
                    },
                );
            }
        }
    }

    pub fn saved(&mut self, id: &str) {
        let entry = self
            .entries
            .iter_mut()
            .find(|entry| entry.command.id == id && entry.stage == Stage::Saving);
        entry
            .into_iter()
            .for_each(|entry| entry.stage = Stage::Saved);
    }

    /// What is due now.
    pub fn send(&mut self) -> Vec<Command> {
        let (mut busy_sessions, mut due) = (HashSet::new(), Vec::new());
        for entry in self
            .entries
            .iter_mut()
            .filter(|entry| !matches!(entry.stage, Stage::Accepted(_)))
        {
            if busy_sessions.insert(entry.command.session_id.clone()) && entry.stage == Stage::Saved
            {
                entry.stage = Stage::Sent;
                due.push(entry.command.clone());
            }
        }
        due
    }

    /// A lost connection answers nothing: whatever was in flight is sent again.
    pub fn disconnected(&mut self) {
        self.entries
            .iter_mut()
            .filter(|entry| entry.stage == Stage::Sent)
            .for_each(|entry| entry.stage = Stage::Saved);
    }

    /// The command, the first time that it is answered. `accepted_at` is `None` if it will never take effect.
    pub fn answer(&mut self, id: &str, accepted_at: Option<u64>) -> Option<Command> {
        let index = self
            .position(id)
            .filter(|_| self.answered.insert(id.to_owned()))?;
        let Some(sequence) = accepted_at else {
            return Some(self.entries.remove(index).command);
        };
        self.entries[index].stage = Stage::Accepted(sequence);
        Some(self.entries[index].command.clone())
    }

    /// Drops accepted commands, but for those whose events the open session still waits for.
    pub fn catch_up(&mut self, open_session: &str, cursor: u64) {
        self.entries.retain(|entry| match entry.stage {
            Stage::Accepted(sequence) => {
                entry.command.session_id == open_session && sequence > cursor
            }
            _ => true,
        });
    }

    pub fn of<'a>(&'a self, session_id: &'a str) -> impl Iterator<Item = &'a Entry> + Clone {
        self.entries
            .iter()
            .filter(move |entry| entry.command.session_id == session_id)
    }

    /// Creating a session is not counted apart from its first message.
    pub fn unanswered(&self) -> impl Iterator<Item = &Command> {
        let waiting = self
            .entries
            .iter()
            .filter(|entry| !matches!(entry.stage, Stage::Accepted(_)));
        waiting
            .map(|entry| &entry.command)
            .filter(|command| !matches!(command.action, Some(Action::Create(_))))
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    fn position(&self, id: &str) -> Option<usize> {
        self.entries.iter().position(|entry| entry.command.id == id)
    }
}

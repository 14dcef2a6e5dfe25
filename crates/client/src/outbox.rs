//! Holds the commands that are on their way to the host.
//!
//! One command per session is in flight at a time, so none can overtake another.

use std::collections::HashSet;

use protocol::command::Action;
use protocol::{Command, OutboxEntry};

/// How far a command has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// It is not in the browser's storage yet, so it must not be sent yet.
    Saving,
    Saved,
    Sent,
    /// The host has accepted it. Its local echo stays until the events up to this sequence number
    /// have come, so that nothing flickers.
    Accepted(u64),
}

pub(crate) struct Entry {
    /// Commands are sent in this order, whichever tab made them.
    order: u64,
    pub command: Command,
    pub stage: Stage,
}

impl Entry {
    pub fn is_accepted(&self) -> bool {
        matches!(self.stage, Stage::Accepted(_))
    }
}

#[derive(Default)]
pub(crate) struct Outbox {
    entries: Vec<Entry>,
    /// The ids of the commands that were answered. Storage may still list them for a moment.
    answered: HashSet<String>,
}

impl Outbox {
    /// Adds a command, and returns what to store. `now` orders commands across tabs.
    pub fn add(&mut self, command: Command, now: u64) -> OutboxEntry {
        let order = match self.entries.last() {
            Some(last) => now.max(last.order + 1),
            None => now,
        };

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

    /// Takes on the commands that an earlier visit or another tab has stored.
    pub fn adopt(&mut self, stored: Vec<OutboxEntry>) {
        for OutboxEntry { order, command } in stored {
            let Some(command) = command else { continue };
            if self.answered.contains(&command.id) || self.position(&command.id).is_some() {
                continue;
            }

            // The id breaks a tie, so that every tab has the same order.
            let index = self
                .entries
                .partition_point(|entry| (entry.order, &entry.command.id) < (order, &command.id));
            let entry = Entry {
                order,
                command,
                stage: Stage::Saved,
            };
            self.entries.insert(index, entry);
        }
    }

    /// Notes that a command is in storage.
    pub fn saved(&mut self, id: &str) {
        let is_meant = |entry: &&mut Entry| entry.command.id == id && entry.stage == Stage::Saving;
        if let Some(entry) = self.entries.iter_mut().find(is_meant) {
            entry.stage = Stage::Saved;
        }
    }

    /// Returns the commands to send now, and counts them as sent.
    pub fn take_due(&mut self) -> Vec<Command> {
        let mut due = Vec::new();
        let mut seen_sessions = HashSet::new();

        for entry in &mut self.entries {
            if entry.is_accepted() {
                continue;
            }
            let is_first_of_session = seen_sessions.insert(entry.command.session_id.clone());
            if is_first_of_session && entry.stage == Stage::Saved {
                entry.stage = Stage::Sent;
                due.push(entry.command.clone());
            }
        }
        due
    }

    /// Makes whatever was in flight due again, since a lost connection answers nothing.
    pub fn disconnected(&mut self) {
        for entry in &mut self.entries {
            if entry.stage == Stage::Sent {
                entry.stage = Stage::Saved;
            }
        }
    }

    /// Notes that the host has accepted a command, whose events end at `sequence`.
    /// Returns the command, unless it has been answered before.
    pub fn accept(&mut self, id: &str, sequence: u64) -> Option<Command> {
        let index = self.mark_answered(id)?;
        let entry = &mut self.entries[index];
        entry.stage = Stage::Accepted(sequence);
        Some(entry.command.clone())
    }

    /// Removes a command that will never take effect.
    /// Returns the command, unless it has been answered before.
    pub fn reject(&mut self, id: &str) -> Option<Command> {
        let index = self.mark_answered(id)?;
        Some(self.entries.remove(index).command)
    }

    /// Returns the command's index, the first time that it is answered.
    fn mark_answered(&mut self, id: &str) -> Option<usize> {
        let index = self.position(id)?;
        let is_first_answer = self.answered.insert(id.to_owned());
        if is_first_answer { Some(index) } else { None }
    }

    /// Drops accepted commands, except those whose events the open session still waits for.
    pub fn catch_up(&mut self, open_session: &str, cursor: u64) {
        self.entries.retain(|entry| match entry.stage {
            Stage::Accepted(sequence) => {
                entry.command.session_id == open_session && sequence > cursor
            }
            _ => true,
        });
    }

    /// Returns the entries of one session, oldest first.
    pub fn of<'a>(&'a self, session_id: &'a str) -> impl Iterator<Item = &'a Entry> {
        self.entries
            .iter()
            .filter(move |entry| entry.command.session_id == session_id)
    }

    /// Returns the commands that the host has not answered. The command that creates a session is
    /// left out, because the user sees it as part of their first message.
    pub fn unanswered(&self) -> impl Iterator<Item = &Command> {
        self.entries
            .iter()
            .filter(|entry| !entry.is_accepted())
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

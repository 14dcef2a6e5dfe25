//! The user's text is always in one of three places: a draft, the outbox, or the host. It moves in one transaction.

use channel::random_id;
use client::composer::returned_text;
use client::{Client, Message};
use leptos::prelude::*;
use leptos::task::spawn_local;
use protocol::client_message::Body;
use protocol::command::Action;
use protocol::{Command, CreateSession, ForkSession, Organize, Refusal};

use super::storage::Record;
use super::{App, set_if_changed};
use crate::text::{explain, tr};

impl App {
    /// Sends a command to the open session.
    pub fn act(self, action: Action) {
        self.submit(vec![action], None);
    }

    /// The same, for a command that holds the text of a draft.
    pub fn act_on_draft(self, draft_key: &str, action: Action) {
        self.submit(vec![action], Some(draft_key));
    }

    /// The same, unless its text was refused. Then the draft stays, and the page says why.
    pub fn try_on_draft(self, draft_key: &str, action: Result<Action, Refusal>) {
        match action {
            Ok(action) => self.act_on_draft(draft_key, action),
            Err(refusal) => self.problem.set(Some(explain(&refusal))),
        }
    }

    /// Starts a session with its first message, and opens it.
    pub fn create(self, create: CreateSession, message: Action, draft_key: Option<&str>) {
        self.go_to(&random_id());
        self.submit(vec![Action::Create(create), message], draft_key);
    }

    /// Copies the open session up to just before an event, or with zero all of it, and opens the copy.
    pub fn fork(self, before: u64, draft: Option<&Message>) {
        let (source_id, id) = (self.session_id.get_untracked(), random_id());
        let title = tr!(fork_title, self.screen.read_untracked().title);
        self.go_to(&id);
        self.act(Action::Fork(ForkSession {
            source_id,
            before,
            title,
        }));
        draft
            .into_iter()
            .for_each(|message| self.reuse(&id, message));
    }

    /// Not worth keeping: if it is lost, it is said again when the session is next on screen.
    pub fn mark_read(self) {
        let action = Some(Action::Organize(Organize {
            unread: Some(false),
            ..Organize::default()
        }));
        self.ask(Body::Command(Command {
            id: random_id(),
            session_id: self.session_id.get_untracked(),
            action,
        }));
    }

    fn submit(self, mut actions: Vec<Action>, draft_key: Option<&str>) {
        let review = actions
            .last_mut()
            .and_then(|action| self.attach_review(action));
        self.problem.set(None);
        let session_id = self.session_id.get_untracked();
        let command = |action: Action| Command {
            id: random_id(),
            session_id: session_id.clone(),
            action: Some(action),
        };
        let commands: Vec<Command> = actions.into_iter().map(command).collect();
        let now = js_sys::Date::now() as u64;
        let mut writes: Vec<Record> = self.update(|client| {
            commands
                .iter()
                .map(|command| Record::Entry(client.submit(command.clone(), now)))
                .collect()
        });
        writes.extend(
            draft_key
                .map(|key| self.take_draft(key))
                .into_iter()
                .chain(review),
        );
        if let Some(key) = draft_key.filter(|_| {
            commands
                .iter()
                .any(|command| !command.attachments().is_empty())
        }) {
            writes.extend(self.take_attachments(key));
        }
        self.write(writes, move |is_saved| {
            for command in commands {
                // Stop and Approve must work even with storage full. They hold no text that could be lost.
                if is_saved
                    || (command.written_text().is_empty() && command.attachments().is_empty())
                {
                    self.update(|client| client.saved(&command.id));
                } else {
                    self.update(|client| client.discard(&command.id));
                    self.answered(&command, Some(tr!(error_browser_storage).to_owned()));
                }
            }
        });
    }

    pub(super) fn answered(self, command: &Command, refusal: Option<String>) {
        let mut writes = vec![Record::Answered {
            command_id: command.id.clone(),
        }];
        if let Some(refusal) = refusal {
            if command.action.as_ref().is_some_and(Action::starts_session)
                && self.is_shown()
                && self.session_id.get_untracked() == command.session_id
            {
                self.go_to("");
            }
            let is_plan_open = self.session_id.get_untracked() == command.session_id
                && self
                    .client
                    .read_value()
                    .screen()
                    .open_plan
                    .is_some_and(|card| untrack(|| self.stored_review()).plan_id == *card.id);
            writes.push(self.give_back(
                &command.session_id,
                &returned_text(command, is_plan_open),
                refusal,
            ));
            writes.extend(self.put_attachments(
                &command.session_id,
                &command.id,
                command.attachments(),
            ));
        } else if let Some(Action::Delete(_)) = command.action {
            writes.extend(self.take_drafts(&command.session_id));
        }
        // If this fails, the command is sent again after a reload, and gets the same receipt.
        self.write(writes, drop);
    }

    /// The texts go back to their message boxes. False if nothing was waiting.
    pub(super) fn drop_outbox(self) -> bool {
        let commands = self.update(Client::discard_unanswered);
        if commands.is_empty() {
            return false;
        }
        // Each text goes in front of the draft, so the last goes first.
        for command in commands.iter().rev() {
            self.answered(command, Some(String::new()));
        }
        self.problem.set(None);
        self.has_dropped_outbox.set(true);
        true
    }

    /// Takes on what an earlier visit or another tab has written.
    pub(super) fn read_storage(self) {
        self.after_reading(Box::new(|| {}));
    }

    /// Another tab may have sent a draft a moment ago, and only the storage knows.
    pub(super) fn after_reading(self, then: Box<dyn FnOnce()>) {
        let Some(storage) = self.storage.get_value() else {
            return then();
        };
        spawn_local(async move {
            let writes = storage.writes.get();
            let Ok((outbox, drafts)) = storage.read().await else {
                return then();
            };
            self.update(|client| client.adopt(outbox));
            // Drafts that were read before the user's last keystroke would undo it.
            if storage.writes.get() != writes {
                return self.after_reading(then);
            }
            if !storage.is_behind.get() {
                set_if_changed(self.drafts, drafts);
            }
            then();
        });
    }

    pub(super) fn write(self, writes: Vec<Record>, then: impl FnOnce(bool) + 'static) {
        let Some(storage) = self.storage.get_value() else {
            return then(false);
        };
        storage.writes.update(|count| count + 1);
        spawn_local(async move {
            storage.is_behind.set(storage.write(writes).await.is_err());
            then(!storage.is_behind.get());
        });
    }
}

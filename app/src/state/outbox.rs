//! Sending commands.
//!
//! The user's text is always in one of three places: a draft, the outbox, or the host. It moves
//! from one to the next in a single transaction.

use channel::random_id;
use client::composer::returned_text;
use client::{Client, Message};
use leptos::prelude::*;
use protocol::client_message::Body;
use protocol::command::Action;
use protocol::{Command, CreateSession, ForkSession, Organize, Stop};

use super::App;
use super::storage::Record;
use crate::browser;
use crate::text::t;

/// A message waits this long to be stored, which is about a frame, before it is drawn anyway.
const DRAWING_WAIT_MS: u32 = 16;

impl App {
    /// Sends a command to the open session. It is kept until the host has answered it.
    pub fn submit(self, action: Action) {
        self.submit_all(vec![action], None);
    }

    /// Sends a command that holds the text of a draft, and drops the draft in the same step.
    pub fn submit_draft(self, draft_key: &str, action: Action) {
        self.submit_all(vec![action], Some(draft_key));
    }

    /// Does the same for the message box, but lets the message leave before the page changes.
    ///
    /// If a key changes the page, Chrome runs nothing else until the next frame, so the message
    /// would wait that long to hear that it is stored.
    pub fn submit_message(self, draft_key: &str, action: Action) {
        let (commands, records) = self.gather(vec![action], Some(draft_key));
        self.store_commands(commands, records);
        browser::before_next_input(DRAWING_WAIT_MS, move || self.show_submitted());
    }

    /// Starts a session with its first message, and opens it.
    pub fn create_session(self, create: CreateSession, message: Action, draft_key: Option<&str>) {
        self.go_to(&random_id());
        self.submit_all(vec![Action::Create(create), message], draft_key);
    }

    /// Copies the open session up to just before an event, or with zero all of it, and opens the
    /// copy.
    ///
    /// The copy starts with `draft` in its message box.
    pub fn fork_session(self, before: u64, draft: Option<&Message>) {
        let fork = ForkSession {
            source_id: self.session_id.get_untracked(),
            before,
            title: t!("fork-title", title = &self.screen.read_untracked().title),
        };
        let id = random_id();
        self.go_to(&id);
        self.submit(Action::Fork(fork));
        if let Some(message) = draft {
            self.reuse_message(&id, message);
        }
    }

    /// Stops the run that is on screen.
    pub fn stop_run(self) {
        let run = self.screen.read_untracked().run;
        self.submit(Action::Stop(Stop { run }));
    }

    /// Marks the open session as read.
    ///
    /// This skips the outbox: if it is lost, it is said again when the session is next on screen.
    pub fn mark_read(self) {
        let organize = Organize {
            unread: Some(false),
            ..Organize::default()
        };
        let command = self.new_command(Action::Organize(organize));
        self.request(Body::Command(command));
    }

    pub(super) fn new_command(self, action: Action) -> Command {
        Command {
            id: random_id(),
            session_id: self.session_id.get_untracked(),
            action: Some(action),
        }
    }

    fn submit_all(self, actions: Vec<Action>, draft_key: Option<&str>) {
        let (commands, records) = self.gather(actions, draft_key);
        self.submit_commands(commands, records);
    }

    /// Makes commands, with all that the user has chosen and written on the cards that they decide.
    /// The records drop the drafts that have gone into them.
    fn gather(self, actions: Vec<Action>, draft_key: Option<&str>) -> (Vec<Command>, Vec<Record>) {
        // This draft goes first, since words that a decision leaves behind may take its place.
        let mut records = Vec::from_iter(draft_key.map(|key| self.take_draft_unseen(key)));
        let mut commands = Vec::new();
        for mut action in actions {
            records.extend(self.attach_review(&mut action));
            records.extend(self.take_words_on_ask(&action));
            commands.push(self.new_command(action));
        }

        let has_attachments = commands
            .iter()
            .any(|command| !command.attachments().is_empty());
        if has_attachments && let Some(key) = draft_key {
            records.extend(self.take_attachments(key));
        }
        (commands, records)
    }

    /// Sends commands, and shows at once that they are on their way.
    pub(super) fn submit_commands(self, commands: Vec<Command>, records: Vec<Record>) {
        self.store_commands(commands, records);
        self.show_submitted();
    }

    /// Stores commands in one step with these other records, and then lets them go to the host.
    fn store_commands(self, commands: Vec<Command>, mut records: Vec<Record>) {
        self.error.set(None);
        let now = js_sys::Date::now() as u64;
        for command in &commands {
            let entry = self.client.write_value().submit(command.clone(), now);
            records.push(Record::Entry(entry));
        }
        self.handle_outputs();

        self.store_then(records, move |is_saved| {
            for command in &commands {
                self.release_command(command, is_saved);
            }
            self.show_submitted();
        });
    }

    /// Tells the views that commands have entered the outbox, and that their drafts are gone.
    fn show_submitted(self) {
        self.drafts.notify();
        self.refresh_signals();
    }

    /// Lets a command go to the host once it is stored, or gives its text back if it could not be.
    fn release_command(self, command: &Command, is_saved: bool) {
        // Stop and Approve must work even with storage full. They hold no text that could be lost.
        let holds_nothing = command.written_text().is_empty() && command.attachments().is_empty();
        if is_saved || holds_nothing {
            self.update_client(|client| client.saved(&command.id));
        } else {
            self.update_client(|client| client.discard(&command.id));
            self.finish_command(command, Some(t!("error-browser-storage")));
        }
    }

    /// Takes a command out of the stored outbox. `failure` says why it had no effect, if it had
    /// none.
    pub(super) fn finish_command(self, command: &Command, failure: Option<String>) {
        let mut records = vec![Record::Answered {
            command_id: command.id.clone(),
        }];
        if let Some(failure) = failure {
            records.extend(self.return_failed_command(command, failure));
        } else if let Some(Action::Delete(_)) = command.action {
            records.extend(self.take_session_drafts(&command.session_id));
        } else if let Some(Action::Create(choices)) = &command.action {
            records.extend(self.take_used_choices(choices));
        }
        // If this fails, the command is sent again after a reload, and gets the same receipt.
        self.store(records);
    }

    /// Puts a command's text and attachments back into the message box of its session.
    fn return_failed_command(self, command: &Command, cause: String) -> Vec<Record> {
        let is_session_open = || self.session_id.get_untracked() == command.session_id;
        let starts_session = command.action.as_ref().is_some_and(Action::starts_session);
        if starts_session && self.is_shown() && is_session_open() {
            self.go_to("");
        }

        let is_plan_open = is_session_open() && self.is_reviewed_plan_open();
        let mut command = command.clone();
        let mut records = Vec::new();
        if is_plan_open {
            records.extend(self.return_notes(&mut command));
        }
        let text = returned_text(&command, is_plan_open);
        records.push(self.return_to_composer(&command.session_id, &text, cause));
        records.extend(self.put_attachments(
            &command.session_id,
            &command.id,
            command.attachments(),
        ));
        records
    }

    /// Asks the client itself, since the signals have not caught up with a receipt yet.
    fn is_reviewed_plan_open(self) -> bool {
        let Some(card) = self.client.read_value().screen().open_plan else {
            return false;
        };
        untrack(|| self.stored_review()).plan_id == *card.id
    }

    /// Drops every unanswered command and gives its text back. It returns false if there was none.
    pub(super) fn drop_outbox(self) -> bool {
        let commands = self.update_client(Client::discard_unanswered);
        if commands.is_empty() {
            return false;
        }

        // Each text goes in front of the draft, so the last goes first.
        for command in commands.iter().rev() {
            self.finish_command(command, Some(String::new()));
        }
        self.error.set(None);
        self.has_dropped_outbox.set(true);
        true
    }
}

//! A real client, with its storage and both directions of its link.

use std::collections::VecDeque;

use client::{Client, Output};
use protocol::{ClientMessage, Command, HostMessage, OutboxEntry, host_message};

use crate::host::SESSION;
use crate::operation::UserAction;
use crate::user;

/// A command whose sender has been told what became of it.
pub(crate) struct AnsweredCommand {
    pub command: Command,
    pub was_accepted: bool,
}

#[derive(Default)]
pub(crate) struct Browser {
    pub client: Client,
    pub answered: Vec<AnsweredCommand>,
    /// The messages that are on their way to the host.
    pub upstream: VecDeque<ClientMessage>,
    /// The messages that are on their way from the host.
    pub downstream: VecDeque<host_message::Body>,
    /// Whether the host's end of the link exists.
    pub is_linked: bool,
    pub is_subscribed: bool,
    /// The outbox as IndexedDB would keep it, which is all that survives a reload.
    stored_outbox: Vec<OutboxEntry>,
}

impl Browser {
    pub fn reload(&mut self) {
        self.client = Client::default();
        self.client.open(SESSION);
        self.client.adopt(self.stored_outbox.clone());
        self.reconnect();
    }

    /// Replaces the link, which loses whatever was on it.
    pub fn reconnect(&mut self) {
        self.upstream.clear();
        self.downstream.clear();
        self.is_linked = true;
        self.is_subscribed = false;

        self.client.disconnected();
        self.client.connected();
        self.handle_outputs();
    }

    pub fn receive(&mut self, body: host_message::Body) {
        self.client.receive(HostMessage { body: Some(body) });
        self.handle_outputs();
    }

    /// Submits the command for a user's action, if the screen allows that action.
    pub fn act(&mut self, action: UserAction, command_id: String) {
        // A message's text is its command's id, so that it can be found wherever it ends up.
        let text = format!("[{command_id}]");
        let Some(action) = user::command_for(action, &text, &self.client.screen()) else {
            return;
        };

        let command = Command {
            id: command_id.clone(),
            session_id: SESSION.to_owned(),
            action: Some(action),
        };
        let order = (self.answered.len() + self.stored_outbox.len()) as u64;
        let entry = self.client.submit(command, order);
        self.stored_outbox.push(entry);
        self.client.saved(&command_id);
        self.handle_outputs();
    }

    fn handle_outputs(&mut self) {
        for output in self.client.take_outputs() {
            match output {
                Output::Send(message) => self.upstream.push_back(message),
                Output::Answered { command, refusal } => {
                    self.stored_outbox
                        .retain(|entry| entry.command.as_ref() != Some(&command));
                    self.answered.push(AnsweredCommand {
                        command,
                        was_accepted: refusal.is_none(),
                    });
                }
                Output::ModelConnected(_)
                | Output::Linked(_)
                | Output::Mcp(_)
                | Output::Inspected(_)
                | Output::Refused(_) => {}
            }
        }
    }
}

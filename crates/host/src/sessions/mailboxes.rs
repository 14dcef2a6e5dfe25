//! The mailbox of each session that is in memory.

use std::collections::HashMap;
use std::sync::Mutex;

use protocol::SessionId;
use tokio::sync::mpsc;

use super::actor::ActorMessage;
use crate::util::lock;

/// With this many messages unread, senders wait.
const CAPACITY: usize = 64;

#[derive(Default)]
pub(super) struct Mailboxes(Mutex<HashMap<SessionId, Mailbox>>);

struct Mailbox {
    sender: mpsc::Sender<ActorMessage>,
    /// The folder that the session works in. It is empty until the session has been loaded.
    workspace: String,
}

impl Mailboxes {
    /// Returns the way to a session's actor. If none is running, `start_actor` gets a new mailbox.
    pub fn get_or_start(
        &self,
        id: &SessionId,
        start_actor: impl FnOnce(mpsc::Receiver<ActorMessage>),
    ) -> mpsc::Sender<ActorMessage> {
        let mut mailboxes = lock(&self.0);
        if let Some(mailbox) = mailboxes.get(id)
            && !mailbox.sender.is_closed()
        {
            return mailbox.sender.clone();
        }

        let (sender, receiver) = mpsc::channel(CAPACITY);
        start_actor(receiver);
        let mailbox = Mailbox {
            sender: sender.clone(),
            workspace: String::new(),
        };
        mailboxes.insert(id.clone(), mailbox);
        sender
    }

    /// Takes a mailbox away, unless a message is in it or about to be. Returns whether it did.
    pub fn retire(&self, id: &SessionId, receiver: &mpsc::Receiver<ActorMessage>) -> bool {
        // While this is locked, nobody can get another sender.
        let mut mailboxes = lock(&self.0);
        let is_unused = receiver.sender_strong_count() == 1 && receiver.is_empty();
        is_unused && mailboxes.remove(id).is_some()
    }

    pub fn set_workspace(&self, id: &SessionId, workspace: &str) {
        if let Some(mailbox) = lock(&self.0).get_mut(id) {
            workspace.clone_into(&mut mailbox.workspace);
        }
    }

    /// Returns the sessions in memory that work in this folder.
    pub fn in_workspace(&self, workspace: &str) -> Vec<SessionId> {
        lock(&self.0)
            .iter()
            .filter(|(_, mailbox)| mailbox.workspace == workspace)
            .map(|(id, _)| id.clone())
            .collect()
    }

    #[cfg(test)]
    pub fn count(&self) -> usize {
        lock(&self.0).len()
    }
}

//! The way to a session's actor. One starts when its session is first needed, and leaves when it has been idle.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::future::BoxFuture;
use protocol::{Command, CommandId, Cursor, Reason, Receipt, Refusal, SessionId};
use session::{Input, State};
use tokio::sync::{mpsc, oneshot};

use crate::actor::{self, Letter, Subscription};
use crate::devices::Sender;
use crate::host::Host;
use crate::store::StoreError;

const MAILBOX: usize = 64;

#[derive(Default)]
pub(crate) struct Mailboxes(Mutex<HashMap<SessionId, Mailbox>>);

struct Mailbox {
    letters: mpsc::Sender<Letter>,
    /// It is empty until the session has been loaded.
    workspace: String,
}

impl Mailboxes {
    /// Takes the mailbox away, unless a letter is in it or about to be.
    pub fn retire(&self, id: &SessionId, mailbox: &mpsc::Receiver<Letter>) -> bool {
        let mut mailboxes = self.lock();
        let is_unused = mailbox.sender_strong_count() == 1 && mailbox.is_empty();
        is_unused && mailboxes.remove(id).is_some()
    }

    pub fn note_workspace(&self, id: &SessionId, workspace: &str) {
        if let Some(mailbox) = self.lock().get_mut(id) {
            workspace.clone_into(&mut mailbox.workspace);
        }
    }

    /// The sessions in memory that work in this folder.
    pub fn in_workspace(&self, workspace: &str) -> Vec<SessionId> {
        self.lock()
            .iter()
            .filter(|(_, mailbox)| mailbox.workspace == workspace)
            .map(|(id, _)| id.clone())
            .collect()
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<SessionId, Mailbox>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Host {
    /// Commands take effect in the order in which this returns. The future that it gives has the receipt.
    pub(crate) async fn post(
        self: &Arc<Self>,
        command: Command,
        sender: Sender,
    ) -> impl Future<Output = Receipt> + use<> {
        let unanswered = Receipt {
            command_id: command.id.clone(),
            session_id: command.session_id.clone(),
            ..Receipt::default()
        };
        let (reply, receipt) = oneshot::channel();
        match command
            .id
            .parse::<CommandId>()
            .and_then(|_| command.session_id.parse())
        {
            Ok(id) => {
                self.deliver(
                    &id,
                    Letter::Command {
                        command,
                        sender,
                        reply,
                    },
                )
                .await
            }
            Err(refusal) => drop(reply.send(Err(refusal))),
        }
        async move {
            let receipt = receipt.await.unwrap_or_else(|_| Err(crashed()));
            receipt.unwrap_or_else(|refusal| Receipt {
                refusal: Some(refusal),
                ..unanswered
            })
        }
    }

    pub(crate) async fn subscribe(
        self: &Arc<Self>,
        id: &SessionId,
        cursor: Option<Cursor>,
    ) -> Result<Subscription, Refusal> {
        let (reply, subscription) = oneshot::channel();
        self.deliver(id, Letter::Subscribe { cursor, reply }).await;
        subscription.await.unwrap_or_else(|_| Err(crashed()))
    }

    pub(crate) async fn state(self: &Arc<Self>, id: &SessionId) -> Result<State, Refusal> {
        let (reply, state) = oneshot::channel();
        self.deliver(id, Letter::State { reply }).await;
        let state = state.await.unwrap_or_else(|_| Err(crashed()))?;
        if state.exists() {
            Ok(state)
        } else {
            Err(State::missing(id.as_str()))
        }
    }

    /// The session takes it in before any letter that is sent later.
    pub(crate) fn tell(self: &Arc<Self>, id: &SessionId, input: Input) -> BoxFuture<'static, ()> {
        let (host, id) = (self.clone(), id.clone());
        Box::pin(async move { host.deliver(&id, Letter::News(input)).await })
    }

    /// Loading a session is what pauses its unfinished work. One that cannot be loaded harms no other.
    pub(crate) async fn recover(self: &Arc<Self>) -> Result<(), StoreError> {
        for summary in self.store.active_sessions().await? {
            if let Err(refusal) = async { self.state(&summary.session_id.parse()?).await }.await {
                tracing::error!("Session {} cannot be opened. {refusal}", summary.session_id);
            }
        }
        Ok(())
    }

    async fn deliver(self: &Arc<Self>, id: &SessionId, letter: Letter) {
        let mailbox = {
            let mut mailboxes = self.mailboxes.lock();
            let running = mailboxes
                .get(id)
                .map(|mailbox| mailbox.letters.clone())
                .filter(|letters| !letters.is_closed());
            running.unwrap_or_else(|| {
                let (sender, receiver) = mpsc::channel(MAILBOX);
                tokio::spawn(actor::run(self.clone(), id.clone(), receiver));
                mailboxes.insert(
                    id.clone(),
                    Mailbox {
                        letters: sender.clone(),
                        workspace: String::new(),
                    },
                );
                sender
            })
        };
        // If the actor has died, the letter's reply channel says so.
        let _ = mailbox.send(letter).await;
    }
}

pub(crate) fn crashed() -> Refusal {
    Refusal::new(
        Reason::Storage,
        "The session failed unexpectedly. The host's terminal has the cause.",
    )
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use protocol::command::Action;
    use protocol::host_message::Body;
    use protocol::{CreateSession, SendMessage, SessionStatus, Snapshot};

    use super::*;
    use crate::Options;

    async fn snapshot(host: &Arc<Host>, cursor: Option<Cursor>) -> Snapshot {
        let Body::Snapshot(snapshot) = host
            .subscribe(&"s".parse().unwrap(), cursor)
            .await
            .unwrap()
            .first
        else {
            panic!("an update")
        };
        snapshot
    }

    #[tokio::test(start_paused = true)]
    async fn p7_a_plan_left_for_48_hours_leaves_memory_and_is_still_pending() {
        let folder = tempfile::tempdir().unwrap();
        let options = Options {
            data_dir: folder.path().into(),
            workspace: folder.path().into(),
            ..Options::default()
        };
        let host = Host::open(options).await.unwrap();
        let mut summaries = host.summaries.subscribe();
        let create = Action::Create(CreateSession {
            plan_mode: true,
            demo: true,
            ..CreateSession::default()
        });
        for (id, action) in [
            ("a", create),
            (
                "b",
                Action::Send(SendMessage {
                    text: "plan".into(),
                    ..SendMessage::default()
                }),
            ),
        ] {
            host.post(
                Command {
                    id: id.into(),
                    session_id: "s".into(),
                    action: Some(action),
                },
                Sender::SCRIPT,
            )
            .await
            .await;
        }
        while summaries.recv().await.unwrap().sessions[0].status() != SessionStatus::Waiting {}
        let before = snapshot(&host, None).await;

        tokio::time::sleep(Duration::from_secs(48 * 3600)).await;

        assert!(host.mailboxes.lock().is_empty());
        // Every model request is an event, so an unchanged log means that none was made.
        let foreign = Cursor {
            epoch: "another log".into(),
            sequence: 1,
        };
        assert_eq!(snapshot(&host, Some(foreign)).await, before);
    }
}

//! A session's actor: the only one that writes its log. It commits, then publishes, then acts.

mod commit;
mod enclosures;
mod library;
mod live;
mod tool_call;
mod work;

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use protocol::command::Action;
use protocol::host_message::Body;
use protocol::limits::SNAPSHOT_EVENT_BYTES;
use protocol::{
    Command, Cursor, Origin, Permissions, Receipt, Refusal, SessionId, SessionState,
    SessionSummary, SetPermissions, Snapshot, Update,
};
use session::{Input, State};
use tokio::sync::{broadcast, mpsc, oneshot};
use tokio::time::sleep;

use self::live::Live;
use self::work::Work;
use crate::devices::Sender;
use crate::driver::Report;
use crate::host::Host;

/// After this long with no work, job or subscriber, the session leaves memory.
const IDLE: Duration = Duration::from_secs(600);
/// A client that has missed more starts afresh, or a plan would wait behind all that led to it.
const CATCH_UP_BYTES: usize = 4 * SNAPSHOT_EVENT_BYTES;
const STORAGE_RETRY: Duration = Duration::from_secs(1);

pub(crate) enum Letter {
    Command {
        command: Command,
        sender: Sender,
        reply: oneshot::Sender<Result<Receipt, Refusal>>,
    },
    Subscribe {
        cursor: Option<Cursor>,
        reply: oneshot::Sender<Result<Subscription, Refusal>>,
    },
    State {
        reply: oneshot::Sender<Result<State, Refusal>>,
    },
    /// Something has happened to the session that is no command.
    News(Input),
}

pub(crate) struct Subscription {
    /// A snapshot, or an update with what the cursor lacks.
    pub first: Body,
    pub rest: broadcast::Receiver<Body>,
}

struct Actor {
    host: Arc<Host>,
    id: SessionId,
    state: State,
    summary: SessionSummary,
    live: Live,
    work: Work,
    /// For a session that has no model of its own yet: the one that last answered it, if any has.
    last_answer: Option<Origin>,
    /// Outcomes that the disk would not take yet. Nothing else happens until it has.
    unrecorded: VecDeque<(Input, Option<oneshot::Sender<Infallible>>)>,
}

pub(crate) async fn run(host: Arc<Host>, id: SessionId, mut mailbox: mpsc::Receiver<Letter>) {
    match Actor::load(host.clone(), id.clone()).await {
        Ok(mut actor) => actor.serve(&mut mailbox).await,
        Err(refusal) => {
            mailbox.close();
            while let Some(letter) = mailbox.recv().await {
                match letter {
                    Letter::Command { reply, .. } => drop(reply.send(Err(refusal.clone()))),
                    Letter::State { reply } => drop(reply.send(Err(refusal.clone()))),
                    Letter::Subscribe { reply, .. } => drop(reply.send(Err(refusal.clone()))),
                    Letter::News(_) => {}
                }
            }
        }
    }
}

impl Actor {
    /// Replaying the log never acts: whatever was going on is paused, and whatever waited for the user still does.
    async fn load(host: Arc<Host>, id: SessionId) -> Result<Self, Refusal> {
        let state = host.store.state(&id).await?;
        let stored = host.store.summary(id.to_string()).await?;
        let summary = stored
            .map(|stored| commit::summarize(&state, &stored, stored.changed_at))
            .unwrap_or_default();
        let mut due: Vec<Input> = state
            .is_active()
            .then_some(Input::HostRestarted)
            .into_iter()
            .collect();
        // A session of format 1 has no permissions of its own, and ran under the host's flag.
        if state.exists() && state.shared.permissions() == Permissions::Unspecified {
            let action = Some(Action::SetPermissions(SetPermissions {
                permissions: host.info.borrow().permissions,
            }));
            due.push(Input::Command {
                command: Command {
                    action,
                    ..Command::default()
                },
                partial: String::new(),
            });
        }
        let unrecorded = due.into_iter().map(|input| (input, None)).collect();
        let last_answer = host.last_answer(&id, &state).await?;
        let (live, work) = (Live::default(), Work::default());
        let mut actor = Self {
            host,
            id,
            state,
            summary,
            live,
            work,
            last_answer,
            unrecorded,
        };
        actor.settle_in();
        let _ = actor.record_outcomes().await;
        Ok(actor)
    }

    /// Once the session exists, it keeps its workspace's checkpoints in memory, and can be found by that workspace.
    fn settle_in(&mut self) {
        if self.state.exists() {
            self.work.archive(&self.host, &self.state);
            self.host
                .mailboxes
                .note_workspace(&self.id, &self.state.shared.workspace);
        }
    }

    async fn serve(&mut self, mailbox: &mut mpsc::Receiver<Letter>) {
        loop {
            // An id that names no session must not hold memory.
            let idle = if self.state.exists() {
                IDLE
            } else {
                Duration::from_millis(10)
            };
            tokio::select! {
                letter = mailbox.recv() => match letter {
                    Some(Letter::Command { command, sender, reply }) => drop(reply.send(self.handle_command(command, sender).await)),
                    Some(Letter::Subscribe { cursor, reply }) => drop(reply.send(self.subscribe(cursor).await)),
                    Some(Letter::State { reply }) => drop(reply.send(Ok(self.state.clone()))),
                    Some(Letter::News(input)) if self.state.exists() => {
                        self.unrecorded.push_back((input, None));
                        let _ = self.record_outcomes().await;
                    }
                    Some(Letter::News(_)) => {}
                    None => return,
                },
                report = self.work.next() => match report {
                    Report::Progress(step, progress) if step == self.state.request => self.live.progress(progress),
                    Report::Progress(..) => {}
                    Report::Output(output) => self.live.show(output),
                    Report::Outcome(input, receipt) => {
                        self.unrecorded.push_back((input, receipt));
                        let _ = self.record_outcomes().await;
                    }
                },
                () = self.live.publish_text_when_due() => {}
                () = sleep(STORAGE_RETRY), if !self.unrecorded.is_empty() => drop(self.record_outcomes().await),
                () = sleep(idle), if !self.state.is_active() => {
                    if !self.live.is_watched() && self.host.mailboxes.retire(&self.id, mailbox) {
                        return;
                    }
                }
            }
        }
    }

    /// Runs inside the actor, so that nothing can happen between the first message and the rest.
    async fn subscribe(&mut self, cursor: Option<Cursor>) -> Result<Subscription, Refusal> {
        if !self.state.exists() {
            return Err(State::missing(self.id.as_str()));
        }
        let (head, epoch) = (self.state.shared.sequence, self.host.epoch.clone());
        let known = cursor
            .filter(|cursor| cursor.epoch == epoch && cursor.sequence <= head)
            .map(|cursor| cursor.sequence);
        let newest =
            async |bytes: usize| self.host.store.end_of_page(&self.id, head + 1, bytes).await;
        let missed = match known {
            Some(known) if known == head => Some(Vec::new()),
            Some(known) => {
                let mut events = newest(CATCH_UP_BYTES).await?;
                events.retain(|event| event.sequence > known);
                Some(events).filter(|events| events.len() as u64 == head - known)
            }
            None => None,
        };
        let (is_update, events) = match missed {
            Some(missed) => (true, missed),
            None => (false, newest(SNAPSHOT_EVENT_BYTES).await?),
        };
        let (partial, rest) = self.live.subscribe();
        let first = match is_update {
            true => Body::Update(Update {
                session_id: self.id.to_string(),
                events,
                partial,
            }),
            false => Body::Snapshot(Snapshot {
                epoch,
                state: Some(self.shown_state()),
                events,
                partial,
            }),
        };
        Ok(Subscription { first, rest })
    }

    /// Loading a session stores nothing, so one from before sessions kept their models is shown with the model that its next
    /// turn will make its own.
    fn shown_state(&self) -> SessionState {
        let mut shown = self.state.shared.clone();
        if self.last_answer.is_some()
            && shown
                .models
                .as_ref()
                .is_none_or(|choice| choice.model.is_empty())
        {
            shown.models.get_or_insert_default().model =
                self.host.model_for(self.last_answer.as_ref());
        }
        shown
    }
}

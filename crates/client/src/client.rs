//! One client's dealings with one host. Whoever owns the socket and the storage feeds it and carries out its outputs.

use protocol::client_message::Body as Request;
use protocol::command::Action;
use protocol::host_message::Body as Answer;
use protocol::{
    ClientMessage, Command, Delta, DeviceList, HostInfo, HostMessage, Inspected, LoadDetail,
    LoadPage, McpAnswer, OutboxEntry, PairingLink, Receipt, Refusal, SessionId, SessionList,
    SessionSummary, Subscribe,
};

use crate::outbox::{Outbox, Stage};
use crate::overlay::Overlay;
use crate::view::{Gap, View};

/// The first whose hosts answer a greeting.
const GREETING_REVISION: u32 = 4;

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    Send(ClientMessage),
    /// Take the command out of storage. If it was refused, give its text back to the user and say why.
    Answered {
        command: Command,
        refusal: Option<Refusal>,
    },
    ModelConnected(Option<Refusal>),
    Linked(PairingLink),
    Mcp(McpAnswer),
    Inspected(Inspected),
    Refused(Refusal),
}

#[derive(Default)]
pub struct Client {
    pub(crate) outbox: Outbox,
    pub(crate) overlay: Overlay,
    /// The open session. Empty if none is.
    pub(crate) session_id: String,
    pub(crate) view: Option<View>,
    pub(crate) unavailable: Option<Refusal>,
    /// The event that a search led to, or zero.
    pub(crate) hit: u64,
    pub(crate) is_seeking: bool,
    /// The user is at the transcript's end, so its start may be let go.
    pub is_following: bool,
    host: Option<HostInfo>,
    devices: DeviceList,
    sessions: Vec<SessionSummary>,
    is_connected: bool,
    subscription: Subscription,
    outputs: Vec<Output>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Subscription {
    #[default]
    Needed,
    /// Asked for in the handshake, which an older host ignores.
    Greeted,
    Asked,
    Live,
}

impl Client {
    pub fn host(&self) -> Option<&HostInfo> {
        self.host.as_ref()
    }

    pub fn devices(&self) -> &DeviceList {
        &self.devices
    }

    /// The session of each command that the host has not answered, oldest first.
    pub fn unsent(&self) -> Vec<String> {
        self.outbox
            .unanswered()
            .map(|command| command.session_id.clone())
            .collect()
    }

    /// Newest first.
    pub fn sessions(&self) -> &[SessionSummary] {
        &self.sessions
    }

    /// The streaming reply so far.
    pub fn partial(&self) -> Option<&Delta> {
        self.view
            .as_ref()
            .map(|view| &view.partial)
            .filter(|partial| {
                !partial.text.is_empty() || partial.attempt > 0 || partial.activity != 0
            })
    }

    /// Whether every command has been answered, and its events seen.
    pub fn is_settled(&self) -> bool {
        self.outbox.is_empty()
    }

    pub fn open(&mut self, session_id: &str) {
        if session_id != self.session_id {
            session_id.clone_into(&mut self.session_id);
            (self.view, self.unavailable, self.overlay) = (None, None, Overlay::default());
            (self.hit, self.is_seeking) = (0, false);
            self.subscription = Subscription::Needed;
        }
    }

    /// What to send with the handshake, so that the open session comes a round trip sooner.
    pub fn greet(&mut self) -> Option<Subscribe> {
        if self.session_id.parse::<SessionId>().is_err() || self.is_being_created() {
            return None;
        }
        self.subscription = Subscription::Greeted;
        Some(self.subscribe())
    }

    pub fn connected(&mut self) {
        self.is_connected = true;
    }

    pub fn disconnected(&mut self) {
        (self.is_connected, self.subscription) = (false, Subscription::Needed);
        self.outputs
            .retain(|output| !matches!(output, Output::Send(_)));
        self.outbox.disconnected();
    }

    /// Shows the command at once. Store the entry, then call [`Self::saved`] or [`Self::discard`].
    pub fn submit(&mut self, command: Command, now: u64) -> OutboxEntry {
        self.outbox.add(command, now)
    }

    pub fn saved(&mut self, command_id: &str) {
        self.outbox.saved(command_id);
    }

    pub fn discard(&mut self, command_id: &str) {
        self.outbox.answer(command_id, None);
    }

    /// For a device that the host no longer knows. What was decided on it must not run when it is paired again.
    pub fn discard_unanswered(&mut self) -> Vec<Command> {
        let commands: Vec<Command> = self.outbox.unanswered().cloned().collect();
        for command in &commands {
            self.discard(&command.id);
        }
        commands
    }

    pub fn adopt(&mut self, stored: Vec<OutboxEntry>) {
        self.outbox.adopt(stored);
    }

    pub fn load_older(&mut self) {
        self.load_page(|view| view.older_than());
    }

    /// Narrows the gap after the pages around a hit.
    pub fn load_later(&mut self) {
        self.load_page(View::ask_for_later);
    }

    /// Loads and marks the row of an event of the open session. Zero takes the mark away.
    pub fn seek(&mut self, sequence: u64) {
        self.hit = sequence;
        self.is_seeking = self.load_page(|view| view.ask_for(sequence)) || self.view.is_none();
    }

    /// False if there is none to load.
    fn load_page(&mut self, end: impl FnOnce(&mut View) -> Option<u64>) -> bool {
        let Some(before) = self.view.as_mut().and_then(end) else {
            return false;
        };
        self.request(Request::LoadPage(LoadPage {
            session_id: self.session_id.clone(),
            before,
        }));
        true
    }

    pub fn load_detail(&mut self, sequence: u64) {
        self.request(Request::LoadDetail(LoadDetail {
            session_id: self.session_id.clone(),
            sequence,
        }));
    }

    /// Sends something that is not worth keeping if the host is away.
    pub fn request(&mut self, request: Request) {
        if self.is_connected {
            self.outputs.push(Output::Send(ClientMessage {
                body: Some(request),
            }));
        }
    }

    /// Call this after any other method.
    pub fn take_outputs(&mut self) -> Vec<Output> {
        self.outbox.catch_up(
            &self.session_id,
            self.view.as_ref().map_or(0, |view| view.state.sequence),
        );
        if self.is_connected {
            if self.subscription == Subscription::Needed && !self.is_being_created() {
                self.subscription = Subscription::Asked;
                self.request(Request::Subscribe(self.subscribe()));
            }
            self.outbox
                .send()
                .into_iter()
                .for_each(|command| self.request(Request::Command(command)));
        }
        std::mem::take(&mut self.outputs)
    }

    /// Returns false if nothing but the text of [`Self::partial`] can have changed.
    pub fn receive(&mut self, message: HostMessage) -> bool {
        let Some(answer) = message.body else {
            return false;
        };
        let is_snapshot = matches!(answer, Answer::Snapshot(_));
        let has_events = is_snapshot
            || matches!(answer, Answer::Page(_))
            || matches!(&answer, Answer::Update(update) if update.events.iter().any(|event| event.rewinds_to().is_some()));
        match answer {
            Answer::Pong(_) => return false,
            Answer::Delta(delta) => return self.stream(delta),
            Answer::Info(info) => {
                if self.subscription == Subscription::Greeted && info.revision < GREETING_REVISION {
                    self.subscription = Subscription::Needed;
                }
                self.host = Some(info);
            }
            Answer::Devices(devices) => self.devices = devices,
            Answer::Mcp(answer) => self.outputs.push(Output::Mcp(answer)),
            Answer::Inspected(answer) => {
                self.outputs.push(Output::Inspected(answer));
                return false;
            }
            Answer::Link(link) => self.outputs.push(Output::Linked(link)),
            Answer::Sessions(list) => self.list(list),
            Answer::Receipt(receipt) => self.take_receipt(receipt),
            Answer::Snapshot(snapshot)
                if snapshot
                    .state
                    .as_ref()
                    .is_some_and(|state| state.session_id == self.session_id) =>
            {
                (self.view, self.unavailable) = (Some(View::new(snapshot)), None);
                self.subscription = Subscription::Live;
            }
            Answer::Update(update)
                if update.session_id == self.session_id && self.view.is_some() =>
            {
                self.subscription = Subscription::Live;
                self.follow(|view| {
                    view.append(update.events)
                        .and_then(|()| update.partial.map_or(Ok(()), |delta| view.stream(delta)))
                });
                self.view
                    .iter_mut()
                    .filter(|_| self.is_following && self.hit == 0)
                    .for_each(View::shed);
            }
            Answer::Page(page) if page.session_id == self.session_id => {
                self.view
                    .iter_mut()
                    .for_each(|view| view.take_page(page.events.clone()));
            }
            Answer::Output(output) if self.subscription == Subscription::Live => {
                self.view
                    .iter_mut()
                    .for_each(|view| view.show(output.clone()));
            }
            Answer::Detail(loaded) if loaded.session_id == self.session_id => {
                self.view
                    .iter_mut()
                    .for_each(|view| view.attach(loaded.sequence, loaded.detail.clone()));
            }
            Answer::Dropped(dropped) if dropped.session_id == self.session_id => {
                self.subscription = Subscription::Needed
            }
            Answer::Unavailable(unavailable) if unavailable.session_id == self.session_id => {
                (self.view, self.unavailable) = (None, unavailable.refusal);
            }
            Answer::ModelConnected(result) => {
                self.outputs.push(Output::ModelConnected(result.refusal))
            }
            Answer::Refusal(refusal) => self.outputs.push(Output::Refused(refusal)),
            // It is about a session that is no longer open.
            _ => {}
        }
        if let Some(view) = &self.view {
            self.overlay.prune(&view.state);
            if (has_events && view.starts_in_rewind())
                || (is_snapshot && !self.is_seeking && view.lacks_earlier_revision())
            {
                self.load_older();
            } else if has_events && self.is_seeking {
                self.seek(self.hit);
            }
        }
        true
    }

    fn subscribe(&self) -> Subscribe {
        Subscribe {
            session_id: self.session_id.clone(),
            cursor: self.view.as_ref().map(View::cursor),
        }
    }

    /// A delta names no session, so one is trusted only after the subscription has been answered.
    fn stream(&mut self, delta: Delta) -> bool {
        let shape = |client: &Self| {
            client.partial().map(|partial| {
                (
                    partial.step,
                    partial.attempt,
                    partial.activity,
                    partial.text.is_empty(),
                )
            })
        };
        let before = shape(self);
        if self.subscription == Subscription::Live {
            self.follow(|view| view.stream(delta));
        }
        shape(self) != before
    }

    fn follow(&mut self, update: impl FnOnce(&mut View) -> Result<(), Gap>) {
        if let Some(Err(Gap)) = self.view.as_mut().map(update) {
            self.subscription = Subscription::Needed;
        }
    }

    fn take_receipt(&mut self, receipt: Receipt) {
        let accepted_at = receipt.refusal.is_none().then_some(receipt.sequence);
        let Some(command) = self.outbox.answer(&receipt.command_id, accepted_at) else {
            return;
        };
        if command.session_id == self.session_id {
            self.overlay.learn(&command, &receipt);
            // The session may have been asked for before it existed.
            if command.action.as_ref().is_some_and(Action::starts_session) {
                (self.unavailable, self.subscription) = (None, Subscription::Needed);
            }
        }
        let has_no_session =
            accepted_at.is_none() && command.action.as_ref().is_some_and(Action::starts_session);
        let followers: Vec<String> = self
            .outbox
            .of(&command.session_id)
            .filter(|_| has_no_session)
            .map(|entry| entry.command.id.clone())
            .collect();
        self.outputs.push(Output::Answered {
            command,
            refusal: receipt.refusal.clone(),
        });
        // With no session to go back to, their text goes to the draft for a new one.
        for follower in followers
            .iter()
            .filter_map(|id| self.outbox.answer(id, None))
        {
            let command = Command {
                session_id: String::new(),
                ..follower
            };
            self.outputs.push(Output::Answered {
                command,
                refusal: receipt.refusal.clone(),
            });
        }
    }

    fn list(&mut self, list: SessionList) {
        if list.complete {
            self.sessions = list.sessions;
            return;
        }
        self.sessions
            .retain(|known| !list.deleted.contains(&known.session_id));
        for summary in list.sessions {
            self.sessions
                .retain(|known| known.session_id != summary.session_id);
            let index = self
                .sessions
                .partition_point(|known| known.changed_at > summary.changed_at);
            self.sessions.insert(index, summary);
        }
    }

    fn is_being_created(&self) -> bool {
        let mut waiting = self
            .outbox
            .of(&self.session_id)
            .filter(|entry| !matches!(entry.stage, Stage::Accepted(_)));
        waiting.any(|entry| {
            entry
                .command
                .action
                .as_ref()
                .is_some_and(Action::starts_session)
        })
    }
}

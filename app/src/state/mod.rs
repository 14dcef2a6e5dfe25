//! The state of the app, which lives as long as the page.
//!
//! [`Hosts`] has one [`App`] for each host that this browser is paired with. An `App` owns a
//! `client::Client` with its socket and its storage, and copies what the client says into signals.
//! [`Page`] holds what the features on screen tell each other. Views get all three from context.

mod attachments;
mod cards;
mod connection;
mod database;
mod drafts;
mod figures;
mod file_review;
mod hosts;
mod inspection;
mod landing;
mod last_known;
mod new_session;
mod outbox;
mod page;
mod pending_link;
mod push;
mod queue;
mod review;
mod socket;
mod storage;
mod streaming;
mod sync;

use std::collections::BTreeMap;
use std::rc::Rc;

use channel::PublicKey;
use client::projects::Projects;
use client::{Client, Output, Screen};
use futures::channel::mpsc::UnboundedSender;
use leptos::prelude::*;
use protocol::client_message::Body;
use protocol::{
    CreateSession, DeviceList, HostInfo, HostMessage, LastKnown, McpAnswer, PairingLink, Refusal,
    SessionSummary,
};

pub use self::connection::ConnectionStatus;
use self::connection::Outgoing;
pub use self::drafts::{Draft, DraftField};
pub use self::figures::use_drawn;
pub use self::hosts::{Hosts, Stage, use_hosts};
pub use self::inspection::Inspection;
use self::inspection::PendingInspections;
pub use self::page::{
    ChangesScope, FileLocation, Page, RewindRequest, use_agent, use_is_unconfined, use_page,
    use_supervision,
};
pub use self::pending_link::{foreign_link, open_link};
pub use self::push::Push;
use self::storage::{Record, Storage};
use self::streaming::NextFrame;
use crate::text::explain;

/// Everything that the app knows about one host. It is a bundle of signals, and cheap to copy.
#[derive(Clone, Copy)]
pub struct App {
    pub hosts: Hosts,
    id: StoredValue<String>,
    /// The host's name, as it last gave it.
    pub name: RwSignal<String>,
    pub devices: RwSignal<DeviceList>,
    /// The newest pairing link that was made on this page.
    pub pairing: RwSignal<Option<PairingLink>>,
    /// The session of each command that the host has not answered.
    pub unsent: RwSignal<Vec<String>>,
    pub connection: RwSignal<ConnectionStatus>,
    /// What the host says about itself, once it has.
    pub host: RwSignal<Option<HostInfo>>,
    pub sessions: RwSignal<Vec<SessionSummary>>,
    has_session_list: RwSignal<bool>,
    last_known: RwSignal<LastKnown>,
    /// The projects of those sessions.
    pub projects: RwSignal<Projects>,
    /// The id of the open session. It is empty on the page for a new session.
    pub session_id: RwSignal<String>,
    /// The choices for a session that does not exist yet. See [`App::update_new_session`].
    pub new_session: Memo<CreateSession>,
    /// The folder in which a new session will work.
    pub workspace: Memo<String>,
    /// What the open session looks like. [`App::select`] follows one part of it.
    pub screen: RwSignal<Screen>,
    /// The text of the reply that is streaming. It changes at most once a frame.
    pub partial: RwSignal<String>,
    drafts: RwSignal<BTreeMap<String, String>>,
    /// The last thing that went wrong.
    pub error: RwSignal<Option<String>>,
    /// Whether unsent commands were dropped because the host had signed this device out.
    pub has_dropped_outbox: RwSignal<bool>,
    /// Whether the user has signed this device out on this page, and so knows why it is revoked.
    pub has_left: RwSignal<bool>,
    /// The host's answer to the last attempt to connect a model.
    pub model_answer: RwSignal<Option<Result<(), Refusal>>>,
    /// The host's answer to the last request about an MCP server.
    pub mcp_answer: RwSignal<McpAnswer>,
    inspections: StoredValue<PendingInspections>,
    client: StoredValue<Client, LocalStorage>,
    storage: StoredValue<Option<Rc<Storage>>, LocalStorage>,
    outgoing: StoredValue<Option<UnboundedSender<Outgoing>>>,
    next_frame: StoredValue<NextFrame>,
}

/// Returns the [`App`] of the host that is on screen.
pub fn use_app() -> App {
    expect_context()
}

impl PartialEq for App {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl App {
    fn new(hosts: Hosts, host: PublicKey) -> Self {
        let drafts = RwSignal::default();
        let host_info = RwSignal::default();
        let new_session = new_session::follow_choices(drafts, host_info);
        let app = Self {
            hosts,
            id: StoredValue::new(host.to_string()),
            name: RwSignal::default(),
            devices: RwSignal::default(),
            pairing: RwSignal::default(),
            unsent: RwSignal::default(),
            connection: RwSignal::new(ConnectionStatus::Connecting),
            host: host_info,
            sessions: RwSignal::default(),
            has_session_list: RwSignal::default(),
            last_known: RwSignal::default(),
            projects: RwSignal::default(),
            session_id: RwSignal::default(),
            new_session,
            workspace: Memo::new(move |_| new_session.read().workspace.clone()),
            screen: RwSignal::default(),
            partial: RwSignal::default(),
            drafts,
            error: RwSignal::default(),
            has_dropped_outbox: RwSignal::default(),
            has_left: RwSignal::default(),
            model_answer: RwSignal::default(),
            mcp_answer: RwSignal::default(),
            inspections: StoredValue::default(),
            client: StoredValue::new_local(Client::default()),
            storage: StoredValue::new_local(None),
            outgoing: StoredValue::new(None),
            next_frame: StoredValue::default(),
        };
        app.watch_for_orphaned_drafts();
        app.watch_for_orphaned_review();
        Effect::new(move || app.introduce_device());
        Effect::new(move || app.update_last_known());
        app
    }

    /// Returns the host's id, which is its public key.
    pub fn id(self) -> String {
        self.id.get_value()
    }

    pub fn is_online(self) -> bool {
        *self.connection.read() == ConnectionStatus::Online
    }

    /// Says whether the host has ever let this device in. Only then has it given its name.
    pub fn was_paired(self) -> bool {
        !self.name.read().is_empty()
    }

    pub fn is_signed_out(self) -> bool {
        matches!(*self.connection.read(), ConnectionStatus::SignedOut(_))
    }

    /// Says whether the page for a new session is on screen, in place of a session.
    pub fn is_new_session(self) -> bool {
        self.session_id.read().is_empty()
    }

    /// Says whether the agent of the open session is working.
    pub fn is_running(self) -> bool {
        self.screen.read().run != 0
    }

    /// Returns a part of the screen, as a memo that changes only when that part does.
    pub fn select<T: PartialEq + Send + Sync + 'static>(self, part: fn(&Screen) -> T) -> Memo<T> {
        Memo::new(move |_| self.screen.with(part))
    }

    /// Reads a part of what the host says about itself. Until it has, the result is the default.
    pub fn host_info<T: Default>(self, part: impl FnOnce(&HostInfo) -> T) -> T {
        self.host.read().as_ref().map(part).unwrap_or_default()
    }

    /// Tells the user why something was refused.
    pub fn show_refusal(self, refusal: &Refusal) {
        self.error.set(Some(explain(refusal)));
    }

    /// Sends something that is not worth keeping if the host is away.
    pub fn request(self, request: Body) {
        self.client.write_value().request(request);
        self.handle_outputs();
    }

    /// Tells the client whether the user is at the transcript's end, so that old rows may go.
    pub fn set_following(self, is_following: bool) {
        self.client.write_value().is_following = is_following;
    }

    /// Changes the client, does what it then asks for, and brings the signals up to date.
    ///
    /// The caller must hold no `read()` guard, not even as a temporary in the same statement:
    /// writing to a signal that is being read aborts the page.
    pub fn update_client<T>(self, change: impl FnOnce(&mut Client) -> T) -> T {
        let result = change(&mut self.client.write_value());
        self.handle_outputs();
        self.refresh_signals();
        result
    }

    /// Takes a message from the host.
    ///
    /// Protocol work happens at once, since frames stop in a hidden tab. Only the drawing of
    /// streamed text waits for a frame.
    fn receive(self, message: HostMessage) {
        let is_more_than_text = self.client.write_value().receive(message);
        self.handle_outputs();

        if is_more_than_text {
            self.refresh_signals();
        } else {
            self.request_text_frame();
        }
    }

    fn handle_outputs(self) {
        let outputs = self.client.write_value().take_outputs();
        for output in outputs {
            match output {
                Output::Send(message) => self.send_to_socket(Outgoing::Message(message)),
                Output::Answered { command, refusal } => {
                    self.finish_command(&command, refusal.as_ref().map(explain));
                }
                Output::ModelConnected(None) => self.model_answer.set(Some(Ok(()))),
                Output::ModelConnected(Some(refusal)) => self.model_answer.set(Some(Err(refusal))),
                Output::Mcp(answer) => self.mcp_answer.set(answer),
                Output::Inspected(inspected) => self.take_answer(inspected),
                Output::Linked(link) => self.pairing.set(Some(link)),
                Output::Refused(refusal) => self.show_refusal(&refusal),
            }
        }
    }

    fn refresh_signals(self) {
        self.refresh_partial();

        let client = self.client.read_value();
        set_if_changed(self.screen, client.screen());
        set_if_changed(self.host, client.host().cloned());
        set_if_changed(self.devices, client.devices().clone());
        set_if_changed(self.unsent, client.unsent());
        set_if_changed(self.has_session_list, client.has_session_list());

        if let Some(host) = client.host()
            && host.name != self.name.get_untracked()
        {
            self.name.set(host.name.clone());
            self.store(vec![Record::Name(host.name.clone())]);
        }
        if *self.sessions.read_untracked() != client.sessions() {
            self.sessions.set(client.sessions().to_vec());
            set_if_changed(self.projects, Projects::of(client.sessions()));
        }
    }
}

/// Sets a signal, but wakes nothing if it has that value already.
fn set_if_changed<T: PartialEq + Send + Sync + 'static>(signal: RwSignal<T>, value: T) {
    if signal.with_untracked(|current| *current != value) {
        signal.set(value);
    }
}

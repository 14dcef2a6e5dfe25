//! What lives as long as the page, for each host: the client, its socket and its storage, and the signals that views read.

mod attachments;
mod drafts;
mod fleet;
mod inspection;
mod link;
mod outbox;
mod push;
mod review;
mod settings;
mod storage;

use std::collections::BTreeMap;
use std::rc::Rc;

use channel::PublicKey;
use client::{Client, Output, Screen};
use futures::channel::mpsc::UnboundedSender;
use leptos::prelude::*;
use protocol::client_message::Body;
use protocol::{
    DeviceList, HostInfo, HostMessage, McpAnswer, PairingLink, Refusal, Rights, SessionSummary,
};

pub use self::drafts::Beside;
pub use self::fleet::{Fleet, Stage, use_fleet};
pub use self::inspection::Inspection;
pub use self::link::Reach;
pub use self::push::Push;
pub use self::settings::{Setting, is_chinese};
use self::storage::{Record, Storage};
use crate::reactive::{Memo, effect, memo};
use crate::text::explain;

#[derive(Clone, Copy)]
pub struct App {
    pub fleet: Fleet,
    id: StoredValue<String>,
    /// The host's, as it last gave it.
    pub name: RwSignal<String>,
    pub devices: RwSignal<DeviceList>,
    /// The newest that was made on this page.
    pub pairing: RwSignal<Option<PairingLink>>,
    /// The session of each command that the host has not answered.
    pub unsent: RwSignal<Vec<String>>,
    pub reach: RwSignal<Reach>,
    pub host: RwSignal<Option<HostInfo>>,
    pub sessions: RwSignal<Vec<SessionSummary>>,
    /// Empty on the page for a new session.
    pub session_id: RwSignal<String>,
    /// Where a new session will work.
    pub workspace: RwSignal<String>,
    pub screen: RwSignal<Screen>,
    /// The streaming reply. It changes at most once a frame.
    pub partial: RwSignal<String>,
    drafts: RwSignal<BTreeMap<String, String>>,
    /// The last thing that went wrong.
    pub problem: RwSignal<Option<String>>,
    /// The host had signed this device out, so what it had not sent was dropped.
    pub has_dropped_outbox: RwSignal<bool>,
    /// The host's answer to the last attempt to connect a model.
    pub model_answer: RwSignal<Option<Result<(), Refusal>>>,
    /// Its answer to the last request about an MCP server.
    pub mcp_answer: RwSignal<McpAnswer>,
    /// Those that wait for the host, by id.
    inspections: StoredValue<(u32, BTreeMap<u32, Inspection>)>,
    client: StoredValue<Client, LocalStorage>,
    storage: StoredValue<Option<Rc<Storage>>, LocalStorage>,
    link: StoredValue<Option<UnboundedSender<link::Order>>>,
    is_frame_requested: StoredValue<bool>,
}

pub fn use_app() -> App {
    expect_context()
}

impl PartialEq for App {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl App {
    fn new(fleet: Fleet, host: PublicKey, name: String) -> Self {
        let app = Self {
            fleet,
            id: StoredValue::new(host.to_string()),
            name: RwSignal::new(name),
            devices: RwSignal::default(),
            pairing: RwSignal::default(),
            unsent: RwSignal::default(),
            reach: RwSignal::new(Reach::Connecting),
            host: RwSignal::default(),
            sessions: RwSignal::default(),
            session_id: RwSignal::default(),
            workspace: RwSignal::default(),
            screen: RwSignal::default(),
            partial: RwSignal::default(),
            drafts: RwSignal::default(),
            problem: RwSignal::default(),
            has_dropped_outbox: RwSignal::default(),
            model_answer: RwSignal::default(),
            mcp_answer: RwSignal::default(),
            inspections: StoredValue::default(),
            client: StoredValue::new_local(Client::default()),
            storage: StoredValue::new_local(None),
            link: StoredValue::new(None),
            is_frame_requested: StoredValue::new(false),
        };
        app.rescue_card_drafts();
        app.rescue_review();
        effect(move || app.introduce());
        app
    }

    pub fn id(self) -> String {
        self.id.get_value()
    }

    /// Until the host has said, everything is offered. It has the last word anyway.
    pub fn may(self, needed: Rights) -> bool {
        self.devices
            .read()
            .own
            .as_ref()
            .is_none_or(|own| own.rights() >= needed)
    }

    /// Sends something that is not worth keeping if the host is away.
    pub fn ask(self, request: Body) {
        self.client.write_value().request(request);
        self.carry_out();
    }

    pub fn note_following(self, is_following: bool) {
        self.client.write_value().is_following = is_following;
    }

    /// Part of the screen, as a signal that changes only when that part does.
    pub fn watch<T: PartialEq + Send + Sync + 'static>(self, part: fn(&Screen) -> T) -> Memo<T> {
        memo(move || self.screen.with(part))
    }

    pub fn is_online(self) -> bool {
        self.reach.get() == Reach::Online
    }

    /// Changes the client, does what it then asks for, and redraws. The caller must hold no `read()` guard, not even
    /// as a temporary in the same statement: writing to a signal that is being read aborts the page.
    pub fn update<T>(self, change: impl FnOnce(&mut Client) -> T) -> T {
        let result = change(&mut self.client.write_value());
        self.carry_out();
        self.redraw();
        result
    }

    /// Protocol work happens at once, since frames stop in a hidden tab. Only drawing streamed text waits for one.
    fn receive(self, message: HostMessage) {
        let is_more_than_text = self.client.write_value().receive(message);
        self.carry_out();
        if is_more_than_text {
            self.redraw();
        } else if !std::mem::replace(&mut *self.is_frame_requested.write_value(), true) {
            request_animation_frame(move || {
                self.is_frame_requested.set_value(false);
                self.redraw_partial();
            });
        }
    }

    fn carry_out(self) {
        let outputs = self.client.write_value().take_outputs();
        for output in outputs {
            match output {
                Output::Send(message) => self.order(link::Order::Send(message)),
                Output::Answered { command, refusal } => {
                    self.answered(&command, refusal.as_ref().map(explain))
                }
                Output::ModelConnected(refusal) => {
                    self.model_answer.set(Some(refusal.map_or(Ok(()), Err)))
                }
                Output::Mcp(answer) => self.mcp_answer.set(answer),
                Output::Inspected(answer) => self.inspected(answer),
                Output::Linked(link) => self.pairing.set(Some(link)),
                Output::Refused(refusal) => self.problem.set(Some(explain(&refusal))),
            }
        }
    }

    fn redraw(self) {
        self.redraw_partial();
        let client = self.client.read_value();
        set_if_changed(self.screen, client.screen());
        set_if_changed(self.host, client.host().cloned());
        set_if_changed(self.devices, client.devices().clone());
        set_if_changed(self.unsent, client.unsent());
        if let Some(host) = client
            .host()
            .filter(|host| host.name != self.name.get_untracked())
        {
            self.name.set(host.name.clone());
            self.write(vec![Record::Name(host.name.clone())], drop);
        }
        if self
            .sessions
            .with_untracked(|sessions| sessions != client.sessions())
        {
            self.sessions.set(client.sessions().to_vec());
        }
    }

    fn redraw_partial(self) {
        if let Some(partial) = self.client.read_value().partial() {
            set_if_changed(self.partial, partial.text.clone());
        }
    }
}

fn set_if_changed<T: PartialEq + Send + Sync + 'static>(signal: RwSignal<T>, value: T) {
    if signal.with_untracked(|current| *current != value) {
        signal.set(value);
    }
}

//! All the hosts that this browser is paired with, and which of them the address puts on screen.
//!
//! Each host has its own [`App`], which stays connected even while another is shown.

use std::rc::Rc;

use channel::{Link, PublicKey};
use client::route::Route;
use gloo_events::EventListener;
use leptos::prelude::*;
use leptos::task::spawn_local;
use protocol::{Refusal, SessionStatus};

use super::connection::Identity;
use super::database::{Database, StorageError};
use super::push::{Push, unsubscribe};
use super::storage::{Record, Storage, known_hosts};
use super::{App, ConnectionStatus, pending_link, set_if_changed};
use crate::browser;

/// The state that all hosts share.
#[derive(Clone, Copy)]
pub struct Hosts {
    pub stage: RwSignal<Stage>,
    /// One app for each host, in the order of their names.
    pub apps: RwSignal<Vec<App>>,
    pub push: RwSignal<Push>,
    /// Whether a newer app has been fetched, which a reload would start.
    pub has_update: RwSignal<bool>,
    /// Whether a link has failed on a device that is signed in without it.
    pub has_refused_link: RwSignal<bool>,
    /// When the user last did something on the page.
    pub(super) last_input_at: StoredValue<f64>,
    pub(super) database: StoredValue<Option<Rc<Database>>, LocalStorage>,
    route: RwSignal<Route>,
}

/// How far the start of the app has got.
#[derive(Clone, PartialEq)]
pub enum Stage {
    Starting,
    /// The browser lets the app store nothing.
    NoStorage,
    /// No host is known. The refusal says what is wrong with the link, if one was opened.
    NoHost(Option<Refusal>),
    Showing(App),
}

pub fn use_hosts() -> Hosts {
    expect_context()
}

impl Hosts {
    /// Opens the storage and connects to every host, in the background. It is called once.
    pub fn start() -> Self {
        let hosts = Self {
            stage: RwSignal::new(Stage::Starting),
            apps: RwSignal::default(),
            push: RwSignal::new(Push::Unknown),
            has_update: RwSignal::default(),
            has_refused_link: RwSignal::default(),
            last_input_at: StoredValue::new(js_sys::Date::now()),
            database: StoredValue::new_local(None),
            route: RwSignal::default(),
        };
        let link = pending_link::take();
        let owner = Owner::current().unwrap_or_default();

        EventListener::new(&window(), "hashchange", move |_| hosts.follow_address()).forget();
        for event in ["pointerdown", "keydown", "wheel"] {
            browser::on_document(event, move |_| {
                hosts.last_input_at.set_value(js_sys::Date::now());
            });
        }
        Effect::new(move || hosts.show_host_with_session());

        spawn_local(async move {
            match hosts.connect_all(link, owner).await {
                Ok(()) => hosts.install_service_worker().await,
                Err(StorageError) => hosts.stage.set(Stage::NoStorage),
            }
        });
        hosts
    }

    pub fn has_several(self) -> bool {
        self.apps.read().len() > 1
    }

    /// Counts the sessions that wait for the user, on all hosts.
    pub fn waiting_count(self) -> usize {
        let mut count = 0;
        for app in self.apps.read().iter().filter(|app| !app.is_signed_out()) {
            let sessions = app.sessions.read();
            count += sessions
                .iter()
                .filter(|session| session.status() == SessionStatus::Waiting)
                .count();
        }
        count
    }

    /// Takes a host off the list. Its drafts and outbox stay, in case it is paired again.
    pub fn forget(self, app: App) {
        pending_link::discard(&app.id());
        app.store_then(vec![Record::Forgotten], move |_| {
            spawn_local(async move {
                // The host cannot be told, so its push subscription is ended. The other hosts get a
                // new one after the reload.
                if matches!(self.push.get_untracked(), Push::On(_)) {
                    let _ = unsubscribe().await;
                }
                let _ = location().set_hash("#/");
                self.reload();
            });
        });
    }

    /// Gives up the link to a host that has not let this device in, and so is not stored.
    pub fn cancel_pairing(self, app: App) {
        pending_link::discard(&app.id());
        browser::replace_address("#/");
        self.reload();
    }

    /// Reloads the page, once every draft is stored.
    pub fn reload(self) {
        spawn_local(async move {
            // A read waits for all the writes that were begun before it.
            if let Some(database) = self.database.get_value() {
                let _ = database.get("").await;
            }
            let _ = location().reload();
        });
    }

    /// Shows the host and the session that the address names.
    fn follow_address(self) {
        let fragment = location().hash().unwrap_or_default();
        if Link::from_fragment(&fragment).is_some() {
            // A pairing link was opened in a tab that already had the app.
            self.reload();
            return;
        }

        let route = Route::parse(&fragment);
        let apps = self.apps.get_untracked();
        let named = apps.into_iter().find(|app| app.id() == route.host_id);
        if let Some(app) = named.or(self.shown()) {
            self.show(app, &route.session_id);
        }
        self.route.set(route);
    }

    fn shown(self) -> Option<App> {
        match self.stage.get_untracked() {
            Stage::Showing(app) => Some(app),
            _ => None,
        }
    }

    fn show(self, app: App, session_id: &str) {
        if let Some(previous) = self.shown()
            && previous != app
        {
            previous.open_session("");
            if untrack(|| app.was_paired()) {
                app.store(vec![Record::Current]);
            }
        }
        app.open_session(session_id);
        set_if_changed(self.stage, Stage::Showing(app));
    }

    /// Follows an address that names no host to whichever host has its session.
    fn show_host_with_session(self) {
        let route = self.route.get();
        let apps = self.apps.get();
        if !route.host_id.is_empty() {
            return;
        }
        if let Some(app) = apps
            .into_iter()
            .find(|app| app.known_title(&route.session_id).is_some())
        {
            untrack(|| self.show(app, &route.session_id));
        }
    }

    /// Starts an app for every stored host, and for the host of the link that was opened.
    async fn connect_all(
        self,
        opened_link: Option<Result<Link, Refusal>>,
        owner: Owner,
    ) -> Result<(), StorageError> {
        let database = Rc::new(Database::open().await?);
        self.database.set_value(Some(database.clone()));

        let link = opened_link.clone().and_then(Result::ok);
        let mut known = known_hosts(&database).await?;
        let host_to_show = match &link {
            Some(link) => Some(link.host),
            None => known.first().copied(),
        };
        if let Some(key) = host_to_show
            && !known.contains(&key)
        {
            known.push(key);
        }

        let is_link_damaged = matches!(opened_link, Some(Err(_)));
        self.has_refused_link
            .set(is_link_damaged && !known.is_empty());

        let mut stage = Stage::NoHost(opened_link.and_then(Result::err));
        for key in known {
            let app = owner.with(|| App::new(self, key));
            let own_link = link.clone().filter(|link| link.host == key);
            let identity = app.load(database.clone(), key, own_link).await?;
            spawn_local(app.stay_connected(identity));
            self.apps.write().push(app);
            if host_to_show == Some(key) {
                stage = Stage::Showing(app);
            }
        }

        self.apps
            .write()
            .sort_by_key(|app| app.name.get_untracked());
        self.stage.set(stage);
        self.follow_address();
        Ok(())
    }
}

impl App {
    /// Reads this host's records, and returns what the device needs to connect to it.
    async fn load(
        self,
        database: Rc<Database>,
        host: PublicKey,
        link: Option<Link>,
    ) -> Result<Identity, StorageError> {
        let storage = Storage::new(database, host.to_string(), move || self.read_storage());
        let storage = Rc::new(storage);
        self.storage.set_value(Some(storage.clone()));

        // A plan that came before the drafts would start a new review, in place of the stored one.
        let known = self.adopt_stored(&storage).await?;
        self.name.set(known.name);
        self.last_known.set(known.last_known);
        // The key is stored before it is used, so a pairing whose last answer is lost still counts.
        let device = match known.device_key {
            Some(key) => key,
            None => storage.create_device_key().await?,
        };

        if link.is_some() {
            self.connection.set(ConnectionStatus::Pairing);
        }
        Ok(Identity {
            host,
            device,
            should_pair: link.is_some(),
            link,
        })
    }

    pub(super) fn is_shown(self) -> bool {
        self.hosts.shown() == Some(self)
    }

    /// Returns the address of one of this host's sessions. An empty id means a new session.
    pub fn address_of(self, session_id: &str) -> String {
        let host_id = if self.hosts.has_several() {
            self.id()
        } else {
            String::new()
        };
        let session_id = session_id.to_owned();
        Route {
            host_id,
            session_id,
        }
        .fragment()
    }

    /// Goes to one of this host's sessions at once. An empty id means a new session.
    pub fn go_to(self, session_id: &str) {
        let address = untrack(|| self.address_of(session_id));
        let _ = location().set_hash(&address);
        self.hosts.follow_address();
    }

    fn open_session(self, session_id: &str) {
        if self.session_id.get_untracked() != session_id {
            self.error.set(None);
            self.session_id.set(session_id.to_owned());
            self.update_client(|client| client.open(session_id));
        }
    }
}

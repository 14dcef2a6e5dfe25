//! All the hosts that this browser is paired with. Each has its own `App`, which stays connected; one is on screen.

use std::rc::Rc;

use channel::{Link, PrivateKey, PublicKey};
use client::route::Route;
use futures::channel::oneshot;
use gloo_events::EventListener;
use leptos::prelude::*;
use leptos::task::spawn_local;
use protocol::{Refusal, SessionStatus};
use wasm_bindgen::JsValue;

use super::link::Identity;
use super::push::{Push, unsubscribe};
use super::storage::{Database, Record, Storage, StorageError};
use super::{App, Reach, set_if_changed, settings};
use crate::reactive::effect;

#[derive(Clone, Copy)]
pub struct Fleet {
    pub stage: RwSignal<Stage>,
    pub hosts: RwSignal<Vec<App>>,
    pub push: RwSignal<Push>,
    /// A newer app has been fetched, and a reload would start it.
    pub has_update: RwSignal<bool>,
    /// When the user last did something on the page.
    pub(super) touched_at: StoredValue<f64>,
    pub(super) database: StoredValue<Option<Rc<Database>>, LocalStorage>,
    route: RwSignal<Route>,
}

#[derive(Clone, PartialEq)]
pub enum Stage {
    Starting,
    NoStorage,
    /// With what is wrong with the link, if one was opened.
    NoHost(Option<Refusal>),
    Showing(App),
}

pub fn use_fleet() -> Fleet {
    expect_context()
}

impl Fleet {
    pub fn start() -> Self {
        settings::apply();
        let fleet = Self {
            stage: RwSignal::new(Stage::Starting),
            hosts: RwSignal::default(),
            push: RwSignal::new(Push::Unknown),
            has_update: RwSignal::default(),
            touched_at: StoredValue::new(js_sys::Date::now()),
            database: StoredValue::new_local(None),
            route: RwSignal::default(),
        };
        provide_context(fleet);
        let (link, root) = (take_link(), Owner::current().unwrap_or_default());
        EventListener::new(&window(), "hashchange", move |_| fleet.follow_address()).forget();
        for event in ["pointerdown", "keydown", "wheel"] {
            EventListener::new(&document(), event, move |_| {
                fleet.touched_at.set_value(js_sys::Date::now())
            })
            .forget();
        }
        effect(move || fleet.find_session());
        spawn_local(async move {
            match fleet.connect_all(link, root).await {
                Ok(()) => fleet.install().await,
                Err(StorageError) => fleet.stage.set(Stage::NoStorage),
            }
        });
        fleet
    }

    pub fn has_several(self) -> bool {
        self.hosts.read().len() > 1
    }

    /// The cards that wait, on all hosts.
    pub fn waiting(self) -> usize {
        let count = |app: &App| {
            app.sessions
                .read()
                .iter()
                .filter(|session| session.status() == SessionStatus::Waiting)
                .count()
        };
        self.hosts
            .read()
            .iter()
            .filter(|app| !app.is_signed_out())
            .map(count)
            .sum()
    }

    /// Its drafts and outbox stay, in case it is paired again.
    pub fn forget(self, app: App) {
        app.write(vec![Record::Forgotten], move |_| {
            spawn_local(async move {
                // The host cannot be told, so its subscription is ended. The other hosts get a new one after the reload.
                if matches!(self.push.get_untracked(), Push::On(_)) {
                    let _ = unsubscribe().await;
                }
                let _ = location().set_hash("#/");
                self.reload();
            });
        });
    }

    /// Waits until every draft is stored.
    pub fn reload(self) {
        spawn_local(async move {
            if let Some(database) = self.database.get_value() {
                let _ = database.get("").await;
            }
            let _ = location().reload();
        });
    }

    pub(super) fn follow_address(self) {
        let fragment = location().hash().unwrap_or_default();
        if Link::from_fragment(&fragment).is_some() {
            // A link was opened in a tab that already had the app.
            return self.reload();
        }
        let route = Route::parse(&fragment);
        let named = self
            .hosts
            .get_untracked()
            .into_iter()
            .find(|app| app.id() == route.host_id);
        if let Some(app) = named.or(self.shown()) {
            self.show(app, &route.session_id);
        }
        self.route.set(route);
    }

    fn shown(self) -> Option<App> {
        if let Stage::Showing(app) = self.stage.get_untracked() {
            Some(app)
        } else {
            None
        }
    }

    fn show(self, app: App, session_id: &str) {
        if let Some(hidden) = self.shown().filter(|shown| *shown != app) {
            hidden.open("");
            app.write(vec![Record::Current], drop);
        }
        app.open(session_id);
        set_if_changed(self.stage, Stage::Showing(app));
    }

    /// An address that names no host means whichever has the session.
    fn find_session(self) {
        let Route {
            host_id,
            session_id,
        } = self.route.get();
        let has_it = |app: &App| {
            app.sessions
                .read()
                .iter()
                .any(|session| session.session_id == session_id)
        };
        if let Some(app) = self
            .hosts
            .get()
            .into_iter()
            .filter(|_| host_id.is_empty())
            .find(has_it)
        {
            untrack(|| self.show(app, &session_id));
        }
    }

    async fn connect_all(
        self,
        link: Option<Result<Link, Refusal>>,
        root: Owner,
    ) -> Result<(), StorageError> {
        let database = Rc::new(Database::open().await?);
        self.database.set_value(Some(database.clone()));
        let (bad_link, link) = (
            link.clone().and_then(Result::err),
            link.and_then(Result::ok),
        );
        let mut known = database.hosts().await?;
        let first = link
            .as_ref()
            .map(|link| link.host)
            .or(known.first().map(|(host, _)| *host));
        known.extend(
            first
                .filter(|first| known.iter().all(|(host, _)| host != first))
                .map(|host| (host, String::new())),
        );
        known.sort_by(|(_, one), (_, other)| one.cmp(other));
        let mut shown = None;
        for (host, name) in known {
            let app = root.with(|| App::new(self, host, name));
            let identity = app
                .identify(
                    database.clone(),
                    host,
                    link.clone().filter(|link| link.host == host),
                )
                .await?;
            spawn_local(app.stay_connected(identity));
            self.hosts.write().push(app);
            shown = shown.or((Some(host) == first).then_some(app));
        }
        self.stage
            .set(shown.map_or(Stage::NoHost(bad_link), Stage::Showing));
        self.follow_address();
        Ok(())
    }
}

impl App {
    async fn identify(
        self,
        database: Rc<Database>,
        host: PublicKey,
        link: Option<Link>,
    ) -> Result<Identity, StorageError> {
        let storage = Rc::new(Storage::new(database, host.to_string(), move || {
            self.read_storage()
        }));
        // The key is stored before it is used, so a pairing whose last answer is lost still counts.
        let device = storage.device_key_or(PrivateKey::generate()).await?;
        self.storage.set_value(Some(storage));
        // A plan that came before the drafts would start a new review, in place of the stored one.
        let (done, is_read) = oneshot::channel();
        self.after_reading(Box::new(move || done.send(()).unwrap_or_default()));
        let _ = is_read.await;
        if link.is_some() {
            self.reach.set(Reach::Pairing);
        }
        Ok(Identity {
            host,
            device,
            should_pair: link.is_some(),
            link,
        })
    }

    pub(super) fn is_shown(self) -> bool {
        self.fleet.shown() == Some(self)
    }

    pub fn is_signed_out(self) -> bool {
        matches!(*self.reach.read(), Reach::SignedOut(_))
    }

    pub fn address_of(self, session_id: &str) -> String {
        let host_id = if self.fleet.has_several() {
            self.id()
        } else {
            String::new()
        };
        Route {
            host_id,
            session_id: session_id.to_owned(),
        }
        .fragment()
    }

    pub fn go_to(self, session_id: &str) {
        let _ = location().set_hash(&untrack(|| self.address_of(session_id)));
        self.fleet.follow_address();
    }

    fn open(self, session_id: &str) {
        if self.session_id.get_untracked() != session_id {
            self.problem.set(None);
            self.session_id.set(session_id.to_owned());
            self.update(|client| client.open(session_id));
        }
    }
}

/// The secret leaves the address bar at once.
fn take_link() -> Option<Result<Link, Refusal>> {
    let link = Link::from_fragment(&location().hash().ok()?)?;
    let _ = window()
        .history()
        .and_then(|history| history.replace_state_with_url(&JsValue::NULL, "", Some("#/")));
    Some(link)
}

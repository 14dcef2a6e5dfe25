//! Starting up, and following the address bar.

use std::rc::Rc;

use channel::{Link, PrivateKey, PublicKey};
use gloo_events::EventListener;
use leptos::prelude::*;
use leptos::task::spawn_local;
use protocol::Refusal;
use wasm_bindgen::JsValue;

use super::link::{Identity, Reach};
use super::storage::{Database, Storage, StorageError};
use super::{App, settings};

const SESSION_PREFIX: &str = "#/session/";

impl App {
    pub fn start() -> Self {
        settings::apply();
        let app = Self {
            reach: RwSignal::new(Reach::Connecting),
            host: RwSignal::default(),
            sessions: RwSignal::default(),
            session_id: RwSignal::default(),
            screen: RwSignal::default(),
            partial: RwSignal::default(),
            drafts: RwSignal::default(),
            problem: RwSignal::default(),
            model_answer: RwSignal::default(),
            client: StoredValue::new_local(client::Client::default()),
            storage: StoredValue::new_local(None),
            link: StoredValue::new(None),
            is_frame_requested: StoredValue::new(false),
        };
        provide_context(app);
        app.rescue_card_drafts();
        let link = take_link();
        app.follow_address();
        EventListener::new(&window(), "hashchange", move |_| app.follow_address()).forget();
        spawn_local(async move {
            let bad_link = link.clone().and_then(Result::err);
            match app.identify(link.and_then(Result::ok)).await {
                Ok(Some(identity)) => app.stay_connected(identity).await,
                Ok(None) => app.reach.set(Reach::SignedOut(bad_link)),
                Err(StorageError) => app.reach.set(Reach::NoStorage),
            }
        });
        app
    }

    pub fn address_of(session_id: &str) -> String {
        format!("{SESSION_PREFIX}{session_id}")
    }

    pub(super) fn go_to(self, session_id: &str) {
        let _ = location().set_hash(&Self::address_of(session_id));
        self.follow_address();
    }

    fn follow_address(self) {
        let fragment = location().hash().unwrap_or_default();
        if Link::from_fragment(&fragment).is_some() {
            // A link was opened in a tab that already had the app.
            return drop(location().reload());
        }
        let session_id = fragment.strip_prefix(SESSION_PREFIX).unwrap_or_default();
        if self.session_id.get_untracked() != session_id {
            self.problem.set(None);
            self.session_id.set(session_id.to_owned());
            self.update(|client| client.open(session_id));
        }
    }

    /// `None` if this browser has neither a link nor a host.
    async fn identify(self, link: Option<Link>) -> Result<Option<Identity>, StorageError> {
        let database = Database::open().await?;
        let last_host: Option<PublicKey> = database.current_host().await?.and_then(|id| id.parse().ok());
        let Some(host) = link.as_ref().map(|link| link.host).or(last_host) else { return Ok(None) };
        let storage = Rc::new(Storage::new(database, host.to_string(), move || self.read_storage()));
        // The key is stored before it is used, so a pairing whose last answer is lost still counts.
        let device = storage.device_key_or(PrivateKey::generate()).await?;
        self.storage.set_value(Some(storage));
        self.read_storage();
        Ok(Some(Identity { host, device, should_pair: link.is_some() && last_host != Some(host), link }))
    }
}

/// The secret leaves the address bar at once.
fn take_link() -> Option<Result<Link, Refusal>> {
    let link = Link::from_fragment(&location().hash().ok()?)?;
    let _ = window().history().and_then(|history| history.replace_state_with_url(&JsValue::NULL, "", Some("#/")));
    Some(link)
}

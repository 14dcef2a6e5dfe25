//! The service worker, and this browser's push subscription. One VAPID key, made here, serves all of its hosts.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use gloo_events::EventListener;
use js_sys::{Reflect, Uint8Array};
use leptos::prelude::*;
use leptos::task::spawn_local;
use prost::Message;
use protocol::client_message::Body;
use protocol::{Introduce, PushKeys, PushSubscription};
use wasm_bindgen::{JsCast, JsValue};

use super::{App, Fleet};
use crate::js::{call, get, global, literal, settle};
use crate::text::tr;

const RECORD: &str = "push";

#[derive(Clone, PartialEq)]
pub enum Push {
    /// The hosts keep whatever they were last told.
    Unknown,
    Off,
    On(PushSubscription),
    /// The page is not served over HTTPS.
    Insecure,
    /// As in Safari on iOS, until the app is on the Home Screen.
    Unsupported,
    Denied,
    /// With the browser's words.
    Failed(String),
}

impl Fleet {
    pub(super) async fn install(self) {
        let workers = global("navigator.serviceWorker");
        let Some(target) = workers.dyn_ref::<web_sys::EventTarget>() else {
            return self.push.set(if window().is_secure_context() {
                Push::Unsupported
            } else {
                Push::Insecure
            });
        };
        // The first worker to take control is no update.
        let mut is_controlled = get(&workers, "controller").is_truthy();
        let changed = move |_: &web_sys::Event| {
            self.has_update
                .set(std::mem::replace(&mut is_controlled, true))
        };
        EventListener::new(target, "controllerchange", changed).forget();
        let registering = call(&workers, "register", &["/sw.js".into()]);
        let keys = self.stored_keys().await;
        if keys.is_none() {
            self.push.set(if global("PushManager").is_truthy() {
                Push::Off
            } else {
                Push::Unsupported
            });
        }
        let _ = registering.await;
        if let Some(keys) = keys {
            self.subscribe(keys).await;
        }
    }

    /// An installed app can stay open for weeks.
    pub(super) fn look_for_update(self) {
        spawn_local(async {
            if let Ok(registration) = registration().await {
                // The browser joins the first to any check that is under way, which may have asked an older server.
                for _ in 0..2 {
                    let _ = call(&registration, "update", &[]).await;
                }
            }
        });
    }

    pub fn turn_push_on(self) {
        let asking = call(&global("Notification"), "requestPermission", &[]);
        spawn_local(async move {
            let _ = asking.await;
            // A subscription that is left over is bound to a key that is gone.
            let _ = unsubscribe().await;
            match new_keys().await {
                Ok(keys) if self.store_keys(&keys).await => self.subscribe(keys).await,
                Ok(_) => self
                    .push
                    .set(Push::Failed(tr!(error_draft_storage).to_owned())),
                Err(error) => self.push.set(failure(&error)),
            }
        });
    }

    pub fn turn_push_off(self) {
        spawn_local(async move {
            self.store_keys(&PushKeys::default()).await;
            self.push.set(Push::Off);
            let _ = unsubscribe().await;
        });
    }

    /// Gives the subscription that there is, or renews one that has expired.
    async fn subscribe(self, keys: PushKeys) {
        if global("Notification.permission") != "granted" {
            return self.push.set(Push::Denied);
        }
        let subscribing = async {
            let options = literal(r#"{"userVisibleOnly": true}"#);
            Reflect::set(
                &options,
                &"applicationServerKey".into(),
                &Uint8Array::from(&keys.public_key[..]),
            )?;
            let subscription = call(
                &get(&registration().await?, "pushManager"),
                "subscribe",
                &[options],
            )
            .await?;
            let key = async |name: &str| {
                call(&subscription, "getKey", &[name.into()])
                    .await
                    .map(|key| Uint8Array::new(&key).to_vec())
            };
            let endpoint = get(&subscription, "endpoint")
                .as_string()
                .unwrap_or_default();
            let (p256dh, auth) = (key("p256dh").await?, key("auth").await?);
            Ok(PushSubscription {
                endpoint,
                p256dh,
                auth,
                vapid_key: keys.private_key,
                wording: Vec::new(),
            })
        };
        self.push.set(
            subscribing
                .await
                .map_or_else(|error: JsValue| failure(&error), Push::On),
        );
    }

    async fn stored_keys(self) -> Option<PushKeys> {
        PushKeys::decode(&self.database.get_value()?.get(RECORD).await.ok()??[..])
            .ok()
            .filter(|keys| !keys.private_key.is_empty())
    }

    async fn store_keys(self, keys: &PushKeys) -> bool {
        let Some(database) = self.database.get_value() else {
            return false;
        };
        database.put(RECORD, &keys.encode_to_vec()).await.is_ok()
    }
}

impl App {
    /// Tells the host this device's name and subscription, on every connection and after every change.
    pub(super) fn introduce(self) {
        let wording = [
            tr!(notice_plan),
            tr!(notice_question),
            tr!(notice_approval),
            tr!(notice_finished),
            tr!(notice_failed),
        ];
        let push = match self.fleet.push.get() {
            _ if !self.is_online() => return,
            Push::Unknown | Push::Failed(_) => return,
            Push::On(subscription) => Some(PushSubscription {
                wording: wording.map(str::to_owned).to_vec(),
                ..subscription
            }),
            _ => None,
        };
        let name = client::device::name(&window().navigator().user_agent().unwrap_or_default());
        spawn_local(async move {
            // Another tab may have turned notifications on or off since this one looked.
            if self.fleet.stored_keys().await.is_some() == push.is_some()
                || self.fleet.push.get_untracked() == Push::Denied
            {
                self.ask(Body::Introduce(Introduce { name, push }));
            }
        });
    }
}

async fn registration() -> Result<JsValue, JsValue> {
    settle(global("navigator.serviceWorker.ready").dyn_into()?).await
}

pub(super) async fn unsubscribe() -> Result<JsValue, JsValue> {
    let subscription = call(
        &get(&registration().await?, "pushManager"),
        "getSubscription",
        &[],
    )
    .await?;
    call(&subscription, "unsubscribe", &[]).await
}

async fn new_keys() -> Result<PushKeys, JsValue> {
    let (crypto, algorithm) = (
        global("crypto.subtle"),
        literal(r#"{"name": "ECDSA", "namedCurve": "P-256"}"#),
    );
    let pair = call(
        &crypto,
        "generateKey",
        &[algorithm, true.into(), literal(r#"["sign"]"#)],
    )
    .await?;
    let private = call(
        &crypto,
        "exportKey",
        &["jwk".into(), get(&pair, "privateKey")],
    )
    .await?;
    let public = call(
        &crypto,
        "exportKey",
        &["raw".into(), get(&pair, "publicKey")],
    )
    .await?;
    let private_key = BASE64_URL_SAFE_NO_PAD
        .decode(get(&private, "d").as_string().unwrap_or_default())
        .unwrap_or_default();
    Ok(PushKeys {
        private_key,
        public_key: Uint8Array::new(&public).to_vec(),
    })
}

fn failure(error: &JsValue) -> Push {
    Push::Failed(get(error, "message").as_string().unwrap_or_default())
}

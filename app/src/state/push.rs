//! The service worker, and this browser's push subscription.
//!
//! One VAPID key, which is made here, serves all of the browser's hosts.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use gloo_events::EventListener;
use js_sys::{Promise, Reflect, Uint8Array};
use leptos::prelude::*;
use leptos::task::spawn_local;
use prost::Message;
use protocol::client_message::Body;
use protocol::{Introduce, PushKeys, PushSubscription};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;

use super::{App, Hosts};
use crate::browser::js;
use crate::text::t;

/// The name of the stored record that holds the VAPID key.
const KEYS_RECORD: &str = "push";

/// Whether this browser gets notifications, or why it cannot.
#[derive(Clone, PartialEq)]
pub enum Push {
    /// It is not known yet, so the hosts keep whatever they were last told.
    Unknown,
    Off,
    On(PushSubscription),
    /// The page is not served over HTTPS.
    Insecure,
    /// The browser has no push, as Safari on iOS has none until the app is on the Home Screen.
    Unsupported,
    Denied,
    /// Subscribing failed, for the reason that the browser gave.
    Failed(String),
}

impl Hosts {
    /// Registers the service worker, and renews the push subscription if there was one.
    pub(super) async fn install_service_worker(self) {
        let workers = js::global("navigator.serviceWorker");
        let Some(target) = workers.dyn_ref::<web_sys::EventTarget>() else {
            self.push.set(if window().is_secure_context() {
                Push::Unsupported
            } else {
                Push::Insecure
            });
            return;
        };

        // The first worker to take control is no update.
        let mut is_controlled = js::get(&workers, "controller").is_truthy();
        let listener = EventListener::new(target, "controllerchange", move |_| {
            self.has_update.set(is_controlled);
            is_controlled = true;
        });
        listener.forget();

        let registering = js::call(&workers, "register", &["/sw.js".into()]);
        let keys = self.stored_keys().await;
        if keys.is_none() {
            self.push.set(if js::global("PushManager").is_truthy() {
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

    /// Has the browser look for a newer app, since an installed one can stay open for weeks.
    pub(super) fn look_for_update(self) {
        spawn_local(async {
            let Ok(registration) = registration().await else {
                return;
            };
            // The browser joins the first check to any that is under way, which may have asked an
            // older server.
            for _ in 0..2 {
                let _ = js::call(&registration, "update", &[]).await;
            }
        });
    }

    /// Asks for permission, and subscribes with a new key. It must be called in a user's gesture.
    pub fn turn_push_on(self) {
        let asking = js::call(&js::global("Notification"), "requestPermission", &[]);
        spawn_local(async move {
            let _ = asking.await;
            // A subscription that is left over is bound to a key that is gone.
            let _ = unsubscribe().await;

            let keys = match generate_keys().await {
                Ok(keys) => keys,
                Err(error) => return self.push.set(failure(&error)),
            };
            if self.store_keys(&keys).await {
                self.subscribe(keys).await;
            } else {
                self.push.set(Push::Failed(t!("error-draft-storage")));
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

    async fn subscribe(self, keys: PushKeys) {
        if js::global("Notification.permission") != "granted" {
            self.push.set(Push::Denied);
            return;
        }
        match subscription(keys).await {
            Ok(subscription) => self.push.set(Push::On(subscription)),
            Err(error) => self.push.set(failure(&error)),
        }
    }

    /// Returns the VAPID key, unless notifications are off.
    async fn stored_keys(self) -> Option<PushKeys> {
        let database = self.database.get_value()?;
        let bytes = database.get(KEYS_RECORD).await.ok()??;
        let keys = PushKeys::decode(&bytes[..]).ok();
        keys.filter(|keys| !keys.private_key.is_empty())
    }

    /// Stores the VAPID key, and says whether that worked.
    async fn store_keys(self, keys: &PushKeys) -> bool {
        let Some(database) = self.database.get_value() else {
            return false;
        };
        let record = (KEYS_RECORD.to_owned(), keys.encode_to_vec());
        database.write(&[record]).await.is_ok()
    }
}

impl App {
    /// Tells the host this device's name and subscription.
    ///
    /// It runs in an effect, and so on every connection and after every change.
    pub(super) fn introduce_device(self) {
        let wording = vec![
            t!("notice-plan"),
            t!("notice-question"),
            t!("notice-approval"),
            t!("notice-finished"),
            t!("notice-failed"),
            t!("notice-checks-passed"),
            t!("notice-check-failed"),
            t!("notice-committed"),
            t!("notice-pushed"),
            t!("notice-pull-request"),
            t!("notice-merged"),
            t!("notice-not-landed"),
        ];
        let status = self.hosts.push.get();
        if !self.is_online() {
            return;
        }
        let push = match status {
            Push::Unknown | Push::Failed(_) => return,
            Push::On(subscription) => Some(PushSubscription {
                wording,
                ..subscription
            }),
            Push::Off | Push::Insecure | Push::Unsupported | Push::Denied => None,
        };
        let user_agent = window().navigator().user_agent().unwrap_or_default();
        let name = client::device::name(&user_agent);

        spawn_local(async move {
            // Another tab may have turned notifications on or off since this one looked.
            let is_up_to_date = self.hosts.stored_keys().await.is_some() == push.is_some();
            if is_up_to_date || self.hosts.push.get_untracked() == Push::Denied {
                self.request(Body::Introduce(Introduce { name, push }));
            }
        });
    }
}

/// Waits until the service worker is active.
async fn registration() -> Result<JsValue, JsValue> {
    let ready: Promise = js::global("navigator.serviceWorker.ready").dyn_into()?;
    JsFuture::from(ready).await
}

async fn push_manager() -> Result<JsValue, JsValue> {
    Ok(js::get(&registration().await?, "pushManager"))
}

/// Returns the subscription that there is, or renews one that has expired.
async fn subscription(keys: PushKeys) -> Result<PushSubscription, JsValue> {
    let options = js::json(r#"{"userVisibleOnly": true}"#);
    let public_key = Uint8Array::from(&keys.public_key[..]);
    Reflect::set(&options, &"applicationServerKey".into(), &public_key)?;

    let subscription = js::call(&push_manager().await?, "subscribe", &[options]).await?;
    Ok(PushSubscription {
        endpoint: js::get_string(&subscription, "endpoint"),
        p256dh: subscription_key(&subscription, "p256dh").await?,
        auth: subscription_key(&subscription, "auth").await?,
        vapid_key: keys.private_key,
        wording: Vec::new(),
    })
}

async fn subscription_key(subscription: &JsValue, name: &str) -> Result<Vec<u8>, JsValue> {
    let key = js::call(subscription, "getKey", &[name.into()]).await?;
    Ok(Uint8Array::new(&key).to_vec())
}

pub(super) async fn unsubscribe() -> Result<(), JsValue> {
    let subscription = js::call(&push_manager().await?, "getSubscription", &[]).await?;
    js::call(&subscription, "unsubscribe", &[]).await?;
    Ok(())
}

async fn generate_keys() -> Result<PushKeys, JsValue> {
    let crypto = js::global("crypto.subtle");
    let algorithm = js::json(r#"{"name": "ECDSA", "namedCurve": "P-256"}"#);
    let is_extractable = JsValue::TRUE;
    let uses = js::json(r#"["sign"]"#);
    let pair = js::call(&crypto, "generateKey", &[algorithm, is_extractable, uses]).await?;

    let export = |format: &str, half: &str| {
        js::call(&crypto, "exportKey", &[format.into(), js::get(&pair, half)])
    };
    let private = export("jwk", "privateKey").await?;
    let public = export("raw", "publicKey").await?;

    let private_key = BASE64_URL_SAFE_NO_PAD.decode(js::get_string(&private, "d"));
    Ok(PushKeys {
        private_key: private_key.unwrap_or_default(),
        public_key: Uint8Array::new(&public).to_vec(),
    })
}

fn failure(error: &JsValue) -> Push {
    Push::Failed(js::get_string(error, "message"))
}

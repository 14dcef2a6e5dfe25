//! Web Push, the webhook, and keeping the machine awake.

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use countersign_e2e::{Host, Model, Reply, Scenario, Server, Tab, eventually};
use p256::elliptic_curve::sec1::ToEncodedPoint;
use ring::signature::{ECDSA_P256_SHA256_FIXED, UnparsedPublicKey};
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::{APPROVED, ASK, plan, slow_command};

const PRIVATE_KEY: [u8; 32] = [7; 32];
const AUTH: [u8; 16] = [9; 16];
const DECRYPT: &str = "const [modules, body, key, authSecret] = process.argv.slice(1);
    const privateKey = require('crypto').createECDH('prime256v1');
    privateKey.setPrivateKey(key, 'base64url');
    process.stdout.write(require(modules + '/http_ece').decrypt(Buffer.from(body, 'base64url'), {privateKey, authSecret}))";

/// A server that takes every request. Gives its URL.
async fn service() -> (String, UnboundedReceiver<(HeaderMap, Bytes)>) {
    let (listener, (sender, requests)) = (
        tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(),
        unbounded_channel(),
    );
    let url = format!("http://{}", listener.local_addr().unwrap());
    let take = async move |headers: HeaderMap, body: Bytes| {
        sender
            .send((headers, body))
            .map_or(StatusCode::GONE, |()| StatusCode::CREATED)
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(take)).into_future());
    (url, requests)
}

/// Chromium can subscribe only with Google's service, so that one step is played here.
async fn subscribe(phone: &Tab, endpoint: &str) -> Vec<u8> {
    let public = p256::SecretKey::from_slice(&PRIVATE_KEY)
        .unwrap()
        .public_key()
        .to_encoded_point(false);
    let keys = json!({"p256dh": public.as_bytes(), "auth": AUTH});
    let script = format!(
        "PushManager.prototype.subscribe = async ({{applicationServerKey}}) => {{
            window.vapid = [...applicationServerKey];
            return {{endpoint: '{endpoint}', getKey: (name) => new Uint8Array(({keys})[name]).buffer}};
        }}; true"
    );
    phone.context.add_init_script(&script).await.unwrap();
    phone.evaluate(&script).await;
    phone
        .context
        .grant_permissions(&["notifications"], None)
        .await
        .unwrap();
    for button in ["Show sessions", "Settings", "Turn on"] {
        phone.click(button).await;
    }
    phone.sees("Turn off").await;
    serde_json::from_value(phone.evaluate("window.vapid").await).unwrap()
}

/// Checks the signature with ring, and decrypts with Node's http_ece.
fn open((headers, body): (HeaderMap, Bytes), vapid: &[u8], service: &str) -> String {
    let (token, key) = headers["authorization"]
        .to_str()
        .unwrap()
        .strip_prefix("vapid t=")
        .unwrap()
        .split_once(", k=")
        .unwrap();
    let (signed, signature) = token.rsplit_once('.').unwrap();
    assert_eq!(BASE64.decode(key).unwrap(), vapid);
    UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, vapid)
        .verify(signed.as_bytes(), &BASE64.decode(signature).unwrap())
        .unwrap();
    let claims: Value =
        serde_json::from_slice(&BASE64.decode(signed.split_once('.').unwrap().1).unwrap()).unwrap();
    let life = claims["exp"].as_u64().unwrap() - std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    assert!(
        claims["aud"] == service
            && life < 24 * 3600
            && headers["content-encoding"] == "aes128gcm"
            && headers.contains_key("ttl")
    );

    let mut node = std::process::Command::new(std::env::var("PLAYWRIGHT_NODE_EXE").unwrap());
    node.args([
        "-e",
        DECRYPT,
        "--",
        &std::env::var("COUNTERSIGN_NODE_MODULES").unwrap(),
    ]);
    let output = node
        .args([&body[..], &PRIVATE_KEY, &AUTH].map(|bytes| BASE64.encode(bytes)))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

async fn deliver(phone: &Tab, payload: &str) {
    let (devtools, (sender, mut ids)) = (
        phone.context.new_cdp_session(&phone.page).await.unwrap(),
        unbounded_channel(),
    );
    devtools.on(
        "ServiceWorker.workerRegistrationUpdated",
        move |event: Value| {
            let _ = event
                .pointer("/registrations/0/registrationId")
                .map(|id| sender.send(id.clone()));
            async { Ok(()) }
        },
    );
    devtools.send("ServiceWorker.enable", None).await.unwrap();
    let message = json!({"origin": phone.network.url, "registrationId": ids.recv().await.unwrap(), "data": payload});
    devtools
        .send("ServiceWorker.deliverPushMessage", Some(message))
        .await
        .unwrap();
}

async fn has_push(host: &Host, expected: bool) {
    eventually(async || {
        Some(host.call("device.list", json!({})).await)
            .filter(|list| list["devices"][0]["push"] != expected)
            .map_or(Ok(()), |list| Err(list.to_string()))
    })
    .await;
}

#[tokio::test]
async fn two_hosts_push_with_the_phones_one_key_and_a_tap_opens_the_card() {
    let replies = [
        plan(),
        Reply::to(APPROVED).says("Done."),
        Reply::to("Break").fails(400, "No."),
    ];
    Scenario::run_in_full_chromium(replies, async |scenario| {
        let (gateway, (url, mut pushes)) = (Server::gateway(&[]).await, service().await);
        let other_model = Model::start([Reply::to("hello").says("Hello!")]).await;
        let mut other = Host::start([other_model.flags(), vec![format!("--gateway={}", gateway.front.url)]].concat()).await;
        [&scenario.host, &other].iter().for_each(|host| host.configure(&format!("[notify]\npush_services = ['{url}']")));
        other.kill().await;
        scenario.dial(&gateway.front.url, &gateway).await;
        other.restart().await;
        let phone = scenario.pair_phone(&gateway, &[]).await;
        let vapid = subscribe(&phone, &format!("{url}/send/phone")).await;
        has_push(&scenario.host, true).await;
        phone.goto(other.link_from(&["pair"]).await.split_once('#').unwrap().1).await;
        has_push(&other, true).await;

        other.session(false, "hello").await;
        assert!(open(pushes.recv().await.unwrap(), &vapid, &url).contains("The agent has finished"));
        let id = scenario.host.session(true, ASK).await;
        deliver(&phone, &open(pushes.recv().await.unwrap(), &vapid, &url)).await;
        let shown = "navigator.serviceWorker.ready.then((registration) => registration.getNotifications())";
        phone.holds(&format!("{shown}.then(([shown]) => shown?.title === 'A plan needs your approval' && shown.body.startsWith('{ASK} · '))")).await;
        let tap = "self.registration.getNotifications().then(([notification]) => dispatchEvent(Object.assign(new Event('notificationclick'), {notification, waitUntil: (done) => done.catch(() => {})})))";
        phone.context.service_workers()[0].evaluate::<Value, ()>(tap, None).await.unwrap();

        // The run ends while the phone is watching, so the next push is about the failure.
        phone.click("Approve and start").await;
        scenario.host.until(&id, "/status", "idle").await;
        phone.sees("Done.").await;
        phone.composer().click(None).await.unwrap();
        scenario.host.session(false, "Break").await;
        assert!(open(pushes.recv().await.unwrap(), &vapid, &url).contains("The run failed"));

        drop(pushes);
        other.session(false, "anything").await;
        has_push(&other, false).await;
    })
    .await;
}

#[tokio::test]
async fn the_webhook_carries_no_content_unless_it_is_asked_to() {
    let (model, (url, mut calls)) = (Model::start([plan(), plan()]).await, service().await);
    let mut host =
        Host::start([model.flags(), vec!["--public-url=https://desk.test".into()]].concat()).await;
    for (setting, text) in [
        ("", String::new()),
        ("webhook_titles = true", format!(": {ASK}")),
    ] {
        host.configure(&format!("[notify]\nwebhook = '{url}/topic'\n{setting}"));
        host.restart().await;
        let id = host.session(true, ASK).await;
        let (headers, body) = calls.recv().await.unwrap();
        assert_eq!(body, format!("A plan needs your approval{text}"));
        assert_eq!(
            headers["click"],
            format!("https://desk.test/#/session/{id}")
        );
    }
}

#[tokio::test]
async fn the_machine_is_held_awake_during_a_run_and_if_asked_while_a_plan_waits() {
    let model = Model::start([slow_command(ASK), Reply::to("built").says("Done."), plan()]).await;
    let mut host = Host::start(model.flags()).await;
    let mark = host.home().join("awake");
    let is_held = async |expected: bool| {
        eventually(async || {
            (mark.exists() == expected)
                .then_some(())
                .ok_or(format!("never {expected}"))
        })
        .await
    };
    let inhibitor = "[power]\ninhibitor = ['/bin/sh', '-c', 'touch ~/awake; cat; rm ~/awake']";
    host.configure(inhibitor);
    host.restart().await;
    host.session(false, ASK).await;
    is_held(true).await;
    host.shell("touch go");
    is_held(false).await;

    host.until(&host.session(true, ASK).await, "/status", "waiting")
        .await;
    host.kill().await;
    is_held(false).await;
    host.configure(&format!("{inhibitor}\nkeep_awake = 'waiting'"));
    host.restart().await;
    is_held(true).await;
    host.kill().await;
    is_held(false).await;
}

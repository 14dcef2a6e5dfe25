//! Gateways and NATS learn nothing: every byte through them, and every file of theirs, is searched.

use channel::PrivateKey;
use countersign_e2e::{JOIN_TOKEN, Network, Reply, Scenario, Server, eventually};
use protocol::relay_frame::Frame;
use serde_json::json;

use crate::APPROVED;
use crate::gateway::Socket;

const SECRETS: [&str; 4] = [
    "Rename the quokka ledger",
    "Migrate wombat invoices",
    "src/numbat-accounts.rs",
    "The bilby totals agree",
];

/// A client's WebSocket frames are XORed with four repeating bytes. XORing each byte with the fourth after it removes them.
fn holds(bytes: &[u8], text: &str) -> bool {
    let unmasked =
        |bytes: &[u8]| -> Vec<u8> { bytes.windows(5).map(|five| five[0] ^ five[4]).collect() };
    let wanted = unmasked(text.as_bytes());
    unmasked(bytes)
        .windows(wanted.len())
        .any(|window| window == wanted)
}

/// A browser's gateway, NATS, and a host's gateway.
struct Between([Server; 3]);

impl Between {
    async fn start() -> Self {
        let nats = Server::nats().await;
        Self([
            Server::gateway_on(&nats).await,
            Server::gateway_on(&nats).await,
            nats,
        ])
    }

    /// The places where `text` can be read.
    fn leaks(&self, browser: &Network, text: &str) -> Vec<&'static str> {
        let [near, far, nats] = &self.0;
        let places = [
            ("the browser's link", browser.recordings()),
            ("the host's link", far.front.recordings()),
            ("NATS's links", nats.front.recordings()),
            ("NATS's files", nats.files()),
            ("the gateways' files", [near.files(), far.files()].concat()),
        ];
        places
            .into_iter()
            .filter(|(_, all)| all.iter().any(|bytes| holds(bytes, text)))
            .map(|(place, _)| place)
            .collect()
    }
}

#[tokio::test]
async fn no_prompt_plan_title_or_path_is_readable_on_the_way() {
    let [prompt, plan, path, answer] = SECRETS;
    let replies = [
        Reply::to(prompt).plans(&format!("# {plan}\n\n1. Write `{path}`.")),
        Reply::to(APPROVED).calls("Write", json!({"path": path, "content": answer})),
        Reply::to("Saved").says(answer),
    ];
    Scenario::run(replies, async |scenario| {
        let between = Between::start().await;
        let [near, far, _] = &between.0;
        scenario.dial(&far.front.url, far).await;
        let phone = scenario.pair_phone(near, &[]).await;
        phone.send(&format!("/plan {prompt}")).await;
        phone.click("Approve and start").await;
        phone.sees(answer).await;

        let workspace = scenario.host.workspace.display().to_string();
        for secret in SECRETS.into_iter().chain([workspace.as_str()]) {
            assert_eq!(between.leaks(&phone.network, secret), [""; 0], "{secret}");
        }
        // The host's id is no secret, and shows that this traffic was recorded.
        let host_id = channel::Link::from_text(&scenario.host.printed_link)
            .unwrap()
            .host
            .to_string();
        assert_eq!(between.leaks(&phone.network, &host_id).len(), 4);
    })
    .await;
}

#[tokio::test]
async fn with_sealing_turned_off_the_same_search_finds_the_text_on_every_link() {
    let (between, key) = (Between::start().await, PrivateKey::generate());
    let [near, far, _] = &between.0;
    let (connections, mut accepted) = tokio::sync::mpsc::unbounded_channel();
    let uplink = gateway::Uplink::dial(&far.front.url, JOIN_TOKEN, &key)
        .await
        .unwrap();
    tokio::spawn(uplink.serve(move |connection| drop(connections.send(connection))));
    eventually(async || {
        (between
            .leaks(&near.front, &key.public().to_string())
            .contains(&"NATS's files"))
        .then_some(())
        .ok_or(String::new())
    })
    .await;

    let mut browser = Socket::to(&near.front.url, key.public().to_string()).await;
    browser.send(Frame::Sealed(SECRETS[0].into())).await;
    let mut host = accepted.recv().await.unwrap();
    host.incoming.recv().await.unwrap();
    host.outgoing.send(SECRETS[1].into()).await.unwrap();
    browser.receive().await.unwrap();
    for secret in &SECRETS[..2] {
        assert_eq!(
            between.leaks(&near.front, secret),
            [
                "the browser's link",
                "the host's link",
                "NATS's links",
                "NATS's files"
            ]
        );
    }
}

//! Who and what is kept out.

use channel::{Connecting, Link, PrivateKey};
use countersign_e2e::{Host, Reply, Scenario, TOKEN};
use futures::{SinkExt, StreamExt};
use prost::Message as _;
use protocol::relay_frame::Frame;
use protocol::{ChannelFrame, Hello, Reason, RelayFrame, VERSION};
use tokio_tungstenite::connect_async;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::ASK;

const CALLS: [&str; 18] = [
    "session.create",
    "session.prompt",
    "session.inject",
    "session.setPlanMode",
    "session.stop",
    "session.resume",
    "session.get",
    "plan.decide",
    "approval.decide",
    "question.answer",
    "session.setPermissions",
    "session.setModel",
    "session.scheduleResume",
    "model.list",
    "mcp.list",
    "device.pair",
    "device.list",
    "device.revoke",
];

fn socket_url(host: &Host) -> String {
    format!("{}/ws", host.url.replace("http", "ws"))
}

fn binary(frame: Frame) -> Message {
    Message::binary(RelayFrame { frame: Some(frame) }.encode_to_vec())
}

/// Sends the messages, and returns the reason of the refusal that must be the first answer.
async fn refusal(host: &Host, messages: Vec<Message>) -> Reason {
    let (mut socket, _) = connect_async(socket_url(host)).await.unwrap();
    for message in messages {
        socket.send(message).await.unwrap();
    }

    let answer = socket.next().await.unwrap().unwrap();
    let decoded = RelayFrame::decode(answer.into_data()).unwrap();
    match decoded.frame.unwrap() {
        Frame::Refusal(refusal) => refusal.reason(),
        Frame::Sealed(sealed) => ChannelFrame::decode(&sealed[..])
            .unwrap()
            .refusal
            .unwrap()
            .reason(),
        Frame::Hello(_) => panic!("a hello"),
    }
}

#[tokio::test]
async fn no_token_a_foreign_origin_and_an_unlisted_host_are_refused() {
    let host = Host::start(Vec::new()).await;
    let post = |name: &str| {
        host.http
            .post(format!("{}/api/{name}", host.url))
            .body("{}")
    };
    let get = |path: &str| host.http.get(format!("{}{path}", host.url));

    for name in CALLS {
        for request in [
            post(name),
            post(name).bearer_auth("wrong"),
            post(name).bearer_auth(""),
        ] {
            assert_eq!(request.send().await.unwrap().status(), 401, "{name}");
        }
    }

    let foreign = [
        ("origin", "http://other.test"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("host", "other.test"),
        ("host", "127.0.0.1.other.test"),
    ];

    for (header, value) in foreign {
        for request in CALLS
            .map(post)
            .into_iter()
            .chain(["/", "/healthz"].map(get))
        {
            assert_eq!(
                request
                    .bearer_auth(TOKEN)
                    .header(header, value)
                    .send()
                    .await
                    .unwrap()
                    .status(),
                403,
                "{value}"
            );
        }

        let mut upgrade = socket_url(&host).into_client_request().unwrap();
        upgrade.headers_mut().insert(header, value.parse().unwrap());
        assert!(
            connect_async(upgrade)
                .await
                .unwrap_err()
                .to_string()
                .contains("403"),
            "{value}"
        );
    }

    assert_eq!(get("/healthz").send().await.unwrap().status(), 200);
    assert_eq!(
        post("session.create")
            .bearer_auth(TOKEN)
            .send()
            .await
            .unwrap()
            .status(),
        200
    );
}

#[tokio::test]
async fn the_socket_names_the_cause_of_each_refusal() {
    let host = Host::start(Vec::new()).await;
    let fragment = &host.printed_link[host.printed_link.find('#').unwrap()..];
    let key = Link::from_fragment(fragment).unwrap().unwrap().host;
    let hello = |version, host_id: &str| {
        binary(Frame::Hello(Hello {
            version,
            host_id: host_id.into(),
        }))
    };
    let open = || hello(VERSION, &key.to_string());
    let reconnect = |host_key| {
        let (_, first_frame) =
            Connecting::reconnect(&PrivateKey::generate(), host_key, &[]).unwrap();
        binary(Frame::Sealed(first_frame))
    };

    for (messages, reason) in [
        (vec![Message::text("hello")], Reason::Invalid),
        (vec![Message::binary(vec![0xff; 9])], Reason::Invalid),
        (vec![reconnect(key)], Reason::Invalid),
        (vec![hello(VERSION + 1, "")], Reason::Version),
        (vec![hello(VERSION, "another host")], Reason::HostAway),
        (
            vec![open(), binary(Frame::Sealed(vec![0xff; 9]))],
            Reason::Invalid,
        ),
        (
            vec![open(), reconnect(PrivateKey::generate().public())],
            Reason::Unauthorized,
        ),
        (vec![open(), reconnect(key)], Reason::UnknownDevice),
    ] {
        assert_eq!(refusal(&host, messages).await, reason);
    }
}

#[tokio::test]
async fn a_hostile_plan_runs_nothing_and_fetches_nothing() {
    let plan = "# <script>window.ran = 1</script>\n\n1. <img src=x onerror=\"window.ran = 1\">\n\
        2. [Open me](javascript:window.ran=1)\n\
        3. ![A cat](http://127.0.0.1:1/cat.png)\n\n| a |\n|--:|\n| 1 |";
    Scenario::run([Reply::to(ASK).plans(plan)], async |scenario| {
        let (tab, _) = scenario.begin_planning(ASK).await;
        tab.page
            .get_by_text("Open me", true)
            .click(None)
            .await
            .unwrap();
        tab.golden("plan-hostile").await;
        tab.until_true(
            "window.ran === undefined && !document.querySelector('main img, main script')",
        )
        .await;
    })
    .await;
}

//! `CONNECT`, and the gate's part in it.

use protocol::Contact;

use crate::fixture::{Server, Setup, assert_status, soon};

#[tokio::test]
async fn a_tunnel_carries_early_bytes_and_each_half_closes_alone() {
    let server = Server::start().await;
    let proxy = Setup::with_server(&server).start();

    let mut client = proxy
        .send("CONNECT example.org:443 HTTP/1.1\r\n\r\nearly")
        .await;
    assert_status(&client.head().await, 200);
    client.send(" and late").await;
    client.finish().await;
    let mut peer = server.accept().await;
    assert_eq!(peer.rest().await, "early and late");
    peer.send("answer").await;
    drop(peer);
    assert_eq!(client.rest().await, "answer");

    let (mut client, mut peer) = proxy.tunnel("example.org:443", &server).await;
    peer.finish().await;
    assert_eq!(client.rest().await, "");
    client.send("still heard").await;
    peer.expect("still heard").await;

    let contact = Contact::with_domain("example.org", 443);
    assert_eq!(proxy.gate.state().reached, [contact.clone(), contact]);
}

#[tokio::test]
async fn a_name_is_looked_up_once_and_only_after_it_is_admitted() {
    let server = Server::start().await;
    let proxy = Setup::with_server(&server).allowing(&[]).start();

    let mut client = proxy.ask_for_tunnel("example.org:443").await;
    let mut neighbour = proxy.ask_for_tunnel("www.example.org:443").await;
    soon(proxy.gate.until(|state| state.waiting == 2)).await;
    proxy
        .gate
        .change(|state| state.denied.push("www.example.org".into()));
    let refusal = neighbour.rest().await;
    assert_status(&refusal, 403);
    assert!(refusal.ends_with("The user denied www.example.org.\n"));
    assert!(proxy.lookups().is_empty());

    proxy
        .gate
        .change(|state| state.allowed.push("example.org".into()));
    assert_status(&client.head().await, 200);
    assert_eq!(proxy.lookups(), ["example.org"]);
    assert!(proxy.gate.state().refused.is_empty());
}

#[tokio::test]
async fn a_client_that_hangs_up_stops_waiting() {
    let proxy = Setup::default().allowing(&[]).start();
    let upload = "x".repeat(30_000);
    let requests = [
        "CONNECT example.org:443 HTTP/1.1\r\n\r\n".to_owned(),
        "CONNECT example.org:443 HTTP/1.1\r\n\r\nearly".to_owned(),
        "GET http://example.org/ HTTP/1.1\r\n\r\n".to_owned(),
        format!("PUT http://example.org/ HTTP/1.1\r\nContent-Length: 90000\r\n\r\n{upload}"),
    ];
    for request in requests {
        let client = proxy.send(&request).await;
        soon(proxy.gate.until(|state| state.waiting == 1)).await;
        drop(client);
        soon(proxy.gate.until(|state| state.waiting == 0)).await;
    }
}

#[tokio::test]
async fn no_byte_passes_if_the_domain_is_revoked_while_the_contact_is_recorded() {
    let requests = [
        "CONNECT example.org:443 HTTP/1.1\r\n\r\nearly",
        "GET http://example.org/ HTTP/1.1\r\n\r\n",
    ];
    for request in requests {
        let server = Server::start().await;
        let proxy = Setup::with_server(&server).start();
        proxy.gate.change(|state| state.holds_reached = true);

        let _client = proxy.send(request).await;
        let mut peer = server.accept().await;
        soon(proxy.gate.until(|state| !state.reached.is_empty())).await;
        proxy.gate.change(|state| {
            state.allowed.clear();
            state.holds_reached = false;
        });
        assert_eq!(peer.rest().await, "");
    }
}

#[tokio::test]
async fn revoking_a_domain_closes_its_tunnels_and_no_others() {
    let server = Server::start().await;
    let mut setup = Setup::with_server(&server).allowing(&["example.com", "example.org"]);
    setup.names.push(("example.com", server.address));
    let proxy = setup.start();
    let (mut client, mut peer) = proxy.tunnel("example.org:443", &server).await;
    let (mut other_client, mut other_peer) = proxy.tunnel("example.com:443", &server).await;

    proxy.gate.change(|state| state.allowed.truncate(1));
    assert_eq!(client.rest().await, "");
    assert_eq!(peer.rest().await, "");
    other_client.send("open").await;
    other_peer.expect("open").await;
}

#[tokio::test]
async fn dropping_the_proxy_closes_everything() {
    let server = Server::start().await;
    let proxy = Setup::with_server(&server)
        .allowing(&["example.org"])
        .start();
    let (tunnel_client, tunnel_peer) = proxy.tunnel("example.org:443", &server).await;
    let plain_client = proxy.send("GET http://example.org/ HTTP/1.1\r\n\r\n").await;
    let mut plain_peer = server.accept().await;
    plain_peer.head().await;
    let waiting = proxy.ask_for_tunnel("example.com:443").await;
    soon(proxy.gate.until(|state| state.waiting == 1)).await;

    proxy.task.abort();
    proxy.task.await.unwrap_err();
    assert_eq!(proxy.gate.state().waiting, 0);
    for mut end in [
        tunnel_client,
        tunnel_peer,
        plain_client,
        plain_peer,
        waiting,
    ] {
        assert_eq!(end.rest().await, "");
    }
}

#[tokio::test]
async fn a_password_is_needed_before_the_gate_is_asked() {
    let server = Server::start().await;
    let mut setup = Setup::with_server(&server);
    setup.password = Some("secret");
    let proxy = setup.start();
    let request = |value: &str| {
        format!("CONNECT example.org:443 HTTP/1.1\r\nProxy-Authorization: {value}\r\n\r\n")
    };

    // These stand for "a:wrong", "a:" and "secret".
    for value in [
        "Basic YTp3cm9uZw==",
        "Basic YTo=",
        "Basic c2VjcmV0",
        "Basic !",
        "",
    ] {
        let head = proxy.send(&request(value)).await.head().await;
        assert_status(&head, 407);
        assert!(head.contains("Proxy-Authenticate: Basic"));
    }
    assert!(proxy.gate.state().asked.is_empty());

    let mut client = proxy.send(&request("basic YTpzZWNyZXQ=")).await;
    assert_status(&client.head().await, 200);
}

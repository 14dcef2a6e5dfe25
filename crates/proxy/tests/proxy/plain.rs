//! Plain HTTP requests.

use crate::fixture::{Server, Setup, assert_status};

#[tokio::test]
async fn the_server_sees_the_admitted_host_and_no_header_of_the_hop() {
    let server = Server::start().await;
    let proxy = Setup::with_server(&server).start();
    let mut client = proxy
        .send(
            "GET http://EXAMPLE.org.:8080/a%2Fb/../c?d HTTP/1.1\r\nHost: example.com\r\n\
             Host: example.net\r\nProxy-Authorization: Basic YTpi\r\nProxy-Connection: keep-alive\r\n\
             Connection: x-hop, host\r\nX-Hop: 1\r\nx-KEPT: 2\r\n\r\n",
        )
        .await;

    let mut peer = server.accept().await;
    let head = peer.head().await;
    let mut lines: Vec<&str> = head.trim().lines().collect();
    lines.sort_unstable();
    assert_eq!(
        lines,
        [
            "GET /a%2Fb/../c?d HTTP/1.1",
            "Host: example.org:8080",
            "x-KEPT: 2"
        ]
    );

    peer.send("HTTP/1.0 404 Not Found\r\nKeep-Alive: timeout=1\r\nContent-Length: 2\r\n\r\nno")
        .await;
    let head = client.head().await;
    assert_status(&head, 404);
    assert!(!head.contains("Keep-Alive"));
    client.expect("no").await;
}

#[tokio::test]
async fn each_request_on_a_connection_is_admitted_by_itself() {
    let server = Server::start().await;
    let mut setup = Setup::with_server(&server);
    setup.names.push(("example.com", server.address));
    let proxy = setup.start();
    proxy
        .gate
        .change(|state| state.denied.push("example.com".into()));

    let mut client = proxy
        .send(
            "GET http://example.org HTTP/1.1\r\n\r\nGET http://example.org?a HTTP/1.1\r\n\r\n\
             GET http://example.com/ HTTP/1.1\r\nHost: example.org\r\n\r\n",
        )
        .await;
    for start in ["GET / HTTP", "GET /?a HTTP"] {
        assert!(server.answer("hi").await.starts_with(start));
        assert_status(&client.through("\r\n\r\nhi").await, 200);
    }
    assert_status(&client.rest().await, 403);
    assert_eq!(proxy.gate.state().asked.len(), 3);
    server.assert_untouched();
}

#[tokio::test]
async fn bodies_stream_both_ways_until_the_domain_is_revoked() {
    let server = Server::start().await;
    let proxy = Setup::with_server(&server).start();
    let mut client = proxy
        .send("POST http://example.org/ HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nup\r\n")
        .await;

    let mut peer = server.accept().await;
    assert!(!peer.head().await.contains("Content-Length"));
    peer.expect("2\r\nup\r\n").await;
    peer.send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\ndown\r\n")
        .await;
    client.through("down\r\n").await;
    client.send("4\r\nmore\r\n").await;
    peer.expect("4\r\nmore\r\n").await;

    proxy.gate.change(|state| state.allowed.clear());
    assert_eq!(client.rest().await, "");
    assert_eq!(peer.rest().await, "");
}

#[tokio::test]
async fn a_response_that_breaks_off_does_not_look_complete() {
    let server = Server::start().await;
    let proxy = Setup::with_server(&server).start();
    let mut client = proxy.send("GET http://example.org/ HTTP/1.1\r\n\r\n").await;
    let mut peer = server.accept().await;
    peer.head().await;
    peer.send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n")
        .await;
    client.through("half\r\n").await;
    drop(peer);
    assert_eq!(client.rest().await, "");
}

#[tokio::test]
async fn a_client_that_has_finished_sending_gets_its_response() {
    let server = Server::start().await;
    let proxy = Setup::with_server(&server).start();
    let mut client = proxy.send("GET http://example.org/ HTTP/1.0\r\n\r\n").await;
    client.finish().await;
    server.answer("hello").await;
    assert!(client.rest().await.ends_with("\r\n\r\nhello"));
}

#[tokio::test]
async fn a_response_to_head_keeps_its_length() {
    let server = Server::start().await;
    let proxy = Setup::with_server(&server).start();
    let mut client = proxy
        .send("HEAD http://example.org/ HTTP/1.1\r\n\r\n")
        .await;
    let mut peer = server.accept().await;
    peer.head().await;
    peer.send("HTTP/1.1 200 OK\r\nContent-Length: 77\r\n\r\n")
        .await;
    assert!(client.head().await.contains("Content-Length: 77\r\n"));
}

#[tokio::test]
async fn an_upgrade_becomes_a_tunnel_that_can_be_revoked() {
    let server = Server::start().await;
    let proxy = Setup::with_server(&server).start();
    let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\n";
    let mut client = proxy
        .send(&format!(
            "GET http://example.org/ HTTP/1.1\r\n{upgrade}\r\n"
        ))
        .await;

    let mut peer = server.accept().await;
    assert!(peer.head().await.contains("Upgrade: websocket"));
    peer.send(format!(
        "HTTP/1.1 101 Switching Protocols\r\n{upgrade}\r\nfirst"
    ))
    .await;
    assert_status(&client.head().await, 101);
    client.expect("first").await;
    client.send("second").await;
    peer.expect("second").await;

    proxy.gate.change(|state| state.allowed.clear());
    assert_eq!(client.rest().await, "");
}

#[tokio::test]
async fn the_client_of_a_refused_upload_learns_why() {
    let proxy = Setup::default().start();
    proxy.gate.change(|state| state.denied.push("*".into()));
    let upload = "x".repeat(8_000_000);
    let request =
        format!("PUT http://example.org/ HTTP/1.1\r\nContent-Length: 8000000\r\n\r\n{upload}");
    assert_status(&proxy.send(&request).await.rest().await, 403);
}

#[tokio::test]
async fn a_request_that_is_not_for_a_proxy_is_bad() {
    let proxy = Setup::default().start();
    for line in [
        "GET /",
        "POST /proxy.pac",
        "OPTIONS *",
        "GET example.org:80",
        "GET https://example.org/",
        "GET ftp://example.org/",
        "GET http://example.org@example.com/",
        "GET http://example.org:99999/",
        "TRACE http://example.org/",
    ] {
        let mut client = proxy
            .send(&format!("{line} HTTP/1.1\r\nHost: example.org\r\n\r\n"))
            .await;
        assert_status(&client.rest().await, 400);
    }
    assert!(proxy.gate.state().asked.is_empty());
}

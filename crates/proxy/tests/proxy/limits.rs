//! Floods, and heads that are too large or too slow.

use countersign_proxy::limits::{
    HEAD_BYTES, HEAD_TIMEOUT, listener_connections, waiting_connections,
};
use futures::future::join_all;
use tokio::io::AsyncReadExt;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::fixture::{Peer, Server, Setup, assert_status, soon};
use crate::forwarding::forward_to;

/// Floods take turns, since the process has a limit too.
static FLOOD: Mutex<()> = Mutex::const_new(());

#[tokio::test]
async fn a_connection_beyond_the_limit_is_refused_until_another_ends() {
    let _turn = FLOOD.lock().await;
    let server = Server::start().await;
    let proxy = Setup::with_server(&server).start();
    let mut tunnels = Vec::new();
    for _ in 0..listener_connections() {
        tunnels.push(proxy.tunnel("example.org:443", &server).await);
    }

    assert_status(&proxy.refusal("example.org:443").await, 503);
    assert!(proxy.gate.state().refused[0].1.contains("too many"));
    let other_command = Setup::with_server(&server).start();
    other_command.tunnel("example.org:443", &server).await;

    tunnels.pop();
    proxy.tunnel("example.org:443", &server).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_package_managers_burst_of_downloads_arrives_whole() {
    const DOWNLOADS: usize = 200;
    let _turn = FLOOD.lock().await;
    let server = Server::start().await;
    let proxy = Setup::with_server(&server).start();
    let package = "0123456789".repeat(50_000);

    let download = async |number: usize| {
        let mut client = if number.is_multiple_of(2) {
            proxy.send("GET http://example.org/ HTTP/1.1\r\n\r\n").await
        } else {
            let mut client = proxy.ask_for_tunnel("example.org:80").await;
            assert_status(&client.head().await, 200);
            client.send("GET / HTTP/1.1\r\n\r\n").await;
            client
        };
        assert_status(&client.head().await, 200);
        client.expect(&package).await;
    };
    tokio::join!(
        join_all((0..DOWNLOADS).map(download)),
        join_all((0..DOWNLOADS).map(|_| server.answer(&package))),
    );
}

#[tokio::test]
async fn waiting_connections_leave_room_for_an_allowed_domain() {
    let _turn = FLOOD.lock().await;
    let server = Server::start().await;
    let proxy = Setup::with_server(&server)
        .allowing(&["example.org"])
        .start();
    let mut clients = Vec::new();
    while clients.len() < waiting_connections() {
        clients.push(proxy.ask_for_tunnel("example.com:443").await);
        soon(proxy.gate.until(|state| state.waiting == clients.len())).await;
    }

    assert_status(&proxy.refusal("example.com:443").await, 503);
    proxy.tunnel("example.org:443", &server).await;

    proxy
        .gate
        .change(|state| state.denied.push("example.com".into()));
    for mut client in clients {
        assert_status(&client.rest().await, 403);
    }
}

#[tokio::test]
async fn a_forwarded_port_has_the_same_limit() {
    let _turn = FLOOD.lock().await;
    let server = Server::start().await;
    let (address, _task) = forward_to(&server);
    let mut connections = Vec::new();
    for _ in 0..listener_connections() {
        connections.push((Peer::connect(address).await, server.accept().await));
    }
    assert_eq!(Peer::connect(address).await.rest().await, "");
    server.assert_untouched();
}

#[tokio::test]
async fn a_head_that_is_too_large_is_refused() {
    let proxy = Setup::default().start();
    let cookie = "x".repeat(HEAD_BYTES);
    let request = format!("GET http://example.org/ HTTP/1.1\r\nCookie: {cookie}\r\n\r\n");
    assert_status(&proxy.send(&request).await.rest().await, 431);
}

#[tokio::test(start_paused = true)]
async fn a_head_that_never_ends_is_cut_off() {
    let proxy = Setup::default().start();
    let start = Instant::now();
    let mut client = tokio::net::TcpStream::connect(proxy.address).await.unwrap();
    client.read_to_end(&mut Vec::new()).await.unwrap();
    assert!(start.elapsed() >= HEAD_TIMEOUT);
}

#[tokio::test]
async fn waiting_for_the_gate_has_no_time_limit() {
    let server = Server::start().await;
    let proxy = Setup::with_server(&server).allowing(&[]).start();
    let mut client = proxy.ask_for_tunnel("example.org:443").await;
    soon(proxy.gate.until(|state| state.waiting == 1)).await;

    tokio::time::pause();
    tokio::time::advance(1000 * HEAD_TIMEOUT).await;
    tokio::time::resume();
    proxy.gate.change(|state| state.allowed.push("*".into()));
    assert_status(&client.head().await, 200);
}

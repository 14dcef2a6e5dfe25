//! Passing connections on to a port of the host's loopback.

use std::net::SocketAddr;

use countersign_proxy::forward;
use tokio::task::JoinHandle;

use crate::fixture::{Peer, Server, listen};

pub fn forward_to(server: &Server) -> (SocketAddr, JoinHandle<()>) {
    let (listener, address) = listen();
    let task = tokio::spawn(forward(listener, server.address.port(), || async {}));
    (address, task)
}

#[tokio::test]
async fn bytes_pass_both_ways_until_the_future_is_dropped() {
    let server = Server::start().await;
    let (address, task) = forward_to(&server);
    let mut client = Peer::connect(address).await;
    let mut peer = server.accept().await;

    client.send("question").await;
    client.finish().await;
    assert_eq!(peer.rest().await, "question");
    peer.send("answer").await;
    client.expect("answer").await;

    task.abort();
    assert_eq!(client.rest().await, "");
}

#[tokio::test]
async fn no_byte_passes_before_the_contact_is_recorded() {
    let server = Server::start().await;
    let (listener, address) = listen();
    let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
    let task = tokio::spawn(forward(listener, server.address.port(), move || {
        sender.send(()).unwrap();
        std::future::pending()
    }));

    let mut client = Peer::connect(address).await;
    client.send("early").await;
    let mut peer = server.accept().await;
    receiver.recv().await.unwrap();
    task.abort();
    assert_eq!(peer.rest().await, "");
}

#[tokio::test]
async fn a_service_on_ipv6_alone_is_found() {
    let closed = crate::fixture::closed_port();
    let port = closed.local_addr().unwrap().port();
    let Ok(server) = Server::at(format!("[::1]:{port}").parse().unwrap()).await else {
        return;
    };
    let (address, _task) = forward_to(&server);
    let mut client = Peer::connect(address).await;
    server.accept().await.send("hello").await;
    client.expect("hello").await;
}

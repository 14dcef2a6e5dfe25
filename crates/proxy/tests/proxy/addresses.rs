//! How hosts are spelled, and which addresses are contacted.

use std::net::{IpAddr, SocketAddr};
use std::process::Command;

use tokio::net::{TcpSocket, TcpStream};

use crate::fixture::{Server, Setup, assert_status, closed_port};

/// These all lead to a server on 127.0.0.1.
const LOOPBACK_SPELLINGS: [&str; 7] = [
    "127.0.0.1",
    "127.0.0.1.",
    "127.1",
    "2130706433",
    "0x7F.0.0.1",
    "0177.0.0.1",
    "[::ffff:127.0.0.1]",
];

#[tokio::test]
async fn the_gate_sees_one_spelling() {
    let server = Server::start().await;
    let port = server.address.port();
    let proxy = Setup::default().start();
    proxy.gate.change(|state| state.denied.push("*".into()));

    let mut spellings = vec![
        ("Example.ORG.", "example.org"),
        ("XN--Bcher-kva.example", "xn--bcher-kva.example"),
    ];
    spellings.extend(LOOPBACK_SPELLINGS.map(|spelling| (spelling, "127.0.0.1")));
    for (spelling, domain) in spellings {
        assert_status(&proxy.refusal(&format!("{spelling}:{port}")).await, 403);
        assert_eq!(
            proxy.gate.state().asked.pop().unwrap(),
            format!("{domain}:{port}")
        );
    }
}

#[tokio::test]
async fn a_malformed_target_never_reaches_the_gate() {
    let proxy = Setup::default().start();
    proxy.gate.change(|state| state.denied.push("*".into()));
    let long_label = format!("{}.example:443", "a".repeat(64));
    let long_name = format!("{}example:443", "a.".repeat(124));
    for target in [
        "example.org",
        "example.org:",
        "example.org:0",
        "example.org:+443",
        "example.org:65536",
        "example.org:443/path",
        "http://example.org:443",
        "example.org:443@example.com:443",
        "example.org\\.example.com:443",
        "example.org%2f.example.com:443",
        "*.example.org:443",
        "*:443",
        "a,b.example:443",
        ".example.org:443",
        "example.org..:443",
        "bücher.example:443",
        "xn--a.example:443",
        "1.2.3.4.5:443",
        "[::1%25lo]:443",
        ":443",
        &long_label,
        &long_name,
    ] {
        let response = proxy.refusal(target).await;
        assert!(
            response.starts_with("HTTP/1.1 400 "),
            "{target}: {response}"
        );
    }
    assert!(proxy.gate.state().asked.is_empty());
}

#[tokio::test]
async fn a_private_address_is_refused_before_the_gate_and_a_name_for_one_after() {
    let server = Server::start().await;
    let port = server.address.port();
    let mut setup = Setup::with_server(&server);
    setup.private = vec!["wiki.example"];
    setup.names.push(("wiki.example", server.address));
    let proxy = setup.start();

    for spelling in LOOPBACK_SPELLINGS {
        assert_status(&proxy.refusal(&format!("{spelling}:{port}")).await, 403);
    }
    assert!(proxy.gate.state().asked.is_empty());

    assert_status(&proxy.refusal("example.org:443").await, 403);
    let (contact, reason) = proxy.gate.state().refused.pop().unwrap();
    assert!(contact.is_refused);
    assert_eq!(contact.domain, "example.org");
    assert!(reason.contains("network.private"));

    proxy.tunnel("wiki.example:443", &server).await;
    server.assert_untouched();
}

#[tokio::test]
async fn of_several_addresses_only_an_allowed_one_is_contacted() {
    let Ok(forbidden) = Server::at("[::1]:0".parse().unwrap()).await else {
        return;
    };
    let server = Server::start().await;
    let mut setup = Setup::with_server(&forbidden);
    setup.names.push(("example.org", server.address));
    setup.start().tunnel("example.org:443", &server).await;
    forbidden.assert_untouched();
}

#[tokio::test]
async fn the_hosts_own_port_is_refused_whatever_the_config_allows() {
    let host = Server::start().await;
    let neighbour = Server::start().await;
    let port = host.address.port();
    let mut setup = Setup::with_server(&host);
    setup.private = vec!["0.0.0.0/0", "::/0", "example.org"];
    let proxy = setup.start();
    proxy.own_ports.add(port);

    for name in LOOPBACK_SPELLINGS
        .into_iter()
        .chain(["0.0.0.0", "example.org"])
    {
        let response = proxy.refusal(&format!("{name}:{port}")).await;
        assert_status(&response, 403);
        assert!(response.contains("own port"));
    }
    host.assert_untouched();
    proxy
        .tunnel(&neighbour.address.to_string(), &neighbour)
        .await;

    for address in interface_addresses() {
        let host = Server::at(SocketAddr::new(address, 0)).await.unwrap();
        proxy.own_ports.add(host.address.port());
        assert_status(&proxy.refusal(&host.address.to_string()).await, 403);
        host.assert_untouched();
    }
}

/// Returns this machine's other addresses, where `hostname` can list them.
fn interface_addresses() -> Vec<IpAddr> {
    let output = Command::new("hostname").arg("-I").output();
    let listed = output.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listed)
        .split_whitespace()
        .filter_map(|address| address.parse().ok())
        .collect()
}

#[tokio::test]
async fn an_address_that_refuses_or_stays_silent_is_passed_over() {
    let server = Server::start().await;
    let closed = closed_port();
    let mut setup = Setup::with_server(&server);
    setup.private.push("::1");
    setup
        .names
        .insert(0, ("example.org", closed.local_addr().unwrap()));

    let silent = silent_ipv6_server().await;
    if let Some((listener, _)) = &silent {
        setup
            .names
            .insert(0, ("example.org", listener.local_addr().unwrap()));
    }
    setup.start().tunnel("example.org:443", &server).await;
}

/// Linux drops the packets for a listener whose queue is full, as a broken network does.
async fn silent_ipv6_server() -> Option<(tokio::net::TcpListener, TcpStream)> {
    if !cfg!(target_os = "linux") {
        return None;
    }
    let socket = TcpSocket::new_v6().ok()?;
    socket.bind("[::1]:0".parse().unwrap()).ok()?;
    let listener = socket.listen(0).unwrap();
    let queued = TcpStream::connect(listener.local_addr().unwrap())
        .await
        .unwrap();
    Some((listener, queued))
}

#[tokio::test]
async fn a_server_that_is_unknown_or_down_is_a_bad_gateway_and_no_refusal() {
    let closed = closed_port();
    let proxy = Setup::default().start();

    let response = proxy.refusal("example.org:443").await;
    assert_status(&response, 502);
    assert!(response.contains("example.org cannot be found"));
    let response = proxy
        .refusal(&closed.local_addr().unwrap().to_string())
        .await;
    assert_status(&response, 502);
    assert!(response.contains("cannot be reached"));

    let state = proxy.gate.state();
    assert!(state.reached.is_empty() && state.refused.is_empty());
}

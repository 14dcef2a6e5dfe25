//! Chaining through the user's own proxy, whose part the tests play.

use crate::fixture::{Proxy, Server, Setup, assert_status};

/// This stands for "ann:p@ss".
const AUTHORIZATION: &str = "Proxy-Authorization: Basic YW5uOnBAc3M=\r\n";

fn url(scheme: &str, upstream: &Server) -> String {
    format!("{scheme}ann:p%40ss@{}", upstream.address)
}

/// No private address is allowed, and no name resolves.
fn behind(variables: &[(&'static str, String)]) -> Setup {
    Setup {
        private: Vec::new(),
        variables: variables.to_vec(),
        ..Setup::default()
    }
}

fn last_reason(proxy: &Proxy) -> String {
    proxy.gate.state().refused.pop().unwrap().1
}

#[tokio::test]
async fn a_tunnel_goes_through_it_and_keeps_the_servers_first_bytes() {
    for (variable, scheme) in [
        ("HTTPS_PROXY", "http://"),
        ("https_proxy", ""),
        ("ALL_PROXY", "http://"),
    ] {
        let upstream = Server::start().await;
        let proxy = behind(&[
            ("all_proxy", String::new()),
            (variable, url(scheme, &upstream)),
        ])
        .start();

        let mut client = proxy.ask_for_tunnel("Example.org:22").await;
        let mut peer = upstream.accept().await;
        let head = peer.head().await;
        assert!(head.starts_with("CONNECT example.org:22 HTTP/1.1\r\n"));
        assert!(head.contains(AUTHORIZATION));
        peer.send("HTTP/1.0 200 OK\r\nX-Upstream: 1\r\n\r\nbanner")
            .await;

        assert!(!client.head().await.contains("X-Upstream"));
        client.expect("banner").await;
        client.send("reply").await;
        client.finish().await;
        assert_eq!(peer.rest().await, "reply");
    }
}

#[tokio::test]
async fn a_plain_request_goes_to_it_with_the_whole_url() {
    let upstream = Server::start().await;
    let mut setup = behind(&[(
        "http_proxy",
        format!("ann:p@ss@proxy.example:{}", upstream.address.port()),
    )]);
    setup.names.push(("proxy.example", upstream.address));
    let proxy = setup.start();

    let mut client = proxy
        .send("GET http://example.org./a?b HTTP/1.1\r\nProxy-Authorization: Basic YTpi\r\n\r\n")
        .await;
    let head = upstream.answer("hello").await;
    assert!(head.starts_with("GET http://example.org/a?b HTTP/1.1\r\n"));
    assert!(head.contains(AUTHORIZATION) && !head.contains("YTpi"));
    assert_status(&client.through("hello").await, 200);
}

#[tokio::test]
async fn an_upgrade_is_tunnelled_and_the_server_gets_no_credentials() {
    let upstream = Server::start().await;
    let proxy = behind(&[("HTTP_PROXY", url("http://", &upstream))]).start();
    let _client = proxy
        .send("GET http://example.org/ HTTP/1.1\r\nConnection: upgrade\r\nUpgrade: h2c\r\n\r\n")
        .await;

    let mut peer = upstream.accept().await;
    assert!(peer.head().await.starts_with("CONNECT example.org:80 "));
    peer.send("HTTP/1.1 200 OK\r\n\r\n").await;
    let head = peer.head().await;
    assert!(head.starts_with("GET / ") && !head.contains("Authorization"));
}

#[tokio::test]
async fn its_error_pages_do_not_reach_the_command() {
    let upstream = Server::start().await;
    let proxy = behind(&[("all_proxy", url("http://", &upstream))]).start();
    for (request, status, reason) in [
        (
            "CONNECT example.org:443",
            "407 No",
            "user name and password",
        ),
        ("CONNECT example.org:443", "403 No", "403 Forbidden"),
        (
            "GET http://example.org/",
            "407 No",
            "user name and password",
        ),
        (
            "GET http://example.org/",
            "503 No\r\nX-Squid-Error: ERR_DNS_FAIL 0",
            "503",
        ),
    ] {
        let mut client = proxy.send(&format!("{request} HTTP/1.1\r\n\r\n")).await;
        let mut peer = upstream.accept().await;
        let quoted = peer.head().await;
        let length = quoted.len();
        peer.send(format!(
            "HTTP/1.1 {status}\r\nContent-Length: {length}\r\n\r\n{quoted}"
        ))
        .await;

        let response = client.rest().await;
        assert_status(&response, 502);
        assert!(!response.contains("YW5u") && !response.contains("ann:"));
        assert!(last_reason(&proxy).contains(reason), "{response}");
    }
}

#[tokio::test]
async fn a_socks_proxy_gets_the_name_and_the_credentials() {
    let upstream = Server::start().await;
    let proxy = behind(&[("ALL_PROXY", url("socks5h://", &upstream))]).start();
    let mut client = proxy.ask_for_tunnel("example.org:443").await;

    let mut peer = upstream.accept().await;
    peer.expect([5, 2, 0, 2]).await;
    peer.send([5, 2]).await;
    peer.expect(b"\x01\x03ann\x04p@ss").await;
    peer.send([1, 0]).await;
    peer.expect(b"\x05\x01\x00\x03\x0bexample.org\x01\xbb")
        .await;
    peer.send(b"\x05\x00\x00\x01\0\0\0\0\0\0banner").await;
    assert_status(&client.head().await, 200);
    client.expect("banner").await;
}

#[tokio::test]
async fn a_proxy_that_cannot_be_used_is_never_passed_over() {
    let upstream = Server::start().await;
    for value in [
        url("https://", &upstream),
        url("socks4://", &upstream),
        "http://ann:1/2@proxy.example".to_owned(),
        "http://".to_owned(),
    ] {
        let variables = [
            ("HTTPS_PROXY", value),
            ("ALL_PROXY", url("http://", &upstream)),
        ];
        let proxy = behind(&variables).start();
        let response = proxy.refusal("example.org:443").await;
        assert_status(&response, 502);
        assert!(!response.contains("ann:"));
        assert!(last_reason(&proxy).contains("HTTPS_PROXY: that is not an http://"));
    }
    upstream.assert_untouched();
}

#[tokio::test]
async fn the_loopback_and_the_names_in_no_proxy_go_direct() {
    let upstream = Server::start().await;
    let server = Server::start().await;
    let mut setup = Setup::with_server(&server);
    setup.variables = vec![
        ("ALL_PROXY", url("http://", &upstream)),
        ("NO_PROXY", "a.example, *.b.example".to_owned()),
    ];
    let proxy = setup.start();

    proxy.tunnel("example.org:443", &server).await;
    proxy.tunnel(&server.address.to_string(), &server).await;
    for target in ["a.example:443", "www.a.example:443", "www.b.example:443"] {
        assert!(proxy.refusal(target).await.contains("cannot be found"));
    }

    let _client = proxy.ask_for_tunnel("nota.example:443").await;
    assert!(
        upstream
            .accept()
            .await
            .head()
            .await
            .contains("nota.example")
    );
    upstream.assert_untouched();
}

#[tokio::test]
async fn it_is_no_way_to_a_private_address_or_the_hosts_port() {
    let upstream = Server::start().await;
    let server = Server::start().await;
    let mut setup = behind(&[("ALL_PROXY", url("http://", &upstream))]);
    setup.names.push(("example.org", server.address));
    let proxy = setup.start();
    assert!(
        proxy
            .refusal("example.org:443")
            .await
            .contains("private address")
    );

    let port = server.address.port();
    proxy.own_ports.add(port);
    assert!(
        proxy
            .refusal(&format!("unknown.example:{port}"))
            .await
            .contains("own port")
    );
    upstream.assert_untouched();
    server.assert_untouched();
}

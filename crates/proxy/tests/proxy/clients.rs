//! Real programs as clients.

use countersign_proxy::PAC_PATH;
use protocol::matches_domain;
use serde_json::json;
use tokio::process::Command;

use crate::fixture::{Proxy, Server, Setup, assert_status, soon};

fn proxy_with_password(server: &Server) -> Proxy {
    let mut setup = Setup::with_server(server);
    setup.password = Some("secret");
    setup.start()
}

/// `cargo xtask test` names the Node.js that it has found or fetched.
fn node() -> String {
    std::env::var("PLAYWRIGHT_NODE_EXE").unwrap_or_else(|_| "node".to_owned())
}

/// Runs a program with the proxy's variables, and returns what it prints.
async fn run(proxy: &Proxy, program: &str, arguments: &[&str]) -> String {
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env(
            "http_proxy",
            format!("http://command:secret@{}", proxy.address),
        )
        .env_remove("no_proxy")
        .env_remove("NO_PROXY")
        .kill_on_drop(true);
    let output = soon(command.output()).await.unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn curl_gets_through_plainly_by_tunnel_and_after_a_challenge() {
    let server = Server::start().await;
    let proxy = proxy_with_password(&server);
    for options in [
        &[][..],
        &["--proxy-anyauth"],
        &["--proxytunnel"],
        &["--proxytunnel", "--proxy-anyauth"],
    ] {
        let arguments = [&["--disable", "-sS", "http://example.org/a"], options].concat();
        let (printed, head) = tokio::join!(run(&proxy, "curl", &arguments), server.answer("hello"));
        assert_eq!(printed, "hello");
        assert!(head.starts_with("GET /a ") && !head.contains("Proxy-"));
    }
}

#[tokio::test]
async fn python_gets_through_and_reads_a_refusal() {
    let server = Server::start().await;
    let proxy = proxy_with_password(&server);
    proxy
        .gate
        .change(|state| state.denied.push("example.com".into()));
    let script = "
import urllib.request as r
print(r.urlopen('http://example.org/').read().decode())
try:
    r.urlopen('http://example.com/')
except r.HTTPError as error:
    print(error.code, error.read().decode().strip())
";
    let arguments = ["-c", script];
    let (printed, _) = tokio::join!(run(&proxy, "python3", &arguments), server.answer("hello"));
    assert_eq!(printed, "hello\n403 The user denied example.com.\n");
}

#[tokio::test]
async fn the_pac_file_needs_no_password_and_matches_as_the_rules_do() {
    let server = Server::start().await;
    let proxy = proxy_with_password(&server);
    let hosts = [
        "example.org",
        "a.example.org",
        "example.com",
        "a.b.example.com",
        "badexample.com",
    ];

    for patterns in [
        &[][..],
        &["*"],
        &["example.org", "*.example.com", "\"];throw 1;//\n"],
    ] {
        proxy.gate.change(|state| {
            state.allowed = patterns.iter().map(|&pattern| pattern.into()).collect()
        });
        let request = format!("GET {PAC_PATH} HTTP/1.1\r\nConnection: close\r\n\r\n");
        let mut client = proxy.send(&request).await;
        assert_status(&client.head().await, 200);
        let file = client.rest().await;

        let mut expected = String::new();
        for host in hosts {
            if patterns.iter().any(|pattern| matches_domain(pattern, host)) {
                expected += &format!("PROXY {}\n", proxy.address);
            } else {
                expected += "DIRECT\n";
            }
        }
        expected += "DIRECT\n";

        let hosts = json!([&hosts[..], &["localhost"]].concat());
        let script =
            format!("{file}\nfor (const host of {hosts}) console.log(FindProxyForURL('', host));");
        assert_eq!(run(&proxy, &node(), &["-e", &script]).await, expected);
    }
    assert!(proxy.gate.state().asked.is_empty());
}

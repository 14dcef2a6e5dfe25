//! Where the proxy connects, and that there is no way around it.

use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use countersign_e2e::Internet;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream, UdpSocket};

use super::{OTHER, PACKAGES, assert_has, assert_lacks, curl, curl_by_tunnel, hello};
use crate::trust::test_bed::{TestBed, run};

const PROXY_PASSWORD: &str = "password-of-the-users-proxy";

#[tokio::test]
async fn a_command_that_ignores_the_proxy_reaches_nothing_even_with_a_grant() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    let address = Internet::PUBLIC_ADDRESS;
    let name_server = UdpSocket::bind((address, 53)).await.unwrap();
    let work = [
        run(&format!("{} --noproxy '*'", curl(PACKAGES))),
        run(&format!("{} --noproxy '*'", curl(address))),
        run(&format!("{} --noproxy '*'", curl("127.0.0.1"))),
        run(&format!("bash -c 'echo query > /dev/udp/{address}/53'")),
        run(&curl("packages.example.org/by-proxy")),
    ];

    let bed = TestBed::with("true").await;
    let id = bed
        .start_plan(json!({"uses": {"domains": [PACKAGES]}}), &work)
        .await;
    bed.finish(&id).await;

    assert_eq!(internet.visits(), ["packages.example.org/by-proxy"]);
    assert!(name_server.try_recv(&mut [0; 16]).is_err());
}

#[tokio::test]
async fn a_listed_name_with_a_private_address_is_refused_until_the_config_allows_it() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    let mut bed = TestBed::with("true").await;
    let domains = ["intranet.example.org", "loopback.example.org"];
    let terms = json!({"uses": {"domains": domains}});
    let work = domains.map(|domain| run(&curl_by_tunnel(domain)));

    let id = bed.start_plan(terms.clone(), &work).await;
    let session = bed.finish(&id).await;
    for (result, domain) in bed.results().iter().zip(domains) {
        assert_has(result, domain);
        assert_has(result, "network.private");
    }
    assert_eq!(session["report"]["access"]["contacted"], json!([]));
    assert_eq!(internet.visits(), [""; 0]);

    bed.configure("[network]\nprivate = ['10.0.0.0/8']");
    bed.host.restart().await;
    let id = bed.start_plan(terms, &work).await;
    bed.finish(&id).await;
    assert_eq!(internet.visits(), ["intranet.example.org/"]);
}

#[tokio::test]
async fn the_hosts_own_port_is_out_of_reach_even_if_the_config_allows_loopback() {
    let Some(_internet) = Internet::enter().await else {
        return;
    };
    let mut bed = TestBed::with("true").await;
    bed.configure("[network]\nprivate = ['127.0.0.0/8']");
    bed.host.restart().await;
    let own_page = format!("loopback.example.org:{}/healthz", bed.port());
    let work = [
        run(&curl("loopback.example.org")),
        run(&curl(&own_page)),
        run(&curl_by_tunnel(&own_page)),
    ];

    let terms = json!({"uses": {"domains": ["loopback.example.org"]}});
    let id = bed.start_plan(terms, &work).await;
    let session = bed.finish(&id).await;

    assert_eq!(bed.results()[0], hello("loopback.example.org"));
    assert_eq!(
        session["report"]["access"]["refused"],
        json!([{"domain": "loopback.example.org", "port": bed.port()}])
    );
    for refusal in &bed.results()[1..3] {
        assert_has(refusal, "403");
    }
}

/// The proxy of the user's company. It passes everything on to the web server.
struct UsersProxy {
    address: String,
    /// The first line and the headers of each connection's first request.
    requests: Arc<Mutex<Vec<String>>>,
}

impl UsersProxy {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = Self {
            address: listener.local_addr().unwrap().to_string(),
            requests: Arc::default(),
        };
        let requests = proxy.requests.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(pass_on(client, requests.clone()));
            }
        });
        proxy
    }
}

async fn pass_on(client: TcpStream, requests: Arc<Mutex<Vec<String>>>) -> std::io::Result<()> {
    let mut client = BufReader::new(client);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if client.read_line(&mut head).await? == 0 {
            return Ok(());
        }
    }
    requests.lock().unwrap().push(head.clone());

    let mut server = TcpStream::connect((Internet::PUBLIC_ADDRESS, 80)).await?;
    if head.starts_with("CONNECT ") {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    } else {
        server.write_all(head.as_bytes()).await?;
    }
    copy_bidirectional(&mut client, &mut server).await?;
    Ok(())
}

#[tokio::test]
async fn the_users_own_proxy_carries_what_is_allowed_and_no_command_sees_its_password() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    let proxy = UsersProxy::start().await;
    let url = format!("http://me:{PROXY_PASSWORD}@{}", proxy.address);
    let mut bed = TestBed::with("true").await;
    bed.host.variables = vec![
        ("http_proxy", url.clone()),
        ("HTTPS_PROXY", url),
        ("NO_PROXY", "a.example.com".to_owned()),
    ];
    bed.host.restart().await;
    let work = [
        // The output is reversed, so that no mask can hide a leak from this test.
        run("env | rev"),
        run(&curl("packages.example.org/plain")),
        run(&curl_by_tunnel("packages.example.org/tunnel")),
        run(&curl("a.example.com/direct")),
        run(&curl(OTHER)),
    ];

    let terms = json!({"uses": {"domains": [PACKAGES, "a.example.com"]}});
    let id = bed.start_plan(terms, &work).await;
    bed.until_held(&id, OTHER).await;
    bed.deny(&id).await;
    bed.finish(&id).await;

    assert_eq!(
        internet.visits(),
        [
            "packages.example.org/plain",
            "packages.example.org/tunnel",
            "a.example.com/direct"
        ]
    );
    let credentials = BASE64_STANDARD.encode(format!("me:{PROXY_PASSWORD}"));
    let requests = proxy.requests.lock().unwrap().clone();
    assert_eq!(requests.len(), 2, "{requests:#?}");
    for request in &requests {
        assert_has(request, PACKAGES);
        assert_has(request, &credentials);
    }

    let variables: String = bed.results()[0].chars().rev().collect();
    assert_has(&variables, "https_proxy=");
    assert_lacks(&variables, PROXY_PASSWORD);
    assert_lacks(&bed.sent(), PROXY_PASSWORD);
}

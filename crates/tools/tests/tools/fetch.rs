//! WebFetch, against a server of the test's own. It has two names: 127.0.0.1 and localhost.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse, Redirect};
use protocol::{Grant, GrantKind};
use serde_json::json;
use tokio::net::TcpListener;

use crate::bench::Bench;

/// Starts the server, and returns its port and the paths that it has been asked for.
async fn serve() -> (u16, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let paths = Arc::<Mutex<Vec<String>>>::default();
    let log = paths.clone();
    let answer = async move |uri: Uri| {
        log.lock().unwrap().push(uri.path().to_owned());
        match uri.path() {
            "/page" => {
                Html("<script>x()</script><h1>Title</h1><p>See <a href='/more'>more</a>.</p>")
                    .into_response()
            }
            "/away" => Redirect::to(&format!("http://localhost:{port}/page")).into_response(),
            "/file" => Redirect::to("file:///page").into_response(),
            "/loop" => Redirect::to("loop").into_response(),
            "/latin" => (
                [("content-type", "text/plain; charset=ISO-8859-1")],
                &b"caf\xe9"[..],
            )
                .into_response(),
            "/long" => format!("{}end", "x".repeat(40_000)).into_response(),
            "/huge" => "x".repeat(6 << 20).into_response(),
            "/deep" => Html("<div>".repeat(1_000_000)).into_response(),
            "/binary" => vec![0_u8; 9].into_response(),
            _ => (StatusCode::NOT_FOUND, "gone").into_response(),
        }
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    (port, paths)
}

fn allowing(private: &str) -> Bench {
    let mut bench = Bench::new(&[]);
    bench.context.network.allow(private).unwrap();
    bench
        .context
        .policy
        .grants
        .for_workspace
        .push(Grant::new(GrantKind::Domain, "127.0.0.1"));
    bench
}

#[tokio::test]
async fn each_new_domain_asks_before_it_is_contacted_redirects_included() {
    let (port, paths) = serve().await;
    let mut bench = allowing("127.0.0.1");
    let call = json!({"url": format!("http://127.0.0.1:{port}/away")});
    let approval = bench.card("WebFetch", call.clone()).await;
    assert_eq!(
        approval.grants,
        [Grant::new(GrantKind::Domain, "localhost")]
    );
    assert_eq!(*paths.lock().unwrap(), ["/away"]);

    bench.context.policy.grants.for_call = Some(approval);
    assert_eq!(
        bench.ok("WebFetch", call).await,
        format!("[From http://localhost:{port}/page]\n# Title\n\nSee [more](/more).")
    );
    assert_eq!(*paths.lock().unwrap(), ["/away", "/page"]);
}

#[tokio::test]
async fn a_private_address_is_refused_however_it_is_written() {
    let (port, paths) = serve().await;
    let mut bench = allowing("wiki.internal");
    bench
        .context
        .policy
        .grants
        .for_workspace
        .push(Grant::new(GrantKind::Domain, "localhost"));
    for host in [
        "127.0.0.1",
        "localhost",
        "LOCALHOST",
        "2130706433",
        "0x7f.1",
        "[::ffff:127.0.0.1]",
    ] {
        let error = bench
            .error(
                "WebFetch",
                json!({"url": format!("http://{host}:{port}/page")}),
            )
            .await;
        assert!(error.contains("is a private address"), "{host}: {error}");
    }
    assert!(paths.lock().unwrap().is_empty());
}

#[tokio::test]
async fn bad_pages_are_bounded_and_explained() {
    let (port, _) = serve().await;
    let bench = allowing("127.0.0.1");
    let url = |path: &str| format!("http://127.0.0.1:{port}{path}");
    for (path, cause) in [
        ("/file", "not an http:// or https://"),
        ("/loop", "more than 10 times"),
        ("/huge", "over 5 MB"),
        ("/deep", "too tangled"),
        ("/binary", "is not text"),
        ("/missing", "404 Not Found.\ngone"),
    ] {
        let error = bench.error("WebFetch", json!({"url": url(path)})).await;
        assert!(error.contains(cause), "{error}");
    }
    assert!(
        bench
            .ok("WebFetch", json!({"url": url("/latin")}))
            .await
            .ends_with("café")
    );
    assert!(
        bench
            .ok("WebFetch", json!({"url": url("/long")}))
            .await
            .ends_with("with offset 40000.]")
    );
    assert!(
        bench
            .ok("WebFetch", json!({"url": url("/long"), "offset": 40_000}))
            .await
            .ends_with("]\nend")
    );
}

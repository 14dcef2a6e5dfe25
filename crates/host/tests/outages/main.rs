//! An approved plan outlasts a provider's outage. The whole host runs in this process, on a clock
//! that the test moves, so that nothing waits for real minutes.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod provider;

use std::fs;
use std::time::Duration;

use axum::Router;
use countersign_host::{Host, Options, api_router};
use protocol::ModelSettings;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::spawn_blocking;

use crate::provider::{Fault, Record, provider};

const MINUTE: Duration = Duration::from_secs(60);
const TICK: Duration = Duration::from_millis(100);

/// After a failure the clock races for this many ticks, which is longer than any wait. If the host
/// heard of the failure late, its wait is not over then, so the clock goes on slowly.
const QUICK_TICKS: usize = 1200;
const SLOW_TICK: Duration = Duration::from_millis(1);

/// The test fails if it has not ended after this much real time.
const DEADLINE: Duration = Duration::from_secs(120);

async fn serve(router: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}

/// Moves the clock from each of the provider's failures until its next request.
async fn move_clock(mut record: watch::Receiver<Record>) {
    while record.changed().await.is_ok() {
        let is_failing = record.borrow_and_update().is_failing;
        for tick in 0.. {
            if !is_failing || record.has_changed().unwrap_or(true) {
                break;
            }
            if tick >= QUICK_TICKS {
                spawn_blocking(|| std::thread::sleep(SLOW_TICK))
                    .await
                    .unwrap();
            }
            tokio::time::advance(TICK).await;
        }
    }
}

struct Script {
    url: String,
    token: String,
    http: reqwest::Client,
}

impl Script {
    async fn call(&self, name: &str, body: Value) -> Value {
        let request = self.http.post(format!("{}/api/{name}", self.url));
        let response = request.bearer_auth(&self.token).json(&body).send().await;
        let response = response.unwrap();
        let is_success = response.status().is_success();
        let answer = response.json().await.unwrap();
        assert!(is_success, "{name}: {answer}");
        answer
    }

    /// Waits until the session no longer runs, and returns all of it.
    async fn settle(&self, id: &Value) -> Value {
        loop {
            let session = self.call("session.get", json!({"sessionId": id})).await;
            if session["status"] != "running" {
                return session;
            }
            let next = json!({"sessionId": id, "after": session["sequence"], "waitSeconds": 30});
            self.call("session.get", next).await;
        }
    }
}

/// How an approved plan ended, with nobody doing anything after the approval.
struct Ending {
    session: Value,
    /// The file that the plan writes.
    file: Option<String>,
    record: Record,
}

async fn plan_through(fault: Fault, outage: Duration) -> Ending {
    // While a blocking task runs, Tokio's paused clock does not jump by itself.
    let (_until_the_end, ended) = std::sync::mpsc::channel::<()>();
    let deadline = spawn_blocking(move || ended.recv_timeout(DEADLINE));

    let (routes, record) = provider(fault, outage);
    tokio::spawn(move_clock(record.clone()));
    let data = tempfile::tempdir().unwrap();
    let workspace = tempfile::tempdir().unwrap();
    let options = Options {
        data_dir: data.path().to_owned(),
        workspace: workspace.path().to_owned(),
        chosen_model: Some(ModelSettings {
            api: fault.api().into(),
            base_url: serve(routes).await,
            model: "stand-in".to_owned(),
            ..ModelSettings::default()
        }),
        ..Options::default()
    };

    let story = async {
        let host = Host::open(options).await.unwrap();
        let script = Script {
            token: host.api_token().to_owned(),
            url: serve(api_router(host)).await,
            http: reqwest::Client::builder().no_proxy().build().unwrap(),
        };
        let created = script
            .call("session.create", json!({"planModeEnabled": true}))
            .await;
        let id = &created["sessionId"];
        script
            .call("session.prompt", json!({"sessionId": id, "text": "Greet"}))
            .await;
        script.settle(id).await;
        script
            .call("plan.decide", json!({"sessionId": id, "kind": "execute"}))
            .await;
        script.settle(id).await
    };
    let session = tokio::select! {
        session = story => session,
        _ = deadline => panic!("The session never came to rest under {fault:?}."),
    };

    Ending {
        session,
        file: fs::read_to_string(workspace.path().join("hello.txt")).ok(),
        record: *record.borrow(),
    }
}

#[tokio::test(start_paused = true)]
async fn an_approved_plan_outlasts_ten_minutes_of_each_fault_with_no_click() {
    for fault in [
        Fault::OverloadedInStream,
        Fault::ResponseFailed,
        Fault::ErrorFinish,
        Fault::GeminiQuota,
        Fault::Overloaded,
        Fault::BadGateway,
        Fault::ConnectionLost,
        Fault::CutOff,
    ] {
        let Ending {
            session,
            file,
            record,
        } = plan_through(fault, 10 * MINUTE).await;

        assert_eq!(
            session["report"]["complete"], true,
            "{fault:?}: {session:#}"
        );
        assert_eq!(file.as_deref(), Some("Hello\n"), "{fault:?}");
        assert!(
            (10 * MINUTE..12 * MINUTE).contains(&record.outage),
            "{fault:?}"
        );
        assert!(
            (6..=20).contains(&record.failures),
            "{fault:?}: {}",
            record.failures
        );

        let transcript = session["transcript"].to_string();
        assert_eq!(
            transcript.matches("for up to an hour").count(),
            1,
            "{transcript}"
        );
        assert!(!transcript.contains("Half of"), "{transcript}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_session_pauses_when_an_outage_has_lasted_an_hour() {
    let Ending {
        session,
        file,
        record,
    } = plan_through(Fault::BadGateway, 120 * MINUTE).await;

    assert_eq!(session["status"], "paused", "{session:#}");
    assert!(
        session["error"].to_string().contains("HTTP 502"),
        "{session:#}"
    );
    assert!((58 * MINUTE..61 * MINUTE).contains(&record.outage));
    assert_eq!(file, None);
}

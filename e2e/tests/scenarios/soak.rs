//! Kills the real binary at random moments while clients send and approve. `cargo xtask soak` is
//! the long form.

#[cfg(target_os = "linux")]
mod access;

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use countersign_e2e::{Fixture, Host, Model, Reply, TOKEN, eventually, require};
use prost::Message;
use protocol::event::Kind;
use protocol::{Event, PlanStatus, ToolOutcome};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::PLAN;

const CLIENTS: u64 = 3;
/// A client moves on to a new session after this many calls, so that requests stay small.
const CALLS_PER_SESSION: usize = 60;

/// Plays a model that plans when it may. Otherwise it runs a command that leaves a unique line in
/// the file `ran`, and a process behind.
fn model(request: &Value) -> Reply {
    static COMMANDS: AtomicUsize = AtomicUsize::new(0);
    let last = request["messages"].as_array().unwrap().last().unwrap();
    if request["tools"].to_string().contains("ExitPlanMode") {
        Reply::default().plans(PLAN)
    } else if last["content"] == "ran" {
        Reply::default().says("That is done now.")
    } else {
        let command = format!(
            "echo {} >> ran; sleep 999 & sleep 0.03; echo ran",
            COMMANDS.fetch_add(1, Ordering::Relaxed)
        );
        Reply::default().calls("Bash", json!({"command": command}))
    }
}

struct SentMessage {
    text: String,
    was_accepted: bool,
}

/// How often the log has one text.
#[derive(Clone, Copy, Default)]
struct Occurrences {
    /// How often it was put in an inbox.
    stored: usize,
    /// How often it was given to the model.
    given: usize,
}

#[derive(Default)]
struct Client {
    sessions: Vec<String>,
    messages: Vec<SentMessage>,
    approvals: usize,
    resent: usize,
}

impl Client {
    /// Sends the same request until a host answers it. Returns `None` if the host refuses it.
    async fn call(
        &mut self,
        http: &reqwest::Client,
        url: &mut watch::Receiver<String>,
        name: &str,
        body: Value,
    ) -> Option<Value> {
        loop {
            let address = url.wait_for(|url| !url.is_empty()).await.unwrap().clone();
            let request = http
                .post(format!("{address}/api/{name}"))
                .bearer_auth(TOKEN)
                .json(&body);
            if let Ok(response) = request.send().await {
                let is_accepted = response.status().is_success();
                assert!(!response.status().is_server_error(), "{response:?}");
                if let Ok(answer) = response.json().await {
                    return if is_accepted { Some(answer) } else { None };
                }
            }
            self.resent += 1;
        }
    }

    async fn work(
        seed: u64,
        http: reqwest::Client,
        mut url: watch::Receiver<String>,
        is_over: watch::Receiver<bool>,
    ) -> Self {
        let mut client = Self::default();
        let mut random = fastrand::Rng::with_seed(seed);
        for number in 0.. {
            if *is_over.borrow() {
                break;
            }

            let id = format!("{seed}-{number}");
            if number % CALLS_PER_SESSION == 0 {
                let created = client
                    .call(&http, &mut url, "session.create", json!({"requestId": id}))
                    .await
                    .unwrap();
                client
                    .sessions
                    .push(created["sessionId"].as_str().unwrap().to_owned());
                continue;
            }
            let name = random
                .choice(["session.prompt", "plan.decide", "session.resume"])
                .unwrap();
            let text = format!("<{id}>");
            let mode = random.choice(["queue", "steer"]);
            let plan_mode = random.u8(..4) == 0;
            let body = json!({
                "requestId": id,
                "sessionId": client.sessions.last(),
                "text": text,
                "mode": mode,
                "planModeEnabled": plan_mode,
                "kind": "execute",
            });
            let is_accepted = client.call(&http, &mut url, name, body).await.is_some();
            match name {
                "session.prompt" => client.messages.push(SentMessage {
                    text,
                    was_accepted: is_accepted,
                }),
                "plan.decide" => client.approvals += usize::from(is_accepted),
                _ => {}
            }
            tokio::time::sleep(Duration::from_millis(random.u64(..20))).await;
        }
        client
    }
}

fn kills() -> usize {
    std::env::var("COUNTERSIGN_SOAK_KILLS").map_or(15, |kills| kills.parse().unwrap())
}

/// Kills the host, waits until its commands have ended, and starts it again. The clients are told
/// its address through `url`.
async fn crash(host: &mut Host, url: &watch::Sender<String>) {
    url.send_replace(String::new());
    host.kill().await;
    host.until_no_command_runs().await;
    host.restart().await;
    url.send_replace(host.url.clone());
}

#[tokio::test]
async fn nothing_is_lost_or_repeated_across_kills() {
    let kills = kills();
    let model = Model::start(Fixture::by_rule(model)).await;
    let mut host = Host::start(model.flags()).await;
    let url = watch::Sender::new(host.url.clone());
    let is_over = watch::Sender::new(false);
    let mut clients = Vec::new();
    for seed in 0..CLIENTS {
        let work = Client::work(
            seed,
            host.http.clone(),
            url.subscribe(),
            is_over.subscribe(),
        );
        clients.push(tokio::spawn(work));
    }

    let mut random = fastrand::Rng::with_seed(0);
    for kill in 0..kills {
        // On a busy machine, a host would otherwise be killed before its first command every time.
        if kill % 3 == 0 {
            let before = host.file("ran");
            eventually(async || require(host.file("ran") != before, "no command runs")).await;
        }
        tokio::time::sleep(Duration::from_millis(random.u64(..400))).await;
        crash(&mut host, &url).await;
    }

    is_over.send_replace(true);
    let clients = futures::future::try_join_all(clients).await.unwrap();
    host.kill().await;
    host.until_no_command_runs().await;

    let database = rusqlite::Connection::open(host.data_dir().join("countersign.db")).unwrap();
    assert_eq!(
        database
            .query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0))
            .unwrap(),
        "ok"
    );
    let mut query = database
        .prepare("SELECT body FROM events ORDER BY session_id, sequence")
        .unwrap();
    let events = query
        .query_map([], |row| {
            Ok(Event::decode(&row.get::<_, Vec<u8>>(0)?[..]).unwrap())
        })
        .unwrap();

    let mut places = HashMap::<String, Occurrences>::new();
    let mut approvals = 0;
    let mut unknown = 0;
    for event in events {
        match event.unwrap().kind.unwrap() {
            Kind::ItemAdded(item) => places.entry(item.text).or_default().stored += 1,
            Kind::ItemClaimed(item) => places.entry(item.text).or_default().given += 1,
            Kind::PlanMarked(marked)
                if marked.marker.as_ref().unwrap().status() == PlanStatus::Approved =>
            {
                approvals += 1
            }
            Kind::PlanMarked(marked) => places.entry(marked.input).or_default().given += 1,
            Kind::ToolFinished(finished) => {
                unknown += usize::from(finished.outcome() == ToolOutcome::Unknown)
            }
            _ => {}
        }
    }

    let messages: Vec<&SentMessage> = clients.iter().flat_map(|client| &client.messages).collect();
    for SentMessage { text, was_accepted } in &messages {
        let Occurrences { stored, given } = places.get(text).copied().unwrap_or_default();
        assert_eq!(
            stored.max(given),
            usize::from(*was_accepted),
            "{text}: stored {stored} times, given {given} times"
        );
    }

    assert_eq!(
        approvals,
        clients.iter().map(|client| client.approvals).sum::<usize>()
    );
    let ran = host.file("ran");
    assert_eq!(
        ran.lines().collect::<std::collections::HashSet<_>>().len(),
        ran.lines().count(),
        "a command ran twice"
    );

    let messages = messages.len();
    let commands = ran.lines().count();
    let resent = clients.iter().map(|client| client.resent).sum::<usize>();
    println!(
        "{kills} kills: {messages} messages, {approvals} approvals, {resent} requests resent, \
         {commands} commands run, {unknown} caught by a kill"
    );
    assert!(messages > 0 && commands > 0);
}

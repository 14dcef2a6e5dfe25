//! The loopback server that stands in for the model. It checks each request before it answers.

use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::body::Body;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::fixture::{Fixture, Reply, Source};
use crate::recording::record_reply;
use crate::waiting::eventually;
use crate::wire::{Api, Call, ReplyEvents};

/// A provider that plays a [`Fixture`], and keeps every request that it gets.
#[derive(Clone)]
pub struct Model {
    pub url: String,
    log: Arc<Mutex<Log>>,
    /// Each permit lets one held reply finish.
    releases: Arc<Semaphore>,
}

struct Log {
    fixture: Fixture,
    requests: Vec<Value>,
    /// A description of each request that was not the expected one.
    mismatches: Vec<String>,
}

impl Model {
    pub async fn start(fixture: impl Into<Fixture>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let log = Log {
            fixture: fixture.into(),
            requests: Vec::new(),
            mismatches: Vec::new(),
        };
        let model = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            log: Arc::new(Mutex::new(log)),
            releases: Arc::new(Semaphore::new(0)),
        };

        let router = Router::new()
            .fallback(answer)
            .layer(DefaultBodyLimit::disable())
            .with_state(model.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
        model
    }

    /// Returns the flags with which a host uses this model.
    pub fn flags(&self) -> Vec<String> {
        let log = self.log();
        let api = log.fixture.api.flag();
        let flags = [
            "--api",
            api,
            "--base-url",
            &self.url,
            "--model",
            &log.fixture.model,
        ];
        flags.map(str::to_owned).to_vec()
    }

    /// Returns the same flags, followed by one more.
    pub fn flags_with(&self, extra: &str) -> Vec<String> {
        let mut flags = self.flags();
        flags.push(extra.to_owned());
        flags
    }

    /// Lets one held reply finish.
    pub fn release(&self) {
        self.releases.add_permits(1);
    }

    /// Waits for the request with this number, counting from 1, and returns it.
    pub async fn request(&self, number: usize) -> Value {
        eventually(async || {
            let log = self.log();
            match log.requests.get(number - 1) {
                Some(request) => Ok(request.clone()),
                None => Err(format!("request {number} never came. {:?}", log.mismatches)),
            }
        })
        .await
    }

    /// Returns the requests so far.
    pub fn requests(&self) -> Vec<Value> {
        self.log().requests.clone()
    }

    /// Waits for a Chat Completions request, and returns the messages that follow the model's last
    /// reply in it, each as "role: text".
    pub async fn new_messages(&self, number: usize) -> Vec<String> {
        let request = self.request(number).await;
        let mut lines = Vec::new();
        for message in Api::Chat.new_messages(&request) {
            let role = message["role"].as_str().unwrap();
            let text = message["content"].as_str().unwrap();
            lines.push(format!("{role}: {text}"));
        }
        lines
    }

    /// Fails if a request was not the expected one, or a reply was left unused. After a recording,
    /// it writes the fixture.
    pub fn verify(&self) {
        let log = self.log();
        assert!(log.mismatches.is_empty(), "{:#?}", log.mismatches);
        match &log.fixture.source {
            Source::Replies => assert_eq!(
                log.requests.len(),
                log.fixture.replies.len(),
                "replies were left unused"
            ),
            Source::Provider { file, .. } => std::fs::write(file, log.fixture.to_json()).unwrap(),
            Source::Rule(_) => {}
        }
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap()
    }

    async fn reply_to(&self, api: Api, path: &str, request: Value) -> Reply {
        let source = self.log().fixture.source.clone();
        match source {
            Source::Replies => self.log().next_scripted_reply(request),
            Source::Rule(rule) => {
                self.log().requests.push(request.clone());
                rule(&request)
            }
            Source::Provider { base_url, .. } => {
                let reply = record_reply(api, &format!("{base_url}{path}"), &request).await;
                let mut log = self.log();
                log.fixture.replies.push(reply);
                log.next_scripted_reply(request)
            }
        }
    }

    /// Streams a reply as server-sent events. `turn` makes its ids unique in the conversation.
    fn stream_reply(self, api: Api, turn: usize, reply: Reply) -> Body {
        let pace = reply.pace;
        let is_held = reply.is_held;
        let events = events_of(api, turn, reply);
        let opening: Vec<String> = events
            .opening
            .iter()
            .map(|event| api.frame(event))
            .collect();
        let closing: String = events
            .closing
            .iter()
            .map(|event| api.frame(event))
            .collect();

        let opening = stream::iter(opening).then(move |frame| async move {
            if let Some(pace) = pace {
                tokio::time::sleep(pace).await;
            }
            frame
        });
        let closing = stream::once(async move {
            if is_held {
                self.releases.acquire().await.unwrap().forget();
            }
            closing + api.ending()
        });
        Body::from_stream(opening.chain(closing).map(Ok::<String, Infallible>))
    }
}

impl Log {
    /// Keeps the request, and returns the next reply if that expects it. Otherwise it notes the
    /// mismatch and returns an error for the host.
    fn next_scripted_reply(&mut self, request: Value) -> Reply {
        let new_text = self.fixture.api.new_texts(&request).join("\n");
        self.requests.push(request);
        let number = self.requests.len();

        let reply = self.fixture.replies.get(number - 1);
        if let Some(reply) = reply
            && new_text.contains(&reply.expects)
        {
            return reply.clone();
        }

        let expected = reply.map(|reply| &reply.expects);
        let mismatch = format!("Request {number} should have {expected:?}, but has: {new_text}");
        let refusal = Reply::default().fails(400, &mismatch);
        self.mismatches.push(mismatch);
        refusal
    }
}

async fn answer(State(model): State<Model>, uri: Uri, Json(request): Json<Value>) -> Response {
    let api = model.log().fixture.api;
    let turn = api.history(&request).len();
    let reply = model.reply_to(api, uri.path(), request).await;

    if let Some(status) = reply.error_status {
        let status = StatusCode::from_u16(status).unwrap();
        let headers = [("retry-after", reply.retry_after_seconds.to_string())];
        let body = Json(json!({"error": {"message": reply.text}}));
        return (status, headers, body).into_response();
    }

    let headers = [("content-type", "text/event-stream")];
    (headers, model.stream_reply(api, turn, reply)).into_response()
}

fn events_of(api: Api, turn: usize, reply: Reply) -> ReplyEvents {
    let mut calls = Vec::new();
    for (index, call) in reply.calls.into_iter().enumerate() {
        calls.push(Call {
            id: format!("call_{turn}_{index}"),
            name: call.name,
            arguments: call.arguments.to_string(),
        });
    }
    let scripted = api.events(&format!("msg_{turn}"), &reply.text, &calls);
    if reply.events.is_empty() {
        return scripted;
    }

    // The reply's own events come first. They are the whole reply, unless it has a text too.
    let mut closing = Vec::new();
    if !reply.text.is_empty() {
        closing.extend(scripted.opening);
        closing.extend(scripted.closing);
    }
    ReplyEvents {
        opening: reply.events,
        closing,
    }
}

//! The loopback server that stands in for the model. It checks each request before it answers.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures::StreamExt;
use futures::future::OptionFuture;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::eventually;
use crate::fixture::{Fixture, Reply, Source};
use crate::wire::{Api, Call};

#[derive(Clone)]
pub struct Model {
    pub url: String,
    log: Arc<Mutex<Log>>,
    releases: Arc<Semaphore>,
}

struct Log {
    fixture: Fixture,
    requests: Vec<Value>,
    complaints: Vec<String>,
}

impl Model {
    pub async fn start(fixture: impl Into<Fixture>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let log = Log {
            fixture: fixture.into(),
            requests: Vec::new(),
            complaints: Vec::new(),
        };
        let url = format!("http://{}", listener.local_addr().unwrap());
        let model = Self {
            url,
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

    pub fn flags(&self) -> Vec<String> {
        let Fixture { api, model, .. } = &self.log.lock().unwrap().fixture;
        [
            "--api",
            &api.flag(),
            "--base-url",
            &self.url,
            "--model",
            model,
        ]
        .map(str::to_owned)
        .to_vec()
    }

    /// Lets one held reply finish.
    pub fn release(&self) {
        self.releases.add_permits(1);
    }

    /// Waits for the request with this number, from 1.
    pub async fn request(&self, number: usize) -> Value {
        eventually(async || {
            let log = self.log.lock().unwrap();
            log.requests
                .get(number - 1)
                .cloned()
                .ok_or(format!("request {number} never came. {:?}", log.complaints))
        })
        .await
    }

    pub fn requests(&self) -> Vec<Value> {
        self.log.lock().unwrap().requests.clone()
    }

    /// The roles and texts that follow the model's last reply in a Chat Completions request.
    pub async fn news(&self, number: usize) -> Vec<String> {
        let line = |message: &Value| {
            format!(
                "{}: {}",
                message["role"].as_str().unwrap(),
                message["content"].as_str().unwrap()
            )
        };
        news(Api::Chat, &self.request(number).await)
            .iter()
            .map(line)
            .collect()
    }

    /// Fails if a request was not the expected one, or a reply was left unused.
    pub fn verify(&self) {
        let Log {
            fixture,
            requests,
            complaints,
        } = &*self.log.lock().unwrap();
        assert!(complaints.is_empty(), "{complaints:#?}");
        match &fixture.source {
            Source::Replies => assert_eq!(
                requests.len(),
                fixture.replies.len(),
                "replies were left unused"
            ),
            Source::Provider { file, .. } => std::fs::write(file, fixture.to_json()).unwrap(),
            Source::Rule(_) => {}
        }
    }

    async fn reply_to(&self, path: &str, request: Value) -> Reply {
        let (api, source) = {
            let fixture = &self.log.lock().unwrap().fixture;
            (fixture.api, fixture.source.clone())
        };
        match source {
            Source::Rule(rule) => {
                self.log.lock().unwrap().requests.push(request.clone());
                return rule(&request);
            }
            Source::Provider { base_url, .. } => {
                let reply = record(api, &format!("{base_url}{path}"), &request).await;
                self.log.lock().unwrap().fixture.replies.push(reply);
            }
            Source::Replies => {}
        }
        let (news, mut log) = (
            texts(&json!(news(api, &request))).join("\n"),
            self.log.lock().unwrap(),
        );
        log.requests.push(request);
        let number = log.requests.len();
        let reply = log.fixture.replies.get(number - 1).cloned();
        reply
            .clone()
            .filter(|reply| news.contains(&reply.expects))
            .unwrap_or_else(|| {
                let complaint = format!(
                    "Request {number} should have {:?}, but has: {news}",
                    reply.map(|reply| reply.expects)
                );
                log.complaints.push(complaint.clone());
                Reply::default().fails(400, &complaint)
            })
    }
}

async fn answer(State(model): State<Model>, uri: Uri, Json(request): Json<Value>) -> Response {
    let api = model.log.lock().unwrap().fixture.api;
    let turn = api.history(&request).len();
    let reply = model.reply_to(uri.path(), request).await;
    if let Some(status) = reply.status {
        let body = Json(json!({"error": {"message": reply.text}}));
        return (
            StatusCode::from_u16(status).unwrap(),
            [("retry-after", reply.retry_after.to_string())],
            body,
        )
            .into_response();
    }
    let call = |(index, (name, arguments)): (usize, (String, Value))| Call {
        id: format!("call_{turn}_{index}"),
        name,
        arguments: arguments.to_string(),
    };
    let calls: Vec<Call> = reply.calls.into_iter().enumerate().map(call).collect();
    let id = format!("msg_{turn}");
    let events = match (reply.events.is_empty(), reply.text.is_empty()) {
        (true, _) => api.events(&id, &reply.text, &calls),
        (false, true) => [reply.events, Vec::new()],
        (false, false) => [reply.events, api.events(&id, &reply.text, &calls).concat()],
    };
    let [first, rest] = events.map(|events| {
        events
            .iter()
            .map(|event| api.frame(event))
            .collect::<Vec<String>>()
    });
    let rest = futures::stream::once(async move {
        if reply.is_held {
            model.releases.acquire().await.unwrap().forget();
        }
        rest.concat() + api.ending()
    });
    let first = futures::stream::iter(first).then(move |event| async move {
        OptionFuture::from(reply.pace.map(tokio::time::sleep)).await;
        event
    });
    let body = Body::from_stream(first.chain(rest).map(Ok::<String, Infallible>));
    ([("content-type", "text/event-stream")], body).into_response()
}

/// Keeps no header, and of the request only the start of its newest text, so no key reaches the fixture.
async fn record(api: Api, url: &str, request: &Value) -> Reply {
    let key =
        std::env::var("COUNTERSIGN_API_KEY").unwrap_or_else(|_| "no-key-was-given".to_owned());
    let post = reqwest::Client::new().post(url).json(request);
    let post = match api {
        Api::Messages => post
            .header("x-api-key", &key)
            .header("anthropic-version", "2023-06-01"),
        _ => post.bearer_auth(&key),
    };
    let body = post
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap()
        .text()
        .await
        .unwrap()
        .replace(&key, "[key]");
    let events = body
        .lines()
        .filter_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok())
        .collect();
    let newest = texts(&json!(news(api, request)))
        .into_iter()
        .max_by_key(String::len)
        .unwrap_or_default();
    Reply {
        expects: newest.chars().take_while(|c| *c != '/').take(60).collect(),
        events,
        ..Reply::default()
    }
}

fn news(api: Api, request: &Value) -> &[Value] {
    let is_ours = |item: &Value| {
        item["role"] == "assistant" || item["role"] == "system" || item["type"] == "function_call"
    };
    api.history(request).rsplit(is_ours).next().unwrap()
}

fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

//! A scripted provider, and helpers that ask a model at it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use axum::{Json, Router};
use countersign_models::{Failure, Model, Progress, Request, SettingsError};
use protocol::history_entry::Entry;
use protocol::{Api, HistoryEntry, ModelSettings, Reply, ToolDefinition, ToolResult};
use serde_json::{Value, json};

pub const KEY: &str = "a-key-that-must-stay-secret";

/// What the server answers one request with.
#[derive(Clone)]
pub struct Response {
    pub status: u16,
    pub body: String,
}

impl Response {
    /// Makes a response that holds an error in the usual JSON form.
    pub fn error(status: u16, error: Value) -> Self {
        Self::text(status, &json!({"error": error}).to_string())
    }

    pub fn text(status: u16, body: &str) -> Self {
        Self {
            status,
            body: body.to_owned(),
        }
    }

    /// Makes a complete stream of the events, in the form that the API has.
    pub fn stream(api: Api, events: impl IntoIterator<Item = Value>) -> Self {
        let mut body = String::new();
        for event in events {
            if api != Api::Chat {
                body += &format!("event: {}\n", event["type"].as_str().unwrap());
            }
            body += &format!("data: {event}\n\n");
        }
        if api == Api::Chat {
            body += "data: [DONE]\n\n";
        }
        Self { status: 200, body }
    }

    /// Makes a Chat Completions stream of one event.
    pub fn chat(delta: Value, finish_reason: &str) -> Self {
        let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
        Self::stream(Api::Chat, [json!({"choices": [choice]})])
    }
}

pub struct Server {
    /// A model named "test" at this server.
    pub model: Model,
    pub url: String,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Server {
    /// Starts a server that gives these responses in order, and asks for no wait before a retry.
    pub async fn start(api: Api, responses: Vec<Response>) -> Self {
        let responses = Arc::new(Mutex::new(VecDeque::from(responses)));
        let requests = Arc::new(Mutex::new(Vec::new()));

        let seen = requests.clone();
        let router = Router::new().fallback(async move |Json(request): Json<Value>| {
            seen.lock().unwrap().push(request);
            let Response { status, body } = responses.lock().unwrap().pop_front().unwrap();
            let headers = [("content-type", "text/event-stream"), ("retry-after", "0")];
            (StatusCode::from_u16(status).unwrap(), headers, body)
        });

        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router).into_future());

        let model = model_at(api, &url, "test").unwrap();
        Self {
            model,
            url,
            requests,
        }
    }

    /// Returns the bodies of the requests that have come.
    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }
}

pub fn model_at(api: Api, base_url: &str, name: &str) -> Result<Model, SettingsError> {
    Model::new(ModelSettings {
        api: api.into(),
        base_url: base_url.into(),
        model: name.into(),
        api_key: KEY.into(),
        context_window: 0,
    })
}

#[derive(Debug)]
pub struct Answer {
    pub reply: Reply,
    /// The text that was streamed, without that of the attempts which failed.
    pub streamed: String,
}

pub async fn ask(model: &Model, history: Vec<Entry>) -> Result<Answer, Failure> {
    let glob = ToolDefinition {
        name: "Glob".into(),
        schema: json!({"type": "object"}).to_string(),
        ..Default::default()
    };
    let request = Request {
        system: "Be brief.".into(),
        tools: vec![glob],
        history: history
            .into_iter()
            .map(|entry| HistoryEntry { entry: Some(entry) })
            .collect(),
        ..Request::default()
    };

    let mut streamed = String::new();
    let report = |progress| match progress {
        Progress::Text(text) => streamed.push_str(&text),
        Progress::Retrying { .. } => streamed.clear(),
        Progress::Activity(_) => {}
    };
    let reply = model.complete(&request, report).await?;
    Ok(Answer { reply, streamed })
}

pub fn user(text: &str) -> Entry {
    Entry::Text(text.into())
}

pub fn result(output: &str) -> Entry {
    Entry::Result(ToolResult {
        output: output.into(),
        ..Default::default()
    })
}

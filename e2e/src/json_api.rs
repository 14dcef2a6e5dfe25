//! Calls to a host's JSON API, and waits on what it answers.

use serde_json::{Value, json};

use crate::host::{Host, TOKEN};
use crate::waiting::eventually;

/// The JSON API's answer to a call, whether it was accepted or refused.
#[derive(Debug)]
pub struct ApiResponse {
    /// The HTTP status.
    pub status: u16,
    pub body: Value,
}

impl Host {
    /// Makes a call that may be refused.
    pub async fn try_call(&self, name: &str, body: &Value) -> ApiResponse {
        let request = self.http.post(format!("{}/api/{name}", self.url));
        let response = request.bearer_auth(TOKEN).json(body).send().await.unwrap();
        ApiResponse {
            status: response.status().as_u16(),
            body: response.json().await.unwrap(),
        }
    }

    /// Makes a call that must be accepted, and returns its answer.
    pub async fn call(&self, name: &str, body: Value) -> Value {
        let response = self.try_call(name, &body).await;
        assert_eq!(response.status, 200, "{}", response.body);
        response.body
    }

    /// Calls `session.create`, and returns the new session's id.
    pub async fn create_session(&self, options: Value) -> String {
        let created = self.call("session.create", options).await;
        created["sessionId"].as_str().unwrap().to_owned()
    }

    /// Starts a session with its first message, and returns its id.
    pub async fn start_session(&self, text: &str) -> String {
        let id = self.create_session(json!({"planModeEnabled": false})).await;
        self.prompt(&id, text).await;
        id
    }

    /// Starts a session in plan mode with its first message, and returns its id.
    pub async fn start_planning(&self, text: &str) -> String {
        let id = self.create_session(json!({"planModeEnabled": true})).await;
        self.prompt(&id, text).await;
        id
    }

    pub async fn prompt(&self, session_id: &str, text: &str) {
        let body = json!({"sessionId": session_id, "text": text});
        self.call("session.prompt", body).await;
    }

    /// Waits until the answer to `session.get` has `value` at a JSON pointer, and returns the whole
    /// answer.
    pub async fn until(&self, session_id: &str, pointer: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        eventually(async || {
            let session = self
                .call("session.get", json!({"sessionId": session_id}))
                .await;
            if session.pointer(pointer) == Some(&value) {
                Ok(session)
            } else {
                Err(format!("{pointer} is not {value} in {session:#}"))
            }
        })
        .await
    }

    /// Waits until a plan is pending and none of its rehearsals is, and returns their outcomes. A
    /// report says what they found only if the approval comes after this.
    pub async fn until_rehearsed(&self, session_id: &str) -> Value {
        eventually(async || {
            let session = self.until(session_id, "/plan/status", "pending").await;
            let rehearsals = session["plan"]["rehearsals"].as_array().unwrap();
            let outcomes: Vec<&Value> = rehearsals.iter().map(|each| &each["outcome"]).collect();
            if outcomes.contains(&&json!("pending")) {
                Err(format!("a rehearsal is unfinished in {session:#}"))
            } else {
                Ok(json!(outcomes))
            }
        })
        .await
    }

    /// Waits until the list of MCP servers, as JSON text, meets a condition, and returns the list.
    pub async fn until_mcp_servers(&self, condition: impl Fn(&str) -> bool) -> Value {
        eventually(async || {
            let servers = self.call("mcp.list", json!({})).await["servers"].take();
            let text = servers.to_string();
            if condition(&text) {
                Ok(servers)
            } else {
                Err(text)
            }
        })
        .await
    }
}
